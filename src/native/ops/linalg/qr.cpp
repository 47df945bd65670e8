// The QR factorisation, and least squares.
#include "native/engines/lapack.h"
#include "native/ops/linalg/matrices.h"

namespace tenon::native {
namespace {

void check_reflectors(const Tensor& reflectors, const Tensor& tau) {
  check_matrices("input", reflectors);
  check_same_dtype("tau", tau, "input", reflectors);
  TENON_CHECK(tau.dim() > 0 && tau.sizes() == IntArrayRef(batch_with(reflectors, tau.size(-1))) &&
                  tau.size(-1) <= std::min(reflectors.size(-2), reflectors.size(-1)),
              "expected a tau with at most one factor for each reflector in shape {}, got shape {}",
              reflectors.sizes(), tau.sizes());
}

Tensor dense_vectors(const Tensor& vectors) { return vectors.resolve_conj().contiguous(); }

// Overwrites the first n rows of `b`, which has max(m, n), with the solution for a full rank.
void solve_by_qr(const Tensor& a, const Tensor& b) {
  const int64_t steps = std::min(a.size(-2), a.size(-1));
  const bool is_tall = a.size(-2) >= a.size(-1);
  const auto [factors, tau] = native::geqrf(is_tall ? a : a.mH());
  const Tensor triangle = factors.narrow(-2, 0, steps), solved = b.narrow(-2, 0, steps);
  check_info(first_true(triangle.diagonal(0, -2, -1).eq(0)), Failure::kSingular);
  if (is_tall) solvers::apply_q(b, factors, tau, /*left=*/true, /*adjoint=*/true);
  solvers::solve_triangular(solved, is_tall ? triangle : triangle.mH(), {.upper = is_tall});
  if (!is_tall) solvers::apply_q(b, factors, tau, /*left=*/true, /*adjoint=*/false);
}

}  // namespace

TensorPair geqrf(const Tensor& self) {
  check_matrices("self", self);
  const Tensor factors = column_major_copy(self);
  const Tensor tau = self.new_empty(batch_with(self, std::min(self.size(-2), self.size(-1))));
  solvers::factor_qr(factors, tau);
  return {factors, tau};
}

Tensor linalg_householder_product(const Tensor& input, const Tensor& tau) {
  check_reflectors(input, tau);
  TENON_CHECK(input.size(-2) >= input.size(-1),
              "expected an input with at least as many rows as columns, got shape {}",
              input.sizes());
  Tensor q = column_major_copy(input);
  solvers::form_q(q, dense_vectors(tau));
  return q;
}

Tensor ormqr(const Tensor& self, const Tensor& input2, const Tensor& input3, bool left,
             bool transpose) {
  check_reflectors(self, input2);
  check_matrices("input3", input3);
  check_same_dtype("input3", input3, "self", self);
  TENON_CHECK(
      batch_with(input3) == batch_with(self) && input3.size(left ? -2 : -1) == self.size(-2),
      "expected an input3 that fits the reflectors of shape {}, got shape {}", self.sizes(),
      input3.sizes());
  Tensor product = column_major_copy(input3);
  solvers::apply_q(product, column_major_copy(self), dense_vectors(input2), left, transpose);
  return product;
}

TensorPair linalg_qr(const Tensor& A, std::string_view mode) {
  TENON_CHECK(mode == "reduced" || mode == "complete" || mode == "r",
              R"(expected mode to be "reduced", "complete" or "r", got "{}")", mode);
  const auto [factors, tau] = native::geqrf(A);
  const int64_t rows = A.size(-2), steps = tau.size(-1), kept = mode == "complete" ? rows : steps;
  const Tensor r = factors.narrow(-2, 0, kept).mT().tril().mT();
  if (mode == "r") return {A.new_empty(0), r};
  Tensor q = factors;
  if (kept != A.size(-1)) {
    q = new_matrices(A, batch_with(A, {rows, kept}));
    q.narrow(-1, 0, steps).copy_(factors.narrow(-1, 0, steps));
  }
  solvers::form_q(q, tau);
  return {q, r};
}

TensorPair qr(const Tensor& self, bool some) {
  return native::linalg_qr(self, some ? "reduced" : "complete");
}

std::tuple<Tensor, Tensor, Tensor, Tensor> linalg_lstsq(const Tensor& self, const Tensor& b,
                                                        std::optional<double> rcond,
                                                        std::optional<std::string_view> driver) {
  check_matrices("self", self);
  check_same_dtype("b", b, "self", self);
  const std::string_view method = driver.value_or(self.is_cuda() ? "gels" : "gelsy");
  const bool has_values = method == "gelsd" || method == "gelss", has_rank = method != "gels";
  TENON_CHECK(has_values || !has_rank || method == "gelsy",
              R"(expected driver to be "gels", "gelsy", "gelsd" or "gelss", got "{}")", method);
  const bool has_vectors = b.dim() == self.dim() - 1 && holds_vectors(self, b);
  const Tensor sides = has_vectors ? b.unsqueeze(-1) : b;
  const int64_t m = self.size(-2), n = self.size(-1);
  Shape shape = batch_with(self);
  TENON_CHECK(
      sides.dim() == self.dim() && sides.size(-2) == m && broadcast_into(shape, batch_with(sides)),
      "expected a b that fits self of shape {}, got shape {}", self.sizes(), b.sizes());
  TENON_CHECK(!self.is_meta() || !has_values || m <= n,
              "expected elements, whose rank decides the residuals' shape, got a meta tensor");

  // LAPACK finds no rank without a right-hand side.
  shape.append({std::max(m, n), std::max<int64_t>(sides.size(-1), 1)});
  const Tensor work = new_matrices(self, shape).zero_(), given = work.narrow(-1, 0, sides.size(-1));
  given.narrow(-2, 0, m).copy_(sides);
  const Tensor a = self.expand(batch_with(work, {m, n})), rank = new_info(work);
  const ScalarType real = toRealValueType(self.scalar_type());
  const Tensor values =
      self.new_empty(has_values ? batch_with(work, std::min(m, n)) : Shape{0}, real);
  if (has_rank) {
    check_finite(self);
    if (has_values) check_finite(sides);
    lapack::solve_least_squares(
        column_major_copy(a), work,
        rcond.value_or(epsilon_of(real) * static_cast<double>(std::max(m, n))), rank,
        has_values ? values : Tensor());
  } else if (a.numel() > 0) {
    solve_by_qr(a, work);
  }
  const Tensor x = given.narrow(-2, 0, n);
  const bool has_residuals = m > n && (!has_rank || (has_values && rank.eq(n).all().item<bool>()));
  return {has_vectors ? x.squeeze(-1) : x,
          has_residuals ? given.slice(-2, n).abs().square_().sum(-2) : self.new_empty(0, real),
          has_rank ? rank.to(kLong) : self.new_empty(0, kLong), values};
}

}  // namespace tenon::native

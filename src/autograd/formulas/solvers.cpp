// Gradients of inverses, determinants, linear systems, and the LU, Cholesky and QR factors.
#include "autograd/formulas/formulas.h"

namespace tenon::autograd {
namespace {

enum Triangle { kLower, kUpper, kUnitLower, kUnitUpper };

// These return a^-1 b, and b a^-1.
Tensor left_solved(const Tensor& a, Triangle kind, const Tensor& b) {
  return tenon::linalg_solve_triangular(a, b, kind == kUpper || kind == kUnitUpper, true,
                                        kind >= kUnitLower);
}
Tensor right_solved(const Tensor& b, const Tensor& a, Triangle kind) {
  return tenon::linalg_solve_triangular(a, b, kind == kUpper || kind == kUnitUpper, false,
                                        kind >= kUnitLower);
}

Tensor diagonal_part(const Tensor& a) { return a.tril().triu(); }

// `q` has as many columns as the square `r`.
Tensor tall_qr_gradient(const Tensor& of_q, const Tensor& of_r, const Tensor& q, const Tensor& r) {
  const Tensor m = r.matmul(of_r.mH()) - of_q.mH().matmul(q), below = m.tril(-1);
  const Tensor hermitian = below + below.mH() + tenon::real(diagonal_part(m));
  return right_solved(of_q + q.matmul(hermitian), r.mH(), kLower);
}

}  // namespace

Tensor per_matrix(const Tensor& numbers) { return numbers.unsqueeze(-1).unsqueeze(-1); }

Tensor inverse_or_nan(const Tensor& a) { return std::get<0>(tenon::linalg_inv_ex(a)); }

Tensor cofactors(const Tensor& a, const Tensor& determinants) {
  if (a.size(-1) <= 1) return a.pow(0);
  const auto [inverse, info] = tenon::linalg_inv_ex(a);
  if (!info.any().item<bool>()) return per_matrix(determinants) * inverse.mT();
  // A singular matrix has cofactors too, which its singular values give without a division.
  const auto [u, values, vh] = tenon::linalg_svd(a);
  const Tensor sign = per_matrix(tenon::linalg_det(u) * tenon::linalg_det(vh));
  return sign * (u * product_of_others(values, -1).unsqueeze(-2)).matmul(vh).conj();
}

Tensor slogdet_factor(const std::vector<Tensor>& grads, const Tensor& sign) {
  if (!sign.is_complex()) return grads[1];
  return tenon::complex(grads[1], tenon::imag(times(grads[0], sign)));
}

TensorPair solve_gradients(const Tensor& grad, const Tensor& a, IntArrayRef b_sizes, bool left,
                           const Tensor& x) {
  const bool has_vectors = b_sizes.size() == 1 || b_sizes == a.sizes().slice(0, a.dim() - 1);
  const auto as_matrices = [&](const Tensor& each) {
    return has_vectors ? each.unsqueeze(-1) : each;
  };
  // Equal ranks keep the matrices from being taken for vectors.
  const Tensor adjoint = a.mH().reshape(with_leading_ones(a.sizes(), as_matrices(grad).dim()));
  const Tensor of_b = std::get<0>(tenon::linalg_solve_ex(adjoint, as_matrices(grad), left));
  return {-(left ? of_b.matmul(as_matrices(x).mH()) : x.mH().matmul(of_b)),
          has_vectors ? of_b.squeeze(-1) : of_b};
}

TensorPair triangular_solve_gradients(const Tensor& grad, const Tensor& a, bool upper, bool left,
                                      bool is_unit, const Tensor& x) {
  const Tensor of_b = tenon::linalg_solve_triangular(a.mH(), grad, !upper, left, is_unit);
  const Tensor of_a = -(left ? of_b.matmul(x.mH()) : x.mH().matmul(of_b));
  return {upper ? of_a.triu(is_unit ? 1 : 0) : of_a.tril(is_unit ? -1 : 0), of_b};
}

TensorPair solved_with_coefficients(const Tensor& b, const Tensor& a, bool upper, bool transpose,
                                    bool is_unit) {
  const Tensor x =
      tenon::linalg_solve_triangular(transpose ? a.mT() : a, b, upper != transpose, true, is_unit);
  Shape shape(x.sizes());
  shape.back() = a.size(-1);
  return {x, a.expand(shape).clone()};
}

Tensor cholesky_gradient(const Tensor& grad, const Tensor& lower) {
  const Tensor part = lower.mH().matmul(grad).tril();
  const Tensor hermitian = (part + part.tril(-1).mH()) / 2;
  return right_solved(left_solved(lower.mH(), kUpper, hermitian), lower, kLower);
}

Tensor factor_gradient(const Tensor& of_matrix, const Tensor& factor, bool upper) {
  const Tensor hermitian = of_matrix + of_matrix.mH();
  return -(upper ? factor.matmul(hermitian) : hermitian.matmul(factor));
}

// The square corner holds both triangles. The rest of a wide or a tall matrix follows from those.
Tensor lu_gradient(const Tensor& grad, const Tensor& packed, const Tensor& pivots) {
  const int64_t k = std::min(packed.size(-2), packed.size(-1));
  const auto corner_of = [&](const Tensor& a) { return a.slice(-2, 0, k).slice(-1, 0, k); };
  const auto [order, all_lower, all_upper] = tenon::lu_unpack(packed, pivots);
  const Tensor lower = corner_of(all_lower), upper = corner_of(all_upper);
  const bool is_wide = packed.size(-1) > k;
  const int64_t dim = is_wide ? -1 : -2;
  const Tensor rest = packed.slice(dim, k);
  const Tensor of_rest = is_wide ? left_solved(lower.mH(), kUnitUpper, grad.slice(dim, k))
                                 : right_solved(grad.slice(dim, k), upper.mH(), kLower);
  Tensor of_lower = corner_of(grad), of_upper = of_lower;
  if (is_wide) {
    of_lower = of_lower - of_rest.matmul(rest.mH());
  } else {
    of_upper = of_upper - rest.mH().matmul(of_rest);
  }
  const Tensor inner = lower.mH().matmul(of_lower).tril(-1) + of_upper.matmul(upper.mH()).triu();
  const Tensor of_corner =
      right_solved(left_solved(lower.mH(), kUnitUpper, inner), upper.mH(), kLower);
  return order.detach().matmul(tenon::cat({of_corner, of_rest}, dim));
}

TensorTriple unpacked_lu(const Tensor& a, bool pivot) {
  const auto [packed, pivots, info] = tenon::linalg_lu_factor_ex(a, pivot);
  const auto [order, lower, upper] = tenon::lu_unpack(packed, pivots, /*unpack_data=*/true, pivot);
  return {order.detach(), lower, upper};
}

Tensor solved_by_lu(const Tensor& packed, const Tensor& pivots, const Tensor& b, bool left,
                    bool adjoint) {
  if (!left) return solved_by_lu(packed, pivots, b.mH(), true, !adjoint).mH();
  const Tensor order =
      std::get<0>(tenon::lu_unpack(packed.detach(), pivots, /*unpack_data=*/false));
  if (adjoint)
    return order.matmul(left_solved(packed.mH(), kUnitUpper, left_solved(packed.mH(), kLower, b)));
  return left_solved(packed, kUpper, left_solved(packed, kUnitLower, order.mT().matmul(b)));
}

Tensor qr_gradient(const std::vector<Tensor>& grads, std::string_view mode, const Tensor& q,
                   const Tensor& r) {
  TENON_CHECK(mode != "r" && r.size(-2) <= r.size(-1),
              R"(the gradient of linalg_qr needs the mode "reduced", got "{}")", mode);
  const int64_t k = r.size(-2);
  // The further columns of a wide matrix are Q times those of R.
  const Tensor rest = q.matmul(r.slice(-1, k)), of_further = grads[1].slice(-1, k);
  const Tensor of_q = grads[0] + rest.matmul(of_further.mH());
  return tenon::cat({tall_qr_gradient(of_q, grads[1].slice(-1, 0, k), q, r.slice(-1, 0, k)),
                     q.matmul(of_further)},
                    -1);
}

Tensor reflected(const Tensor& c, const Tensor& reflectors, const Tensor& tau, bool adjoint) {
  const int64_t count = tau.size(-1);
  const Tensor vectors =
      reflectors.tril(-1) + tenon::eye(reflectors.size(-2), reflectors.size(-1), tau.options());
  Tensor product = c.clone();
  for (int64_t step = 0; step < count; ++step) {
    const int64_t k = adjoint ? step : count - 1 - step;
    const Tensor v = vectors.narrow(-1, k, 1), factor = per_matrix(tau.select(-1, k));
    product = product - (adjoint ? factor.conj() : factor) * v * v.mH().matmul(product);
  }
  return product;
}

Tensor first_columns_of_q(const Tensor& reflectors, const Tensor& tau) {
  const Tensor model = tenon::linalg_householder_product(tenon::empty_like(reflectors, kMeta),
                                                         tenon::empty_like(tau, kMeta));
  const Tensor identity = tenon::eye(model.size(-2), model.size(-1), tau.options());
  return reflected(identity.expand(model.sizes()), reflectors, tau, /*adjoint=*/false);
}

}  // namespace tenon::autograd

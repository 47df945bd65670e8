// The LU factorisation, and the solvers, inverses and determinants that follow from it.
#include "core/exact_products.h"
#include "native/engines/assertions.h"
#include "native/engines/each.h"
#include "native/ops/linalg/matrices.h"
#include "native/portable/small_matrices.h"

namespace tenon::native {
namespace {

// One thread solves for all the columns of a small system, so it must not have many.
constexpr int64_t kMostSmallColumns = 16;

struct Factors {
  Tensor lu = {}, pivots = {}, info = {};
};

// The tensors have one batch. With `keeps_factors` false, only `info` is returned.
Factors run_small(const Tensor& a, const Tensor& b, const Tensor& x, bool keeps_factors,
                  const Tensor& determinants = {}) {
  Factors factors{.info = a.new_empty(batch_with(a), kInt)};
  if (keeps_factors) {
    factors.lu = new_matrices(a, a.sizes());
    factors.pivots = a.new_empty(batch_with(a, a.size(-1)), kInt);
  }
  const Tensor matrices = flat_batch(a, 2), sides = flat_batch(b, 2);
  const int group = a.is_cuda() ? 1 : kernel::kMatricesOnCpu;
  Each each(a);
  each.run(kernel::SmallLu{each.view<3>(matrices), each.view<3>(flat_batch(factors.lu, 2)),
                           each.view<3>(sides), each.view<3>(flat_batch(x, 2)),
                           each.view<2>(flat_batch(factors.pivots, 1)),
                           each.view<1>(factors.info.view(-1)),
                           each.view<1>(flat_batch(determinants, 0)), group},
           {ceil_div(matrices.size(0), group)}, {static_cast<int>(a.size(-1))}, {.cost = 256});
  return factors;
}

// Factors the left half of the columns, updates the right half, and then factors its lower rows.
void eliminate_in_order(const Tensor& a) {
  const int64_t steps = std::min(a.size(-2), a.size(-1)), half = (steps + 1) / 2;
  if (steps == 0) return;
  const Tensor top = a.slice(-2, 0, half), bottom = a.slice(-2, half),
               corner = top.slice(-1, 0, half);
  if (half == 1) {
    bottom.slice(-1, 0, 1).div_(corner.masked_fill(corner.eq(0), 1));
  } else {
    eliminate_in_order(a.slice(-1, 0, half));
    solvers::solve_triangular(top.slice(-1, half), corner, {.upper = false, .unit = true});
  }
  const ExactProducts exact;
  eliminate_in_order(
      bottom.slice(-1, half).sub_(bottom.slice(-1, 0, half).matmul(top.slice(-1, half))));
}

Factors factor(const Tensor& a, bool pivot = true) {
  check_matrices("A", a);
  if (pivot && are_small(a)) return run_small(a, {}, {}, /*keeps_factors=*/true);
  const int64_t steps = std::min(a.size(-2), a.size(-1));
  Factors factors{column_major_copy(a), a.new_empty(batch_with(a, steps), kInt), new_info(a)};
  if (pivot) {
    solvers::factor_lu(factors.lu, factors.pivots, factors.info);
  } else {
    eliminate_in_order(factors.lu);
    factors.pivots.copy_(tenon::arange(1, steps + 1, factors.pivots.options()));
    factors.info.copy_(first_true(factors.lu.diagonal(0, -2, -1).eq(0)));
  }
  return factors;
}

// Row i of L U is row order[i] of the matrix.
Tensor order_of_rows(const Tensor& pivots, int64_t rows) {
  Shape shape(pivots.sizes());
  shape.back() = rows;
  Tensor order = pivots.new_empty(shape, kLong);
  const Tensor exchanges = flat_batch(pivots, 1);
  Each each(order);
  each.run(kernel::OrderOfRows{each.view<2>(exchanges), each.view<2>(flat_batch(order, 1))},
           {exchanges.size(0)}, {.cost = 4 * rows});
  return order;
}

void check_pivots(const char* name, const Tensor& lu, const Tensor& pivots) {
  check_dtype("pivots", pivots, dtype_set(kInt));
  check_shape("pivots", pivots, batch_with(lu, std::min(lu.size(-2), lu.size(-1))));
  require(pivots.ge(1).logical_and_(pivots.le(lu.size(-2))), name,
          "expected pivots from 1 to the number of rows");
}

// `b` has the shape of the result.
Tensor solve_with(const Tensor& lu, const Tensor& pivots, const Tensor& b, bool left,
                  bool adjoint) {
  if (!left) return column_major_copy(solve_with(lu, pivots, b.mH(), true, !adjoint).mH());
  const Tensor order = order_of_rows(pivots, lu.size(-2)).unsqueeze(-2).expand(b.mT().sizes());
  constexpr solvers::Triangle kLower{.upper = false, .unit = true}, kUpper{.upper = true};
  if (!adjoint) {
    Tensor x = b.mT().gather(-1, order).mT();
    solvers::solve_triangular(x, lu, kLower);
    solvers::solve_triangular(x, lu, kUpper);
    return x;
  }
  const Tensor x = column_major_copy(b);
  solvers::solve_triangular(x, lu.mH(), {.upper = false});
  solvers::solve_triangular(x, lu.mH(), {.upper = true, .unit = true});
  return x.new_empty(order.sizes()).scatter_(-1, order, x.mT()).mT();
}

std::pair<Tensor, Factors> solve(const Tensor& a, const Tensor& b, bool left, bool checks,
                                 bool keeps_factors) {
  const bool has_vectors = holds_vectors(a, b);
  TENON_CHECK(left || !has_vectors, "expected matrices B with left=False, got shape {}", b.sizes());
  const Tensor matrices = has_vectors ? b.unsqueeze(-1) : b;
  const Tensor sides = matrices.expand(solution_shape(a, matrices, left));
  Tensor x;
  Factors factors;
  if (left && are_small(a) && batch_with(sides) == batch_with(a) &&
      sides.size(-1) <= kMostSmallColumns) {
    x = new_matrices(a, sides.sizes());
    factors = run_small(a, sides, x, keeps_factors);
  } else {
    factors = factor(a);
    x = solve_with(factors.lu, factors.pivots, sides, left, /*adjoint=*/false);
  }
  if (checks) check_info(factors.info, Failure::kSingular);
  return {has_vectors ? x.squeeze(-1) : x, factors};
}

// Returns the diagonal of U, with the sign changed for each exchange of rows.
Tensor signed_diagonal(const Factors& factors) {
  const Tensor diagonal = factors.lu.diagonal(0, -2, -1);
  const Tensor stayed =
      factors.pivots.eq(tenon::arange(1, diagonal.size(-1) + 1, factors.pivots.options()));
  return tenon::where(stayed, diagonal, diagonal.neg());
}

std::pair<Tensor, Factors> determine(const Tensor& a, bool keeps_factors) {
  check_square("A", a);
  if (are_small(a)) {
    const Tensor determinants = a.new_empty(batch_with(a));
    return {determinants, run_small(a, {}, {}, keeps_factors, determinants)};
  }
  const Factors factors = factor(a);
  return {signed_diagonal(factors).prod(-1), factors};
}

}  // namespace

TensorTriple linalg_lu_factor_ex(const Tensor& A, bool pivot, bool check_errors) {
  const auto [lu, pivots, info] = factor(A, pivot);
  if (check_errors) check_info(info, Failure::kZeroPivot);
  return {lu, pivots, info};
}

TensorPair linalg_lu_factor(const Tensor& A, bool pivot) {
  const auto [lu, pivots, info] = native::linalg_lu_factor_ex(A, pivot, /*check_errors=*/true);
  return {lu, pivots};
}

// As in ATen, this never throws for a singular matrix.
TensorTriple lu_with_info(const Tensor& self, bool pivot, bool) {
  return native::linalg_lu_factor_ex(self, pivot, /*check_errors=*/false);
}

TensorTriple lu_unpack(const Tensor& LU_data, const Tensor& LU_pivots, bool unpack_data,
                       bool unpack_pivots) {
  check_matrices("LU_data", LU_data);
  const int64_t rows = LU_data.size(-2), steps = std::min(rows, LU_data.size(-1));
  Tensor permutation =
      LU_data.new_zeros(unpack_pivots ? batch_with(LU_data, {rows, rows}) : Shape{0});
  if (unpack_pivots) {
    check_pivots("lu_unpack", LU_data, LU_pivots);
    permutation.scatter_(-2, order_of_rows(LU_pivots, rows).unsqueeze(-2), 1);
  }
  if (!unpack_data) return {permutation, LU_data.new_empty(0), LU_data.new_empty(0)};
  const Tensor lower = LU_data.narrow(-1, 0, steps).tril();
  lower.diagonal(0, -2, -1).fill_(1);
  return {permutation, lower, LU_data.narrow(-2, 0, steps).triu()};
}

TensorTriple linalg_lu(const Tensor& A, bool pivot) {
  const Factors factors = factor(A, pivot);
  return native::lu_unpack(factors.lu, factors.pivots, /*unpack_data=*/true, pivot);
}

Tensor linalg_lu_solve(const Tensor& LU, const Tensor& pivots, const Tensor& B, bool left,
                       bool adjoint) {
  const Shape shape = solution_shape(LU, B, left);
  check_pivots("linalg_lu_solve", LU, pivots);
  const Tensor x = solve_with(LU, pivots, B.expand(shape), left, adjoint);
  return left ? x : x.contiguous();
}

Tensor lu_solve(const Tensor& self, const Tensor& LU_data, const Tensor& LU_pivots) {
  return native::linalg_lu_solve(LU_data, LU_pivots, self, /*left=*/true, /*adjoint=*/false);
}

std::tuple<Tensor, Tensor, Tensor, Tensor> solve_with_factors(const Tensor& A, const Tensor& B,
                                                              bool left, bool check_errors) {
  const auto [x, factors] = solve(A, B, left, check_errors, /*keeps_factors=*/true);
  return {x, factors.lu, factors.pivots, factors.info};
}

TensorPair linalg_solve_ex(const Tensor& A, const Tensor& B, bool left, bool check_errors) {
  const auto [x, factors] = solve(A, B, left, check_errors, /*keeps_factors=*/false);
  return {x, factors.info};
}

Tensor linalg_solve(const Tensor& A, const Tensor& B, bool left) {
  return solve(A, B, left, /*checks=*/true, /*keeps_factors=*/false).first;
}

TensorPair linalg_inv_ex(const Tensor& A, bool check_errors) {
  check_square("A", A);
  if (!are_small(A))
    return native::linalg_solve_ex(A, new_identities(A, {A.size(-1), A.size(-1)}).expand(A.sizes()),
                                   true, check_errors);
  const Tensor inverse = new_matrices(A, A.sizes());
  const Tensor info = run_small(A, {}, inverse, /*keeps_factors=*/false).info;
  if (check_errors) check_info(info, Failure::kSingular);
  return {inverse, info};
}

Tensor linalg_inv(const Tensor& A) {
  return std::get<0>(native::linalg_inv_ex(A, /*check_errors=*/true));
}

TensorTriple det_with_factors(const Tensor& A) {
  const auto [determinants, factors] = determine(A, /*keeps_factors=*/true);
  return {determinants, factors.lu, factors.pivots};
}

Tensor linalg_det(const Tensor& A) { return determine(A, /*keeps_factors=*/false).first; }

std::tuple<Tensor, Tensor, Tensor, Tensor> slogdet_with_factors(const Tensor& A) {
  check_square("A", A);
  const Factors factors = factor(A);
  const Tensor diagonal = signed_diagonal(factors);
  return {diagonal.sgn().prod(-1), diagonal.abs().log_().sum(-1), factors.lu, factors.pivots};
}

TensorPair linalg_slogdet(const Tensor& A) {
  const auto [sign, logarithm, lu, pivots] = slogdet_with_factors(A);
  return {sign, logarithm};
}

Tensor logdet(const Tensor& self) {
  const auto [sign, logarithm] = native::linalg_slogdet(self);
  return sign.log_().add_(logarithm);
}

}  // namespace tenon::native

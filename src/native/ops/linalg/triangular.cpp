// Triangular systems, and the symmetric factorisations that lead to them.
#include "native/engines/each.h"
#include "native/engines/lapack.h"
#include "native/ops/linalg/matrices.h"
#include "native/portable/small_matrices.h"

namespace tenon::native {
namespace {

// Solves L L^H x = b in place.
Tensor solve_by_cholesky(const Tensor& b, const Tensor& factor, bool upper) {
  const Tensor lower = upper ? factor.mH() : factor;
  solvers::solve_triangular(b, lower, {.upper = false});
  solvers::solve_triangular(b, lower.mH(), {.upper = true});
  return b;
}

}  // namespace

Tensor linalg_solve_triangular(const Tensor& self, const Tensor& B, bool upper, bool left,
                               bool unitriangular) {
  Tensor x = column_major_copy(B, solution_shape(self, B, left));
  solvers::solve_triangular(x, self, {upper, unitriangular}, left);
  return x;
}

TensorPair triangular_solve(const Tensor& self, const Tensor& A, bool upper, bool transpose,
                            bool unitriangular) {
  check_square("A", A);
  const Tensor x = native::linalg_solve_triangular(transpose ? A.mT() : A, self, upper != transpose,
                                                   /*left=*/true, unitriangular);
  return {x, column_major_copy(A, batch_with(x, {A.size(-1), A.size(-1)}))};
}

TensorPair linalg_cholesky_ex(const Tensor& self, bool upper, bool check_errors) {
  check_square("self", self);
  const Tensor factor = new_matrices(self, self.sizes()), info = new_info(self);
  if (are_small(self)) {
    const Tensor lower = flat_batch(upper ? self.mT() : self, 2);
    Each each(self);
    each.run(kernel::SmallCholesky{each.view<3>(lower),
                                   each.view<3>(flat_batch(upper ? factor.mT() : factor, 2)),
                                   each.view<1>(info.view(-1))},
             {lower.size(0)}, {static_cast<int>(self.size(-1))}, {.cost = 64});
  } else {
    upper ? tenon::tril_out(factor.mT(), self.mT()) : tenon::triu_out(factor.mT(), self.mT());
    solvers::factor_cholesky(factor, upper, info);
  }
  if (check_errors) check_info(info, Failure::kIndefinite);
  return {factor, info};
}

Tensor linalg_cholesky(const Tensor& self, bool upper) {
  return std::get<0>(native::linalg_cholesky_ex(self, upper, /*check_errors=*/true));
}

Tensor cholesky_solve(const Tensor& self, const Tensor& input2, bool upper) {
  return solve_by_cholesky(column_major_copy(self, solution_shape(input2, self, /*left=*/true)),
                           input2, upper);
}

Tensor cholesky_inverse(const Tensor& self, bool upper) {
  check_square("self", self);
  check_info(first_true(self.diagonal(0, -2, -1).eq(0)), Failure::kSingular);
  return solve_by_cholesky(new_identities(self, self.sizes()), self, upper);
}

TensorTriple linalg_ldl_factor_ex(const Tensor& self, bool hermitian, bool check_errors) {
  check_square("self", self);
  const Tensor factors = self.mT().triu().mT(), info = new_info(self);
  const Tensor pivots = self.new_empty(batch_with(self, self.size(-1)), kInt);
  lapack::factor_ldl(factors, hermitian, pivots, info);
  if (check_errors) check_info(info, Failure::kZeroPivot);
  return {factors, pivots, info};
}

TensorPair linalg_ldl_factor(const Tensor& self, bool hermitian) {
  const auto [factors, pivots, info] =
      native::linalg_ldl_factor_ex(self, hermitian, /*check_errors=*/true);
  return {factors, pivots};
}

Tensor linalg_ldl_solve(const Tensor& LD, const Tensor& pivots, const Tensor& B, bool hermitian) {
  Tensor x = column_major_copy(B, solution_shape(LD, B, /*left=*/true));
  check_dtype("pivots", pivots, kIntegerDtypes);
  check_shape("pivots", pivots, batch_with(LD, LD.size(-1)));
  lapack::solve_ldl(x, column_major_copy(LD), pivots.to(kInt).contiguous(), hermitian);
  return x;
}

}  // namespace tenon::native

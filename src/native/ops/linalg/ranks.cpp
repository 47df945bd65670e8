// What follows from the singular values: ranks, pseudo-inverses and condition numbers.
#include <tenon/tensor_operators.h>

#include <cmath>

#include "native/ops/linalg/matrices.h"

namespace tenon::native {
namespace {

using Tolerance = std::optional<double>;

Tensor as_tensor(Tolerance tolerance) {
  return tolerance ? wrapped_scalar_tensor(*tolerance) : Tensor();
}

// Returns which of the singular values, or of the eigenvalues, count as nonzero.
Tensor are_significant(const Tensor& matrices, const Tensor& values, const Tensor& atol,
                       const Tensor& rtol) {
  for (const Tensor& tolerance : {atol, rtol})
    TENON_CHECK(!tolerance.defined() || !tolerance.is_complex(),
                "expected a real atol and rtol, got {}", tolerance.dtype());
  const Tensor sizes = values.abs();
  if (sizes.size(-1) == 0) return sizes.gt(0);
  const Tensor largest = sizes.amax(-1).to(kDouble);
  // A positive atol replaces the default rtol.
  const double rounding = epsilon_of(values.scalar_type()) *
                          static_cast<double>(std::max(matrices.size(-2), matrices.size(-1)));
  Tensor limit = rtol.defined() ? largest * rtol : largest * rounding;
  if (atol.defined())
    limit = rtol.defined() ? limit.maximum(atol) : tenon::where(atol > 0, atol, limit);
  return sizes > limit.unsqueeze(-1);
}

template <class Order>
Tensor condition_by_inverse(const Tensor& self, const Order& order) {
  check_square("self", self);
  const auto [inverse, info] = tenon::linalg_inv_ex(self, /*check_errors=*/false);
  return native::linalg_matrix_norm(self, order, {-2, -1}, false, nullopt)
      .mul_(native::linalg_matrix_norm(
          inverse.masked_fill_(info.gt(0).unsqueeze(-1).unsqueeze(-1), 0), order, {-2, -1}, false,
          nullopt))
      .masked_fill_(info > 0, HUGE_VAL);
}

}  // namespace

Tensor linalg_matrix_rank(const Tensor& input, const Tensor& atol, const Tensor& rtol,
                          bool hermitian) {
  const Tensor values = hermitian ? tenon::linalg_eigvalsh(input) : tenon::linalg_svdvals(input);
  return are_significant(input, values, atol, rtol).sum(-1);
}
Tensor linalg_matrix_rank(const Tensor& self, Tolerance atol, Tolerance rtol, bool hermitian) {
  return native::linalg_matrix_rank(self, as_tensor(atol), as_tensor(rtol), hermitian);
}
Tensor linalg_matrix_rank(const Tensor& input, const Tensor& tol, bool hermitian) {
  return native::linalg_matrix_rank(input, tol, as_tensor(0), hermitian);
}
Tensor linalg_matrix_rank(const Tensor& self, double tol, bool hermitian) {
  return native::linalg_matrix_rank(self, as_tensor(tol), hermitian);
}

Tensor linalg_pinv(const Tensor& self, const Tensor& atol, const Tensor& rtol, bool hermitian) {
  Tensor u, values, vh;
  if (hermitian) {
    std::tie(values, u) = tenon::linalg_eigh(self);
    vh = u.mH();
  } else {
    std::tie(u, values, vh) = tenon::linalg_svd(self, /*full_matrices=*/false);
  }
  const Tensor factors =
      tenon::where(are_significant(self, values, atol, rtol), values.reciprocal(), 0);
  return (vh.mH() * factors.unsqueeze(-2)).matmul(u.mH());
}
Tensor linalg_pinv(const Tensor& self, Tolerance atol, Tolerance rtol, bool hermitian) {
  return native::linalg_pinv(self, as_tensor(atol), as_tensor(rtol), hermitian);
}
Tensor linalg_pinv(const Tensor& self, const Tensor& rcond, bool hermitian) {
  return native::linalg_pinv(self, Tensor(), rcond, hermitian);
}
Tensor linalg_pinv(const Tensor& self, double rcond, bool hermitian) {
  return native::linalg_pinv(self, as_tensor(rcond), hermitian);
}
Tensor pinverse(const Tensor& self, double rcond) {
  return native::linalg_pinv(self, rcond, /*hermitian=*/false);
}

Tensor linalg_cond(const Tensor& self, const std::optional<Scalar>& p) {
  check_matrices("self", self);
  const double order = p.value_or(2).toDouble();
  TENON_CHECK(std::abs(order) == 1 || std::abs(order) == 2 || std::isinf(order),
              "expected a p of 1, 2 or inf, or the negative of one, got {}", order);
  if (self.numel() == 0)
    return self.new_zeros(batch_with(self), toRealValueType(self.scalar_type()));
  if (std::abs(order) != 2) return condition_by_inverse(self, Scalar(order));
  const Tensor values = tenon::linalg_svdvals(self), largest = values.select(-1, 0),
               smallest = values.select(-1, -1);
  return order > 0 ? largest / smallest : smallest / largest;
}

Tensor linalg_cond(const Tensor& self, std::string_view p) { return condition_by_inverse(self, p); }

}  // namespace tenon::native

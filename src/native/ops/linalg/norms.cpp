// Norms of vectors and matrices.
#include <tenon/functions.h>

#include <cmath>

#include "native/declarations.h"
#include "native/dispatch/entry.h"
#include "native/engines/reduction.h"
#include "native/ops/reduction/accumulation.h"

namespace tenon::native {
namespace {

using Dtype = std::optional<ScalarType>;

Reducer reducer_for(double order) {
  if (order == 0) return Reducer::kCountNonzero;
  return order == 2 ? Reducer::kTwoNorm : Reducer::kNorm;
}

}  // namespace

TensorSpec linalg_vector_norm_meta(const Tensor& self, const Scalar& ord, OptionalIntArrayRef dim,
                                   bool keepdim, Dtype dtype) {
  const ScalarType result = dtype.value_or(self.scalar_type());
  TENON_CHECK(promoteTypes(self.scalar_type(), result) == result,
              "expected a dtype at least as wide as {}, got {}", self.dtype(), result);
  const double order = ord.toDouble();
  TENON_CHECK((order >= 0 && order != HUGE_VAL) ||
                  reduced_length(self.sizes(), reduction_mask(dim, self.dim())) > 0,
              "expected elements along the reduced dimensions for a norm of order {}, got shape {}",
              ord, self.sizes());
  return sum_meta(self, dim, keepdim, result);
}

void linalg_vector_norm_kernel(const Tensor& self, const Scalar& ord, OptionalIntArrayRef dim, bool,
                               Dtype, const Tensor& out) {
  const double order = ord.toDouble();
  reduce(reducer_for(order), accumulable(self, out.scalar_type()), reduction_mask(dim, self.dim()),
         out, {}, {.parameter = order});
}

Tensor norm(const Tensor& self, const std::optional<Scalar>& p, IntArrayRef dim, bool keepdim,
            ScalarType dtype) {
  return tenon::linalg_vector_norm(self.to(dtype), p.value_or(2), dim, keepdim);
}

Tensor norm(const Tensor& self, const std::optional<Scalar>& p, IntArrayRef dim, bool keepdim) {
  return tenon::linalg_vector_norm(self, p.value_or(2), dim, keepdim);
}
Tensor norm(const Tensor& self, const std::optional<Scalar>& p, ScalarType dtype) {
  return native::norm(self, p, {}, false, dtype);
}
Tensor norm(const Tensor& self, const Scalar& p) { return tenon::linalg_vector_norm(self, p); }

Tensor linalg_norm(const Tensor& self, const std::optional<Scalar>& ord, OptionalIntArrayRef dim,
                   bool keepdim, Dtype dtype) {
  const int64_t count = dim ? std::ssize(*dim) : self.dim();
  TENON_CHECK(count == 1 || count == 2 || (!dim && !ord),
              "expected 1 or 2 dimensions to take the norm over, got {}", count);
  if (!ord || count == 1)
    return tenon::linalg_vector_norm(self, ord.value_or(2), dim, keepdim, dtype);
  const double order = ord->toDouble();
  TENON_CHECK(
      std::abs(order) == 1 || std::isinf(order),
      "expected a matrix norm of order 1, -1, inf or -inf, as Tenon has no singular values, got {}",
      order);
  // The norm is the largest absolute column sum, or for a negative order the smallest. An infinite
  // order takes the sums of the rows instead.
  const Shape both = dim ? Shape(*dim) : Shape{0, 1};
  const int64_t summed = std::isinf(order) ? 1 : 0;
  dim_mask(both, self.dim());
  const Tensor sums = tenon::linalg_vector_norm(self, 1, both[summed], /*keepdim=*/true, dtype);
  // Without any sums the result is 0. The 1-norm gives that, where the infinity norm would throw.
  const double extreme = sums.numel() == 0 && order > 0 ? 1 : std::copysign(HUGE_VAL, order);
  const Tensor norms = tenon::linalg_vector_norm(sums, extreme, both[1 - summed], /*keepdim=*/true);
  return keepdim ? norms : norms.squeeze(both);
}

Tensor linalg_norm(const Tensor& self, std::string_view ord, OptionalIntArrayRef dim, bool keepdim,
                   Dtype dtype) {
  TENON_CHECK(ord == "fro", "expected the ord fro, as Tenon has no singular values, got {}", ord);
  const int64_t count = dim ? std::ssize(*dim) : self.dim();
  TENON_CHECK(count == 2, "expected 2 dimensions to take the norm over, got {}", count);
  return tenon::linalg_vector_norm(self, 2, dim, keepdim, dtype);
}

Tensor renorm(const Tensor& self, const Scalar& p, int64_t dim, const Scalar& maxnorm) {
  TENON_CHECK(p.toDouble() > 0 && maxnorm.toDouble() >= 0,
              "expected a positive p and a maxnorm that is not negative, got {} and {}",
              p.toDouble(), maxnorm.toDouble());
  TENON_CHECK(self.dim() > 1, "expected at least 2 dimensions, got shape {}", self.sizes());
  Shape others;
  for (int64_t each = 0; each < self.dim(); ++each) {
    if (each != wrap_dim(dim, self.dim())) others.push_back(each);
  }
  const Tensor norms = tenon::linalg_vector_norm(self, p, IntArrayRef(others), /*keepdim=*/true,
                                                 compute_dtype(self.scalar_type()));
  const Tensor factors =
      tenon::where(norms.gt(maxnorm), norms.add(1e-7).reciprocal_().mul_(maxnorm), 1);
  return tenon::mul_out(self.new_empty(self.sizes()), self, factors);
}

}  // namespace tenon::native

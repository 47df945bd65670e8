// Variances, norms, and the reductions that are made of others.
#include <tenon/functions.h>

#include <cmath>

#include "native/declarations.h"
#include "native/engines/reduction.h"
#include "native/ops/reduction/accumulation.h"

namespace tenon::native {
namespace {

using Correction = std::optional<Scalar>;
using Dtype = std::optional<ScalarType>;
using Pair = std::tuple<Tensor, Tensor>;

void spread(Reducer reducer, const Tensor& self, OptionalIntArrayRef dim,
            const Correction& correction, const Tensor& out, const Tensor& mean) {
  reduce(reducer, self, reduction_mask(dim, self.dim()), out, mean,
         {.parameter = correction.value_or(1).toDouble()});
}

Tensor without_nan(const Tensor& self) {
  return self.is_floating_point() ? self.masked_fill(self.isnan(), 0) : self;
}

}  // namespace

TensorSpec spread_meta(const Tensor& self, OptionalIntArrayRef dim, const Correction&,
                       bool keepdim) {
  return sum_meta(self, dim, keepdim, nullopt);
}

std::array<TensorSpec, 2> spread_and_mean_meta(const Tensor& self, OptionalIntArrayRef dim,
                                               const Correction&, bool keepdim) {
  const TensorSpec spec = sum_meta(self, dim, keepdim, nullopt);
  return {spec, spec};
}

// The variance and the deviation differ only in their reducer.
#define TENON_SPREAD(name, reducer)                                                             \
  void name##_kernel(const Tensor& self, OptionalIntArrayRef dim, const Correction& correction, \
                     bool, const Tensor& out) {                                                 \
    spread(reducer, self, dim, correction, out, {});                                            \
  }                                                                                             \
  void name##_mean_kernel(const Tensor& self, OptionalIntArrayRef dim,                          \
                          const Correction& correction, bool, const Tensor& out,                \
                          const Tensor& mean) {                                                 \
    spread(reducer, self, dim, correction, out, mean);                                          \
  }                                                                                             \
  Tensor name(const Tensor& self, OptionalIntArrayRef dim, bool unbiased, bool keepdim) {       \
    return tenon::name(self, dim, Correction(unbiased ? 1 : 0), keepdim);                       \
  }                                                                                             \
  Pair name##_mean(const Tensor& self, OptionalIntArrayRef dim, bool unbiased, bool keepdim) {  \
    return tenon::name##_mean(self, dim, Correction(unbiased ? 1 : 0), keepdim);                \
  }                                                                                             \
  Tensor name(const Tensor& self, bool unbiased) {                                              \
    return native::name(self, nullopt, unbiased, false);                                        \
  }                                                                                             \
  Pair name##_mean(const Tensor& self, bool unbiased) {                                         \
    return native::name##_mean(self, nullopt, unbiased, false);                                 \
  }
TENON_SPREAD(var, Reducer::kMoments)
TENON_SPREAD(std, Reducer::kDeviation)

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
  const Reducer reducer = order == 0   ? Reducer::kCountNonzero
                          : order == 2 ? Reducer::kTwoNorm
                                       : Reducer::kNorm;
  reduce(reducer, accumulable(self, out.scalar_type()), reduction_mask(dim, self.dim()), out, {},
         {.parameter = order});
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

Tensor dist(const Tensor& self, const Tensor& other, const Scalar& p) {
  return tenon::linalg_vector_norm(self.sub(other), p);
}

Tensor logsumexp(const Tensor& self, IntArrayRef dim, bool keepdim) {
  const ScalarType dtype = self.is_floating_point() ? self.scalar_type() : kFloat;
  const Tensor values = self.to(compute_dtype(dtype));
  if (self.numel() == 0) return values.sum(dim, keepdim).log_().to(dtype);
  const Tensor top = values.amax(dim, /*keepdim=*/true);
  top.masked_fill_(top.isinf(), 0);  // Subtracting an infinity from itself would give NaN.
  const Tensor logarithm = values.sub(top).exp_().sum(dim, keepdim).log_();
  return logarithm.add_(top.view(logarithm.sizes())).to(dtype);
}

Tensor nansum(const Tensor& self, OptionalIntArrayRef dim, bool keepdim, Dtype dtype) {
  return without_nan(self).sum(dim, keepdim, dtype);
}

Tensor nanmean(const Tensor& self, OptionalIntArrayRef dim, bool keepdim, Dtype dtype) {
  const ScalarType result = mean_meta(self, dim, keepdim, dtype).dtype;
  return without_nan(self)
      .sum(dim, keepdim, compute_dtype(result))
      .div_(self.eq(self).sum(dim, keepdim))
      .to(result);
}

}  // namespace tenon::native

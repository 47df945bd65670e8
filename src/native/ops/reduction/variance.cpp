// Variances and standard deviations.
#include <tenon/functions.h>

#include "native/declarations.h"
#include "native/engines/reduction.h"

namespace tenon::native {
namespace {

using Correction = std::optional<Scalar>;
using Pair = std::tuple<Tensor, Tensor>;

void reduce_moments(Reducer reducer, const Tensor& self, OptionalIntArrayRef dim,
                    const Correction& correction, const Tensor& out, const Tensor& mean) {
  reduce(reducer, self, reduction_mask(dim, self.dim()), out, mean,
         {.parameter = correction.value_or(1).toDouble()});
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
    reduce_moments(reducer, self, dim, correction, out, {});                                    \
  }                                                                                             \
  void name##_mean_kernel(const Tensor& self, OptionalIntArrayRef dim,                          \
                          const Correction& correction, bool, const Tensor& out,                \
                          const Tensor& mean) {                                                 \
    reduce_moments(reducer, self, dim, correction, out, mean);                                  \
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

}  // namespace tenon::native

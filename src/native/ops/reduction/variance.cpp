// Variances and standard deviations.
#include <tenon/functions.h>

#include "native/declarations.h"
#include "native/engines/complex_views.h"
#include "native/engines/reduction.h"

namespace tenon::native {
namespace {

using Correction = std::optional<Scalar>;
using Pair = std::tuple<Tensor, Tensor>;

void reduce_moments(Reducer reducer, const Tensor& self, OptionalIntArrayRef dim,
                    const Correction& correction, const Tensor& out, const Tensor& mean) {
  if (self.is_complex()) {
    // The variance is the sum of those of the two parts.
    const Tensor variances = out.new_empty({2, out.numel()});
    const uint64_t mask = reduction_mask(dim, self.dim());
    for (const int64_t part : {0, 1})
      reduce(Reducer::kMoments, part_of(self, part), mask, variances[part], {},
             {.parameter = correction.value_or(1).toDouble()});
    tenon::add_out(out.view(-1), variances[0], variances[1]);
    if (reducer == Reducer::kDeviation) out.sqrt_();
    if (mean.defined()) mean.copy_(self.mean(dim).view(mean.sizes()));
    return;
  }
  reduce(reducer, self, reduction_mask(dim, self.dim()), out, mean,
         {.parameter = correction.value_or(1).toDouble()});
}

}  // namespace

TensorSpec spread_meta(const Tensor& self, OptionalIntArrayRef dim, const Correction&,
                       bool keepdim) {
  return sum_meta(self, dim, keepdim, toRealValueType(self.scalar_type()));
}

std::array<TensorSpec, 2> spread_and_mean_meta(const Tensor& self, OptionalIntArrayRef dim,
                                               const Correction& correction, bool keepdim) {
  return {spread_meta(self, dim, correction, keepdim), sum_meta(self, dim, keepdim, nullopt)};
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

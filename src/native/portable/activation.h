// The activations that a GPU's convolution kernels apply to their sums.
#pragma once

#include "native/portable/base.h"

namespace tenon::kernel {

enum class Activation { kNone, kRelu, kSilu, kHardswish };

/// Each keeps NaN.
template <int kCount>
TENON_INLINE void activate(Activation activation, float (&sums)[kCount]) {
  const auto apply = [&](auto function) {
    TENON_UNROLL
    for (float& sum : sums) sum = function(sum);
  };
  switch (activation) {
    case Activation::kNone: return;
    case Activation::kRelu: return apply([](float x) { return x < 0 ? 0 : x; });
    case Activation::kSilu: return apply([](float x) { return x * rough_sigmoid(x); });
    case Activation::kHardswish:
      return apply([](float x) { return x * least(most(x + 3, 0.F), 6.F) * (1.F / 6); });
  }
}

}  // namespace tenon::kernel

// Histograms. Each thread or block counts a part on its own before the parts are combined.
#pragma once

#include <tenon/tensor.h>

namespace tenon::native {

/// The values are contiguous, 1-d and not empty. An integer is its own bin, and must be one.
struct Histogram {
  Tensor values;
  int64_t bins;
  Tensor weights = {};  ///< Integers may have contiguous weights in a compute dtype.
  /// Floating values fall into equal bins between these, or else are left out. Both are 0-d in the
  /// values' compute dtype, and may be on the CPU.
  Tensor low = {}, high = {};
};

/// Returns each bin's int64 count, or the sum of its weights.
Tensor fill_histogram(const Histogram& histogram);

Tensor histogram_cuda(const Histogram& histogram);

}  // namespace tenon::native

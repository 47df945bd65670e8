// Stream compaction and histograms, whose threads each count a part before the parts are combined.
#pragma once

#include <tenon/tensor.h>

namespace tenon::native {

/// Returns the coordinates of the true elements of a contiguous bool tensor, in order, as
/// [dimensions, count]. The tensor has at least one dimension.
Tensor true_coordinates_cpu(const Tensor& flags);

/// Returns how often each of 0 to `bins` - 1 occurs among contiguous int64 values in that range.
Tensor count_values_cpu(const Tensor& values, int64_t bins);

}  // namespace tenon::native

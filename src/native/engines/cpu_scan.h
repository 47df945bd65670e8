// The CPU's cumulative sums and products, which run several scans side by side.
#pragma once

#include <tenon/tensor.h>

#include <array>

namespace tenon::native {

/// Scans the middle dimension of contiguous [outer, length, inner], as portable/scan.h does and
/// with the same results. Returns false, having written nothing, unless the dtype is a compute
/// dtype.
bool try_running_total_cpu(const Tensor& input, bool multiplies, std::array<int64_t, 3> sizes,
                           const Tensor& out);

}  // namespace tenon::native

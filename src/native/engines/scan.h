// The scan engine: cumulative sums, products and extremes. The order of its operations is fixed, so
// the bits are the same on every run.
#pragma once

#include <array>

#include "core/tensor_impl.h"
#include "native/portable/scan.h"

namespace tenon::native {

struct Series {
  Tensor values;
  Tensor indices = {};  ///< Only cummax and cummin have these.
};

/// Scans `input` along `dim`, after casting it to the dtype of the values. The results are
/// contiguous, and not empty.
void scan(kernel::ScanKind kind, const Tensor& input, int64_t dim, const Series& out);

/// Scans the middle dimension of contiguous [outer, length, inner], several scans side by side,
/// with the results of portable/scan.h. Returns false, having written nothing, unless the dtype is
/// a compute dtype.
bool try_running_total_cpu(const Tensor& input, bool multiplies, std::array<int64_t, 3> sizes,
                           const Tensor& out);

/// Scans each run of `length` elements of a contiguous tensor.
void scan_rows_cuda(kernel::ScanKind kind, const Tensor& input, int64_t length, const Series& out);

}  // namespace tenon::native

// Exact tests of whether the tensors that a caller passes share memory.
#pragma once

#include <tenon/tensor.h>

namespace tenon::program {

/// Returns the distance in bytes from the first element of `from` to that of `to`.
int64_t bytes_between(const Tensor& from, const Tensor& to);

/// Returns how many elements lie from a tensor's first to its last, with both and with the gaps.
int64_t span_of(IntArrayRef sizes, IntArrayRef strides);

/// Whether two tensors have a byte in common. For tensors that interleave, this takes time and
/// memory in proportion to their spans.
bool share_elements(const Tensor& left, const Tensor& right);

}  // namespace tenon::program

// Arithmetic on sizes and strides.
#pragma once

#include <tenon/tensor_options.h>

#include "core/check.h"

namespace tenon {

inline constexpr int64_t kMaxRank = 64;

constexpr int64_t ceil_div(int64_t value, int64_t divisor) {
  return (value + divisor - 1) / divisor;
}
constexpr int64_t round_up(int64_t value, int64_t step) { return ceil_div(value, step) * step; }

constexpr int64_t product(IntArrayRef values) {
  int64_t result = 1;
  for (const int64_t value : values) result *= value;
  return result;
}

/// The product of sizes from a user. Throws if one is negative, or the product overflows.
int64_t checked_numel(IntArrayRef sizes);

/// Bytes from the start of the storage to the end of the last element. Throws on overflow.
int64_t storage_bytes(IntArrayRef sizes, IntArrayRef strides, int64_t offset, size_t itemsize);

/// `dim` counted from the front. A scalar accepts 0 and -1, as in ATen.
inline int64_t wrap_dim(int64_t dim, int64_t rank, const char* name = "dim") {
  const int64_t count = std::max<int64_t>(rank, 1);
  TENON_CHECK(dim >= -count && dim < count, "expected {} in [{}, {}], got {}", name, -count,
              count - 1, dim);
  return dim < 0 ? dim + count : dim;
}

/// One bit for each of `dims`. Throws if one is out of range or repeated.
uint64_t dim_mask(IntArrayRef dims, int64_t rank, const char* name = "dim");
constexpr bool has_dim(uint64_t mask, int64_t dim) { return ((mask >> dim) & 1U) != 0; }

namespace detail {

/// Returns dense strides with the dimensions in `order`, the fastest first.
TENON_API Shape dense_strides(IntArrayRef sizes, IntArrayRef order);
/// Throws if the format is for another rank.
TENON_API Shape dense_strides(IntArrayRef sizes, MemoryFormat format = MemoryFormat::Contiguous);

}  // namespace detail

using detail::dense_strides;

/// Whether two lists of strides address the same elements. The stride of a size-1 dimension, and
/// those of an empty tensor, mean nothing.
inline bool same_strides(IntArrayRef sizes, IntArrayRef left, IntArrayRef right) {
  for (size_t dim = 0; dim < right.size(); ++dim) {
    if (sizes[dim] > 1 && left[dim] != right[dim]) return product(sizes) == 0;
  }
  return true;
}

/// 1, then the others from the last to 2, then 0: channels-last for any rank from 2.
Shape channels_last_order(size_t rank);

/// Whether the elements are dense in `order`. The stride of a size-1 dimension means nothing.
bool is_dense(IntArrayRef sizes, IntArrayRef strides, IntArrayRef order);

/// The dimensions from the fastest to the slowest, as ATen orders them for an output: the first
/// list of `strides` that tells two dimensions apart decides, and a zero stride tells nothing.
Shape stride_order(IntArrayRef sizes, ArrayRef<IntArrayRef> strides);

/// Widens `shape` to broadcast with `other`. Returns false, leaving it spoilt, if they don't.
bool broadcast_into(Shape& shape, IntArrayRef other);
bool broadcasts_to(IntArrayRef sizes, IntArrayRef target);

/// The strides with which a tensor reads as one of `target` sizes.
Shape broadcast_strides(IntArrayRef sizes, IntArrayRef strides, IntArrayRef target);

}  // namespace tenon

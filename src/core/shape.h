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

/// Returns the product of sizes that a user gave. Throws if one is negative or the product
/// overflows.
int64_t checked_numel(IntArrayRef sizes);

/// Returns the bytes from the start of the storage to the end of the last element. Throws on
/// overflow.
int64_t storage_bytes(IntArrayRef sizes, IntArrayRef strides, int64_t offset, size_t itemsize);

/// Returns `dim` counted from the front. A 0-d tensor accepts 0 and -1, as in ATen.
inline int64_t wrap_dim(int64_t dim, int64_t rank, const char* name = "dim") {
  const int64_t count = std::max<int64_t>(rank, 1);
  TENON_CHECK(dim >= -count && dim < count, "expected {} in [{}, {}], got {}", name, -count,
              count - 1, dim);
  return dim < 0 ? dim + count : dim;
}

/// Returns a mask with one bit for each of `dims`. Throws if one is out of range or repeated.
uint64_t dim_mask(IntArrayRef dims, int64_t rank, const char* name = "dim");
constexpr bool has_dim(uint64_t mask, int64_t dim) { return ((mask >> dim) & 1U) != 0; }

namespace detail {

/// Returns dense strides with the dimensions in `order`, the fastest first.
TENON_API Shape dense_strides(IntArrayRef sizes, IntArrayRef order);
/// Returns the dense strides of a memory format. Throws if the format is for another rank.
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

/// Returns the channels-last order for a rank of 2 or more, with the fastest dimension first. For
/// rank 4 it is 1, 3, 2, 0.
Shape channels_last_order(size_t rank);

/// Whether the elements are dense in `order`. The stride of a size-1 dimension means nothing.
bool is_dense(IntArrayRef sizes, IntArrayRef strides, IntArrayRef order);

/// Returns the dimensions from the fastest to the slowest, as ATen orders them for an output. The
/// first list of `strides` that tells two dimensions apart decides their order, and a zero stride
/// decides nothing.
Shape stride_order(IntArrayRef sizes, ArrayRef<IntArrayRef> strides);

/// Widens `shape` to broadcast with `other`. If they do not broadcast, it returns false, and
/// `shape` may be partly changed.
bool broadcast_into(Shape& shape, IntArrayRef other);
bool broadcasts_to(IntArrayRef sizes, IntArrayRef target);

/// Returns the strides of a tensor after it is broadcast to the sizes `target`.
Shape broadcast_strides(IntArrayRef sizes, IntArrayRef strides, IntArrayRef target);

}  // namespace tenon

#include "core/shape.h"

namespace tenon {

int64_t checked_numel(IntArrayRef sizes) {
  TENON_CHECK(sizes.size() <= kMaxRank, "expected at most {} dimensions, got {}", kMaxRank,
              sizes.size());
  int64_t nonzero = 1;  // Strides are products of the nonzero sizes, so those must fit too.
  bool empty = false;
  for (const int64_t size : sizes) {
    TENON_CHECK(size >= 0, "expected sizes that are not negative, got {}", sizes);
    empty |= size == 0;
    TENON_CHECK(!multiply_overflows(nonzero, std::max<int64_t>(size, 1), nonzero),
                "expected fewer than 2^63 elements, got sizes {}", sizes);
  }
  return empty ? 0 : nonzero;
}

int64_t storage_bytes(IntArrayRef sizes, IntArrayRef strides, int64_t offset, size_t itemsize) {
  TENON_CHECK(sizes.size() == strides.size(), "expected a stride for each of sizes {}, got {}",
              sizes, strides);
  TENON_CHECK(offset >= 0, "expected a storage offset that is not negative, got {}", offset);
  const bool empty = checked_numel(sizes) == 0;
  int64_t end = 0;
  bool overflow = add_overflows(offset, 1, end);
  for (size_t dim = 0; dim < sizes.size(); ++dim) {
    TENON_CHECK(strides[dim] >= 0, "expected strides that are not negative, got {}", strides);
    int64_t extent = 0;
    overflow |= multiply_overflows(sizes[dim] - 1, strides[dim], extent);
    overflow |= add_overflows(end, extent, end);
  }
  if (empty) return 0;
  overflow |= multiply_overflows(end, static_cast<int64_t>(itemsize), end);
  TENON_CHECK(!overflow, "expected a tensor of fewer than 2^63 bytes, got sizes {} and strides {}",
              sizes, strides);
  return end;
}

uint64_t dim_mask(IntArrayRef dims, int64_t rank, const char* name) {
  uint64_t mask = 0;
  for (const int64_t dim : dims) {
    const int64_t wrapped = wrap_dim(dim, rank, name);
    TENON_CHECK(!has_dim(mask, wrapped), "expected {} to name each dimension once, got {}", name,
                dims);
    mask |= uint64_t{1} << wrapped;
  }
  return mask;
}

Shape detail::dense_strides(IntArrayRef sizes, IntArrayRef order) {
  Shape strides(sizes.size(), 0);
  uint64_t step = 1;  // It may wrap, since sizes that overflow are refused later.
  for (const int64_t dim : order) {
    strides[dim] = static_cast<int64_t>(step);
    step *= std::max<int64_t>(sizes[dim], 1);
  }
  return strides;
}

Shape detail::dense_strides(IntArrayRef sizes, MemoryFormat format) {
  TENON_CHECK(format != MemoryFormat::Preserve,
              "expected a memory_format other than Preserve, as there is none to preserve");
  if (format == MemoryFormat::Contiguous) {
    Shape strides(sizes.size(), 0);
    uint64_t step = 1;
    for (size_t dim = sizes.size(); dim-- > 0;) {
      strides[dim] = static_cast<int64_t>(step);
      step *= std::max<int64_t>(sizes[dim], 1);
    }
    return strides;
  }
  const size_t rank = format == MemoryFormat::ChannelsLast ? 4 : 5;
  TENON_CHECK(sizes.size() == rank, "expected {} dimensions for memory_format {}, got sizes {}",
              rank, rank == 4 ? "ChannelsLast" : "ChannelsLast3d", sizes);
  return dense_strides(sizes, channels_last_order(rank));
}

Shape channels_last_order(size_t rank) {
  Shape order{1};
  for (auto dim = static_cast<int64_t>(rank) - 1; dim >= 2; --dim) order.push_back(dim);
  order.push_back(0);
  return order;
}

bool is_dense(IntArrayRef sizes, IntArrayRef strides, IntArrayRef order) {
  int64_t expected = 1;
  for (const int64_t dim : order) {
    if (sizes[dim] != 1 && strides[dim] != expected) return false;
    expected *= sizes[dim];
  }
  return true;
}

Shape stride_order(IntArrayRef sizes, ArrayRef<IntArrayRef> strides) {
  enum Verdict { kKeep, kSwap, kUnknown };
  const auto compare = [&](int64_t inner, int64_t outer) {
    for (const IntArrayRef list : strides) {
      if (list[inner] == 0 || list[outer] == 0) continue;
      if (list[inner] != list[outer]) return list[inner] > list[outer] ? kSwap : kKeep;
      if (sizes[inner] > sizes[outer]) return kSwap;
    }
    return kUnknown;
  };
  Shape order;
  for (size_t dim = sizes.size(); dim-- > 0;) {
    // This insertion sort steps over the dimensions that it cannot compare.
    size_t position = order.size();
    order.push_back(static_cast<int64_t>(dim));
    for (size_t earlier = position; earlier-- > 0;) {
      const Verdict verdict = compare(order[earlier], order[position]);
      if (verdict == kKeep) break;
      if (verdict == kSwap) {
        std::swap(order[earlier], order[position]);
        position = earlier;
      }
    }
  }
  return order;
}

bool broadcast_into(Shape& shape, IntArrayRef other) {
  while (shape.size() < other.size()) shape.insert(0, 1);
  int64_t* size = shape.end() - other.size();
  for (const int64_t wanted : other) {
    if (*size == 1) *size = wanted;
    if (*size != wanted && wanted != 1) return false;
    ++size;
  }
  return true;
}

bool broadcasts_to(IntArrayRef sizes, IntArrayRef target) {
  Shape shape(target);
  return broadcast_into(shape, sizes) && target.equals(shape);
}

Shape broadcast_strides(IntArrayRef sizes, IntArrayRef strides, IntArrayRef target) {
  Shape result(target.size(), 0);
  const size_t added = target.size() - sizes.size();
  for (size_t dim = 0; dim < sizes.size(); ++dim) {
    if (sizes[dim] == target[added + dim]) result[added + dim] = strides[dim];
  }
  return result;
}

}  // namespace tenon

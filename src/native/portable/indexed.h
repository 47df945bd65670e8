// Gather and scatter: moving elements between a dense tensor and the indexed entries of a table.
#pragma once

#include "native/portable/fault_reporter.h"

namespace tenon::kernel {

/// Holds indices into one dimension of a table.
struct Indices {
  const void* data;
  int64_t size, stride;  ///< These describe the table's dimension.
  bool is_int32;         ///< Otherwise the indices are int64.
  bool wraps;            ///< Negative indices count from the end.
  FaultReporter faults;

  TENON_INLINE int64_t read(index_t position) const {
    return is_int32 ? static_cast<const int32_t*>(data)[position]
                    : static_cast<const int64_t*>(data)[position];
  }

  /// Returns the table offset for an index. If it is out of range, this reports a fault and returns
  /// -1.
  TENON_INLINE index_t offset(int64_t given) const {
    const int64_t index = wraps && given < 0 ? given + size : given;
    if (index >= 0 && index < size)
      return static_cast<index_t>(index) * static_cast<index_t>(stride);
    faults.report(size, given);
    return -1;
  }
};

/// Adds one more indexed dimension's offsets to `sums`. A sum is -1 if any index is out of range.
struct AddOffsets {
  TENON_PORTABLE_KERNEL(AddOffsets, 1, dtype_set(kLong));
  Indices indices;
  void* sums;
  bool first;

  template <class T>
  TENON_INLINE void run(const index_t* at) const {
    T& sum = static_cast<T*>(sums)[at[0]];
    const T before = first ? 0 : sum;
    const index_t offset = indices.offset(indices.read(at[0]));
    sum = offset < 0 || before < 0 ? -1 : before + offset;
  }
};

inline constexpr int kMaxIndexedRank = 16;

enum Combine : int { kAssign, kAdd, kMultiply, kMaximum, kMinimum };

/// Holds what the gather and scatter kernels share. Dimension 0 is the fastest. A thread takes
/// kBatch elements, and has the loads of all of them in flight together. Only a GPU runs these
/// kernels, as the CPU has cpu/indexed.cpp.
struct Indexed {
  enum Operand { kDense, kTable, kIndex };
  struct Variant {
    int width;      ///< An element is a vector of this many T.
    int rank;       ///< With 0, the kernel takes any rank.
    int lists = 1;  ///< This many tensors of indices name each entry.
    int combine = kAssign;
  };
  static constexpr int kBatch = 4;

  void* dense;
  void* table;
  Indices indices[2];  ///< Both have the strides of kIndex.
  int64_t count, rank;
  Divider sizes[kMaxIndexedRank];
  int64_t strides[kMaxIndexedRank][3];

  /// Holds the offsets of an element and of its entry. The first is -1 past the last element, and
  /// the second for an index that is out of range.
  struct Places {
    index_t dense[kBatch], entry[kBatch];
  };

  template <Variant kVariant>
  TENON_INLINE Places locate(index_t thread) const {
    Places places;
    int64_t given[kBatch][kVariant.lists];
    const index_t first = thread + thread / kEachThreads * kEachThreads * (kBatch - 1);
    const int dims = kVariant.rank > 0 ? kVariant.rank : static_cast<int>(rank);
    TENON_UNROLL
    for (int i = 0; i < kBatch; ++i) {
      index_t offsets[3] = {};
      index_t rest = least<index_t>(first + i * kEachThreads, count - 1);
      for (int dim = 0; dim < dims; ++dim) {
        const index_t position = dim + 1 < dims ? sizes[dim].split(rest) : rest;
        TENON_UNROLL
        for (int operand = 0; operand < 3; ++operand)
          offsets[operand] += position * static_cast<index_t>(strides[dim][operand]);
      }
      places.dense[i] = first + i * kEachThreads < count ? offsets[kDense] : -1;
      places.entry[i] = offsets[kTable];
      TENON_UNROLL
      for (int list = 0; list < kVariant.lists; ++list)
        given[i][list] = indices[list].read(offsets[kIndex]);
    }
    TENON_UNROLL
    for (int i = 0; i < kBatch * kVariant.lists; ++i) {
      const index_t offset = indices[i / kBatch].offset(given[i % kBatch][i / kBatch]);
      index_t& entry = places.entry[i % kBatch];
      entry = offset < 0 || entry < 0 ? -1 : entry + offset;
    }
    return places;
  }
};

struct Gather : Indexed {
  TENON_PORTABLE_KERNEL(Gather, 1, kBitsDtypes);
  static constexpr Variant kVariants[] = {{1, 0}, {2, 2}, {1, 1, 2}};

  template <class T, Variant kVariant>
  TENON_INLINE void run(const index_t* at) const {
    using Element = Pack<T, kVariant.width>;
    const Places places = locate<kVariant>(at[0]);
    Element values[kBatch] = {};
    TENON_UNROLL
    for (int i = 0; i < kBatch; ++i) {
      if (places.entry[i] >= 0) values[i] = static_cast<const Element*>(table)[places.entry[i]];
    }
    TENON_UNROLL
    for (int i = 0; i < kBatch; ++i) {
      if (places.dense[i] >= 0) static_cast<Element*>(dense)[places.dense[i]] = values[i];
    }
  }
};

/// Returns an entry's new value.
template <Combine kCombine, class T>
TENON_INLINE T combined(T old, T value) {
  if constexpr (kCombine == kAssign) {
    return value;
  } else if constexpr (kCombine == kAdd) {
    return old + value;
  } else if constexpr (kCombine == kMultiply) {
    return old * value;
  } else {
    const T extreme =
        is_nan(value) || (kCombine == kMaximum ? value > old : value < old) ? value : old;
    // The choice between 0 and -0 must not depend on the order of the updates.
    const T zero = kCombine == kMaximum ? old + value : -(-old - value);
    return kIsFloating<T> && value == 0 && old == 0 ? zero : extreme;
  }
}

/// Unless it assigns, T is a compute type. Only assignments and sums of float32 take vectors.
struct Scatter : Indexed {
  TENON_PORTABLE_KERNEL(Scatter, 1, dtype_set(kFloat, kDouble, kLong));
  static constexpr Variant kVariants[] = {
      {2, 2}, {1, 0, 1, kAdd}, {1, 1, 1, kMultiply}, {1, 3, 1, kMaximum}, {1, 0, 1, kMinimum}};

  template <class T, Variant kVariant>
  TENON_INLINE void run(const index_t* at) const {
    using Element = Pack<T, kVariant.width>;
    constexpr auto kCombine = static_cast<Combine>(kVariant.combine);
    const Places places = locate<kVariant>(at[0]);
    Element values[kBatch];
    TENON_UNROLL
    for (int i = 0; i < kBatch; ++i)
      values[i] = static_cast<const Element*>(dense)[most<index_t>(places.dense[i], 0)];
    TENON_UNROLL
    for (int i = 0; i < kBatch; ++i) {
      if (places.dense[i] < 0 || places.entry[i] < 0) continue;
      Element* const entry = static_cast<Element*>(table) + places.entry[i];
      if constexpr (kCombine == kAssign) {
        *entry = values[i];
      } else if constexpr (kVariant.width > 1) {
        device_atomic_add(entry, values[i]);
      } else if constexpr (kCombine == kAdd) {
        device_atomic_add(entry->at, values[i].at[0]);
      } else {
        device_atomic_update(entry->at,
                             [&](T old) { return combined<kCombine>(old, values[i].at[0]); });
      }
    }
  }
};

}  // namespace tenon::kernel

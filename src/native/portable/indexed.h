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

  /// Returns the table offset for the index at `position`. If the index is out of range, it reports
  /// a fault and returns -1.
  TENON_INLINE index_t offset(index_t position) const {
    const int64_t given = is_int32 ? static_cast<const int32_t*>(data)[position]
                                   : static_cast<const int64_t*>(data)[position];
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
    const index_t offset = indices.offset(at[0]);
    sum = offset < 0 || before < 0 ? -1 : before + offset;
  }
};

inline constexpr int kMaxIndexedRank = 16;

/// Holds what the gather and scatter kernels share. Dimension 0 is the fastest, and they run over
/// [all other dimensions, dimension 0]. Only a GPU runs them, as the CPU has cpu/indexed.cpp.
struct Indexed {
  enum Operand { kDense, kTable, kIndex };

  void* dense;
  void* table;
  Indices indices;
  int64_t rank;
  Divider sizes[kMaxIndexedRank];
  int64_t strides[kMaxIndexedRank][3];

  TENON_INLINE index_t stride(int dim, int operand) const {
    return static_cast<index_t>(strides[dim][operand]);
  }

  /// Calls `visit(dense_element, table_entry)`. The entry is null for an index that is out of
  /// range.
  template <class T, class Visit>
  TENON_INLINE void walk(const index_t* at, Visit visit) const {
    index_t base[3] = {};
    index_t rest = at[0];
    for (int dim = 1; dim < rank; ++dim) {
      const index_t position = sizes[dim].split(rest);
      TENON_UNROLL
      for (int operand = 0; operand < 3; ++operand)
        base[operand] += position * stride(dim, operand);
    }
    const index_t i = at[1];
    const index_t offset = indices.offset(base[kIndex] + i * stride(0, kIndex));
    visit(static_cast<T*>(dense) + base[kDense] + i * stride(0, kDense),
          offset < 0 ? nullptr
                     : static_cast<T*>(table) + base[kTable] + i * stride(0, kTable) + offset);
  }
};

/// For this kernel and for Scatter, an element is a vector of T.
struct Gather : Indexed {
  TENON_PORTABLE_KERNEL(Gather, 2, kBitsDtypes);
  using Variant = VectorWidth;
  static constexpr Variant kVariants[] = {{1}, {2}};

  template <class T, Variant kVariant>
  TENON_INLINE void run(const index_t* at) const {
    using Element = Pack<T, kVariant.width>;
    walk<Element>(at, [](Element* out, const Element* entry) {
      *out = entry != nullptr ? *entry : Element{};
    });
  }
};

struct Scatter : Indexed {
  TENON_PORTABLE_KERNEL(Scatter, 2, kBitsDtypes);
  using Variant = VectorWidth;
  static constexpr Variant kVariants[] = {{1}, {2}};

  template <class T, Variant kVariant>
  TENON_INLINE void run(const index_t* at) const {
    using Element = Pack<T, kVariant.width>;
    walk<Element>(at, [](const Element* source, Element* entry) {
      if (entry != nullptr) *entry = *source;
    });
  }
};

enum Combine : int { kAssign, kAdd, kMultiply, kMaximum, kMinimum };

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

struct ScatterReduce : Indexed {
  TENON_PORTABLE_KERNEL(ScatterReduce, 2, dtype_set(kFloat, kDouble, kLong));
  using Variant = Combine;
  static constexpr Variant kVariants[] = {kAdd, kMultiply, kMaximum, kMinimum};

  template <class T, Combine kCombine>
  TENON_INLINE void run(const index_t* at) const {
    walk<T>(at, [](const T* source, T* entry) {
      if (entry == nullptr) return;
      const T value = *source;
      if constexpr (kCombine == kAdd) {
        device_atomic_add(entry, value);
      } else {
        device_atomic_update(entry, [&](T old) { return combined<kCombine>(old, value); });
      }
    });
  }
};

/// Writes the position of each true flag, which is a stream compaction. `ends` is the inclusive
/// prefix sum of the flags.
struct Compact {
  TENON_PORTABLE_KERNEL(Compact, 1, dtype_set(kBool));
  const void* flags;
  const void* ends;
  void* positions;

  template <class T>
  TENON_INLINE void run(const index_t* at) const {
    if (!static_cast<const T*>(flags)[at[0]]) return;
    static_cast<int64_t*>(positions)[static_cast<const int64_t*>(ends)[at[0]] - 1] = at[0];
  }
};

}  // namespace tenon::kernel

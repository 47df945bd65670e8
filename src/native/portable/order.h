// Sorting and searching. The sort engine orders items. An item is an integer key, which orders as
// the element does, followed by the element's index. So every sort is stable, and one sort kernel
// serves every dtype.
#pragma once

#include "native/portable/base.h"

namespace tenon::kernel {

/// An item of two words has the key and then the index. In one word, the key is the upper half.
template <int kWords>
using Item = Pack<int64_t, kWords>;

/// This is the variant of the kernels that write and read items.
struct ItemSize {
  int words;
};

template <int kWords>
TENON_INLINE bool precedes(const Item<kWords>& a, const Item<kWords>& b) {
  return a.at[0] < b.at[0] ||
         (kWords == 2 && a.at[0] == b.at[0] && a.at[kWords - 1] < b.at[kWords - 1]);
}

/// Encodes an input [outer, length, inner] as items. It runs over [outer, inner, length].
struct MakeItems {
  TENON_PORTABLE_KERNEL(MakeItems, 3, kAllDtypes);
  using Variant = ItemSize;
  static constexpr Variant kVariants[] = {{1}, {2}};

  View<3> input, items;
  bool descending;

  /// Gives 0 and -0 the same key, and NaN the largest.
  template <class A>
  static TENON_INLINE int64_t key_of(A value) {
    if constexpr (kIsFloating<A>) {
      constexpr int64_t kLargest = sizeof(A) == 4 ? 0x7fffffff : 0x7fffffffffffffff;
      const int64_t bits = bits_of(value);
      if (is_nan(value)) return kLargest;
      return bits < 0 ? -(bits & kLargest) : bits;
    } else {
      return value;
    }
  }

  template <class T, Variant kVariant>
  TENON_INLINE void run(const index_t* at) const {
    constexpr int kWords = kVariant.words;
    const int64_t key = key_of(widen(*input.at<T>(at[0], at[2], at[1]))) ^ (descending ? -1 : 0);
    int64_t* item = items.at<int64_t>(at[0], at[1], at[2] * kWords);
    item[kWords - 1] = at[2];
    item[0] = kWords == 2 ? key : key * 0x100000000 + at[2];
  }
};

/// Decodes sorted items into indices, and into `values` if that is defined. It runs over the
/// results' [outer, count, inner].
struct ReadItems {
  TENON_PORTABLE_KERNEL(ReadItems, 3, kBitsDtypes);
  using Variant = ItemSize;
  static constexpr Variant kVariants[] = {{1}, {2}};

  View<3> input, items, values, indices;

  template <class T, Variant kVariant>
  TENON_INLINE void run(const index_t* at) const {
    constexpr int kWords = kVariant.words;
    const int64_t word = *items.at<int64_t>(at[0], at[2], at[1] * kWords + kWords - 1);
    const int64_t index = kWords == 2 ? word : word & 0xffffffff;
    *indices.at<int64_t>(at[0], at[1], at[2]) = index;
    if (values.data != nullptr)
      *values.at<T>(at[0], at[1], at[2]) = *input.at<T>(at[0], index, at[2]);
  }
};

/// Finds each needle's lower bound by binary search, or with `right` its upper bound. It runs over
/// the needles' [rows, count].
struct Search {
  TENON_PORTABLE_KERNEL(Search, 2, kAllDtypes);
  enum Variant : int { kInt32Results, kInt64Results };
  static constexpr Variant kVariants[] = {kInt32Results, kInt64Results};

  View<2> sorted, needles, out;
  bool right;

  template <class T, Variant kVariant>
  TENON_INLINE void run(const index_t* at) const {
    using Result = typename Choose<kVariant == kInt32Results, int32_t, int64_t>::Type;
    const Acc<T> needle = widen(*needles.at<T>(at[0], at[1]));
    index_t low = 0;
    for (index_t high = sorted.size(1); low < high;) {
      const index_t middle = low + (high - low) / 2;
      const Acc<T> value = widen(*sorted.at<T>(at[0], middle));
      // A branch here would mispredict half the time. The mask has all bits set to go left.
      const index_t mask = -static_cast<index_t>(right ? value > needle : value >= needle);
      high ^= (high ^ middle) & mask;
      low ^= (low ^ (middle + 1)) & ~mask;
    }
    *out.at<Result>(at[0], at[1]) = static_cast<Result>(low);
  }
};

}  // namespace tenon::kernel

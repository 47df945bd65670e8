// Sorting and searching. The CPU sorts items. An item is an integer key, which orders as the
// element does, followed by the element's index. So every sort is stable, and one sort serves every
// dtype.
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

/// Finishes a sort that looked only at the upper bits of int64 keys. The first element of each run
/// of equal `prefixes` sorts that run of `order` by insertion, so the runs should be short.
struct BreakTies {
  TENON_PORTABLE_KERNEL(BreakTies, 1, dtype_set(kInt));
  View<1> prefixes, keys, order;

  template <class T>
  TENON_INLINE void run(const index_t* at) const {
    const index_t first = at[0];
    const T* const prefix = prefixes.at<T>();
    const int64_t* const key = keys.at<int64_t>();
    int64_t* const index = order.at<int64_t>();
    if (first > 0 && prefix[first - 1] == prefix[first]) return;
    for (index_t next = first + 1; next < order.size(0) && prefix[next] == prefix[first]; ++next) {
      const int64_t moved = index[next];
      index_t place = next;
      for (; place > first && key[index[place - 1]] > key[moved]; --place)
        index[place] = index[place - 1];
      index[place] = moved;
    }
  }
};

/// Finds each needle's lower bound by binary search, or with `right` its upper bound. It runs over
/// the needles' [rows, count / kBatch].
struct Search {
  TENON_PORTABLE_KERNEL(Search, 2, kAllDtypes);
  enum Variant : int { kInt32Results, kInt64Results };
  static constexpr Variant kVariants[] = {kInt32Results, kInt64Results};

  static constexpr int kBatch = 4;  ///< The loads of this many searches are in flight together.

  View<2> sorted;  ///< Its rows are dense.
  View<2> needles, out;
  bool right;

  template <class T, Variant kVariant>
  TENON_INLINE void run(const index_t* at) const {
    using Result = typename Choose<kVariant == kInt32Results, int32_t, int64_t>::Type;
    const index_t count = needles.size(1), length = sorted.size(1);
    const auto place = [&](int i) {
      return least(at[1] + i * ((count + kBatch - 1) / kBatch), count - 1);
    };
    Acc<T> wanted[kBatch];
    TENON_UNROLL
    for (int i = 0; i < kBatch; ++i) wanted[i] = widen(*needles.at<T>(at[0], place(i)));
    const T* const row = sorted.at<T>(at[0]);
    auto first = filled<kBatch>(index_t{0}), size = filled<kBatch>(length);
    const auto halve = [&](int i, bool is_right) {
      const index_t half = size.at[i] >> 1;
      const Acc<T> value = widen(row[first.at[i] + half]);
      // A branch here would mispredict half the time.
      const index_t goes_up = (is_right ? value > wanted[i] : value >= wanted[i]) ? 0 : 1;
      first.at[i] += goes_up * (half + 1);
      size.at[i] = (size.at[i] - goes_up) >> 1;
    };
    // The sizes differ by at most 1, so only the last step is needed by some and not by others.
    const auto search = [&](bool is_right) {
      for (index_t shortest = length; shortest > 0; shortest = (shortest - 1) >> 1) {
        TENON_UNROLL
        for (int i = 0; i < kBatch; ++i) halve(i, is_right);
      }
    };
    right ? search(true) : search(false);
    TENON_UNROLL
    for (int i = 0; i < kBatch; ++i) {
      if (size.at[i] > 0) halve(i, right);
      *out.at<Result>(at[0], place(i)) = static_cast<Result>(first.at[i]);
    }
  }
};

}  // namespace tenon::kernel

// A grouped product of few rows, as a mixture of experts has for one token.
#pragma once

#include "native/portable/indexed.h"

namespace tenon::kernel {

/// Runs over the result's [row, column, lanes]. Each element is the dot product of two aligned
/// rows.
struct GroupedDots {
  TENON_PORTABLE_KERNEL(GroupedDots, 3, kFloatingDtypes);
  using Variant = VectorWidth;
  static constexpr Variant kVariants[] = {{2}};
  View<2> a;
  View<3> b;  ///< It is [groups, columns, depth].
  View<2> out;
  Indices ends;

  template <class T, Variant kVariant>
  TENON_INLINE void run(const index_t* at) const {
    using A = Acc<T>;
    constexpr int kWidth = kVariant.width;
    index_t earlier_groups = 0;
    for (index_t i = at[2]; i < b.size(0); i += kEachLanes) {
      const int64_t end = ends.read(i);
      if (end > a.size(0) || end < (i > 0 ? ends.read(i - 1) : 0))
        ends.faults.report(a.size(0), end);
      earlier_groups += end <= at[0] ? 1 : 0;
    }
    const index_t group = sum_over_lanes(earlier_groups);
    const T *const row = a.at<T>(at[0]), *const column =
                                             b.at<T>(least(group, b.size(0) - 1), at[1]);
    const index_t depth = group < b.size(0) ? a.size(1) : 0;  // The rows past the last group are 0.
    A sum = 0;
    for (index_t first = at[2] * kWidth; first < depth; first += 4 * kEachLanes * kWidth) {
      TENON_UNROLL
      for (int step = 0; step < 4; ++step) {
        const index_t k = first + step * kEachLanes * kWidth,
                      inside = least<index_t>(k, depth - kWidth);
        const Pack<A, kWidth> left = load_as<A, kWidth>(row + inside),
                              right = load_as<A, kWidth>(column + inside);
        A part = 0;
        TENON_UNROLL
        for (int i = 0; i < kWidth; ++i) part += left.at[i] * right.at[i];
        sum += k == inside ? part : 0;
      }
    }
    sum = sum_over_lanes(sum);
    if (at[2] == 0) *out.at<T>(at[0], at[1]) = cast<T>(sum);
  }
};

}  // namespace tenon::kernel

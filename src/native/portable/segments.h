// Reductions over consecutive runs of a dimension.
#pragma once

#include "native/portable/base.h"

namespace tenon::kernel {

/// Runs over `out`, which is [outer, segments, inner]. Segment i lies between offsets i and i + 1.
struct ReduceSegments {
  TENON_PORTABLE_KERNEL(ReduceSegments, 3, kFloatingDtypes);
  enum Variant : int { kSum, kProduct, kLargest, kSmallest };
  static constexpr Variant kVariants[] = {kSum, kProduct, kLargest, kSmallest};
  /// On the CPU, an index of the last dimension stands for this many columns.
  static constexpr int kHostWidth = 16;

  View<3> data, out;
  View<2> offsets;
  double initial;
  bool averages;
  bool has_initial;  ///< Without one, the mean of nothing is NaN.

  template <class T, Variant kVariant>
  TENON_INLINE void run(const index_t* at) const {
    constexpr int kWidth = kOnHost ? kHostWidth : 1;
    const auto offset = [&](index_t i) {
      return static_cast<index_t>(
          clamped<int64_t>(*offsets.at<int64_t>(at[0], i), 0, data.size(1)));
    };
    const index_t begin = offset(at[1]), end = offset(at[1] + 1), column = at[2] * kWidth;
    const index_t width = least<index_t>(kWidth, out.size(2) - column);
    auto results = filled<kWidth>(static_cast<Acc<T>>(initial));
    const auto take = [&](const T* row, index_t count) {
      for (index_t i = 0; i < count; ++i) {
        Acc<T>& result = results.at[i];
        const Acc<T> value = widen(row[i]);
        if (kVariant == kSum) result += value;
        if (kVariant == kProduct) result *= value;
        if (kVariant == kLargest) result = is_nan(value) ? value : most(result, value);
        if (kVariant == kSmallest) result = is_nan(value) ? value : least(result, value);
      }
    };
    // A constant count lets the compiler vectorise.
    for (index_t row = begin; row < end; ++row)
      width == kWidth ? take(data.at<T>(at[0], row, column), kWidth)
                      : take(data.at<T>(at[0], row, column), width);
    const auto divisor =
        static_cast<Acc<T>>(averages && (end > begin || !has_initial) ? end - begin : 1);
    for (index_t i = 0; i < width; ++i)
      *out.at<T>(at[0], at[1], column + i) = cast<T>(results.at[i] / divisor);
  }
};

}  // namespace tenon::kernel

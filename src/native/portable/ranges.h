// Evenly spaced values, and the indices of a triangle.
#pragma once

#include "native/portable/base.h"

namespace tenon::kernel {

struct Range {
  TENON_PORTABLE_KERNEL(Range, 1, kNumericDtypes);
  /// The values come from the two integer fields, from the real ones, or as powers of `base`.
  enum Variant : int { kIntegers, kReals, kPowers };
  static constexpr Variant kVariants[] = {kIntegers, kReals, kPowers};

  static constexpr int kWidth =
      4;  ///< On a GPU, an index of the space stands for this many values.
  static constexpr int kHostWidth = 256;

  void* out = nullptr;  ///< This is aligned for vectors.
  int64_t count = 0;
  double start = 0, step = 0, end = 0;
  int64_t from_end = 0;  ///< From this index on, values count back from `end`, which is then exact.
  int64_t last = 0;
  double base = 0;
  int64_t integer_start = 0, integer_step = 0;

  template <class T, Variant kVariant>
  TENON_INLINE T value_at(index_t index) const {
    const double value = index < from_end
                             ? start + step * static_cast<double>(index)
                             : end - step * static_cast<double>(static_cast<index_t>(last) - index);
    return kVariant == kIntegers ? cast<T>(integer_start + integer_step * index)
                                 : cast<T>(kVariant == kPowers ? power(value) : value);
  }

  template <class T, Variant kVariant>
  TENON_INLINE void run(const index_t* at) const {
    const index_t first = at[0] * (kOnHost ? kHostWidth : kWidth);
    if (kOnHost || first + kWidth > count) {
      const auto values = static_cast<int>(least<index_t>(count - first, kHostWidth));
      // A run that lies on one side of `from_end` needs no test, so its loop is vectorised.
      if (kVariant == kReals && (first >= from_end || first + values <= from_end)) {
        const double origin = first < from_end ? start : end;
        const auto steps = static_cast<double>(first < from_end ? first : first - last);
        for (int i = 0; i < values; ++i)
          static_cast<T*>(out)[first + i] = cast<T>(origin + step * (steps + i));
        return;
      }
      for (int i = 0; i < values; ++i)
        static_cast<T*>(out)[first + i] = value_at<T, kVariant>(first + i);
      return;
    }
    Pack<T, kWidth> values;
    TENON_UNROLL
    for (int i = 0; i < kWidth; ++i) values.at[i] = value_at<T, kVariant>(first + i);
    store(static_cast<T*>(out) + first, values);
  }

  /// CUDA's pow may fall just short of a whole result, which an integer dtype would then truncate.
  TENON_INLINE double power(double exponent) const {
    const double result = pow(base, exponent);
    const bool whole = exponent >= 0 && exponent == floor(exponent) && base == floor(base);
    return whole ? nearbyint(result) : result;
  }
};

/// The diagonal cuts each row of a matrix in two. Row r has clamp(r + shift, 0, columns) elements
/// on the left, which make the lower triangle. It runs over [rows from `first_row` on, `sharers`].
struct TriangleIndices {
  TENON_PORTABLE_KERNEL(TriangleIndices, 2, dtype_set(kLong));
  View<2> out;
  int64_t columns, shift;
  bool is_lower;
  int64_t first_row, sharers;

  /// Returns the number of the triangle's elements in the rows before this one.
  TENON_INLINE int64_t before(int64_t row) const {
    // This sums clamp(k, 0, columns) over each k below n.
    const auto sum_to = [&](int64_t n) {
      const int64_t rising = clamped<int64_t>(n, 0, columns);
      return rising * (rising - 1) / 2 + most<int64_t>(n - columns, 0) * columns;
    };
    const int64_t left = sum_to(row + shift) - sum_to(shift);
    return is_lower ? left : row * columns - left;
  }

  template <class T>
  TENON_INLINE void run(const index_t* at) const {
    const int64_t row = first_row + at[0], cut = clamped<int64_t>(row + shift, 0, columns);
    const int64_t first = is_lower ? 0 : cut, length = is_lower ? cut : columns - cut;
    T* const rows = out.at<T>(0, before(row));
    for (int64_t i = at[1]; i < length; i += kOnHost ? 1 : sharers) {
      rows[i] = row;
      rows[out.stride(0) + i] = first + i;
    }
  }
};

}  // namespace tenon::kernel

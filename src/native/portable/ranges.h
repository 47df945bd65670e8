// Evenly spaced values.
#pragma once

#include "native/portable/base.h"

namespace tenon::kernel {

struct Range {
  TENON_PORTABLE_KERNEL(Range, 1, kNumericDtypes);
  /// The values come from the two integer fields, from the real ones, or as powers of `base`.
  enum Variant : int { kIntegers, kReals, kPowers };
  static constexpr Variant kVariants[] = {kIntegers, kReals, kPowers};

  void* out = nullptr;
  double start = 0, step = 0, end = 0;
  int64_t from_end = 0;  ///< From this index on, values count back from `end`, which is then exact.
  int64_t last = 0;
  double base = 0;
  int64_t integer_start = 0, integer_step = 0;

  template <class T, Variant kVariant>
  TENON_INLINE void run(const index_t* at) const {
    const int64_t index = at[0];
    const double value = index < from_end ? start + step * static_cast<double>(index)
                                          : end - step * static_cast<double>(last - index);
    static_cast<T*>(out)[index] = kVariant == kIntegers
                                      ? cast<T>(integer_start + integer_step * index)
                                      : cast<T>(kVariant == kPowers ? power(value) : value);
  }

  /// CUDA's pow may fall just short of a whole result, which an integer dtype would then truncate.
  TENON_INLINE double power(double exponent) const {
    const double result = pow(base, exponent);
    const bool whole = exponent >= 0 && exponent == floor(exponent) && base == floor(base);
    return whole ? nearbyint(result) : result;
  }
};

}  // namespace tenon::kernel

// Random tensors. One Philox counter gives four elements, or two of a 64-bit dtype, so the result
// does not depend on the device or on the number of threads.
#pragma once

#include "native/portable/philox.h"
#include "native/portable/special.h"

namespace tenon::kernel {

enum Distribution : int { kUniform, kNormal, kInteger };

struct Random {
  TENON_PORTABLE_KERNEL(Random, 1, kAllDtypes);
  using Variant = Distribution;
  static constexpr Variant kVariants[] = {kUniform, kNormal, kInteger};

  void* out;
  int64_t count;
  uint64_t seed, offset;
  const uint64_t* replayed;  ///< Each replay of a CUDA graph puts its seed and offset here.
  double low, high;          ///< For kNormal, these are the mean and the standard deviation.
  int64_t lowest_integer;
  uint64_t integers;  ///< The range has this many integers, where 0 stands for 2^64.

  /// Integers take 64 bits each, which makes the bias of the remainder negligible.
  static constexpr int per_counter(size_t itemsize, Distribution distribution) {
    return itemsize == 8 || distribution == kInteger ? 2 : 4;
  }

  TENON_INLINE int64_t integer(uint64_t bits) const {
    return static_cast<int64_t>(lowest_integer + (integers == 0 ? bits : bits % integers));
  }

  template <class T, Distribution kDistribution>
  TENON_INLINE void run(const index_t* at) const {
    constexpr int kCount = per_counter(sizeof(T), kDistribution);
    const Pack<uint32_t, 4> words = replayed != nullptr
                                        ? philox(replayed[0], replayed[1] + offset + at[0])
                                        : philox(seed, offset + at[0]);
    const auto wide = [&](int i) { return uint64_t{words.at[2 * i]} << 32 | words.at[2 * i + 1]; };
    const auto unit = [&](int i) {  // The result is uniform in [0, 1).
      if constexpr (kCount == 2) {
        return static_cast<double>(wide(i) >> 11) * 0x1p-53;
      } else {
        return static_cast<float>(words.at[i] >> 8) * 0x1p-24F;
      }
    };
    using A = decltype(unit(0));
    TENON_UNROLL
    for (int i = 0; i < kCount && at[0] * kCount + i < count; ++i) {
      T& result = static_cast<T*>(out)[at[0] * kCount + i];
      if constexpr (kDistribution == kInteger) {
        result = cast<T>(integer(wide(i)));
      } else if constexpr (kIsFloating<T> && kDistribution == kUniform) {
        const T value = cast<T>(A(low) + unit(i) * A(high - low));
        // Rounding may reach `high`, which the range excludes.
        result = widen(value) < widen(cast<T>(high)) ? value : cast<T>(low);
      } else if constexpr (kIsFloating<T>) {
        // The Box-Muller transform makes two normal values from two uniform ones.
        const A radius = sqrt(-2 * log(1 - unit(i & ~1)));
        const A angle = A(2 * kPi) * unit(i | 1);
        result = cast<T>(A(low) + A(high) * radius * (i % 2 == 0 ? cos(angle) : sin(angle)));
      }
    }
  }
};

}  // namespace tenon::kernel

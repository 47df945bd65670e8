// Random tensors. One Philox counter gives four elements, or two of a 64-bit dtype, so the result
// does not depend on the device or on the number of threads.
#pragma once

#include "native/portable/philox.h"

namespace tenon::kernel {

enum Distribution : int { kUniform, kNormal, kExponential, kInteger, kGeometric };

struct Stream {
  uint64_t seed, offset;

  TENON_INLINE Pack<uint32_t, 4> words(index_t counter) const {
    return philox(seed, offset + counter);
  }
};

/// Names the part of a generator's stream that a kernel uses.
struct Counters {
  uint64_t seed, offset;
  const uint64_t* replayed;  ///< Each replay of a CUDA graph puts its seed and offset here.

  TENON_INLINE Stream stream() const {
    return replayed != nullptr ? Stream{replayed[0], replayed[1] + offset} : Stream{seed, offset};
  }
};

TENON_INLINE uint64_t wide_word(const Pack<uint32_t, 4>& words, int i) {
  return uint64_t{words.at[2 * i]} << 32 | words.at[2 * i + 1];
}

/// Returns -log(1 - unit). The difference is exact, as a uniform value is a multiple of its last
/// bit.
template <class A>
TENON_INLINE A exponential_quantile(A unit) {
  if constexpr (kOnHost || sizeof(A) == 8) return 0 - log(1 - unit);
  // The rough logarithm has a large relative error near 1, where this series takes over.
  A series = A(1. / 7);
  TENON_UNROLL
  for (int k = 6; k > 0; --k) series = series * unit + 1 / static_cast<A>(k);
  return unit < A(0.125) ? series * unit : -rough_log(static_cast<float>(1 - unit));
}

/// Turns one counter's words into uniform values in [0, 1), or into standard normal or exponential
/// values.
template <Distribution kDistribution, class A, int kCount = 16 / sizeof(A)>
TENON_INLINE Pack<A, kCount> standard_values(const Pack<uint32_t, 4>& words) {
  Pack<A, kCount> values;
  TENON_UNROLL
  for (int i = 0; i < kCount; ++i) {
    if constexpr (kCount == 2) {
      values.at[i] = static_cast<double>(wide_word(words, i) >> 11) * 0x1p-53;
    } else {
      values.at[i] = static_cast<float>(words.at[i] >> 8) * 0x1p-24F;
    }
  }
  TENON_UNROLL
  for (A& value : values.at)
    value = kDistribution == kExponential ? exponential_quantile(value) : value;
  // The Box-Muller transform makes two normal values from two uniform ones.
  TENON_UNROLL
  for (int i = 0; i < (kDistribution == kNormal ? kCount : 0); i += 2) {
    const A radius = sqrt(2 * exponential_quantile(values.at[i]));
    const Pack<A, 2> point = point_on_circle(values.at[i + 1]);
    values.at[i] = radius * point.at[0];
    values.at[i + 1] = radius * point.at[1];
  }
  return values;
}

/// An index of the space fills kBatch counters' elements.
struct Random {
  TENON_PORTABLE_KERNEL(Random, 1, kAllDtypes);
  using Variant = Distribution;
  static constexpr Variant kVariants[] = {kUniform, kNormal, kExponential, kInteger, kGeometric};
  static constexpr int kBatch = 4;

  void* out;
  int64_t count;
  Counters counters;
  /// For kNormal and kExponential, these are a shift and a scale. For kGeometric, `low` is log(1 -
  /// p).
  double low, high;
  int64_t lowest_integer;
  uint64_t integers;    ///< The range has this many integers, where 0 stands for 2^64.
  uint64_t reciprocal;  ///< This is (2^64 - 1) / integers.
  int64_t spacing;      ///< The counters of an index lie this far apart.
  bool is_aligned;      ///< `out` is aligned to kVectorBytes.

  /// Integers take 64 bits each, which makes the bias of the remainder negligible.
  static constexpr int per_counter(size_t itemsize, Distribution distribution) {
    return itemsize == 8 || distribution >= kInteger ? 2 : 4;
  }

  TENON_INLINE int64_t integer(uint64_t bits) const {
    // The quotient is at most 1 too small.
    const uint64_t quotient = upper_product(bits, reciprocal);
    if (!kOnHost && integers - 1 < 0x7fffffff) {
      const auto divisor = static_cast<uint32_t>(integers);
      const uint32_t rest = static_cast<uint32_t>(bits) - static_cast<uint32_t>(quotient) * divisor;
      return lowest_integer + least(rest, rest - divisor);
    }
    const uint64_t rest = bits - quotient * integers;
    return static_cast<int64_t>(lowest_integer + (rest >= integers ? rest - integers : rest));
  }

  /// The number of failures before the first success is the floor of an exponential value. float32
  /// decides that floor, unless the value is close to a whole number.
  template <class T>
  TENON_INLINE T trials(uint64_t bits, float inverse_low) const {
    const float logarithm =
        rough_log(static_cast<float>(static_cast<uint32_t>(~bits >> 32)) * 0x1p-32F);
    const float shifted = logarithm * inverse_low + 0.5F,
                margin = (shifted - inverse_low) * 0x1p-19F;
    const float nearest = shifted + 0x1.8p23F - 0x1.8p23F;
    if (logarithm > -9 && abs(shifted - nearest) < 0.5F - margin) return cast<T>(nearest);
    return cast<T>(exact_trials(bits, low));
  }
  TENON_NOINLINE static double exact_trials(uint64_t bits, double low) {
    return floor(log1p(static_cast<double>(bits >> 11) * -0x1p-53) / low) + 1;
  }

  template <class T, Distribution kDistribution, int kCount>
  TENON_INLINE Pack<T, kCount> values(const Pack<uint32_t, 4>& words) const {
    Pack<T, kCount> results{};
    if constexpr (kDistribution >= kInteger) {
      TENON_UNROLL
      for (int i = 0; i < kCount; ++i) {
        const uint64_t bits = wide_word(words, i);
        results.at[i] = kDistribution == kInteger ? cast<T>(integer(bits))
                                                  : trials<T>(bits, 1 / static_cast<float>(low));
      }
    } else if constexpr (kIsFloating<T>) {
      using A = Acc<T>;
      auto drawn = standard_values<kDistribution, A>(words);
      TENON_UNROLL
      for (A& value : drawn.at)
        value = A(low) + value * A(kDistribution == kUniform ? high - low : high);
      store_as(results.at, drawn);
      // Rounding may reach `high`, which the range excludes.
      TENON_UNROLL
      for (T& value : results.at) {
        if (kDistribution == kUniform && !(widen(value) < widen(cast<T>(high))))
          value = cast<T>(low);
      }
    }
    return results;
  }

  template <class T, Distribution kDistribution>
  TENON_INLINE void run(const index_t* at) const {
    constexpr int kCount = per_counter(sizeof(T), kDistribution);
    const auto total = static_cast<index_t>(count);
    const Stream stream = counters.stream();
    TENON_UNROLL
    for (int i = 0; i < kBatch; ++i) {
      const index_t counter = at[0] + i * static_cast<index_t>(spacing), first = counter * kCount;
      const auto results = values<T, kDistribution, kCount>(stream.words(counter));
      T* const target = static_cast<T*>(out) + first;
      if (is_aligned && first + kCount <= total) {
        store(target, results);
        continue;
      }
      TENON_UNROLL
      for (int j = 0; j < kCount; ++j) {
        if (first + j < total) target[j] = results.at[j];
      }
    }
  }
};

}  // namespace tenon::kernel

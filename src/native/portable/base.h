// The types and helpers that all kernels share. Both the host compiler and NVRTC compile this
// folder, so it may use only what both preludes define.
#pragma once

#ifdef __CUDACC_RTC__
#include "native/cuda/prelude.cuh"
#else
#include "native/engines/host_prelude.h"
#endif

namespace tenon::kernel {

inline constexpr int kWarpSize = 32;
/// A GPU thread's widest load or store moves this many bytes, and needs this alignment.
inline constexpr int kVectorBytes = 16;
/// A portable kernel runs on a GPU in blocks of this many threads.
inline constexpr int kEachThreads = 256;

template <class A, class B>
inline constexpr bool kSame = false;
template <class A>
inline constexpr bool kSame<A, A> = true;

template <class T>
inline constexpr bool kIsHalf = kSame<T, Half> || kSame<T, BFloat16>;
template <class T>
inline constexpr bool kIsFloat8 = kSame<T, Float8_e4m3fn> || kSame<T, Float8_e5m2>;
template <class T>
inline constexpr bool kIsFloating =
    kIsFloat8<T> || kIsHalf<T> || kSame<T, float> || kSame<T, double>;

template <bool kFirst, class A, class B>
struct Choose {
  using Type = A;
};
template <class A, class B>
struct Choose<false, A, B> {
  using Type = B;
};

/// The compute type of T, in which its arithmetic runs, is float, double or int64_t.
template <class T>
using Acc = typename Choose<kSame<T, double>, double,
                            typename Choose<kIsFloating<T>, float, int64_t>::Type>::Type;

/// Converts as ATen does: narrow floats go through float, and floats wrap into narrow integers.
template <class To, class From>
TENON_INLINE To cast(From value) {
  if constexpr (kSame<To, From>) {
    return value;
  } else if constexpr (kIsHalf<From> || kIsFloat8<From>) {
    return cast<To>(to_float(value));
  } else if constexpr (kIsHalf<To> || kIsFloat8<To>) {
    return from_float<To>(static_cast<float>(value));
  } else if constexpr (kSame<To, bool>) {
    return value != 0;
  } else if constexpr (kIsFloating<From> && kSame<To, uint64_t>) {
    return value >= From(0x1p63) ? cast<int64_t>(value - From(0x1p63)) ^ To { 1 } << 63
                                 : cast<int64_t>(value);
  } else if constexpr (kIsFloating<From> &&
                       (kSame<To, uint8_t> || kSame<To, unsigned short> || kSame<To, uint32_t>)) {
    return static_cast<To>(cast<int64_t>(value));
  } else if constexpr (kOnHost && kIsFloating<From> && !kIsFloating<To>) {
    // C++ leaves the cast of a value out of range undefined. This gives x86's result, as ATen does.
    using Whole = typename Choose<sizeof(To) == 8, int64_t, int32_t>::Type;
    constexpr From kLimit = sizeof(To) == 8 ? 0x1p63 : 0x1p31;
    return static_cast<To>(
        static_cast<Whole>(value >= -kLimit && value < kLimit ? value : -kLimit));
  } else {
    return static_cast<To>(value);
  }
}

template <class T>
TENON_INLINE Acc<T> widen(T value) {
  return cast<Acc<T>>(value);
}

template <class T>
TENON_INLINE T least(T a, T b) {
  return b < a ? b : a;
}
template <class T>
TENON_INLINE T most(T a, T b) {
  return a < b ? b : a;
}
template <class T>
TENON_INLINE T clamped(T value, T low, T high) {
  return least(most(value, low), high);
}

template <class A>
TENON_INLINE bool is_nan(A value) {
  return value != value;  // NOLINT(misc-redundant-expression)
}

/// These return the largest and the smallest value of a compute type, which for floats are
/// infinite.
template <class A>
TENON_INLINE A highest() {
  if constexpr (kIsFloating<A>) {
    return static_cast<A>(infinity());
  } else {
    return 0x7fffffffffffffff;
  }
}
template <class A>
TENON_INLINE A lowest() {
  return -highest<A>() - (kIsFloating<A> ? 0 : 1);
}

/// Loads kWidth elements and casts them to A. The address must be aligned to their total size, or
/// to kVectorBytes if that is smaller.
template <class A, int kWidth, class T>
TENON_INLINE Pack<A, kWidth> load_as(const T* address) {
  const Pack<T, kWidth> stored = load<kWidth>(address);
  Pack<A, kWidth> values;
  TENON_UNROLL
  for (int i = 0; i < kWidth; ++i) values.at[i] = cast<A>(stored.at[i]);
  return values;
}

template <class T, class A, int kWidth>
TENON_INLINE void store_as(T* address, const Pack<A, kWidth>& values) {
  Pack<T, kWidth> stored;
  if constexpr ((kIsHalf<T> || kIsFloat8<T>)&&kSame<A, float> && kWidth % 2 == 0) {
    TENON_UNROLL
    for (int i = 0; i < kWidth; i += 2) from_floats(values.at[i], values.at[i + 1], stored.at + i);
  } else {
    TENON_UNROLL
    for (int i = 0; i < kWidth; ++i) stored.at[i] = cast<T>(values.at[i]);
  }
  store(address, stored);
}

template <int kWidth, class A>
TENON_INLINE Pack<A, kWidth> filled(A value) {
  Pack<A, kWidth> values;
  TENON_UNROLL
  for (int i = 0; i < kWidth; ++i) values.at[i] = value;
  return values;
}

/// A portable kernel has this many lanes. See Each::lanes().
inline constexpr int kEachLanes = kOnHost ? 1 : kWarpSize;

template <class A>
TENON_INLINE A sum_over_lanes(A value) {
  TENON_UNROLL
  for (int bit = kEachLanes / 2; bit > 0; bit /= 2) value += exchange_between_lanes(value, bit);
  return value;
}

/// Every `member` of a team must call this. See Each::team().
template <class A>
TENON_INLINE A sum_over_team(A value, index_t member) {
  if constexpr (kOnHost) return value;
  constexpr int kWarps = kEachThreads / kWarpSize;
  A* const of_warps = team_memory<A, kWarps>();
  value = sum_over_lanes(value);
  synchronize_team();
  if (member % kWarpSize == 0) of_warps[member / kWarpSize] = value;
  synchronize_team();
  return sum_over_lanes(member % kWarpSize < kWarps ? of_warps[member % kWarpSize] : 0);
}

/// This is the variant of a kernel whose one choice is how many elements it loads and stores at
/// once.
struct VectorWidth {
  int width;
};

/// A kernel that is vectorised along the channels takes this many at once.
inline constexpr int kChannelWidth = 8;

/// Describes a strided tensor of any dtype. For an undefined tensor, `data` is null.
template <int kRank>
struct View {
  void* data;
  int64_t sizes[kRank];
  int64_t strides[kRank];

  TENON_INLINE index_t size(int dim) const { return static_cast<index_t>(sizes[dim]); }
  TENON_INLINE index_t stride(int dim) const { return static_cast<index_t>(strides[dim]); }

  /// Returns an element's address. Trailing indices that are left out are 0.
  template <class T, class... Indices>
  TENON_INLINE T* at(Indices... indices) const {
    int dim = 0;
    index_t offset = 0;
    ((offset += static_cast<index_t>(indices) * stride(dim++)), ...);
    return static_cast<T*>(data) + offset;
  }
};

/// An image is [N, C, D, H, W]. In 2-d, D has size 1, and in 1-d, so does H.
using Image = View<5>;

/// A site is the coordinates of one element of an image.
struct Site {
  index_t n, c;
  index_t position[3];

  template <class T>
  TENON_INLINE T* in(const Image& image) const {
    return image.at<T>(n, c, position[0], position[1], position[2]);
  }
};

/// Returns the site at an index of native::site_space(). With kWidth above 1, that is the first of
/// kWidth channels.
template <int kWidth = 1>
TENON_INLINE Site site_of(const index_t* at, bool channels_last) {
  if (kWidth > 1 || channels_last) return {at[0], at[4] * kWidth, {at[1], at[2], at[3]}};
  return {at[0], at[1], {at[2], at[3], at[4]}};
}

/// Divides by a size that is known before the launch. With 32-bit indices, it multiplies by a magic
/// number and shifts (Granlund and Montgomery, 1994), which is exact below 2^31.
struct Divider {
  int64_t divisor;
  uint32_t multiplier;
  uint32_t shift;

  static Divider by(int64_t divisor) {
    uint32_t shift = 0;
    while (shift < 31 && (int64_t{1} << shift) < divisor) ++shift;
    const uint64_t excess = (uint64_t{1} << shift) - divisor;
    return {divisor, static_cast<uint32_t>((excess << 32) / most<int64_t>(divisor, 1) + 1), shift};
  }

  TENON_INLINE index_t size() const { return static_cast<index_t>(divisor); }

  /// Divides `value` in place, and returns the remainder.
  TENON_INLINE index_t split(index_t& value) const {
    const index_t whole = value;
    if constexpr (sizeof(index_t) == 4) {
      const auto narrow = static_cast<uint32_t>(value);
      value = (static_cast<uint32_t>(uint64_t{narrow} * multiplier >> 32) + narrow) >> shift;
    } else {
      value /= divisor;
    }
    return whole - value * size();
  }
};

/// Whether offsets up to `reach` need 64 bits. The margin is for threads that overshoot the end.
constexpr bool needs_wide_index(int64_t reach) { return reach > 0x7fffffff - (1 << 24); }

}  // namespace tenon::kernel

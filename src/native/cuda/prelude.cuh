// The types and primitives that kernels use under NVRTC, which is given no system header.
// engines/host_prelude.h defines the same names for the host compiler.
#pragma once

#define TENON_INLINE __forceinline__
#define TENON_NOINLINE __noinline__
#define TENON_UNROLL_TWICE _Pragma("unroll 2")
#define TENON_UNROLL _Pragma("unroll")
#define TENON_KEEP_LOOP _Pragma("unroll 1")
#define TENON_PORTABLE_KERNEL(name, rank, dtypes) static constexpr int kRank = rank

namespace tenon::kernel {

using int8_t = signed char;
using uint8_t = unsigned char;
using int16_t = short;
using int32_t = int;
using uint32_t = unsigned;
using int64_t = long long;
using uint64_t = unsigned long long;

#if TENON_WIDE_INDEX
using index_t = int64_t;
#else
using index_t = int32_t;
#endif

inline constexpr bool kOnHost = false;

struct Half {
  unsigned short x;
};
struct BFloat16 {
  unsigned short x;
};

struct Float8_e4m3fn {
  uint8_t x;
};
struct Float8_e5m2 {
  uint8_t x;
};

/// Every kernel must call this before it touches anything but constants. On sm_90 and later,
/// kernels use programmatic dependent launch: each starts while the previous one finishes, and
/// waits for it here.
TENON_INLINE void await_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/// Lets the next kernel start before this one's wait is over. That kernel still waits for this one.
TENON_INLINE void let_later_kernels_start() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

TENON_INLINE void prefetch_to_l2(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

/// Returns the hardware's approximation of 2^exponent, within 2 ulp. Subnormal results flush to 0.
TENON_INLINE float power_of_two(float exponent) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(exponent));
  return exponent;
}

/// Returns the natural logarithm within 2^-21 times the larger of 1 and its size.
TENON_INLINE float rough_log(float value) { return __logf(value); }

/// Returns 1 / (1 + e^-value) within 3e-7.
TENON_INLINE float rough_sigmoid(float value) {
  return __fdividef(1, 1 + power_of_two(value * -1.4426950408889634F));
}

/// Returns the same global address, but hides from the compiler how it was computed. The address
/// then stays in registers, and is not derived again from its indices for each access.
template <class T>
TENON_INLINE T* optimization_barrier(T* address) {
  asm("" : "+l"(address));
  __builtin_assume(__isGlobal(address));
  return address;
}

TENON_INLINE float infinity() { return __int_as_float(0x7f800000); }

TENON_INLINE float to_float(BFloat16 value) { return __uint_as_float(uint32_t{value.x} << 16); }
TENON_INLINE float to_float(Half value) {
  float result;
  asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(value.x));
  return result;
}

TENON_INLINE float to_float(Float8_e5m2 value) {
  return to_float(Half{static_cast<unsigned short>(value.x << 8)});
}
TENON_INLINE float to_float(Float8_e4m3fn value) {
  // The same bits in a float16 stand for a 256th of the value, even if that is subnormal.
  const int rest = value.x & 0x7f;
  const int bits = (value.x & 0x80) << 8 | (rest == 0x7f ? 0x7e00 : rest << 7);
  return 256 * to_float(Half{static_cast<unsigned short>(bits)});
}

/// Rounds to a float8 with these bits of mantissa and this bias. `overflow` is the largest code.
template <int kMantissa, int kBias>
TENON_INLINE uint8_t float8_bits(float value, uint32_t overflow) {
  constexpr int kDropped = 23 - kMantissa;
  constexpr uint32_t kRebias = (127 - kBias) << 23, kRounder = kRebias + ((kDropped + 1) << 23);
  const uint32_t bits = __float_as_uint(value), rest = bits & 0x7fffffff;
  const uint32_t code =
      rest < kRebias + (1 << 23)
          ? __float_as_uint(fabsf(value) + __uint_as_float(kRounder)) - kRounder
          : (rest - kRebias + (1 << (kDropped - 1)) - 1 + (rest >> kDropped & 1)) >> kDropped;
  return (value != value ? 0x7f : min(code, overflow)) | (bits >> 24 & 0x80);
}

// The hardware's conversion to e5m2 would saturate, where ATen's gives infinity.
TENON_INLINE void from_floats(float first, float second, Float8_e5m2* pair) {
  pair[0].x = float8_bits<2, 15>(first, 0x7c);
  pair[1].x = float8_bits<2, 15>(second, 0x7c);
}

TENON_INLINE void from_floats(float first, float second, Float8_e4m3fn* pair) {
#if __CUDA_ARCH__ >= 890
  unsigned short both;
  asm("cvt.rn.satfinite.e4m3x2.f32 %0, %2, %1;" : "=h"(both) : "f"(first), "f"(second));
  pair[0].x = both & 0xff;
  pair[1].x = both >> 8;
#else
  pair[0].x = float8_bits<3, 7>(first, 0x7e);
  pair[1].x = float8_bits<3, 7>(second, 0x7e);
#endif
}

// Converting two at once has four times the throughput of converting one.
TENON_INLINE void from_floats(float first, float second, Half* pair) {
#if __CUDA_ARCH__ >= 800
  asm("{.reg .b32 both; cvt.rn.f16x2.f32 both, %3, %2; mov.b32 {%0, %1}, both;}"
      : "=h"(pair[0].x), "=h"(pair[1].x)
      : "f"(first), "f"(second));
#else
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(pair[0].x) : "f"(first));
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(pair[1].x) : "f"(second));
#endif
}

TENON_INLINE void from_floats(float first, float second, BFloat16* pair) {
#if __CUDA_ARCH__ >= 800
  asm("{.reg .b32 both; cvt.rn.bf16x2.f32 both, %3, %2; mov.b32 {%0, %1}, both;}"
      : "=h"(pair[0].x), "=h"(pair[1].x)
      : "f"(first), "f"(second));
#else
  for (int i = 0; i < 2; ++i) {
    const float value = i == 0 ? first : second;
    const uint32_t bits = __float_as_uint(value);
    pair[i].x = value != value ? 0x7fc0 : (bits + 0x7fff + ((bits >> 16) & 1)) >> 16;
  }
#endif
}

template <class T>
TENON_INLINE T from_float(float value) {
  T pair[2];
  from_floats(value, 0, pair);
  return pair[0];
}

// These store in `a` the maximum of two packed pairs, and propagate NaN.
TENON_INLINE void keep_larger_pair(Half* a, const Half* b) {
  asm("max.NaN.f16x2 %0, %0, %1;"
      : "+r"(*reinterpret_cast<uint32_t*>(a))
      : "r"(*reinterpret_cast<const uint32_t*>(b)));
}
TENON_INLINE void keep_larger_pair(BFloat16* a, const BFloat16* b) {
  asm("max.NaN.bf16x2 %0, %0, %1;"
      : "+r"(*reinterpret_cast<uint32_t*>(a))
      : "r"(*reinterpret_cast<const uint32_t*>(b)));
}

/// A pack is a vector of elements, aligned so that loads and stores of it are vectorised.
template <class T, int kWidth>
struct alignas(sizeof(T) * kWidth < 16 ? sizeof(T) * kWidth : 16) Pack {
  T at[kWidth];
};

template <int kWidth, class T>
TENON_INLINE Pack<T, kWidth> load(const T* address) {
  return *reinterpret_cast<const Pack<T, kWidth>*>(address);
}

template <class T, int kWidth>
TENON_INLINE void store(T* address, const Pack<T, kWidth>& pack) {
  *reinterpret_cast<Pack<T, kWidth>*>(address) = pack;
}

/// Returns the elementwise maximum of two packs of floats, and propagates NaN.
template <class T, int kWidth>
TENON_INLINE Pack<T, kWidth> larger_of(Pack<T, kWidth> a, const Pack<T, kWidth>& b) {
  TENON_UNROLL
  for (int i = 0; i < kWidth; ++i) {
    if constexpr (sizeof(T) > 2) {
      a.at[i] = a.at[i] > b.at[i] || a.at[i] != a.at[i] ? a.at[i] : b.at[i];
    } else if constexpr (__CUDA_ARCH__ < 800 || kWidth == 1) {
      const float x = to_float(a.at[i]);
      a.at[i] = x > to_float(b.at[i]) || x != x ? a.at[i] : b.at[i];
    } else if (i % 2 == 0) {
      keep_larger_pair(a.at + i, b.at + i);
    }
  }
  return a;
}

/// Shuffles values between adjacent lanes of a warp. Every lane that is active at its construction
/// must make the same calls.
class ActiveLanes {
 public:
  TENON_INLINE bool has_next() const { return (mask_ >> 1 >> lane() & 1) != 0; }
  TENON_INLINE bool has_previous() const { return (mask_ << 1 >> lane() & 1) != 0; }
  template <class T>
  TENON_INLINE T from_next(T value) const {
    return __shfl_down_sync(mask_, value, 1);
  }
  template <class T>
  TENON_INLINE T from_previous(T value) const {
    return __shfl_up_sync(mask_, value, 1);
  }

 private:
  static TENON_INLINE int lane() { return threadIdx.x % 32; }
  uint32_t mask_ = __activemask();
};

TENON_INLINE void device_atomic_add(float* address, float value) { atomicAdd(address, value); }
TENON_INLINE void device_atomic_add(double* address, double value) { atomicAdd(address, value); }
TENON_INLINE void device_atomic_add(int64_t* address, int64_t value) {
  atomicAdd(reinterpret_cast<uint64_t*>(address), static_cast<uint64_t>(value));
}

/// On sm_90 and later, one instruction adds all four.
TENON_INLINE void device_atomic_add(Pack<float, 4>* address, const Pack<float, 4>& values) {
#if __CUDA_ARCH__ >= 900 && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1201
  asm volatile("red.global.add.v4.f32 [%0], {%1, %2, %3, %4};" ::"l"(address), "f"(values.at[0]),
               "f"(values.at[1]), "f"(values.at[2]), "f"(values.at[3])
               : "memory");
#else
  for (int i = 0; i < 4; ++i) atomicAdd(address->at + i, values.at[i]);
#endif
}

/// Returns the value of the lane whose number differs from this one's in the given bits. The whole
/// warp must call it. See Each::lanes().
template <class T>
TENON_INLINE T exchange_between_lanes(T value, int differing_bits) {
  return __shfl_xor_sync(~0U, value, differing_bits);
}

/// Returns memory that the team shares.
template <class T, int kCount>
TENON_INLINE T* team_memory() {
  __shared__ T memory[kCount];
  return memory;
}

/// Waits for the other threads of the team, which is the block. See Each::team().
TENON_INLINE void synchronize_team() { __syncthreads(); }

/// Makes this thread's earlier writes visible to the host before its later ones.
TENON_INLINE void system_fence() { __threadfence_system(); }

TENON_INLINE uint64_t upper_product(uint64_t a, uint64_t b) { return __umul64hi(a, b); }

/// Returns the cosine and the sine of 2 pi times `turns`, which is in [0, 1).
TENON_INLINE Pack<float, 2> point_on_circle(float turns) {
  // The hardware's approximations are within 4e-7 between -pi and pi.
  const float opposite = 6.283185307179586F * (turns - 0.5F);
  return {{-__cosf(opposite), -__sinf(opposite)}};
}
TENON_INLINE Pack<double, 2> point_on_circle(double turns) {
  Pack<double, 2> point;
  sincospi(2 * turns, &point.at[1], &point.at[0]);
  return point;
}

TENON_INLINE int32_t bits_of(float value) { return __float_as_int(value); }
TENON_INLINE int64_t bits_of(double value) { return __double_as_longlong(value); }

template <class Word, class T, class Update>
TENON_INLINE void compare_and_swap_loop(T* address, Update update) {
  auto* word = reinterpret_cast<Word*>(address);
  for (Word seen = *word;;) {
    T value;
    memcpy(&value, &seen, sizeof(T));
    value = update(value);
    Word next;
    memcpy(&next, &value, sizeof(T));
    if (next == seen) return;
    const Word found = atomicCAS(word, seen, next);
    if (found == seen) return;
    seen = found;
  }
}

template <class T, class Update>
TENON_INLINE void device_atomic_update(T* address, Update update) {
  if constexpr (sizeof(T) == 4) {
    compare_and_swap_loop<uint32_t>(address, update);
  } else {
    compare_and_swap_loop<uint64_t>(address, update);
  }
}

}  // namespace tenon::kernel

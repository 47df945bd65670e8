// The types and primitives that portable kernels use under the host compiler. cuda/prelude.cuh
// defines the same names for NVRTC, and describes them.
#pragma once

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <numbers>
#include <utility>

#include "core/dtypes.h"
#include "core/os/compiler.h"

#define TENON_INLINE TENON_ALWAYS_INLINE
#define TENON_UNROLL
#define TENON_UNROLL_TWICE
#define TENON_KEEP_LOOP

/// Declares, inside a kernel's struct, the rank of its index space and the dtypes that the CPU has.
#define TENON_PORTABLE_KERNEL(name, rank, dtypes) \
  static constexpr const char* kName = #name;     \
  static constexpr int kRank = rank;              \
  static constexpr DtypeSet kDtypes = dtypes

namespace tenon::kernel {

using index_t = int64_t;
inline constexpr bool kOnHost = true;

/// A kernel that only moves elements needs one dtype of each size. See bits_dtype().
inline constexpr DtypeSet kBitsDtypes = dtype_set(kByte, kShort, kInt, kLong);

using std::abs, std::floor, std::ceil, std::trunc, std::nearbyint, std::fmod, std::sqrt, std::pow;
using std::acos, std::lgamma, std::frexp, std::copysign;
using std::exp, std::log, std::log1p, std::sin, std::cos, std::tan, std::erf, std::erfc;

TENON_INLINE float rough_log(float value) { return log(value); }
TENON_INLINE float rough_sigmoid(float value) { return 1 / (1 + exp(-value)); }

constexpr float infinity() { return std::numeric_limits<float>::infinity(); }

template <class T>
TENON_INLINE T* optimization_barrier(T* address) {
  return address;
}

TENON_INLINE float to_float(float value) { return value; }
template <class T>
TENON_INLINE T from_float(float value) {
  return value;
}
template <class T>
TENON_INLINE void from_floats(float first, float second, T* pair) {
  pair[0] = first;
  pair[1] = second;
}

template <class T, int kWidth>
struct Pack {
  T at[kWidth];
};

template <int kWidth, class T>
TENON_INLINE Pack<T, kWidth> load(const T* address) {
  Pack<T, kWidth> pack;
  std::memcpy(&pack, address, sizeof(pack));
  return pack;
}

template <class T, int kWidth>
TENON_INLINE void store(T* address, const Pack<T, kWidth>& pack) {
  for (int i = 0; i < kWidth; ++i) address[i] = pack.at[i];
}

template <class T, int kWidth>
TENON_INLINE Pack<T, kWidth> larger_of(Pack<T, kWidth> a, const Pack<T, kWidth>& b) {
  for (int i = 0; i < kWidth; ++i)
    a.at[i] = a.at[i] > b.at[i] || std::isnan(+a.at[i]) ? a.at[i] : b.at[i];
  return a;
}

/// A CPU thread is like a warp with one active lane.
struct ActiveLanes {
  static constexpr bool has_next() { return false; }
  static constexpr bool has_previous() { return false; }
  static constexpr auto from_next(auto value) { return value; }
  static constexpr auto from_previous(auto value) { return value; }
};

/// These two are atomic only on a GPU. On the CPU, EachOptions::serial_dims must ensure that no two
/// threads update the same address.
template <class T>
TENON_INLINE void device_atomic_add(T* address, T value) {
  *address += value;
}

template <class T, class Update>
TENON_INLINE void device_atomic_update(T* address, Update update) {
  *address = update(*address);
}

template <class T>
TENON_INLINE T exchange_between_lanes(T value, int) {
  return value;
}

template <class T, int kCount>
TENON_INLINE T* team_memory() {
  thread_local T memory[kCount];
  return memory;
}

TENON_INLINE uint64_t upper_product(uint64_t a, uint64_t b) {
  return static_cast<uint64_t>(UInt128{a} * b >> 64);
}

template <class A>
TENON_INLINE Pack<A, 2> point_on_circle(A turns) {
  const A angle = A(2 * std::numbers::pi) * turns;
  return {{cos(angle), sin(angle)}};
}

TENON_INLINE void system_fence() {}
TENON_INLINE void synchronize_team() {}

TENON_INLINE int32_t bits_of(float value) { return std::bit_cast<int32_t>(value); }
TENON_INLINE int64_t bits_of(double value) { return std::bit_cast<int64_t>(value); }

}  // namespace tenon::kernel

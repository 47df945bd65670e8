// The extensions of GCC and Clang that Tenon uses, under plain names.
#pragma once

#include <cstdint>

#define TENON_ALWAYS_INLINE inline __attribute__((always_inline))
#define TENON_NOINLINE [[gnu::noinline]]
/// Keeps a function that seldom runs, and the code that prepares its calls, off the hot path.
#define TENON_COLD [[gnu::cold, gnu::noinline]]

namespace tenon {

using Int128 = __int128;
using UInt128 = unsigned __int128;

/// These store the result, which wraps if it does not fit, and return whether it overflowed.
inline bool add_overflows(int64_t left, int64_t right, int64_t& sum) {
  return __builtin_add_overflow(left, right, &sum);
}
inline bool multiply_overflows(int64_t left, int64_t right, int64_t& product) {
  return __builtin_mul_overflow(left, right, &product);
}

/// Starts to load a cache line into L2. The address need not be valid.
TENON_ALWAYS_INLINE void prefetch_to_l2(const void* address) { __builtin_prefetch(address, 0, 2); }

}  // namespace tenon

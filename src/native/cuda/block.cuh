// What the threads of a warp or of a block do together: shuffles and prefix sums.
#pragma once

#include "native/portable/base.h"

namespace tenon::kernel {

inline constexpr uint32_t kAllLanes = ~0U;

/// Applies one of CUDA's shuffles to each 32-bit word of a value.
template <class T, class Shuffle>
TENON_INLINE T shuffle_words(T value, Shuffle shuffle) {
  static_assert(sizeof(T) % 4 == 0);
  uint32_t words[sizeof(T) / 4];
  memcpy(words, &value, sizeof(T));
  TENON_UNROLL
  for (uint32_t& word : words) word = shuffle(word);
  memcpy(&value, words, sizeof(T));
  return value;
}

// In these two, the warp is divided into groups of `lanes`, which is a power of two.
template <class T>
TENON_INLINE T from_lane(T value, int lane, int lanes = kWarpSize) {
  return shuffle_words(value,
                       [=](uint32_t word) { return __shfl_sync(kAllLanes, word, lane, lanes); });
}
template <class T>
TENON_INLINE T from_lane_below(T value, int distance, int lanes = kWarpSize) {
  return shuffle_words(
      value, [=](uint32_t word) { return __shfl_up_sync(kAllLanes, word, distance, lanes); });
}

template <class T>
TENON_INLINE T from_partner_lane(T value, int differing_bits) {
  return shuffle_words(
      value, [=](uint32_t word) { return __shfl_xor_sync(kAllLanes, word, differing_bits); });
}

/// Returns the inclusive scan of a group's values under `join(earlier, later)`.
template <class T, class Join>
TENON_INLINE T scan_lanes(T value, Join join, int lanes = kWarpSize) {
  const int lane = static_cast<int>(threadIdx.x) & (lanes - 1);
  TENON_UNROLL
  for (int distance = 1; distance < kWarpSize; distance *= 2) {
    if (distance >= lanes) break;
    const T earlier = from_lane_below(value, distance, lanes);
    if (lane >= distance) value = join(earlier, value);
  }
  return value;
}

struct PrefixSum {
  index_t before;  ///< This is the sum over the earlier threads.
  index_t total;
};

/// Every thread of the block must call this. It is also a barrier.
template <int kThreads>
TENON_INLINE PrefixSum sum_over_block(index_t value) {
  __shared__ index_t of_warps[kThreads / kWarpSize];
  const index_t inclusive = scan_lanes(value, [](index_t a, index_t b) { return a + b; });
  const int warp = threadIdx.x / kWarpSize;
  __syncthreads();  // An earlier call may still be reading the warps' sums.
  if (threadIdx.x % kWarpSize == kWarpSize - 1) of_warps[warp] = inclusive;
  __syncthreads();
  PrefixSum sum{inclusive - value, 0};
  TENON_UNROLL
  for (int other = 0; other < kThreads / kWarpSize; ++other) {
    sum.before += other < warp ? of_warps[other] : 0;
    sum.total += of_warps[other];
  }
  return sum;
}

}  // namespace tenon::kernel

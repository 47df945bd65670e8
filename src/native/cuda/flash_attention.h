// What flash_attention.cu shares with the host.
#pragma once

#include "native/portable/base.h"

namespace tenon::kernel {

inline constexpr int kFlashThreads = 128;

/// tenon::Attention describes these fields. Every tensor but the mask has 16-byte aligned rows.
struct FlashProblem {
  View<4> query, key, value, out, mask, extents;
  void* logsumexp;
  float scale;  ///< The scale must be positive.
  bool causal;
  int64_t keys_per_split;  ///< Each of gridDim.y blocks takes this many of a query's keys.
  /// With several splits, these replace the results. They are contiguous [splits, B, H, L, ...],
  /// and hold the largest score, the sum of the weights relative to it, and the weighted sum of the
  /// values.
  float *maxima, *sums, *partials;
};

/// Describes the tiles of queries, keys and values that a block keeps in shared memory.
struct FlashLayout {
  int size;   ///< This is the head size, rounded up to a multiple of 16.
  int bands;  ///< A warp has this many bands. Each is 16 queries, the height of one MMA.
  int itemsize;

  constexpr int queries() const { return kFlashThreads / kWarpSize * 16 * bands; }
  constexpr int keys() const { return size > 128 || itemsize == 4 ? 32 : 64; }
  /// Returns the elements from one row to the next. The padding spreads the eight rows that
  /// ldmatrix reads together over all the banks, which avoids bank conflicts.
  constexpr int pitch() const { return size + 16 / itemsize; }
  constexpr int bytes() const { return itemsize * pitch() * (queries() + 2 * keys()); }
};

}  // namespace tenon::kernel

// The parameters of flash_attention.cu.
#pragma once

#include "native/portable/base.h"

namespace tenon::kernel {

/// See tenon::Attention. The tensors but the mask have aligned rows.
struct FlashProblem {
  View<4> query, key, value, out, mask;
  void* logsumexp;
  float scale;  ///< Positive.
  bool causal;
};

/// How a block of four warps holds its tiles in shared memory.
struct FlashLayout {
  int size;   ///< Of a head, rounded up to a multiple of 16.
  int bands;  ///< Of 16 queries, for each warp.
  int itemsize;

  constexpr int queries() const { return 64 * bands; }
  constexpr int keys() const { return size > 128 || itemsize == 4 ? 32 : 64; }
  /// Elements from one row to the next. The padding spreads eight rows over all the banks.
  constexpr int pitch() const { return size + 16 / itemsize; }
  constexpr int bytes() const { return itemsize * pitch() * (queries() + 2 * keys()); }
};

}  // namespace tenon::kernel

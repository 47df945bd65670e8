// Dropout of attention's weights, whose mask the backward pass can regenerate one tile at a time.
#pragma once

#include "native/portable/philox.h"

namespace tenon::kernel {

/// Runs over a tile's [batch, head, query, key / 4], since one Philox counter serves four keys.
struct DropWeights {
  TENON_PORTABLE_KERNEL(DropWeights, 4, dtype_set(kFloat, kDouble));
  View<4> tile;
  int64_t first_row;  ///< The tile starts at this row of the whole problem.
  int64_t rows_per_batch, rows_per_head, counters_per_row;
  const void *seed, *offset;
  double probability;

  template <class T>
  TENON_INLINE void run(const index_t* at) const {
    const int64_t row = first_row + at[0] * rows_per_batch + at[1] * rows_per_head + at[2];
    const Pack<uint32_t, 4> words =
        philox(*static_cast<const uint64_t*>(seed),
               *static_cast<const uint64_t*>(offset) + row * counters_per_row + at[3]);
    const auto threshold = static_cast<uint64_t>(probability * 0x1p32);
    const auto factor = static_cast<T>(1 / (1 - probability));
    TENON_UNROLL
    for (int i = 0; i < 4; ++i) {
      if (4 * at[3] + i >= tile.size(3)) break;
      T& weight = *tile.at<T>(at[0], at[1], at[2], 4 * at[3] + i);
      weight = words.at[i] < threshold ? 0 : weight * factor;
    }
  }
};

}  // namespace tenon::kernel

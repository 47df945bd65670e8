// The steps of attention that run beside its main kernels.
#pragma once

#include "native/portable/philox.h"

namespace tenon::kernel {

/// Drops weights, with a mask that the backward pass can regenerate one tile at a time. It runs
/// over a tile's [batch, head, query, key / 4], since one Philox counter serves four keys.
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

/// Joins the results of the blocks that shared each query's keys, which FlashProblem describes. It
/// runs over [batch, head, query, size / 4, team], and a team's lanes divide the splits.
struct MergeSplits {
  TENON_PORTABLE_KERNEL(MergeSplits, 5, dtype_set(kHalf, kBFloat16, kFloat));
  using Variant = VectorWidth;
  static constexpr Variant kVariants[] = {{4}};
  View<4> out;
  const float *maxima, *sums, *partials;
  float* logsumexp;  ///< It may be null.
  int splits;
  int team;  ///< It is a power of two, and at most a warp.

  template <class T, Variant kVariant>
  TENON_INLINE void run(const index_t* at) const {
    constexpr int kWidth = kVariant.width;
    const index_t rows = out.size(0) * out.size(1) * out.size(2),
                  row = (at[0] * out.size(1) + at[1]) * out.size(2) + at[2];
    float top = -infinity(), total = 0;
    Pack<float, kWidth> sum = filled<kWidth>(0.F);
    const auto join = [&](float other_top, float other_total,
                          const Pack<float, kWidth>& other_sum) {
      const float joint = most(top, other_top), base = joint == -infinity() ? 0 : joint;
      const float own_factor = exp(top - base), other_factor = exp(other_top - base);
      top = joint;
      total = total * own_factor + other_total * other_factor;
      TENON_UNROLL
      for (int i = 0; i < kWidth; ++i)
        sum.at[i] = sum.at[i] * own_factor + other_sum.at[i] * other_factor;
    };
    for (index_t place = at[4] * rows + row; place < splits * rows; place += team * rows)
      join(maxima[place], sums[place],
           load<kWidth>(partials + place * out.size(3) + at[3] * kWidth));
    for (int bit = team / 2; bit > 0; bit /= 2) {
      Pack<float, kWidth> other;
      TENON_UNROLL
      for (int i = 0; i < kWidth; ++i) other.at[i] = exchange_between_lanes(sum.at[i], bit);
      join(exchange_between_lanes(top, bit), exchange_between_lanes(total, bit), other);
    }
    if (at[4] != 0) return;
    TENON_UNROLL
    for (float& value : sum.at) value = total == 0 ? 0 : value / total;
    store_as(out.at<T>(at[0], at[1], at[2], at[3] * kWidth), sum);
    if (logsumexp != nullptr && at[3] == 0) logsumexp[row] = total == 0 ? 0 : top + log(total);
  }
};

}  // namespace tenon::kernel

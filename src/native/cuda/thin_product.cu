// The weight goes from global memory straight into the tensor cores' first operand, and the few
// rows of the input are the second. A sum may take its terms in any order, so each lane loads 16
// bytes of both and uses them as they lie. A block's warps divide the depth.
#include "native/cuda/thin_product.h"
#include "native/cuda/warp_products.cuh"

namespace tenon::kernel {

using Words = Pack<uint32_t, 4>;
inline constexpr int kThinLoads = kThinStep / 32;

/// Holds a lane's part of one step, for the rows lane / 4 and lane / 4 + 8 of the tile.
struct WeightStep {
  Words upper[kThinLoads], lower[kThinLoads];
};

/// Each weight is read once, so it bypasses L1, which keeps the input.
TENON_INLINE Words stream_words(const void* address, bool exists) {
  Words words{};
  if (exists)
    asm volatile("ld.global.nc.L1::no_allocate.L2::256B.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words.at[0]), "=r"(words.at[1]), "=r"(words.at[2]), "=r"(words.at[3])
                 : "l"(address));
  return words;
}

TENON_INLINE float activated(float x, ThinActivation activation) {
  switch (activation) {
    case kThinNone: break;
    case kThinRelu: return x < 0 ? 0 : x;
    case kThinGeluTanh: return x * rough_sigmoid(1.5957691216F * (x + 0.044715F * x * x * x));
    case kThinGelu: return 0.5F * x * (1 + erff(x * 0.70710678119F));
    case kThinSilu: return x * rough_sigmoid(x);
  }
  return x;
}

/// Multiplies bfloat16 values by their gains, and adds their squares to `squares`.
TENON_INLINE void apply_gains(Words& values, const Words& gains, float& squares) {
  TENON_UNROLL
  for (int i = 0; i < 4; ++i) {
    const float low = __uint_as_float(values.at[i] << 16),
                high = __uint_as_float(values.at[i] & 0xffff0000);
    squares = low * low + (high * high + squares);
    asm("fma.rn.bf16x2 %0, %0, %1, %2;" : "+r"(values.at[i]) : "r"(gains.at[i]), "r"(0x80008000));
  }
}

/// Holds the input's part of one step for a lane, whose rows are lane / 4 in each group.
template <int kGroups>
struct InputStep {
  Words words[kGroups][kThinLoads];
};

template <class T, bool kNormalizes, int kGroups>
TENON_INLINE void load_input(InputStep<kGroups>& step, float (&squares)[kGroups],
                             const ThinProblem& p, index_t first) {
  TENON_UNROLL
  for (int part = 0; part < kThinLoads; ++part) {
    // No branch stands before a load, so all of them are in flight together.
    const index_t k = first + 32 * part, inside = least<index_t>(k, p.input.size(1) - 8);
    Words gains{};
    if constexpr (kNormalizes) gains = load<4>(static_cast<const uint32_t*>(p.gains) + inside / 2);
    TENON_UNROLL
    for (int group = 0; group < kGroups; ++group) {
      const index_t row =
          least<index_t>(8 * group + threadIdx.x % kWarpSize / 4, p.input.size(0) - 1);
      Words& x = step.words[group][part] =
          load<4>(reinterpret_cast<const uint32_t*>(p.input.at<T>(row) + inside));
      TENON_UNROLL
      for (uint32_t& word : x.at) word = k == inside ? word : 0;
      if constexpr (kNormalizes) apply_gains(x, gains, squares[group]);
    }
  }
}

/// Adds up the warps' sums of one tile, and stores the results. The last column of `of_warps` holds
/// the squares, whose factor a norm applies only now.
template <class T, bool kNormalizes, int kGroups>
TENON_INLINE void finish_tile(const ThinProblem& p, index_t left, const float (&sums)[kGroups][4],
                              const float (&squares)[kGroups],
                              float (*of_warps)[8 * kGroups][kThinTile + 1]) {
  const int lane = threadIdx.x % kWarpSize, warp = threadIdx.x / kWarpSize,
            warps = blockDim.x / kWarpSize;
  TENON_UNROLL
  for (int group = 0; group < kGroups; ++group) {
    TENON_UNROLL
    for (int i = 0; i < 4; ++i)
      of_warps[warp][8 * group + lane % 4 * 2 + i % 2][lane / 4 + i / 2 * 8] = sums[group][i];
    if constexpr (kNormalizes) {
      float total = squares[group] + __shfl_xor_sync(~0U, squares[group], 1);
      total += __shfl_xor_sync(~0U, total, 2);
      if (lane % 4 == 0) of_warps[warp][8 * group + lane / 4][kThinTile] = total;
    }
  }
  __syncthreads();
  const index_t columns = p.out.size(1), width = p.gated ? kThinTile / 2 : kThinTile;
  const index_t place = threadIdx.x & (width - 1), column = left + place;
  const auto element = [](const void* data, index_t at) {
    return data != nullptr ? widen(static_cast<const T*>(data)[at]) : 0.F;
  };
  for (index_t row = threadIdx.x / width; row < p.out.size(0) && column < columns;
       row += blockDim.x / width) {
    const float added = element(p.bias, column) + element(p.addend, row * columns + column);
    float first = 0, second = 0, square = 0;
#pragma unroll 4
    for (int other = 0; other < warps; ++other) {
      first += of_warps[other][row][place];
      second += of_warps[other][row][place | 8];
      if constexpr (kNormalizes) square += of_warps[other][row][kThinTile];
    }
    const float factor = kNormalizes ? rsqrtf(square / p.input.size(1) + p.eps) : 1;
    float value = activated(first * factor + added, p.activation);
    if (p.gated) value *= second * factor + element(p.bias, columns + column);
    *p.out.at<T>(row, column) = cast<T>(value);
  }
}

/// Says which step of which tile a block is at.
struct Cursor {
  TENON_INLINE void advance(index_t steps) {
    if (++step < steps) return;
    step = 0;
    tile += gridDim.x;
  }

  index_t tile = blockIdx.x, step = 0;
};

/// The input has up to kGroups groups of 8 rows. A block takes one tile after another, with the
/// loads of two steps always in flight. If a tile is one step, the input stays in registers.
template <class T, int kGroups, bool kNormalizes>
__global__ void __launch_bounds__(kThinMostThreads)
    thin_product(const __grid_constant__ ThinProblem p) {
  const int lane = threadIdx.x % kWarpSize;
  const index_t columns = p.out.size(1), depth = p.input.size(1);
  const index_t own = threadIdx.x / kWarpSize * kThinStep + lane % 4 * 8,
                pitch = blockDim.x / kWarpSize * kThinStep;
  // A gated tile has 8 rows of each half of the weight.
  const index_t width = p.gated ? kThinTile / 2 : kThinTile, steps = (depth + pitch - 1) / pitch;
  Cursor fetched, used;
  const auto fetch = [&](WeightStep& weights) {
    const index_t left = fetched.tile * width, row = left + lane / 4;
    const T* const upper = p.weight.at<T>(least<index_t>(row, columns - 1));
    const T* const lower =
        p.weight.at<T>((p.gated ? columns : 0) + least<index_t>(row + width - 8, columns - 1));
    TENON_UNROLL
    for (int i = 0; i < kThinLoads; ++i) {
      const index_t k = fetched.step * pitch + own + 32 * i;
      weights.upper[i] = stream_words(upper + k, left < columns && k < depth);
      weights.lower[i] = stream_words(lower + k, left < columns && k < depth);
    }
    fetched.advance(steps);
  };

  // Memory stays busy from one layer to the next, because the first steps need not wait.
  WeightStep even, odd;
  fetch(even);
  fetch(odd);
  let_later_kernels_start();
  await_earlier_kernels();

  // Tiles use the two halves in turn, so one barrier for each is enough.
  __shared__ float of_warps[2][kThinMostThreads / kWarpSize][8 * kGroups][kThinTile + 1];
  int half = 0;
  InputStep<kGroups> input;
  float sums[kGroups][4] = {}, squares[kGroups] = {};
  const auto use = [&](WeightStep& weights) {
    if (steps > 1 || used.tile == blockIdx.x)
      load_input<T, kNormalizes>(input, squares, p, used.step * pitch + own);
    TENON_UNROLL
    for (int i = 0; i < kThinLoads * kGroups; ++i) {
      const int part = i / kGroups, group = i % kGroups;
      const uint32_t *const a = weights.upper[part].at, *const b = weights.lower[part].at;
      multiply_add<T>(sums[group], {{a[0], b[0], a[1], b[1]}}, input.words[group][part].at);
      multiply_add<T>(sums[group], {{a[2], b[2], a[3], b[3]}}, input.words[group][part].at + 2);
    }
    fetch(weights);
    if (used.step == steps - 1) {
      finish_tile<T, kNormalizes>(p, used.tile * width, sums, squares, of_warps[half ^= 1]);
      TENON_UNROLL
      for (int i = 0; i < 4 * kGroups; ++i) sums[i / 4][i % 4] = 0;
      TENON_UNROLL
      for (float& square : squares) square = steps > 1 ? 0 : square;
    }
    used.advance(steps);
  };
  while (used.tile * width < columns) {
    use(even);
    if (used.tile * width < columns) use(odd);
  }
}

}  // namespace tenon::kernel

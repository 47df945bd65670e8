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

/// The input has up to kGroups groups of 8 rows. A norm's factor is applied to the finished sums.
template <class T, int kGroups, bool kNormalizes>
__global__ void __launch_bounds__(kThinMostThreads)
    thin_product(const __grid_constant__ ThinProblem p) {
  const int lane = threadIdx.x % kWarpSize, warp = threadIdx.x / kWarpSize,
            warps = blockDim.x / kWarpSize;
  const index_t rows = p.out.size(0), columns = p.out.size(1), depth = p.input.size(1);
  // A gated tile has 8 rows of each half of the weight.
  const index_t width = p.gated ? kThinTile / 2 : kThinTile, left = blockIdx.x * width;
  const index_t to_lower = p.gated ? columns : 0;
  const T* const upper = p.weight.at<T>(least<index_t>(left + lane / 4, columns - 1));
  const T* const lower =
      p.weight.at<T>(to_lower + least<index_t>(left + width - 8 + lane / 4, columns - 1));
  const auto fetch = [&](WeightStep& step, index_t first) {
    TENON_UNROLL
    for (int i = 0; i < kThinLoads; ++i) {
      const index_t k = first + 32 * i;
      step.upper[i] = stream_words(upper + k, k < depth);
      step.lower[i] = stream_words(lower + k, k < depth);
    }
  };

  // Memory stays busy from one layer to the next, because the first steps need not wait.
  const index_t own = lane % 4 * 8, pitch = warps * kThinStep;
  WeightStep even, odd;
  fetch(even, warp * kThinStep + own);
  fetch(odd, warp * kThinStep + own + pitch);
  let_later_kernels_start();
  await_earlier_kernels();

  float sums[kGroups][4] = {}, squares[kGroups] = {};
  const auto multiply = [&](const WeightStep& step, index_t first) {
    TENON_UNROLL
    for (int i = 0; i < kThinLoads * kGroups; ++i) {
      const int part = i / kGroups, group = i % kGroups;
      const index_t k = first + 32 * part, row = 8 * group + lane / 4;
      Words x{};
      if (k < depth && row < rows) {
        x = load<4>(reinterpret_cast<const uint32_t*>(p.input.at<T>(row) + k));
        if constexpr (kNormalizes)
          apply_gains(x, load<4>(static_cast<const uint32_t*>(p.gains) + k / 2), squares[group]);
      }
      const uint32_t *const a = step.upper[part].at, *const b = step.lower[part].at;
      multiply_add<T>(sums[group], {{a[0], b[0], a[1], b[1]}}, x.at);
      multiply_add<T>(sums[group], {{a[2], b[2], a[3], b[3]}}, x.at + 2);
    }
  };
  for (index_t k = warp * kThinStep; k < depth; k += 2 * pitch) {
    multiply(even, k + own);
    fetch(even, k + own + 2 * pitch);
    multiply(odd, k + own + pitch);
    fetch(odd, k + own + 3 * pitch);
  }

  // The last column holds the squares.
  __shared__ float of_warps[kThinMostThreads / kWarpSize][8 * kGroups][kThinTile + 1];
  TENON_UNROLL
  for (int group = 0; group < kGroups; ++group) {
    TENON_UNROLL
    for (int i = 0; i < 4; ++i)
      of_warps[warp][8 * group + lane % 4 * 2 + i % 2][lane / 4 + i / 2 * 8] = sums[group][i];
    squares[group] += __shfl_xor_sync(~0U, squares[group], 1);
    squares[group] += __shfl_xor_sync(~0U, squares[group], 2);
    if (lane % 4 == 0) of_warps[warp][8 * group + lane / 4][kThinTile] = squares[group];
  }
  __syncthreads();
  const index_t row = threadIdx.x / width, place = threadIdx.x % width, column = left + place;
  if (row >= rows || column >= columns) return;
  const auto total = [&](index_t at) {
    float sum = 0;
    for (int other = 0; other < warps; ++other) sum += of_warps[other][row][at];
    return sum;
  };
  const float factor = kNormalizes ? rsqrtf(total(kThinTile) / depth + p.eps) : 1;
  const auto element = [](const void* data, index_t at) {
    return data != nullptr ? widen(static_cast<const T*>(data)[at]) : 0.F;
  };
  float value = activated(
      total(place) * factor + element(p.bias, column) + element(p.addend, row * columns + column),
      p.activation);
  if (p.gated) value *= total(place + width) * factor + element(p.bias, columns + column);
  *p.out.at<T>(row, column) = cast<T>(value);
}

}  // namespace tenon::kernel

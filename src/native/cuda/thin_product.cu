// The weight is the tensor cores' first operand, and the few rows of the input are the second. A
// sum may take its terms in any order, so each lane loads 16 bytes of both and uses them as they
// lie. A block's warps divide the depth, and each keeps several of its loads in flight.
#include "native/cuda/thin_weights.cuh"

namespace tenon::kernel {

TENON_INLINE void activate(float (&values)[4], int count, ThinActivation activation) {
  const auto apply = [&](auto function) {
    TENON_UNROLL
    for (int i = 0; i < 4; ++i) values[i] = i < count ? function(values[i]) : values[i];
  };
  switch (activation) {
    case kThinNone: return;
    case kThinRelu: return apply([](float x) { return x < 0 ? 0 : x; });
    case kThinGeluTanh:
      return apply(
          [](float x) { return x * rough_sigmoid(1.5957691216F * (x + 0.044715F * x * x * x)); });
    case kThinGelu: return apply([](float x) { return 0.5F * x * (1 + erff(x * 0.70710678119F)); });
    case kThinSilu: return apply([](float x) { return x * rough_sigmoid(x); });
  }
}

template <class T>
TENON_INLINE float element_or_zero(const void* data, index_t at) {
  return data != nullptr ? widen(static_cast<const T*>(data)[at]) : 0.F;
}

/// Multiplies bfloat16 values by their gains, and adds their squares to `squares`.
TENON_INLINE void apply_gains(Words& values, const Words& gains, float& squares) {
  TENON_UNROLL
  for (int i = 0; i < 4; ++i) {
    const float low = __uint_as_float(values.at[i] << 16),
                high = __uint_as_float(values.at[i] & 0xffff0000);
    squares = low * low + (high * high + squares);
    values.at[i] = multiply_add_pairs<BFloat16>(values.at[i], gains.at[i], 0x80008000);
  }
}

TENON_INLINE void apply_gains(Words& values, const Pack<float, 8>& gains, float& squares) {
  TENON_UNROLL
  for (int i = 0; i < 4; ++i) {
    const float low = __uint_as_float(values.at[i] << 16),
                high = __uint_as_float(values.at[i] & 0xffff0000);
    squares = low * low + (high * high + squares);
    values.at[i] = packed<BFloat16>(low * gains.at[2 * i], high * gains.at[2 * i + 1]);
  }
}

/// Returns zeros unless the part `exists`. No branch stands before the load, so those of many parts
/// are in flight together.
TENON_INLINE Words load_part(const void* address, bool exists) {
  Words words{};
  asm volatile("{.reg .pred p; setp.ne.b32 p, %5, 0; @p ld.global.v4.u32 {%0, %1, %2, %3}, [%4];}"
               : "+r"(words.at[0]), "+r"(words.at[1]), "+r"(words.at[2]), "+r"(words.at[3])
               : "l"(address), "r"(exists ? 1 : 0));
  return words;
}

/// Gives each lane of a quad the word of its own number from each of the four.
TENON_INLINE void transpose_in_quad(Words& words) {
  TENON_UNROLL
  for (int i = 0; i < 4; ++i) {
    const int bit = 1 + i / 2, low = i % 2 * (3 - bit);
    uint32_t &first = words.at[low], &second = words.at[low + bit];
    const bool is_upper = (threadIdx.x & bit) != 0;
    const uint32_t received = __shfl_xor_sync(~0U, is_upper ? first : second, bit);
    first = is_upper ? received : first;
    second = is_upper ? second : received;
  }
}

/// Holds the input's part of one step for a lane, whose rows are lane / 4 in each group.
template <int kGroups>
struct InputStep {
  Words words[kGroups][kThinParts];
};

template <class T, class Weights, int kGainBytes, int kGroups>
TENON_INLINE void load_input(InputStep<kGroups>& step, float (&squares)[kGroups],
                             const ThinProblem& p, index_t first) {
  TENON_UNROLL
  for (int part = 0; part < kThinParts; ++part) {
    const index_t k = first + Weights::start_of(part);
    const bool exists = k < p.input.size(1);
    using Gains = typename Choose<kGainBytes == 4, Pack<float, 8>, Words>::Type;
    Gains gains{};
    if constexpr (kGainBytes > 0) gains = static_cast<const Gains*>(p.gains)[exists ? k / 8 : 0];
    TENON_UNROLL
    for (int group = 0; group < kGroups; ++group) {
      const index_t row =
          least<index_t>(8 * group + threadIdx.x % kWarpSize / 4, p.input.size(0) - 1);
      Words& x = step.words[group][part] = load_part(p.input.at<T>(row) + k, exists);
      if constexpr (kGainBytes > 0) apply_gains(x, gains, squares[group]);
    }
  }
  TENON_UNROLL
  for (int i = 0; i < (Weights::kHasDenseParts ? 0 : kGroups * kThinParts); ++i)
    transpose_in_quad(step.words[i / kThinParts][i % kThinParts]);
}

/// Holds the warps' sums of several tiles until the block adds them up. A lane's four sums stay
/// together.
template <class T, int kGroups, bool kNormalizes>
class PartialSums {
 public:
  TENON_INLINE PartialSums(const ThinProblem& p, void* memory)
      : p_(p), memory_(static_cast<Pack<float, 4>*>(memory)) {}

  TENON_INLINE void leave(int slot, const float (&sums)[kGroups][4],
                          const float (&scales)[2]) const {
    const int lane = threadIdx.x % kWarpSize;
    TENON_UNROLL
    for (int group = 0; group < kGroups; ++group) {
      const float* const s = sums[group];
      const int pair = 4 * group + lane % 4;
      if (pair < p_.row_pairs.size())
        *at(slot, threadIdx.x / kWarpSize, pair,
            lane / 4) = {{s[0] * scales[0], s[1] * scales[0], s[2] * scales[1], s[3] * scales[1]}};
    }
  }

  /// The input's squares are the same for every tile. A norm applies their factor last.
  TENON_INLINE void leave_squares(const float (&squares)[kGroups]) const {
    TENON_UNROLL
    for (int group = 0; group < (kNormalizes ? kGroups : 0); ++group) {
      float total = squares[group] + __shfl_xor_sync(~0U, squares[group], 1);
      total += __shfl_xor_sync(~0U, total, 2);
      if (threadIdx.x % 4 == 0)
        squares_of(threadIdx.x / kWarpSize)[8 * group + threadIdx.x % kWarpSize / 4] = total;
    }
  }

  /// Stores the results of this block's tiles from `first` on.
  TENON_INLINE void finish(index_t first, int count) const {
    const int place = threadIdx.x % 8;
    const index_t columns = p_.out.size(1);
    __syncthreads();
    for (index_t item = threadIdx.x / 8; item < count * p_.row_pairs.size();
         item += blockDim.x / 8) {
      index_t slot = item;
      const index_t pair = p_.row_pairs.split(slot),
                    left = (first + slot * gridDim.x) * (p_.gated ? 8 : kThinTile) + place;
      const auto column = [&](int i) { return left + i / 2 * (p_.gated ? columns : 8); };
      const auto exists = [&](int i) {
        return 2 * pair + i % 2 < p_.out.size(0) && (p_.gated ? left : column(i)) < columns;
      };
      float values[4] = {};
      TENON_UNROLL
      for (int i = 0; i < 4; ++i)
        if (p_.bias != nullptr || p_.addend != nullptr)
          values[i] = exists(i) ? element_or_zero<T>(p_.bias, column(i)) +
                                      element_or_zero<T>(p_.addend,
                                                         (2 * pair + i % 2) * columns + column(i))
                                : 0;
      add_sums(values, slot, pair, place);
      if (p_.activation != kThinNone) activate(values, p_.gated ? 2 : 4, p_.activation);
      TENON_UNROLL
      for (int i = 0; i < 4; ++i) {
        if (exists(i) && (i < 2 || !p_.gated))
          *p_.out.at<T>(2 * pair + i % 2, column(i)) =
              cast<T>(values[i] * (p_.gated ? values[i | 2] : 1));
      }
    }
  }

 private:
  TENON_INLINE Pack<float, 4>* at(int slot, int warp, int pair, int place) const {
    return memory_ + ((slot * (blockDim.x / kWarpSize) + warp) * p_.row_pairs.size() + pair) * 8 +
           place;
  }

  static TENON_INLINE float* squares_of(int warp) {
    __shared__ Pack<float, 8 * kGroups> squares[kThinMostThreads / kWarpSize];
    return squares[warp].at;
  }

  TENON_INLINE void add_sums(float (&values)[4], int slot, int pair, int place) const {
    float sums[4] = {}, squares[2] = {};
#pragma unroll 8
    for (int warp = 0; warp < blockDim.x / kWarpSize; ++warp) {
      const Pack<float, 4> own = *at(slot, warp, pair, place);
      TENON_UNROLL
      for (int i = 0; i < 4; ++i) sums[i] += own.at[i];
      TENON_UNROLL
      for (int i = 0; i < (kNormalizes ? 2 : 0); ++i) squares[i] += squares_of(warp)[2 * pair + i];
    }
    TENON_UNROLL
    for (int i = 0; i < 4; ++i)
      values[i] += sums[i] * (kNormalizes ? rsqrtf(squares[i % 2] / p_.input.size(1) + p_.eps) : 1);
  }

  const ThinProblem& p_;
  Pack<float, 4>* const memory_;
};

/// The input has up to kGroups groups of 8 rows. A block takes one tile after another, and the
/// copies of kFlying steps are always in flight. Unless kSteps is 0, a tile has that many steps,
/// and the input stays in registers.
template <class T, int kGroups, int kGainBytes, int kEncoding, bool kIsGrouped, int kSteps,
          int kFlying>
__global__ void __launch_bounds__(kThinMostThreads, 1)
    thin_product(const __grid_constant__ ThinProblem p) {
  using Weights = WeightStep<T, Encoding{kEncoding}, kIsGrouped>;
  extern __shared__ uint4 shared[];
  const int warp = threadIdx.x / kWarpSize, warps = blockDim.x / kWarpSize;
  const auto ring_of = [&](int owner) {
    return reinterpret_cast<char*>(shared) + owner * kFlying * Weights::kBytes;
  };
  const index_t columns = p.out.size(1), own = warp * kThinStep, pitch = warps * kThinStep;
  // A gated tile has 8 rows of each half of the weight.
  const index_t width = p.gated ? kThinTile / 2 : kThinTile,
                steps = kSteps > 0 ? kSteps : (p.input.size(1) + pitch - 1) / pitch;
  const auto top_of = [&](index_t tile, int side) {
    return tile * width + side * (p.gated ? columns : 8);
  };
  const auto row_of = [&](index_t tile, int side) {
    return least<index_t>(top_of(tile, side) + threadIdx.x % kWarpSize / 4, p.quantized.rows - 1);
  };
  index_t next_tile = blockIdx.x, next_step = 0;
  // kSteps divides kFlying, so a slot always holds the same step.
  const auto fetch = [&](char* slot, int step) {
    if constexpr (kSteps > 0) next_step = step;
    if (next_tile * width < columns) {
      TENON_UNROLL
      for (int side = 0; side < 2; ++side)
        Weights::fetch(p, slot, side, top_of(next_tile, side),
                       columns - next_tile * width - side * (width - 8), next_step * pitch + own);
    }
    commit_copies();
    if (++next_step < steps) return;
    next_step = 0;
    next_tile += gridDim.x;
  };

  // Memory stays busy from one layer to the next, because the first steps need not wait.
  if (!p.weight_is_constant) await_earlier_kernels();
  if (Weights::kHasRowScales && warp < 2)
    prefetch_to_l2(p.quantized.scale_address<T>(row_of(blockIdx.x, warp)));
  TENON_KEEP_LOOP
  for (int turn = 0; turn < kFlying; ++turn)
    fetch(ring_of(warp) + turn * Weights::kBytes, next_step);
  let_later_kernels_start();
  await_earlier_kernels();

  const PartialSums<T, kGroups, (kGainBytes > 0)> partial(p, ring_of(warps));
  InputStep<kGroups> inputs[kSteps > 0 ? kSteps : 1];
  float squares[kGroups] = {};
  TENON_UNROLL
  for (int step = 0; step < kSteps; ++step)
    load_input<T, Weights, kGainBytes>(inputs[step], squares, p, step * pitch + own);
  int turn = 0, waiting = 0;  // The sums of so many tiles are in shared memory.
  for (index_t tile = blockIdx.x; tile * width < columns; tile += gridDim.x) {
    float sums[kGroups][4] = {}, scales[2] = {1, 1};
    TENON_UNROLL
    for (int side = 0; side < (Weights::kHasRowScales ? 2 : 0); ++side)
      scales[side] = p.quantized.scale<T>(row_of(tile, side));
#pragma unroll(kSteps > 0 ? kSteps : 1)
    for (int step = 0; step < steps; ++step) {
      InputStep<kGroups>& input = inputs[kSteps > 0 ? step : 0];
      if constexpr (kSteps == 0)
        load_input<T, Weights, kGainBytes>(input, squares, p, step * pitch + own);
      char* const slot = ring_of(warp) + turn * Weights::kBytes;
      turn = turn + 1 < kFlying ? turn + 1 : 0;
      await_copies<kFlying - 1>();
      __syncwarp();
      const Weights weights(slot);
      TENON_UNROLL
      for (int part = 0; part < kThinParts; ++part) {
        const Words upper = weights.part(0, part), lower = weights.part(1, part);
        TENON_UNROLL
        for (int i = 0; i < 2 * kGroups; ++i) {
          const int group = i % kGroups, half = i / kGroups * 2;
          multiply_add<T>(
              sums[group],
              {{upper.at[half], lower.at[half], upper.at[half + 1], lower.at[half + 1]}},
              input.words[group][part].at + half);
        }
      }
      __syncwarp();
      fetch(slot, step);
    }
    partial.leave(waiting++, sums, scales);
    if (tile == blockIdx.x) partial.leave_squares(squares);
    const bool is_last = (tile + gridDim.x) * width >= columns;
    if (!is_last && waiting < p.waiting_tiles) continue;
    partial.finish(tile - (waiting - 1) * gridDim.x, waiting);
    waiting = 0;
    if (!is_last) __syncthreads();
  }
}

}  // namespace tenon::kernel

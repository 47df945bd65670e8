// FlashAttention (Dao et al., 2022) on tensor cores. A block keeps its queries' outputs in
// registers, while tiles of keys and values stream through shared memory under an online softmax.
//
// Scores and outputs are arrays of parts, each the accumulator fragment of one 16x8 MMA. A lane has
// two elements in the upper half of a part, and two in the lower half.
#include "native/cuda/flash_attention.h"
#include "native/cuda/warp_products.cuh"
#include "native/portable/heads.h"

namespace tenon::kernel {

/// Starts an asynchronous copy of `rows` by `columns` elements into a tile, and zero-fills the
/// rest.
template <int kRows, int kSize, int kPitch, class T>
TENON_INLINE void fetch_tile(T* tile, const T* source, index_t stride, index_t rows, int columns) {
  constexpr int kPack = kVectorBytes / sizeof(T), kPerRow = kSize / kPack;
  TENON_UNROLL
  for (int first = 0; first < kRows * kPerRow; first += kFlashThreads) {
    const int row = (first + threadIdx.x) / kPerRow;
    const int column = (first + threadIdx.x) % kPerRow * kPack;
    const bool inside = row < rows && column < columns;
    if (kRows * kPerRow % kFlashThreads != 0 && row >= kRows) break;
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(
                     static_cast<uint32_t>(__cvta_generic_to_shared(tile + row * kPitch + column))),
                 "l"(inside ? source + row * stride + column : source), "r"(inside ? 16 : 0)
                 : "memory");
  }
}

TENON_INLINE void await_tiles() {
  asm volatile("cp.async.wait_all;" ::: "memory");
  __syncthreads();
}

/// Holds the online softmax of one query. The four lanes that share the query agree on the maximum,
/// and each has a part of the sum.
struct OnlineSoftmax {
  float row_max = -infinity();
  float sum = 0;

  /// Turns this query's scores, in `half` of each part, into weights relative to the new maximum,
  /// and rescales the earlier sums to match. `factor` converts a score to a base-2 exponent, and
  /// kFused applies it in one FMA.
  template <bool kFused, int kParts, int kOutParts>
  TENON_INLINE void update(float (&scores)[kParts][4], float (&out)[kOutParts][4], int half,
                           float factor) {
    const float before = row_max;
    TENON_UNROLL
    for (auto& part : scores) row_max = fmaxf(row_max, fmaxf(part[2 * half], part[2 * half + 1]));
    row_max = fmaxf(row_max, __shfl_xor_sync(~0U, row_max, 1));
    row_max = fmaxf(row_max, __shfl_xor_sync(~0U, row_max, 2));
    const float base = row_max == -infinity() ? 0 : row_max;
    const float rescale = power_of_two((before - base) * factor);
    sum *= rescale;
    TENON_UNROLL
    for (int i = 2 * half; i < 2 * half + 2; ++i) {
      TENON_UNROLL
      for (auto& part : scores) {
        // A mask's lowest finite value would overflow if it were scaled first.
        part[i] =
            power_of_two(kFused ? part[i] * factor - base * factor : (part[i] - base) * factor);
        sum += part[i];
      }
      TENON_UNROLL
      for (auto& part : out) part[i] *= rescale;
    }
  }
};

/// Adds the product of a warp's queries and the transposed keys to `scores`.
template <int kSize, int kPitch, int kBands, int kParts, class T>
TENON_INLINE void multiply_keys(float (&scores)[kBands][kParts][4], const T* queries,
                                const T* keys) {
  const int lane = threadIdx.x % 32;
  TENON_UNROLL
  for (int inner = 0; inner < kSize; inner += 16) {
    Pack<uint32_t, 4> a[kBands];
    TENON_UNROLL
    for (int band = 0; band < kBands; ++band)
      a[band] =
          load_matrices<false>(queries + (16 * band + lane % 16) * kPitch + inner + lane / 16 * 8);
    TENON_UNROLL
    for (int part = 0; part < kParts; part += 2) {
      const auto b = load_matrices<false>(keys + (8 * part + lane % 8 + lane / 16 * 8) * kPitch +
                                          inner + lane / 8 % 2 * 8);
      TENON_UNROLL
      for (int band = 0; band < kBands; ++band) {
        multiply_add<T>(scores[band][part], a[band], b.at);
        multiply_add<T>(scores[band][part + 1], a[band], b.at + 2);
      }
    }
  }
}

/// Does the same in float32, with 3xTF32.
template <int kSize, int kPitch, int kParts>
TENON_INLINE void multiply_keys(float (&scores)[1][kParts][4], const float* queries,
                                const float* keys) {
  const int lane = threadIdx.x % 32;
  float corrections[kParts][4] = {};
#pragma unroll 4
  for (int inner = 0; inner < kSize; inner += 8) {
    const SplitTf32<4> a(
        load_matrices<false>(queries + lane % 16 * kPitch + inner + lane / 16 * 4));
    TENON_UNROLL
    for (int part = 0; part < kParts; part += 2) {
      const auto b = load_matrices<false>(keys + (8 * part + lane % 8 + lane / 16 * 8) * kPitch +
                                          inner + lane / 8 % 2 * 4);
      TENON_UNROLL
      for (int i = 0; i < 2; ++i) {
        multiply_add(scores[0][part + i], corrections[part + i], a,
                     SplitTf32<2>({{b.at[2 * i], b.at[2 * i + 1]}}));
      }
    }
  }
  TENON_UNROLL
  for (int i = 0; i < 4 * kParts; ++i) scores[0][i / 4][i % 4] += corrections[i / 4][i % 4];
}

/// Adds the product of a warp's weights and the values to `out`.
template <int kPitch, int kBands, int kOutParts, int kParts, class T>
TENON_INLINE void multiply_values(float (&out)[kBands][kOutParts][4],
                                  const float (&weights)[kBands][kParts][4], const T* values) {
  const int lane = threadIdx.x % 32;
  TENON_UNROLL
  for (int inner = 0; inner < 8 * kParts; inner += 16) {
    Pack<uint32_t, 4> a[kBands];
    TENON_UNROLL
    for (int i = 0; i < 4 * kBands; ++i) {
      const float* pair = &weights[i / 4][inner / 8 + i % 4 / 2][i % 2 * 2];
      a[i / 4].at[i % 4] = packed<T>(pair[0], pair[1]);
    }
    TENON_UNROLL
    for (int part = 0; part < kOutParts; part += 2) {
      const auto b =
          load_matrices<true>(values + (inner + lane % 16) * kPitch + 8 * part + lane / 16 * 8);
      TENON_UNROLL
      for (int band = 0; band < kBands; ++band) {
        multiply_add<T>(out[band][part], a[band], b.at);
        multiply_add<T>(out[band][part + 1], a[band], b.at + 2);
      }
    }
  }
}

/// Does the same in float32, with 3xTF32. The keys are permuted so that a lane's accumulator
/// fragment of weights serves as its A fragment, without shuffles.
template <int kPitch, int kOutParts, int kParts>
TENON_INLINE void multiply_values(float (&out)[1][kOutParts][4],
                                  const float (&weights)[1][kParts][4], const float* values) {
  const int lane = threadIdx.x % 32;
  const auto* own = reinterpret_cast<const uint32_t*>(values) + lane % 4 * 2 * kPitch + lane / 4;
  SplitTf32<4> a[kParts];
  TENON_UNROLL
  for (int i = 0; i < kParts; ++i) {
    const auto bits = [&](int index) { return __float_as_uint(weights[0][i][index]); };
    a[i] = SplitTf32<4>({{bits(0), bits(2), bits(1), bits(3)}});
  }
  TENON_UNROLL
  for (int part = 0; part < kOutParts; ++part) {
    float sums[4] = {}, corrections[4] = {};
    TENON_UNROLL
    for (int i = 0; i < kParts; ++i) {
      const uint32_t* b = own + 8 * i * kPitch + 8 * part;
      multiply_add(sums, corrections, a[i], SplitTf32<2>({{b[0], b[kPitch]}}));
    }
    TENON_UNROLL
    for (int i = 0; i < 4; ++i) out[0][part][i] += sums[i] + corrections[i];
  }
}

/// Holds what a mask that is the same for all queries says about a range of keys.
struct KeyRange {
  index_t unmasked_end;  ///< The mask changes no score before this key.
  index_t end;           ///< The keys from this one on have no weight.
};

/// Every thread of the block must call this.
template <class Mask>
TENON_INLINE KeyRange inspect_mask(const Mask* mask, index_t stride, index_t first, index_t end) {
  // These count from `first`, up to the first changed score, and past the last that is open or
  // visible.
  int unmasked = end - first, open = 0, visible = 0;
#pragma unroll 4
  for (int i = threadIdx.x; i < end - first; i += kFlashThreads) {
    const float given = widen(mask[(first + i) * stride]);
    const float bias = !kSame<Mask, bool> ? given : given != 0 ? 0 : -infinity();
    if (bias != 0) unmasked = least(unmasked, i);
    if (bias != -infinity()) open = i + 1;
    // A huge finite bias hides a key only beside one that has none.
    if (!(bias <= -1e30F)) visible = i + 1;
  }
  __shared__ int3 of_warps[kFlashThreads / kWarpSize];
  of_warps[threadIdx.x / kWarpSize] = {__reduce_min_sync(~0U, unmasked),
                                       __reduce_max_sync(~0U, open),
                                       __reduce_max_sync(~0U, visible)};
  __syncthreads();
  TENON_UNROLL
  for (const int3& other : of_warps) {
    unmasked = least(unmasked, other.x);
    open = most(open, other.y);
    visible = most(visible, other.z);
  }
  return {first + unmasked, first + (visible > 0 ? visible : open)};
}

/// Joins the extents of a block's queries, which are at most its threads. It returns the keys that
/// any of them sees in x and y, and those that all see unchanged in z and w.
TENON_INLINE int4 join_extents(const int32_t* extents, index_t stride, index_t queries) {
  const auto own =
      *reinterpret_cast<const Extent*>(extents + least<index_t>(threadIdx.x, queries - 1) * stride);
  __shared__ int4 of_warps[kFlashThreads / kWarpSize];
  int4 all = {__reduce_min_sync(~0U, own.begin), __reduce_max_sync(~0U, own.end),
              __reduce_max_sync(~0U, own.begin),
              __reduce_min_sync(~0U, own.is_plain != 0 ? own.end : 0)};
  if (threadIdx.x % kWarpSize == 0) of_warps[threadIdx.x / kWarpSize] = all;
  __syncthreads();
  TENON_UNROLL
  for (const int4& other : of_warps)
    all = {least(all.x, other.x), most(all.y, other.y), most(all.z, other.z),
           least(all.w, other.w)};
  return all;
}

/// Mask is the mask's element type, or void if there is no mask.
template <class T, class Mask, int kSize, int kBands>
__global__ void __launch_bounds__(kFlashThreads)
    flash_attention(const __grid_constant__ FlashProblem problem) {
  await_earlier_kernels();
  constexpr FlashLayout kLayout{kSize, kBands, sizeof(T)};
  constexpr int kQueries = kLayout.queries(), kKeys = kLayout.keys(), kPitch = kLayout.pitch();
  constexpr bool kMasked = !kSame<Mask, void>;
  extern __shared__ uint4 shared[];
  T* const queries = reinterpret_cast<T*>(shared);
  T* const keys = queries + kQueries * kPitch;
  T* const values = keys + kKeys * kPitch;

  // Under a causal mask a head's last queries have the most work, so their blocks are scheduled
  // first.
  const index_t length = problem.query.size(2);
  const index_t tiles = (length + kQueries - 1) / kQueries;
  const index_t first_query = (tiles - 1 - blockIdx.x % tiles) * kQueries;
  const index_t head = blockIdx.x / tiles % problem.query.size(1);
  const index_t batch = blockIdx.x / tiles / problem.query.size(1);
  const index_t key_head = head / (problem.query.size(1) / problem.key.size(1));
  auto split_start = static_cast<index_t>(blockIdx.y * problem.keys_per_split);
  auto key_count = static_cast<index_t>(
      least<int64_t>(split_start + problem.keys_per_split, problem.key.sizes[2]));
  if (problem.causal) key_count = least(key_count, least(first_query + kQueries, length));
  const int lane = threadIdx.x % 32;
  const int warp_row = threadIdx.x / 32 * 16 * kBands;
  const auto query_at = [&](int band, int half) {
    return first_query + warp_row + 16 * band + 8 * half + lane / 4;
  };
  const auto fetch_keys = [&](T* tile, const View<4>& source, index_t first) {
    fetch_tile<kKeys, kSize, kPitch>(tile, source.at<T>(batch, key_head, first), source.stride(2),
                                     key_count - first, source.size(3));
  };

  const auto prefetch = [&](const View<4>& source, index_t first) {
    constexpr int kLine = 128 / sizeof(T), kPerRow = (kSize + kLine - 1) / kLine;
    for (int i = threadIdx.x; i < kKeys * kPerRow; i += kFlashThreads) {
      if (first + i / kPerRow < key_count && i % kPerRow * kLine < source.size(3))
        asm volatile("prefetch.global.L2 [%0];" ::"l"(
            source.at<T>(batch, key_head, first + i / kPerRow) + i % kPerRow * kLine));
    }
  };

  fetch_tile<kQueries, kSize, kPitch>(queries, problem.query.at<T>(batch, head, first_query),
                                      problem.query.stride(2), length - first_query,
                                      problem.query.size(3));
  index_t unmasked_begin = 0, unmasked_end = 0;
  const bool has_extents = kMasked && problem.extents.data != nullptr;
  if (has_extents) {
    // The splits share the keys that are seen, however long the rest is.
    const int4 seen =
        join_extents(problem.extents.at<int32_t>(batch, head, first_query),
                     problem.extents.stride(2), least<index_t>(kQueries, length - first_query));
    const int tiles_seen = (most(seen.y - seen.x, 0) + kKeys - 1) / kKeys, splits = gridDim.y;
    const index_t share = (tiles_seen + splits - 1) / splits * kKeys;
    split_start = least<index_t>(seen.x + blockIdx.y * share, seen.y);
    key_count = least<index_t>(split_start + share, seen.y);
    unmasked_begin = seen.z;
    unmasked_end = seen.w;
  }
  fetch_keys(keys, problem.key, split_start);
  if constexpr (kMasked) {
    if (!has_extents && problem.mask.stride(2) == 0 && problem.keys_per_split < 1 << 30) {
      const KeyRange range = inspect_mask(problem.mask.at<Mask>(batch, head),
                                          problem.mask.stride(3), split_start, key_count);
      unmasked_end = range.unmasked_end;
      key_count = range.end;
    }
  }
  // Without a mask, the scale is applied only in the exponent.
  const float pending_scale = kMasked ? 1 : problem.scale;
  float out[kBands][kSize / 8][4] = {};
  OnlineSoftmax rows[kBands][2];
  const bool has_queries = first_query + warp_row < length;
  // This takes the first kCount keys of a tile.
  const auto attend = [&]<int kCount>(index_t first_key) {
    await_tiles();
    fetch_keys(values, problem.value, first_key);
    float scores[kBands][kCount / 8][4] = {};
    if (has_queries) multiply_keys<kSize, kPitch>(scores, queries + warp_row * kPitch, keys);
    await_tiles();
    if (first_key + kKeys < key_count) fetch_keys(keys, problem.key, first_key + kKeys);
    // With few queries, the time goes into waiting for memory.
    if (length <= 16) {
      prefetch(problem.value, first_key + kKeys);
      prefetch(problem.key, first_key + 2 * kKeys);
    }
    if (!has_queries) return;

    // Only a tile on the causal diagonal, or past the last key, has scores to hide.
    const bool at_edge =
        first_key + kCount >
        (problem.causal ? least(key_count, first_query + warp_row + 1) : key_count);
    TENON_UNROLL
    for (int row = 0; row < 2 * kBands; ++row) {
      const int band = row / 2, half = row % 2;
      const index_t query = least(query_at(band, half), length - 1);
      const index_t end = problem.causal ? least(key_count, query + 1) : key_count;
      if (kMasked && first_key >= unmasked_begin && first_key + kCount <= unmasked_end &&
          !at_edge) {
        TENON_UNROLL
        for (int i = 0; i < kCount / 4; ++i) scores[band][i / 2][2 * half + i % 2] *= problem.scale;
      } else if (kMasked || at_edge) {
        TENON_UNROLL
        for (int i = 0; i < kCount / 4; ++i) {
          const index_t key = first_key + i / 2 * 8 + lane % 4 * 2 + i % 2;
          float& score = scores[band][i / 2][2 * half + i % 2];
          if constexpr (kMasked) {
            const Mask given =
                *problem.mask.at<Mask>(batch, head, query, least(key, key_count - 1));
            if constexpr (kSame<Mask, bool>) {
              score = given ? score * problem.scale : -infinity();
            } else {
              score = score * problem.scale + widen(given);
            }
          }
          if (key >= end) score = -infinity();
        }
      }
      rows[band][half].template update<!kMasked>(scores[band], out[band], half,
                                                 pending_scale * 1.4426950408889634F);
    }

    multiply_values<kPitch>(out, scores, values);
  };
  // A few keys beyond whole tiles are common, such as a class token.
  constexpr int kFewKeys = 16;
  index_t first_key = split_start;
  for (; first_key + kFewKeys < key_count; first_key += kKeys)
    attend.template operator()<kKeys>(first_key);
  if (first_key < key_count) attend.template operator()<kFewKeys>(first_key);
  if (key_count == split_start) await_tiles();

  // In the epilogue, each warp stages its outputs in its queries' shared memory, so that the stores
  // to global memory coalesce.
  __syncwarp();
  TENON_UNROLL
  for (int row = 0; row < 2 * kBands; ++row) {
    const int band = row / 2, half = row % 2;
    const index_t query = query_at(band, half);
    float sum = rows[band][half].sum;
    sum += __shfl_xor_sync(~0U, sum, 1);
    sum += __shfl_xor_sync(~0U, sum, 2);
    if (gridDim.y > 1) {
      if (query >= length) continue;
      const index_t place =
          (blockIdx.y * (gridDim.x / tiles) + blockIdx.x / tiles) * length + query;
      problem.maxima[place] = rows[band][half].row_max * pending_scale;
      problem.sums[place] = sum;
      TENON_UNROLL
      for (int part = 0; part < kSize / 8; ++part) {
        const float* pair = &out[band][part][2 * half];
        if (8 * part < problem.out.size(3))
          store(problem.partials + place * problem.out.size(3) + 8 * part + lane % 4 * 2,
                Pack<float, 2>{{pair[0], pair[1]}});
      }
      continue;
    }
    const float inverse = sum == 0 ? 0 : 1 / sum;
    T* staged = queries + (query - first_query) * kPitch + lane % 4 * 2;
    TENON_UNROLL
    for (int part = 0; part < kSize / 8; ++part) {
      const float* pair = &out[band][part][2 * half];
      store_as(staged + 8 * part, Pack<float, 2>{{pair[0] * inverse, pair[1] * inverse}});
    }
    if (problem.logsumexp != nullptr && lane % 4 == 0 && query < length) {
      static_cast<float*>(problem.logsumexp)[blockIdx.x / tiles * length + query] =
          sum == 0 ? 0 : rows[band][half].row_max * pending_scale + log(sum);
    }
  }
  if (gridDim.y > 1) return;
  __syncwarp();
  constexpr int kPack = kVectorBytes / sizeof(T), kPerRow = kSize / kPack;
  for (int i = lane; i < 16 * kBands * kPerRow; i += 32) {
    const int row = warp_row + i / kPerRow;
    const int column = i % kPerRow * kPack;
    if (first_query + row < length && column < problem.out.size(3))
      store(problem.out.at<T>(batch, head, first_query + row) + column,
            load<kPack>(queries + row * kPitch + column));
  }
}

}  // namespace tenon::kernel

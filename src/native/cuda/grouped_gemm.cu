// Multiplies each group of a matrix's rows by a matrix of its own, as in a mixture of experts. The
// blocks find their groups themselves, so the host need not read the groups' sizes.
#include "native/cuda/block.cuh"
#include "native/cuda/grouped_gemm.h"
#include "native/cuda/warpgroup_products.cuh"

namespace tenon::kernel {

struct RowTile {
  index_t group, first, end;
};

/// Returns the tile of rows that has this number, or an empty one. The rows past the last group
/// make one more. The whole warp must call this.
TENON_INLINE RowTile find_tile(const GroupedGemm& problem, index_t number) {
  const index_t groups = problem.b.size(0), rows = problem.a.size(0);
  const int lane = threadIdx.x % kWarpSize;
  index_t previous_end = 0;
  for (index_t base = 0; base <= groups; base += kWarpSize) {
    const int64_t given = base + lane < groups ? problem.ends.read(base + lane) : rows;
    const auto inside = static_cast<index_t>(clamped<int64_t>(given, previous_end, rows));
    const index_t end = scan_lanes(inside, [](index_t a, index_t b) { return most(a, b); });
    const index_t below = from_lane_below(end, 1), first = lane == 0 ? previous_end : below;
    if (end != given) problem.ends.faults.report(rows, given);
    const index_t tiles = (end - first + kGroupTileRows - 1) / kGroupTileRows;
    const index_t total = scan_lanes(tiles, [](index_t a, index_t b) { return a + b; });
    if (const uint32_t beyond = __ballot_sync(kAllLanes, number < total); beyond != 0)
      return from_lane(RowTile{base + lane, first + (number - total + tiles) * kGroupTileRows, end},
                       __ffs(beyond) - 1);
    number -= from_lane(total, kWarpSize - 1);
    previous_end = from_lane(end, kWarpSize - 1);
  }
  return {};
}

/// Starts to copy one step of `rows` rows into a tile, and zero-fills what does not exist.
template <int kRows, class T>
TENON_INLINE void fetch_step(uint32_t tile, const T* source, index_t pitch, index_t rows,
                             index_t depth) {
  constexpr int kVectors = kTileRowBytes / kVectorBytes;
  const int vector = threadIdx.x % kVectors, column = vector * kVectorBytes / sizeof(T);
  TENON_UNROLL
  for (int i = 0; i < kRows; i += kGroupThreads / kVectors) {
    const int row = i + threadIdx.x / kVectors;
    const bool exists = row < rows && column < depth;
    asm volatile(
        "cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(tile + swizzled(row, vector)),
        "l"(exists ? source + row * pitch + column : source), "r"(exists ? 16 : 0)
        : "memory");
  }
}

/// Each of the two warpgroups has half of the tile's rows.
template <class T>
__global__ void __launch_bounds__(kGroupThreads, 1)
    multiply_groups(const __grid_constant__ GroupedGemm problem) {
  await_earlier_kernels();
#if __CUDA_ARCH__ == 900
  extern __shared__ uint4 shared[];
  constexpr int kAhead = kGroupStages - 2, kOffsetOfB = kGroupTileRows * kTileRowBytes;
  const uint32_t stages =
      (static_cast<uint32_t>(__cvta_generic_to_shared(shared)) + 1023) / 1024 * 1024;
  index_t number = blockIdx.x;
  const index_t left = problem.column_tiles.split(number) * kGroupTileColumns;
  const RowTile tile = find_tile(problem, number);
  if (tile.first >= tile.end) return;
  const index_t columns = problem.out.size(1) - left,
                depth = tile.group < problem.b.size(0) ? problem.a.size(1) : 0;

  const auto stage = [&](index_t step) { return stages + step % kGroupStages * kGroupStageBytes; };
  const auto fetch = [&](index_t step) {
    if (const index_t done = step * kGroupStep; done < depth) {
      fetch_step<kGroupTileRows>(stage(step), problem.a.at<T>(tile.first) + done,
                                 problem.a.stride(0), tile.end - tile.first, depth - done);
      fetch_step<kGroupTileColumns>(stage(step) + kOffsetOfB,
                                    problem.b.at<T>(tile.group, left) + done, problem.b.stride(1),
                                    columns, depth - done);
    }
    asm volatile("cp.async.commit_group;" ::: "memory");
  };
  for (int step = 0; step < kAhead; ++step) fetch(step);

  float sums[2][16][4] = {};
  const int top = threadIdx.x / 128 * 64;
  for (index_t step = 0; step * kGroupStep < depth; ++step) {
    asm volatile("cp.async.wait_group %0; fence.proxy.async.shared::cta;" ::"n"(kAhead - 1)
                 : "memory");
    // Past this barrier, both warpgroups are done with the stage that the next fetch overwrites.
    __syncthreads();
    begin_products();
    TENON_UNROLL
    for (int i = 0; i < 2 * kGroupStep / 16; ++i) {
      const uint32_t start = stage(step) + i / 2 * 16 * sizeof(T);
      start_product<T>(sums[i % 2], tile_descriptor(start + top * kTileRowBytes),
                       tile_descriptor(start + kOffsetOfB + i % 2 * 128 * kTileRowBytes));
    }
    commit_products();
    fetch(step + kAhead);
    await_products<1>();
  }
  await_products<0>();
  mark_as_written(sums[0]);
  mark_as_written(sums[1]);

  // Each warp stages its rows in shared memory, so that its stores coalesce.
  __syncthreads();
  constexpr int kPitch = kGroupTileColumns + 8;
  const int lane = threadIdx.x % kWarpSize, first_row = threadIdx.x / kWarpSize * 16;
  T* const staged = reinterpret_cast<T*>(shared) + first_row * kPitch;
  TENON_UNROLL
  for (int i = 0; i < 64; ++i) {
    const float* const pair = &sums[i / 32][i / 2 % 16][i % 2 * 2];
    store_as(staged + (lane / 4 + i % 2 * 8) * kPitch + i / 2 * 8 + lane % 4 * 2,
             Pack<float, 2>{{pair[0], pair[1]}});
  }
  __syncwarp();
  for (int row = 0; row < 16 && tile.first + first_row + row < tile.end && lane * 8 < columns;
       ++row)
    store(problem.out.at<T>(tile.first + first_row + row) + left + lane * 8,
          load<8>(staged + row * kPitch + lane * 8));
#endif
}

}  // namespace tenon::kernel

// A privatised scatter. A block builds a tile of the result in shared memory from all the values of
// its rows, so the result needs neither clearing nor a wider copy.
#include "native/cuda/scatter_tiles.h"

namespace tenon::kernel {

template <class T, int kCombine>
__global__ void __launch_bounds__(kScatterThreads)
    scatter_tiles(const __grid_constant__ ScatterTiles problem) {
  await_earlier_kernels();
  using Held = typename Choose<kCombine == kAssign, T, Acc<T>>::Type;
  constexpr int kBatch = 4;
  extern __shared__ uint4 shared[];
  Held* const tile = reinterpret_cast<Held*>(shared);
  const auto size = static_cast<index_t>(problem.indices.size);
  index_t first_row = blockIdx.x;
  const index_t first_column = problem.parts.split(first_row) * problem.tile_columns;
  first_row *= problem.tile_rows;
  const int rows = least<index_t>(problem.tile_rows, problem.rows - first_row);
  const int columns = least<index_t>(problem.tile_columns, size - first_column);
  for (int i = threadIdx.x; i * sizeof(uint4) < rows * columns * sizeof(Held); i += kScatterThreads)
    shared[i] = {};
  __syncthreads();

  const index_t start = first_row * problem.length.size(), count = rows * problem.length.size();
  for (index_t first = threadIdx.x; first < count; first += kBatch * kScatterThreads) {
    int64_t given[kBatch];
    T values[kBatch];
    TENON_UNROLL
    for (int i = 0; i < kBatch; ++i) {
      const index_t at = start + least(first + i * kScatterThreads, count - 1);
      given[i] = problem.indices.read(at);
      values[i] = static_cast<const T*>(problem.values)[at];
    }
    TENON_UNROLL
    for (int i = 0; i < kBatch; ++i) {
      index_t row = first + i * kScatterThreads;
      const index_t column = problem.indices.offset(given[i]) - first_column;
      if (row >= count || column < 0 || column >= columns) continue;
      problem.length.split(row);
      if constexpr (kCombine == kAssign) {
        tile[row * columns + column] = values[i];
      } else {
        device_atomic_add(tile + row * columns + column, widen(values[i]));
      }
    }
  }

  __syncthreads();
  T* const out = static_cast<T*>(problem.out) + first_row * size + first_column;
#pragma unroll 4
  for (int i = threadIdx.x; i < rows * columns; i += kScatterThreads) out[i] = cast<T>(tile[i]);
}

}  // namespace tenon::kernel

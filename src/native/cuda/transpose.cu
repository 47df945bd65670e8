// A copy whose two sides are dense along different dimensions, with coalesced loads and stores.
#include "native/cuda/transpose.h"

namespace tenon::kernel {

/// Locates a block's tile. `rows` and `columns` count from its corner to the end of the matrix.
template <class In, class Out>
struct Tile {
  TENON_INLINE Tile(const Transpose& t, int side)
      : input_pitch(t.input_pitch), out_pitch(t.out_pitch) {
    index_t rest = blockIdx.x;
    const index_t column = t.column_tiles.split(rest) * side;
    const index_t row = t.row_tiles.split(rest) * side;
    input = static_cast<const In*>(t.input) + (column * input_pitch + row);
    out = static_cast<Out*>(t.out) + (row * out_pitch + column);
    TENON_UNROLL
    for (int dim = 0; dim < kMaxBatchDims; ++dim) {
      const index_t at = t.batch[dim].split(rest);
      input += at * static_cast<index_t>(t.input_strides[dim]);
      out += at * static_cast<index_t>(t.out_strides[dim]);
    }
    rows = static_cast<index_t>(t.rows) - row;
    columns = static_cast<index_t>(t.columns) - column;
  }

  index_t input_pitch, out_pitch, rows, columns;
  const In* input;
  Out* out;
};

/// Each thread transposes kWidth vectors in its registers, so no shared memory is needed. kWidth
/// must divide both sizes and every stride.
template <class In, class Out, int kWidth, int kAlong>
__global__ void __launch_bounds__(kTransposeThreads)
    transpose_packs(const __grid_constant__ Transpose t) {
  await_earlier_kernels();
  const Tile<In, Out> tile(t, kTileVectors * kWidth);
  // A warp spans kAlong threads along the input's dense dimension, and 32 / kAlong along the
  // output's.
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  const int row = (warp / (kAlong / 2) * kAlong + lane % kAlong) * kWidth;
  const int column = (warp % (kAlong / 2) * (32 / kAlong) + lane / kAlong) * kWidth;
  if (row >= tile.rows || column >= tile.columns) return;
  Pack<In, kWidth> packs[kWidth];
  TENON_UNROLL
  for (int i = 0; i < kWidth; ++i)
    packs[i] = load<kWidth>(tile.input + ((column + i) * tile.input_pitch + row));
  TENON_UNROLL
  for (int i = 0; i < kWidth; ++i) {
    Pack<In, kWidth> transposed;
    TENON_UNROLL
    for (int j = 0; j < kWidth; ++j) transposed.at[j] = packs[j].at[i];
    store_as(tile.out + ((row + i) * tile.out_pitch + column), transposed);
  }
}

/// Takes any sizes and alignment, by staging a tile in shared memory. Each of its rows is padded by
/// one bank, so that reading a column causes no bank conflicts.
template <class In, class Out>
__global__ void __launch_bounds__(kTransposeThreads)
    transpose(const __grid_constant__ Transpose t) {
  await_earlier_kernels();
  constexpr int kLines = kTransposeThreads / kTile;
  constexpr int kPadding = sizeof(Out) < 4 ? 4 / sizeof(Out) : 1;
  __shared__ Out staged[kTile][kTile + kPadding];
  const Tile<In, Out> tile(t, kTile);
  const int along = threadIdx.x % kTile;
  const int line = threadIdx.x / kTile;
  In values[kTile / kLines];
  TENON_UNROLL
  for (int i = 0; i < kTile / kLines; ++i) {
    const int column = line + i * kLines;
    if (column < tile.columns && along < tile.rows)
      values[i] = tile.input[column * tile.input_pitch + along];
  }
  TENON_UNROLL
  for (int i = 0; i < kTile / kLines; ++i) staged[line + i * kLines][along] = cast<Out>(values[i]);
  __syncthreads();
  TENON_UNROLL
  for (int i = 0; i < kTile / kLines; ++i) {
    const int row = line + i * kLines;
    if (row < tile.rows && along < tile.columns)
      tile.out[row * tile.out_pitch + along] = staged[along][row];
  }
}

}  // namespace tenon::kernel

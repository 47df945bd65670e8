// A copy whose two sides are dense along different dimensions, with coalesced loads and stores.
#include "native/cuda/transpose.h"

namespace tenon::kernel {

/// A block's square, and how much of the matrix lies beyond its corner.
template <class In, class Out>
struct Square {
  TENON_INLINE Square(const Transpose& t, int side)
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

/// kWidth divides both sizes and every stride. Each thread turns kWidth packs in its registers.
template <class In, class Out, int kWidth, int kAlong>
__global__ void __launch_bounds__(kTransposeThreads)
    transpose_packs(const __grid_constant__ Transpose t) {
  await_earlier_kernels();
  const Square<In, Out> square(t, 16 * kWidth);
  // A warp is kAlong threads along the input's lines, and the rest along the output's.
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  const int row = (warp / (kAlong / 2) * kAlong + lane % kAlong) * kWidth;
  const int column = (warp % (kAlong / 2) * (32 / kAlong) + lane / kAlong) * kWidth;
  if (row >= square.rows || column >= square.columns) return;
  Pack<In, kWidth> packs[kWidth];
  TENON_UNROLL
  for (int i = 0; i < kWidth; ++i)
    packs[i] = load<kWidth>(square.input + ((column + i) * square.input_pitch + row));
  TENON_UNROLL
  for (int i = 0; i < kWidth; ++i) {
    Pack<In, kWidth> turned;
    TENON_UNROLL
    for (int j = 0; j < kWidth; ++j) turned.at[j] = packs[j].at[i];
    store_as(square.out + ((row + i) * square.out_pitch + column), turned);
  }
}

/// Any sizes and alignment, through shared memory.
template <class In, class Out>
__global__ void __launch_bounds__(kTransposeThreads)
    transpose(const __grid_constant__ Transpose t) {
  await_earlier_kernels();
  constexpr int kLines = kTransposeThreads / kTile;
  constexpr int kPadding = sizeof(Out) < 4 ? 4 / sizeof(Out) : 1;  // One bank.
  __shared__ Out tile[kTile][kTile + kPadding];
  const Square<In, Out> square(t, kTile);
  const int along = threadIdx.x % kTile;
  const int line = threadIdx.x / kTile;
  In values[kTile / kLines];
  TENON_UNROLL
  for (int i = 0; i < kTile / kLines; ++i) {
    const int column = line + i * kLines;
    if (column < square.columns && along < square.rows)
      values[i] = square.input[column * square.input_pitch + along];
  }
  TENON_UNROLL
  for (int i = 0; i < kTile / kLines; ++i) tile[line + i * kLines][along] = cast<Out>(values[i]);
  __syncthreads();
  TENON_UNROLL
  for (int i = 0; i < kTile / kLines; ++i) {
    const int row = line + i * kLines;
    if (row < square.rows && along < square.columns)
      square.out[row * square.out_pitch + along] = tile[along][row];
  }
}

}  // namespace tenon::kernel

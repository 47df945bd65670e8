// A copy whose two sides are dense along different dimensions. Tiles pass through shared memory,
// so that both the loads and the stores are coalesced.
#include "native/cuda/transpose.h"

namespace tenon::kernel {

/// kWidth divides both sizes and every stride.
template <class In, class Out, int kWidth>
__global__ void __launch_bounds__(kTransposeThreads)
    transpose(const __grid_constant__ Transpose t) {
  constexpr int kPerLine = kTile / kWidth;
  constexpr int kLines = kTransposeThreads / kPerLine;
  constexpr int kPadding = sizeof(Out) < 4 ? 4 / sizeof(Out) : 1;  // One bank.
  __shared__ Out tile[kTile][kTile + kPadding];

  index_t rest = blockIdx.x;
  const index_t first_column = t.column_tiles.split(rest) * kTile;
  const index_t first_row = t.row_tiles.split(rest) * kTile;
  const In* input = static_cast<const In*>(t.input) + first_row;
  Out* out = static_cast<Out*>(t.out) + first_column;
  TENON_UNROLL
  for (int dim = 0; dim < kMaxBatchDims; ++dim) {
    const index_t at = t.batch[dim].split(rest);
    input += at * static_cast<index_t>(t.input_strides[dim]);
    out += at * static_cast<index_t>(t.out_strides[dim]);
  }
  const index_t rows = static_cast<index_t>(t.rows) - first_row;
  const index_t columns = static_cast<index_t>(t.columns) - first_column;
  const int along = threadIdx.x % kPerLine * kWidth;
  const int line = threadIdx.x / kPerLine;

  Pack<In, kWidth> packs[kTile / kLines];
  TENON_UNROLL
  for (int i = 0; i < kTile / kLines; ++i) {
    const int column = line + i * kLines;
    if (column < columns && along < rows) {
      packs[i] = load<kWidth>(
          input + (first_column + column) * static_cast<index_t>(t.input_pitch) + along);
    }
  }
  TENON_UNROLL
  for (int i = 0; i < kTile / kLines; ++i) {
    TENON_UNROLL
    for (int j = 0; j < kWidth; ++j) tile[line + i * kLines][along + j] = cast<Out>(packs[i].at[j]);
  }
  __syncthreads();
  TENON_UNROLL
  for (int row = line; row < line + kTile; row += kLines) {
    Pack<Out, kWidth> pack;
    TENON_UNROLL
    for (int j = 0; j < kWidth; ++j) pack.at[j] = tile[along + j][row];
    if (row < rows && along < columns) {
      store(out + (first_row + row) * static_cast<index_t>(t.out_pitch) + along, pack);
    }
  }
}

}  // namespace tenon::kernel

// What transpose.cu shares with the host.
#pragma once

#include "native/portable/base.h"

namespace tenon::kernel {

/// A tile's side is this many elements in `transpose`, and this many vectors in `transpose_packs`.
inline constexpr int kTile = 64, kTileVectors = 16;
inline constexpr int kTransposeThreads = 256;
inline constexpr int kMaxBatchDims = 3;

/// Describes out[batch][row][column] = input[batch][column][row]. Both last indices are dense.
struct Transpose {
  const void* input;
  void* out;
  int64_t rows, columns;
  int64_t input_pitch, out_pitch;
  Divider row_tiles, column_tiles;
  Divider batch[kMaxBatchDims];
  int64_t input_strides[kMaxBatchDims], out_strides[kMaxBatchDims];
};

}  // namespace tenon::kernel

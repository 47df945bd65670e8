// The parameters of transpose.cu.
#pragma once

#include "native/portable/base.h"

namespace tenon::kernel {

inline constexpr int kTile = 64;
inline constexpr int kTransposeThreads = 256;
inline constexpr int kMaxBatchDims = 3;

/// out[batch][row][column] = input[batch][column][row], each side dense in its last index.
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

// What narrow_convolution.cu shares with the host.
#pragma once

#include "native/portable/activation.h"

namespace tenon::kernel {

inline constexpr int kNarrowThreads = 128;  ///< A tile has at most this many output pixels.
inline constexpr int kNarrowBand = 32;      ///< A block computes whole bands of output channels.

/// Describes a 2-d convolution of 16-bit elements, whose output is channels-last. A *quad* is four
/// input channels of one pixel, padded with zeros. A *patch* is the input under a tile's windows.
struct NarrowConvolution {
  View<4> x, w, y;
  const void* bias;
  Activation activation;
  int stride[2], padding[2], dilation[2];
  int group_outputs;
  int steps;  ///< Each step of the sum takes four of the window's quads.
  int tile_rows, patch_quads;
  Divider quads, window_columns, tile_columns, patch_columns;
  Divider tiles_across, tiles_down, blocks_per_group;
};

}  // namespace tenon::kernel

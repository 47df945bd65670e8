// Direct depthwise convolution. With one input channel in each group, a GEMM would be too thin.
#pragma once

#include "native/portable/window.h"

namespace tenon::kernel {

/// Runs over the output's sites. The weight is seen as an image [1, K, window...].
struct Depthwise {
  TENON_PORTABLE_KERNEL(Depthwise, 5, kFloatingDtypes | dtype_set(kLong));
  using Variant = VectorWidth;
  static constexpr Variant kVariants[] = {{1}, {kChannelWidth}};

  Image input, weight, bias, out;
  Window window;
  Divider multiplier;  ///< A group has this many output channels.
  bool channels_last;

  template <class T, Variant kVariant>
  TENON_INLINE void run(const index_t* at) const {
    using A = Acc<T>;
    constexpr int kWidth = kVariant.width;
    const Site site = site_of<kWidth>(at, channels_last);
    index_t group = site.c;
    multiplier.split(group);
    auto sums =
        bias.data != nullptr ? load_as<A, kWidth>(bias.at<T>(0, site.c)) : filled<kWidth>(A(0));
    for (int i = 0; i < window.size[0]; ++i) {
      const index_t d = window.source(0, site.position[0], i);
      for (int j = 0; within(d, input.size(2)) && j < window.size[1]; ++j) {
        const index_t h = window.source(1, site.position[1], j);
        for (int k = 0; within(h, input.size(3)) && k < window.size[2]; ++k) {
          const index_t w = window.source(2, site.position[2], k);
          if (!within(w, input.size(4))) continue;
          const auto x = load_as<A, kWidth>(input.at<T>(site.n, group, d, h, w));
          const auto factor = load_as<A, kWidth>(weight.at<T>(0, site.c, i, j, k));
          TENON_UNROLL
          for (int c = 0; c < kWidth; ++c) sums.at[c] += x.at[c] * factor.at[c];
        }
      }
    }
    store_as(site.in<T>(out), sums);
  }
};

/// Serves 2-d convolutions on a GPU that have no dilation and one output channel in each group. A
/// thread keeps a tile of one channel's outputs in registers, so that it reads each pixel and each
/// weight once for many outputs.
struct TiledDepthwise {
  TENON_PORTABLE_KERNEL(TiledDepthwise, 5, dtype_set(kHalf, kBFloat16, kFloat));
  struct Variant {
    int window_rows, window_columns;
    int row_stride, column_stride;
    int tile_rows, tile_columns;
  };
  static constexpr int kMinBlocks = 2;

  Depthwise problem;

  template <class T, Variant kVariant>
  TENON_INLINE void run(const index_t* at) const {
    constexpr int kRows = kVariant.window_rows, kColumns = kVariant.window_columns;
    constexpr int kRowStride = kVariant.row_stride, kColumnStride = kVariant.column_stride;
    constexpr int kTileRows = kVariant.tile_rows, kTileColumns = kVariant.tile_columns;
    constexpr int kSpan = (kTileColumns - 1) * kColumnStride + kColumns;
    const Image& input = problem.input;
    const Image& out = problem.out;
    const Site site = site_of(at, problem.channels_last);
    const index_t top = site.position[1] * kTileRows, left = site.position[2] * kTileColumns;
    const index_t first_row = top * kRowStride - problem.window.padding[1];
    const index_t first_column = left * kColumnStride - problem.window.padding[2];

    float weights[kRows * kColumns];
    const T* tap = problem.weight.at<T>(0, site.c);
    TENON_UNROLL
    for (int i = 0; i < kRows * kColumns; ++i, tap = optimization_barrier(tap + out.size(1)))
      weights[i] = widen(*tap);
    const float bias = problem.bias.data != nullptr ? widen(*problem.bias.at<T>(0, site.c)) : 0;
    auto sums = filled<kTileRows * kTileColumns>(bias);
    const T* start = input.at<T>(site.n, site.c, 0, first_row, first_column);
    TENON_UNROLL
    for (int row = 0; row < (kTileRows - 1) * kRowStride + kRows; ++row, start += input.stride(3)) {
      const index_t width = within(first_row + row, input.size(3)) ? input.size(4) : 0;
      const T* pixel = start;
      float line[kSpan];
      TENON_UNROLL
      for (int i = 0; i < kSpan; ++i, pixel = optimization_barrier(pixel + input.stride(4)))
        line[i] = widen(within(first_column + i, width) ? *pixel : T{});
      TENON_UNROLL
      for (int y = 0; y < kTileRows; ++y) {
        if (row < y * kRowStride || row >= y * kRowStride + kRows) continue;
        TENON_UNROLL
        for (int i = 0; i < kColumns * kTileColumns; ++i) {
          const int x = i % kTileColumns, column = i / kTileColumns;
          sums.at[y * kTileColumns + x] += line[x * kColumnStride + column] *
                                           weights[(row - y * kRowStride) * kColumns + column];
        }
      }
    }
    TENON_UNROLL
    for (int y = 0; y < kTileRows; ++y) {
      const index_t columns = top + y < out.size(3) ? out.size(4) - left : 0;
      T* result = out.at<T>(site.n, site.c, 0, top + y, left);
      TENON_UNROLL
      for (int x = 0; x < kTileColumns;
           ++x, result = optimization_barrier(result + out.stride(4))) {
        if (x < columns) *result = cast<T>(sums.at[y * kTileColumns + x]);
      }
    }
  }
};

}  // namespace tenon::kernel

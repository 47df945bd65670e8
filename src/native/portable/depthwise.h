// Direct depthwise convolution. With one input channel in each group, a GEMM would be too thin.
#pragma once

#include "native/portable/activation.h"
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

/// The kernels that derive from this serve 2-d convolutions on a GPU that have no dilation and one
/// output channel in each group. A thread takes a tile of one channel's outputs, so that it reads
/// each pixel once for many of them.
struct DepthwiseTiles {
  struct Variant {
    int window_rows, window_columns;
    int row_stride, column_stride;
    int tile_rows, tile_columns;
  };
  static constexpr int kMinBlocks = 2;

  Depthwise problem;

  /// Calls `visit(pixel, y, x, tap)` for each tap of each output of the tile at `top` and `left`.
  template <class T, Variant kVariant, class Visit>
  TENON_INLINE void for_each_product(const Site& site, index_t top, index_t left,
                                     Visit visit) const {
    constexpr int kRows = kVariant.window_rows, kColumns = kVariant.window_columns;
    constexpr int kRowStride = kVariant.row_stride, kColumnStride = kVariant.column_stride;
    constexpr int kTileRows = kVariant.tile_rows, kTileColumns = kVariant.tile_columns;
    constexpr int kSpan = (kTileColumns - 1) * kColumnStride + kColumns;
    const Image& input = problem.input;
    const index_t first_row = top * kRowStride - problem.window.padding[1];
    const index_t first_column = left * kColumnStride - problem.window.padding[2];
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
          visit(line[x * kColumnStride + column], y, x, (row - y * kRowStride) * kColumns + column);
        }
      }
    }
  }
};

struct TiledDepthwise : DepthwiseTiles {
  TENON_PORTABLE_KERNEL(TiledDepthwise, 5, dtype_set(kHalf, kBFloat16, kFloat));
  Activation activation;

  template <class T, Variant kVariant>
  TENON_INLINE void run(const index_t* at) const {
    constexpr int kTaps = kVariant.window_rows * kVariant.window_columns;
    constexpr int kTileRows = kVariant.tile_rows, kTileColumns = kVariant.tile_columns;
    const Image& out = problem.out;
    const Site site = site_of(at, problem.channels_last);
    const index_t top = site.position[1] * kTileRows, left = site.position[2] * kTileColumns;
    float weights[kTaps];
    const T* stored = problem.weight.at<T>(0, site.c);
    TENON_UNROLL
    for (int i = 0; i < kTaps; ++i, stored = optimization_barrier(stored + out.size(1)))
      weights[i] = widen(*stored);
    const float bias = problem.bias.data != nullptr ? widen(*problem.bias.at<T>(0, site.c)) : 0;
    auto sums = filled<kTileRows * kTileColumns>(bias);
    for_each_product<T, kVariant>(site, top, left, [&](float pixel, int y, int x, int tap) {
      sums.at[y * kTileColumns + x] += pixel * weights[tap];
    });
    activate(activation, sums.at);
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

/// Sums the weight's gradient over a column of `run_length` tiles, from the output's gradient in
/// `problem.out`. The sums of the threads remain to be added up.
struct DepthwiseWeightGradient : DepthwiseTiles {
  TENON_PORTABLE_KERNEL(DepthwiseWeightGradient, 5, dtype_set(kHalf, kBFloat16, kFloat));
  Image partials;  ///< This is float32, with the taps along D, and a pixel for each thread.
  int64_t run_length;

  template <class T, Variant kVariant>
  TENON_INLINE void run(const index_t* at) const {
    constexpr int kTaps = kVariant.window_rows * kVariant.window_columns;
    constexpr int kTileRows = kVariant.tile_rows, kTileColumns = kVariant.tile_columns;
    const Image& out = problem.out;
    const Site site = site_of(at, problem.channels_last);
    const index_t left = site.position[2] * kTileColumns,
                  height = static_cast<index_t>(run_length) * kTileRows;
    const index_t end = least((site.position[1] + 1) * height, out.size(3));
    auto sums = filled<kTaps>(0.F);
    TENON_KEEP_LOOP
    for (index_t top = site.position[1] * height; top < end; top += kTileRows) {
      const auto exists = [&](int y, int x) { return top + y < end && left + x < out.size(4); };
      float grads[kTileRows][kTileColumns];
      TENON_UNROLL
      for (int y = 0; y < kTileRows; ++y) {
        const T* grad = out.at<T>(site.n, site.c, 0, top + y, left);
        TENON_UNROLL
        for (int x = 0; x < kTileColumns; ++x, grad = optimization_barrier(grad + out.stride(4)))
          grads[y][x] = widen(exists(y, x) ? *grad : T{});
      }
      for_each_product<T, kVariant>(site, top, left, [&](float pixel, int y, int x, int tap) {
        if (exists(y, x)) sums.at[tap] += pixel * grads[y][x];
      });
    }
    TENON_UNROLL
    for (int tap = 0; tap < kTaps; ++tap)
      site.in<float>(partials)[tap * partials.stride(2)] = sums.at[tap];
  }
};

/// Computes the input's gradient of a strided convolution that DepthwiseTiles describes. It runs
/// over the input's sites, and each visits only the taps that fall on it.
struct DepthwiseInputGradient : Depthwise {
  TENON_PORTABLE_KERNEL(DepthwiseInputGradient, 5, dtype_set(kHalf, kBFloat16, kFloat));

  template <class T, Variant kVariant>
  TENON_INLINE void run(const index_t* at) const {
    constexpr int kWidth = kVariant.width;
    const Site site = site_of<kWidth>(at, channels_last);
    // The stride is 1 or 2.
    const auto for_each_reader = [&](int dim, auto visit) {
      const int halving = window.stride[dim] - 1;
      const index_t padded = site.position[dim] + window.padding[dim];
      for (int tap = padded & halving; tap < window.size[dim]; tap += window.stride[dim]) {
        const index_t reader = (padded - tap) >> halving;
        if (within(reader, out.size(2 + dim))) visit(reader, tap);
      }
    };
    auto sums = filled<kWidth>(0.F);
    for_each_reader(1, [&](index_t h, int j) {
      for_each_reader(2, [&](index_t w, int k) {
        const auto grad = load_as<float, kWidth>(out.at<T>(site.n, site.c, 0, h, w));
        const auto factor = load_as<float, kWidth>(weight.at<T>(0, site.c, 0, j, k));
        TENON_UNROLL
        for (int c = 0; c < kWidth; ++c) sums.at[c] += grad.at[c] * factor.at[c];
      });
    });
    store_as(site.in<T>(input), sums);
  }
};

}  // namespace tenon::kernel

// im2col and col2im for a channels-last image. The columns are [rows, groups, taps, channels of a
// group], with a row for each position of the window. The kernels work on a range of rows, to bound
// the memory.
#pragma once

#include "native/portable/window.h"

namespace tenon::kernel {

struct Columns {
  Image image;
  void* data;
  Window window;
  Divider positions[3];  ///< The window has this many positions along D, H and W.
  int64_t first_row, rows;
  int64_t groups, channels;

  template <class T>
  TENON_INLINE T* at(index_t row, index_t group, index_t tap, index_t channel) const {
    const auto line = (row * static_cast<index_t>(groups) + group) * window.taps() + tap;
    return static_cast<T*>(data) + line * static_cast<index_t>(channels) + channel;
  }
};

/// Does im2col. It runs over [rows, groups, window D, window H, window W, channels / width]. The
/// width kWholeGroup copies all of a group's channels with memcpy, which suits a CPU.
struct Unfold {
  TENON_PORTABLE_KERNEL(Unfold, 6, kBitsDtypes);
  using Variant = VectorWidth;
  static constexpr int kWholeGroup = 0;
  static constexpr Variant kVariants[] = {{kWholeGroup}, {1}, {kChannelWidth}};

  Columns columns;

  template <class T, Variant kVariant>
  TENON_INLINE void run(const index_t* at) const {
    constexpr int kWidth = kVariant.width;
    const Window& window = columns.window;
    Site site{static_cast<index_t>(columns.first_row) + at[0],
              at[1] * static_cast<index_t>(columns.channels) + at[5] * kWidth,
              {}};
    bool inside = true;
    TENON_UNROLL
    for (int dim = 2; dim >= 0; --dim) {
      site.position[dim] = window.source(dim, columns.positions[dim].split(site.n), at[2 + dim]);
      inside = inside && within(site.position[dim], columns.image.size(2 + dim));
    }
    const index_t tap = (at[2] * window.size[1] + at[3]) * window.size[2] + at[4];
    T* target = columns.at<T>(at[0], at[1], tap, at[5] * kWidth);
    if constexpr (kWidth == kWholeGroup) {
      const auto bytes = columns.channels * sizeof(T);
      if (inside) {
        memcpy(target, site.in<T>(columns.image), bytes);
      } else {
        memset(target, 0, bytes);
      }
    } else {
      store(target, inside ? load<kWidth>(site.in<T>(columns.image)) : Pack<T, kWidth>{});
    }
  }
};

/// Does col2im, which adds the columns to the image. Each pixel gathers its own terms, so the
/// result is deterministic. It runs over [pixels from first_pixel, groups, channels / width].
struct FoldColumns {
  TENON_PORTABLE_KERNEL(FoldColumns, 3, dtype_set(kFloat, kDouble, kLong));
  using Variant = VectorWidth;
  static constexpr Variant kVariants[] = {{1}, {kChannelWidth}};

  Columns columns;
  int64_t first_pixel;
  Divider extents[3], strides[3];

  /// Returns the position of the window whose `tap` falls on `pixel`, or -1.
  TENON_INLINE index_t position(int dim, index_t pixel, int tap) const {
    index_t result = pixel - columns.window.source(dim, 0, tap);
    if (result < 0 || strides[dim].split(result) != 0) return -1;
    return result < columns.positions[dim].size() ? result : -1;
  }

  template <class T, Variant kVariant>
  TENON_INLINE void run(const index_t* at) const {
    constexpr int kWidth = kVariant.width;
    Site site{static_cast<index_t>(first_pixel) + at[0],
              at[1] * static_cast<index_t>(columns.channels) + at[2] * kWidth,
              {}};
    TENON_UNROLL
    for (int dim = 2; dim >= 0; --dim) site.position[dim] = extents[dim].split(site.n);
    auto sums = load_as<Acc<T>, kWidth>(site.in<T>(columns.image));
    const int* size = columns.window.size;
    for (int i = 0; i < size[0]; ++i) {
      const index_t d = position(0, site.position[0], i);
      for (int j = 0; d >= 0 && j < size[1]; ++j) {
        const index_t h = position(1, site.position[1], j);
        for (int k = 0; h >= 0 && k < size[2]; ++k) {
          const index_t w = position(2, site.position[2], k);
          const index_t row =
              ((site.n * columns.positions[0].size() + d) * columns.positions[1].size() + h) *
                  columns.positions[2].size() +
              w - static_cast<index_t>(columns.first_row);
          if (w < 0 || !within(row, static_cast<index_t>(columns.rows))) continue;
          const auto terms = load_as<Acc<T>, kWidth>(
              columns.at<T>(row, at[1], (i * size[1] + j) * size[2] + k, at[2] * kWidth));
          TENON_UNROLL
          for (int c = 0; c < kWidth; ++c) sums.at[c] += terms.at[c];
        }
      }
    }
    store_as(site.in<T>(columns.image), sums);
  }
};

}  // namespace tenon::kernel

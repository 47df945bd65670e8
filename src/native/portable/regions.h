// Pooling over regions of an image, and sampling it at offsets, as torchvision defines them.
#pragma once

#include "native/portable/base.h"

namespace tenon::kernel {

/// Holds the two pixels around a coordinate along one dimension, as offsets, and their weights.
template <class A>
struct Neighbours {
  /// A coordinate within one pixel of the image counts as on its border, and any other reads zero.
  static TENON_INLINE Neighbours clamping(A x, index_t size, index_t stride) {
    if (!(x >= -1 && x <= size)) return {{0, 0}, {0, 0}};
    x = clamped<A>(x, 0, static_cast<A>(size - 1));
    const index_t low = least(static_cast<index_t>(x), size - 1);
    return {{low * stride, least(low + 1, size - 1) * stride}, {1 - (x - low), x - low}};
  }

  /// The image lies amid zeros.
  static TENON_INLINE Neighbours padding(A x, index_t size, index_t stride) {
    if (!(x > -1 && x < size)) return {{0, 0}, {0, 0}};
    const index_t low = least(static_cast<index_t>(floor(x)), size - 1);
    return {{most<index_t>(low, 0) * stride, least(low + 1, size - 1) * stride},
            {low < 0 ? 0 : 1 - (x - low), low + 1 < size ? x - low : 0}};
  }

  index_t offsets[2];
  A weights[2];
};

template <class T>
TENON_INLINE Acc<T> bilinear(const T* plane, const Neighbours<Acc<T>>& y,
                             const Neighbours<Acc<T>>& x) {
  const auto along = [&](const T* row) {
    return x.weights[0] * widen(row[x.offsets[0]]) + x.weights[1] * widen(row[x.offsets[1]]);
  };
  return y.weights[0] * along(plane + y.offsets[0]) + y.weights[1] * along(plane + y.offsets[1]);
}

/// The kernels that pool regions run over [regions, groups of channels, rows, columns] of `out`.
struct Regions {
  static constexpr int kHostWidth = 16, kGpuWidth = 4, kWidth = kOnHost ? kHostWidth : kGpuWidth;

  View<4> input, out;
  View<4> details;  ///< It is int32 and laid out like `out`, or undefined.
  View<2> rois;     ///< Each row has an image's number, and x1, y1, x2, y2, in the compute dtype.
  double scale;
  bool is_position_sensitive;  ///< Each cell of the result reads a channel of its own.

  template <class A>
  TENON_INLINE A corner(index_t region, int place) const {
    return *rois.at<A>(region, place) * static_cast<A>(scale);
  }

  TENON_INLINE index_t source_channel(index_t channel, const index_t* at) const {
    return is_position_sensitive ? (channel * out.size(2) + at[2]) * out.size(3) + at[3] : channel;
  }

  template <class T>
  TENON_INLINE const T* plane(index_t channel, const index_t* at) const {
    const auto image =
        clamped(cast<int64_t>(*rois.at<Acc<T>>(at[0], 0)), int64_t{0}, input.sizes[0] - 1);
    return input.at<T>(image, source_channel(channel, at));
  }
};

/// Averages bilinear samples on a grid in each cell.
struct AlignRegions : Regions {
  TENON_PORTABLE_KERNEL(AlignRegions, 4, kFloatingDtypes);
  int64_t samples;  ///< A cell has this many along each side, or else about one for each pixel.
  bool is_aligned;

  template <class A>
  struct Axis {
    A start, step;
    index_t count;
    index_t first, end;  ///< Only these samples can lie near the image.
  };

  template <class A>
  TENON_INLINE Axis<A> axis(const index_t* at, int dim) const {
    const A shift = is_aligned ? A(0.5) : 0, low = corner<A>(at[0], 4 - dim) - shift;
    const A length = corner<A>(at[0], 6 - dim) - shift - low;
    const A cell = (is_aligned ? length : most(length, A(1))) / static_cast<A>(out.size(dim));
    const auto whole = [](A x, index_t limit) {
      return x > 0 ? static_cast<index_t>(least(x, static_cast<A>(limit))) : 0;
    };
    const index_t count = samples > 0 ? static_cast<index_t>(samples) : whole(ceil(cell), 1 << 30);
    const A start = low + static_cast<A>(at[dim]) * cell, step = cell / static_cast<A>(count);
    if (samples > 0) return {start, step, count, 0, count};
    return {start, step, count, whole((-3 - start) / step, count),
            least(whole((input.size(dim) + 3 - start) / step, count), count)};
  }

  template <class T>
  TENON_INLINE void run(const index_t* at) const {
    using A = Acc<T>;
    const Axis<A> rows = axis<A>(at, 2), columns = axis<A>(at, 3);
    const index_t first = at[1] * kWidth, width = least<index_t>(kWidth, out.size(1) - first);
    const T* const planes = plane<T>(first, at);
    const index_t pitch = (source_channel(1, at) - source_channel(0, at)) * input.stride(1);
    auto sums = filled<kWidth>(A(0));
    for (index_t i = rows.first; i < rows.end; ++i) {
      const auto y = Neighbours<A>::clamping(rows.start + (i + A(0.5)) * rows.step, input.size(2),
                                             input.stride(2));
      for (index_t j = columns.first; j < columns.end; ++j) {
        const auto x = Neighbours<A>::clamping(columns.start + (j + A(0.5)) * columns.step,
                                               input.size(3), input.stride(3));
        if (y.weights[0] == 0 || x.weights[0] == 0) continue;
        TENON_UNROLL
        for (int c = 0; c < kWidth; ++c)
          sums.at[c] += c < width ? bilinear(planes + c * pitch, y, x) : 0;
      }
    }
    const A count = most(static_cast<A>(rows.count) * static_cast<A>(columns.count), A(1));
    TENON_UNROLL
    for (int c = 0; c < kWidth; ++c) {
      if (c >= width) break;
      *out.at<T>(at[0], first + c, at[2], at[3]) = cast<T>(sums.at[c] / count);
      if (details.data != nullptr)
        *details.at<int32_t>(at[0], first + c, at[2], at[3]) = source_channel(first + c, at);
    }
  }
};

/// Takes the maximum of the whole pixels in each cell, and its place. The position-sensitive form
/// takes their mean, and the channel.
struct PoolRegions : Regions {
  TENON_PORTABLE_KERNEL(PoolRegions, 4, kFloatingDtypes);

  template <class A>
  TENON_INLINE Pack<index_t, 2> bounds(const index_t* at, int dim) const {
    const auto rounded = [&](int place) {
      const A x = corner<A>(at[0], place);
      return trunc(x) + (abs(x - trunc(x)) >= A(0.5) ? copysign(A(1), x) : 0);
    };
    const A low = rounded(4 - dim), extra = is_position_sensitive ? 0 : 1;
    const A cell = most(rounded(6 - dim) - low + extra, A(1)) / static_cast<A>(out.size(dim));
    const auto within = [&](A x) {
      return x > 0 ? static_cast<index_t>(least(x, input.size(dim) - 1 + extra)) : 0;
    };
    return {{within(floor(at[dim] * cell) + low), within(ceil((at[dim] + 1) * cell) + low)}};
  }

  template <class T>
  TENON_INLINE void run(const index_t* at) const {
    using A = Acc<T>;
    const Pack<index_t, 2> rows = bounds<A>(at, 2), columns = bounds<A>(at, 3);
    const index_t count =
        most<index_t>(rows.at[1] - rows.at[0], 0) * most<index_t>(columns.at[1] - columns.at[0], 0);
    for (index_t c = at[1] * kWidth; c < least<index_t>((at[1] + 1) * kWidth, out.size(1)); ++c) {
      const T* const pixels = plane<T>(c, at);
      A sum = 0, largest = count > 0 ? A(-0x1.fffffep127) : 0;
      index_t place = -1;
      for (index_t y = rows.at[0]; y < rows.at[1]; ++y) {
        for (index_t x = columns.at[0]; x < columns.at[1]; ++x) {
          const A value = widen(pixels[y * input.stride(2) + x * input.stride(3)]);
          sum += value;
          place = value > largest ? y * input.size(3) + x : place;
          largest = most(largest, value);
        }
      }
      *out.at<T>(at[0], c, at[2], at[3]) =
          cast<T>(is_position_sensitive ? sum / most<index_t>(count, 1) : largest);
      *details.at<int32_t>(at[0], c, at[2], at[3]) =
          is_position_sensitive ? source_channel(c, at) : place;
    }
  }
};

/// Fills the columns of a deformable convolution, which are [images, channels, taps, positions]. It
/// runs over [images, groups of offsets, parts of a group's channels, taps, rows, columns].
struct DeformColumns {
  TENON_PORTABLE_KERNEL(DeformColumns, 6, kFloatingDtypes);
  static constexpr int kWidth = 8;

  View<4> input, offsets, mask, columns;
  int64_t channels_per_group, kernel_width;
  int64_t stride[2], padding[2], dilation[2];

  template <class T>
  TENON_INLINE void run(const index_t* at) const {
    using A = Acc<T>;
    const index_t tap = at[1] * columns.size(2) + at[3];
    const auto along = [&](int dim, index_t step) {
      const auto base =
          static_cast<A>(at[4 + dim] * stride[dim] - padding[dim] + step * dilation[dim]);
      return Neighbours<A>::padding(
          base + widen(*offsets.at<T>(at[0], 2 * tap + dim, at[4], at[5])), input.size(2 + dim),
          input.stride(2 + dim));
    };
    const auto width = static_cast<index_t>(kernel_width),
               group = static_cast<index_t>(channels_per_group);
    const Neighbours<A> y = along(0, at[3] / width), x = along(1, at[3] % width);
    const A factor = mask.data != nullptr ? widen(*mask.at<T>(at[0], tap, at[4], at[5])) : 1;
    for (index_t i = at[2] * kWidth; i < least<index_t>((at[2] + 1) * kWidth, group); ++i) {
      const index_t channel = at[1] * group + i;
      *columns.at<T>(at[0], channel, at[3], at[4] * offsets.size(3) + at[5]) =
          cast<T>(factor * bilinear(input.at<T>(at[0], channel), y, x));
    }
  }
};

}  // namespace tenon::kernel

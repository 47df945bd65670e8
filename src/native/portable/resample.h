// Resizing an image, and padding it from its own pixels. The forward kernels run over the output's
// sites.
#pragma once

#include "native/portable/cubic.h"
#include "native/portable/special.h"

namespace tenon::kernel {

enum Remapping { kNearest, kNearestExact, kReflect, kReplicate, kCircular };

TENON_INLINE index_t nearest_source(index_t position, int mode, float scale, index_t last) {
  const float center = static_cast<float>(position) + (mode == kNearest ? 0.F : 0.5F);
  return least(static_cast<index_t>(center * scale), last);
}

/// Returns the pixel that padding puts at an `index`, which may lie outside [0, last].
TENON_INLINE index_t padding_source(index_t index, int mode, index_t last) {
  if (mode == kReplicate) return clamped<index_t>(index, 0, last);
  if (mode == kReflect) {
    if (index < 0) return -index;
    return index > last ? 2 * last - index : index;
  }
  if (index < 0) return index + last + 1;
  return index > last ? index - last - 1 : index;
}

/// Finds the input indices that an output position interpolates, along a dimension of `size`, and
/// their weights. A linear filter has 2 taps, and a cubic one has 4.
template <int kTaps, class A>
TENON_INLINE void interpolation_taps(index_t position, index_t size, A scale, bool align_corners,
                                     index_t* indices, A* weights) {
  A center = align_corners ? scale * static_cast<A>(position)
                           : scale * (static_cast<A>(position) + A(0.5)) - A(0.5);
  if (kTaps == 2) center = most<A>(center, 0);
  const index_t first = least(static_cast<index_t>(floor(center)), size - 1);
  const A fraction = clamped<A>(center - static_cast<A>(first), 0, 1);
  TENON_UNROLL
  for (int i = 0; i < kTaps; ++i) {
    indices[i] = clamped<index_t>(first + i + 1 - kTaps / 2, 0, size - 1);
    if constexpr (kTaps == 4) {
      weights[i] = cubic_weight(abs(fraction + 1 - A(i)), A(-0.75));
    } else {
      weights[i] = i == 0 ? 1 - fraction : fraction;
    }
  }
}

/// This antialiasing filter's support widens as the image shrinks. It is linear for a radius of 1,
/// cubic for 2, and Lanczos for 3.
template <int kRadius, class A>
struct Lowpass {
  TENON_INLINE Lowpass(index_t position, index_t size, A scale)
      : spread(most<A>(scale, 1)),
        center(scale * (static_cast<A>(position) + A(0.5))),
        first(most<index_t>(static_cast<index_t>(center - kRadius * spread + A(0.5)), 0)),
        end(least(static_cast<index_t>(center + kRadius * spread + A(0.5)), size)) {}

  /// Returns a weight that is not yet normalised.
  TENON_INLINE A weight(index_t index) const {
    const A distance = abs((static_cast<A>(index) - center + A(0.5)) / spread);
    if (distance >= kRadius) return 0;
    if (kRadius < 3) return kRadius == 1 ? 1 - distance : cubic_weight(distance, A(-0.5));
    const A angle = A(kPi) * distance;
    return distance == 0 ? 1 : 3 * sin(angle) * sin(angle / 3) / (angle * angle);
  }

  A spread, center;
  index_t first, end;
};

/// Copies each output pixel from one input pixel, for nearest-neighbour resizing and for padding.
struct Remap {
  TENON_PORTABLE_KERNEL(Remap, 5, kBitsDtypes);
  struct Variant {
    int width;
    int planes;  ///< A thread copies this many vectors of channels.
  };
  static constexpr Variant kVariants[] = {{1, 1}, {kChannelWidth, 1}};

  Image input, out;
  bool channels_last;
  int mode;
  float scales[3];    ///< These are float32 for every dtype, to pick the same pixels as ATen.
  int64_t before[3];  ///< This much padding precedes each dimension.

  TENON_INLINE index_t source(int dim, index_t position) const {
    const index_t last = input.size(2 + dim) - 1;
    if (mode <= kNearestExact) return nearest_source(position, mode, scales[dim], last);
    return padding_source(position - static_cast<index_t>(before[dim]), mode, last);
  }

  template <class T, Variant kVariant>
  TENON_INLINE void run(const index_t* at) const {
    constexpr int kWidth = kVariant.width;
    constexpr int kPlanes = kVariant.planes;
    Site site = site_of<kWidth>(at, channels_last);
    site.c *= kPlanes;
    const index_t* p = site.position;
    const T* const from =
        input.at<T>(site.n, site.c, source(0, p[0]), source(1, p[1]), source(2, p[2]));
    const auto exists = [&](int plane) {
      return plane == 0 || site.c + plane * kWidth < out.size(1);
    };
    Pack<T, kWidth> values[kPlanes];
    TENON_UNROLL
    for (int i = 0; i < kPlanes; ++i)
      values[i] = load<kWidth>(from + (exists(i) ? i * kWidth * input.stride(1) : 0));
    TENON_UNROLL
    for (int i = 0; i < kPlanes; ++i) {
      if (exists(i)) store(site.in<T>(out) + i * kWidth * out.stride(1), values[i]);
    }
  }
};

/// Resizes with a linear or a cubic filter.
struct Interpolate {
  TENON_PORTABLE_KERNEL(Interpolate, 5, kFloatingDtypes);
  struct Variant {
    int width;  ///< A thread takes this many dense channels.
    int dims;
    int taps;  ///< Along each dimension, a linear filter has 2 taps and a cubic one has 4.
  };
  static constexpr Variant kVariants[] = {{.width = 1, .dims = 1, .taps = 2},
                                          {.width = 1, .dims = 2, .taps = 2},
                                          {.width = 1, .dims = 2, .taps = 4},
                                          {.width = 1, .dims = 3, .taps = 2},
                                          {.width = kChannelWidth, .dims = 2, .taps = 2},
                                          {.width = kChannelWidth, .dims = 2, .taps = 4},
                                          {.width = kChannelWidth, .dims = 3, .taps = 2}};

  Image input, out;
  bool channels_last, align_corners;
  double scales[3];
  int planes = 1;  ///< With a width of 1, a thread reuses its taps for this many channels.

  template <class T, Variant kVariant>
  TENON_INLINE void run(const index_t* at) const {
    using A = Acc<T>;
    constexpr int kWidth = kVariant.width, kDims = kVariant.dims, kTaps = kVariant.taps;
    const Site site = site_of<kWidth>(at, channels_last);
    index_t offsets[3][kTaps] = {};
    A weights[3][kTaps] = {{1}, {1}, {1}};
    TENON_UNROLL
    for (int dim = 3 - kDims; dim < 3; ++dim) {
      interpolation_taps<kTaps>(site.position[dim], input.size(2 + dim),
                                static_cast<A>(scales[dim]), align_corners, offsets[dim],
                                weights[dim]);
      TENON_UNROLL
      for (index_t& offset : offsets[dim]) offset *= input.stride(2 + dim);
    }
    const auto interpolated = [&](index_t channel) {
      const T* image = input.at<T>(site.n, channel);
      auto sums = filled<kWidth>(A(0));
      TENON_UNROLL
      for (int tap = 0; tap < (kDims > 2 ? kTaps : 1) * (kDims > 1 ? kTaps : 1) * kTaps; ++tap) {
        const int d = tap / (kTaps * kTaps), h = tap / kTaps % kTaps, w = tap % kTaps;
        const auto values =
            load_as<A, kWidth>(image + (offsets[0][d] + offsets[1][h] + offsets[2][w]));
        const A weight = weights[0][d] * weights[1][h] * weights[2][w];
        TENON_UNROLL
        for (int c = 0; c < kWidth; ++c) sums.at[c] += values.at[c] * weight;
      }
      return sums;
    };
    if constexpr (kWidth > 1) return store_as(site.in<T>(out), interpolated(site.c));
    // The loads of this many planes are in flight together.
    constexpr int kBatch = kOnHost || kTaps > 2 ? 1 : 4;
    const index_t end = least<index_t>((site.c + 1) * planes, input.size(1));
    T* const pixel = out.at<T>(site.n, 0, site.position[0], site.position[1], site.position[2]);
    for (index_t first = site.c * planes; first < end; first += kBatch) {
      Pack<A, kWidth> values[kBatch];
      TENON_UNROLL
      for (int i = 0; i < kBatch; ++i) values[i] = interpolated(least<index_t>(first + i, end - 1));
      TENON_UNROLL
      for (int i = 0; i < kBatch; ++i) {
        if (first + i < end) store_as(pixel + (first + i) * out.stride(1), values[i]);
      }
    }
  }
};

/// Upsamples bilinearly an image whose rows are dense. A thread writes a tile of kPlanes channels,
/// kRun rows and `columns` columns. It interpolates each input row horizontally once, and reuses
/// that for all the output rows that read it.
struct EnlargeBilinear {
  TENON_PORTABLE_KERNEL(EnlargeBilinear, 4, dtype_set(kHalf, kBFloat16, kFloat));
  struct Variant {
    int columns;
  };
  static constexpr Variant kVariants[] = {{1}, {2}};
  static constexpr int kPlanes = 4, kRun = 16;

  Image input, out;
  bool align_corners;
  float scales[2];

  template <class T, Variant kVariant>
  TENON_INLINE void run(const index_t* at) const {
    constexpr int kColumns = kVariant.columns;
    using Line = Pack<Pack<float, kColumns>, kPlanes>;
    index_t columns[kColumns][2];
    float across[kColumns][2];
    TENON_UNROLL
    for (int x = 0; x < kColumns; ++x) {
      interpolation_taps<2>(at[3] * kColumns + x, input.size(4), scales[1], align_corners,
                            columns[x], across[x]);
    }
    const index_t first_plane = at[1] * kPlanes;
    const index_t planes = input.size(1) - first_plane;
    const auto line_at = [&](index_t row) {
      Line line;
      TENON_UNROLL
      for (int c = 0; c < kPlanes; ++c) {
        const T* pixels = optimization_barrier(
            input.at<T>(at[0], first_plane + least<index_t>(c, planes - 1), 0, row));
        TENON_UNROLL
        for (int x = 0; x < kColumns; ++x) {
          line.at[c].at[x] = widen(pixels[columns[x][0]]) * across[x][0] +
                             widen(pixels[columns[x][1]]) * across[x][1];
        }
      }
      return line;
    };
    Line upper{}, lower{};
    index_t held[2] = {-1, -1};
    for (index_t y = at[2] * kRun; y < least<index_t>((at[2] + 1) * kRun, out.size(3)); ++y) {
      index_t rows[2];
      float down[2];
      interpolation_taps<2>(y, input.size(3), scales[0], align_corners, rows, down);
      if (rows[0] != held[0]) upper = rows[0] == held[1] ? lower : line_at(rows[0]);
      if (rows[1] != held[1]) lower = line_at(rows[1]);
      held[0] = rows[0];
      held[1] = rows[1];
      T* result = out.at<T>(at[0], first_plane, 0, y, at[3] * kColumns);
      TENON_UNROLL
      for (int c = 0; c < kPlanes; ++c, result = optimization_barrier(result + out.stride(1))) {
        Pack<float, kColumns> values;
        TENON_UNROLL
        for (int x = 0; x < kColumns; ++x)
          values.at[x] = upper.at[c].at[x] * down[0] + lower.at[c].at[x] * down[1];
        if (c < planes) store_as(result, values);
      }
    }
  }
};

}  // namespace tenon::kernel

// Changing an image's size, and padding it from its own pixels. All are over the output's sites.
#pragma once

#include "native/portable/cubic.h"
#include "native/portable/special.h"

namespace tenon::kernel {

enum Remapping { kNearest, kNearestExact, kReflect, kReplicate, kCircular };

/// Each output pixel is one input pixel.
struct Remap {
  TENON_PORTABLE_KERNEL(Remap, 5, kBitsDtypes, 1, 8);
  Image input, out;
  bool channels_last;
  int mode;
  float scales[3];    ///< In float32 for every dtype, which picks the pixels that ATen does.
  int64_t before[3];  ///< The padding.

  TENON_INLINE index_t source(int dim, index_t position) const {
    const index_t last = input.size(2 + dim) - 1;
    if (mode <= kNearestExact) {
      return least(
          static_cast<index_t>((static_cast<float>(position) + (mode == kNearest ? 0.F : 0.5F)) *
                               scales[dim]),
          last);
    }
    const index_t place = position - static_cast<index_t>(before[dim]);
    if (mode == kReplicate) return clamped<index_t>(place, 0, last);
    if (mode == kReflect) return place < 0 ? -place : place > last ? 2 * last - place : place;
    return place < 0 ? place + last + 1 : place > last ? place - last - 1 : place;
  }

  template <class T, int kWidth>
  TENON_INLINE void run(const index_t* at) const {
    const Site site = site_of<kWidth>(at, channels_last);
    const index_t* p = site.position;
    store(site.in<T>(out), load<kWidth>(input.at<T>(site.n, site.c, source(0, p[0]),
                                                    source(1, p[1]), source(2, p[2]))));
  }
};

/// Linear or cubic. The variant is 100 * channels in a site + 10 * dimensions + taps along each.
struct Interpolate {
  TENON_PORTABLE_KERNEL(Interpolate, 5, kFloatingDtypes, 112, 122, 124, 132, 822, 824, 832);
  Image input, out;
  bool channels_last, align_corners;
  double scales[3];

  template <int kTaps, class A>
  TENON_INLINE void taps(int dim, index_t position, index_t* offsets, A* weights) const {
    const index_t size = input.size(2 + dim);
    const auto scale = static_cast<A>(scales[dim]);
    A center = align_corners ? scale * static_cast<A>(position)
                             : scale * (static_cast<A>(position) + A(0.5)) - A(0.5);
    if (kTaps == 2) center = most<A>(center, 0);
    const index_t first = least(static_cast<index_t>(floor(center)), size - 1);
    const A fraction = clamped<A>(center - static_cast<A>(first), 0, 1);
    TENON_UNROLL
    for (int i = 0; i < kTaps; ++i) {
      offsets[i] = clamped<index_t>(first + i + 1 - kTaps / 2, 0, size - 1) * input.stride(2 + dim);
      weights[i] = kTaps == 4 ? cubic_weight(abs(fraction + 1 - A(i)), A(-0.75))
                   : i == 0   ? 1 - fraction
                              : fraction;
    }
  }

  template <class T, int kVariant>
  TENON_INLINE void run(const index_t* at) const {
    using A = Acc<T>;
    constexpr int kWidth = kVariant / 100;
    constexpr int kDims = kVariant / 10 % 10;
    constexpr int kTaps = kVariant % 10;
    const Site site = site_of<kWidth>(at, channels_last);
    index_t offsets[3][kTaps] = {};
    A weights[3][kTaps] = {{1}, {1}, {1}};
    TENON_UNROLL
    for (int dim = 3 - kDims; dim < 3; ++dim)
      taps<kTaps>(dim, site.position[dim], offsets[dim], weights[dim]);
    auto sums = filled<kWidth>(A(0));
    TENON_UNROLL
    for (int row = 0; row < (kDims > 2 ? kTaps : 1) * (kDims > 1 ? kTaps : 1); ++row) {
      const T* line =
          input.at<T>(site.n, site.c) + offsets[0][row / kTaps] + offsets[1][row % kTaps];
      TENON_UNROLL
      for (int i = 0; i < kTaps; ++i) {
        const auto values = load_as<A, kWidth>(line + offsets[2][i]);
        const A weight = weights[0][row / kTaps] * weights[1][row % kTaps] * weights[2][i];
        TENON_UNROLL
        for (int c = 0; c < kWidth; ++c) sums.at[c] += values.at[c] * weight;
      }
    }
    store_as(site.in<T>(out), sums);
  }
};

/// Resamples along one dimension with a filter that widens as the image shrinks. The variant is
/// the filter's radius: 1 linear, 2 cubic, 3 Lanczos.
struct Antialias {
  TENON_PORTABLE_KERNEL(Antialias, 5, dtype_set(kFloat, kDouble), 1, 2, 3);
  Image input, out;
  bool channels_last;
  bool along_width;  ///< Or along the height.
  double scale;

  template <int kRadius, class A>
  static TENON_INLINE A filter(A distance) {
    if (distance >= kRadius) return 0;
    if (kRadius < 3) return kRadius == 1 ? 1 - distance : cubic_weight(distance, A(-0.5));
    const A angle = A(kPi) * distance;
    return distance == 0 ? 1 : 3 * sin(angle) * sin(angle / 3) / (angle * angle);
  }

  template <class T, int kRadius>
  TENON_INLINE void run(const index_t* at) const {
    const Site site = site_of(at, channels_last);
    const T* line = input.at<T>(site.n, site.c, 0, along_width ? site.position[1] : 0,
                                along_width ? 0 : site.position[2]);
    const index_t step = along_width ? input.stride(4) : input.stride(3);
    const T spread = most<T>(static_cast<T>(scale), 1);
    const T center = static_cast<T>(scale) *
                     (static_cast<T>(along_width ? site.position[2] : site.position[1]) + T(0.5));
    const index_t end = least(static_cast<index_t>(center + kRadius * spread + T(0.5)),
                              along_width ? input.size(4) : input.size(3));
    T sum = 0;
    T total = 0;
    for (index_t i = most<index_t>(static_cast<index_t>(center - kRadius * spread + T(0.5)), 0);
         i < end; ++i) {
      const T weight = filter<kRadius>(abs((static_cast<T>(i) - center + T(0.5)) / spread));
      sum += line[i * step] * weight;
      total += weight;
    }
    *site.in<T>(out) = total != 0 ? sum / total : 0;
  }
};

}  // namespace tenon::kernel

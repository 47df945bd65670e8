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
  using Variant = VectorWidth;
  static constexpr Variant kVariants[] = {{1}, {kChannelWidth}};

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
    const Site site = site_of<kWidth>(at, channels_last);
    const index_t* p = site.position;
    store(site.in<T>(out), load<kWidth>(input.at<T>(site.n, site.c, source(0, p[0]),
                                                    source(1, p[1]), source(2, p[2]))));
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

/// Resamples along one dimension through a Lowpass filter.
struct Antialias {
  TENON_PORTABLE_KERNEL(Antialias, 5, dtype_set(kFloat, kDouble));
  struct Variant {
    int radius;
  };
  static constexpr Variant kVariants[] = {{1}, {2}, {3}};

  Image input, out;
  bool channels_last;
  bool along_width;  ///< Otherwise the pass runs along the height.
  double scale;

  template <class T, Variant kVariant>
  TENON_INLINE void run(const index_t* at) const {
    const Site site = site_of(at, channels_last);
    const T* line = input.at<T>(site.n, site.c, 0, along_width ? site.position[1] : 0,
                                along_width ? 0 : site.position[2]);
    const index_t step = along_width ? input.stride(4) : input.stride(3);
    const Lowpass<kVariant.radius, T> filter(along_width ? site.position[2] : site.position[1],
                                             along_width ? input.size(4) : input.size(3),
                                             static_cast<T>(scale));
    T sum = 0;
    T total = 0;
    for (index_t i = filter.first; i < filter.end; ++i) {
      const T weight = filter.weight(i);
      sum += line[i * step] * weight;
      total += weight;
    }
    *site.in<T>(out) = total != 0 ? sum / total : 0;
  }
};

/// Names the filter of a forward pass. A Lowpass filter is kByLowpass plus its radius.
enum Resampling {
  kByNearest = kNearest,
  kByNearestExact = kNearestExact,
  kByLinear,
  kByCubic,
  kByLowpass = kByCubic
};

/// Computes the gradient of a resampling along one dimension. It runs over the input's sites, and
/// each gathers from its readers, the output pixels that read it. That needs no atomics, so the
/// result is deterministic.
struct ResampleBackward {
  TENON_PORTABLE_KERNEL(ResampleBackward, 5, dtype_set(kFloat, kDouble));
  struct Variant {
    int dim;  ///< The dimension is 0 for D, 1 for H and 2 for W.
  };
  static constexpr Variant kVariants[] = {{0}, {1}, {2}};

  Image grad_input, grad_output;
  bool channels_last, align_corners;
  int resampling;
  double scale;

  template <int kTaps, class A>
  TENON_INLINE A interpolated(index_t reader, index_t index, index_t size) const {
    index_t indices[kTaps];
    A weights[kTaps];
    interpolation_taps<kTaps>(reader, size, static_cast<A>(scale), align_corners, indices, weights);
    A sum = 0;
    TENON_UNROLL
    for (int i = 0; i < kTaps; ++i) sum += indices[i] == index ? weights[i] : 0;
    return sum;
  }

  template <int kRadius, class A>
  TENON_INLINE A filtered(index_t reader, index_t index, index_t size) const {
    const Lowpass<kRadius, A> filter(reader, size, static_cast<A>(scale));
    if (index < filter.first || index >= filter.end) return 0;
    A total = 0;
    for (index_t i = filter.first; i < filter.end; ++i) total += filter.weight(i);
    return total != 0 ? filter.weight(index) / total : 0;
  }

  template <class A>
  TENON_INLINE A weight(index_t reader, index_t index, index_t size) const {
    switch (resampling) {
      case kByLinear: return interpolated<2, A>(reader, index, size);
      case kByCubic: return interpolated<4, A>(reader, index, size);
      case kByLowpass + 1: return filtered<1, A>(reader, index, size);
      case kByLowpass + 2: return filtered<2, A>(reader, index, size);
      case kByLowpass + 3: return filtered<3, A>(reader, index, size);
      default:
        return nearest_source(reader, resampling, static_cast<float>(scale), size - 1) == index;
    }
  }

  template <class T, Variant kVariant>
  TENON_INLINE void run(const index_t* at) const {
    constexpr int kDim = kVariant.dim;
    Site site = site_of(at, channels_last);
    T* result = site.in<T>(grad_input);
    const index_t index = site.position[kDim];
    const index_t size = grad_input.size(2 + kDim);
    const auto readers = static_cast<double>(grad_output.sizes[2 + kDim]);
    // `reach` bounds the filter's radius, with room for half pixels and for rounding in float32.
    const auto center = static_cast<double>(index);
    const double radius = resampling > kByLowpass ? (resampling - kByLowpass) * most(scale, 1.0)
                                                  : most(resampling - 1, 0);
    const double reach = radius + 1 + center * 0x1p-21;
    const double first = index == 0 || scale == 0 ? 0 : (center - reach) / scale - 1;
    const double end = index == size - 1 || scale == 0 ? readers : (center + reach) / scale + 2;
    T sum = 0;
    for (auto reader = static_cast<index_t>(clamped(first, 0.0, readers));
         reader < static_cast<index_t>(least(end, readers)); ++reader) {
      site.position[kDim] = reader;
      if (const T share = weight<T>(reader, index, size); share != 0)
        sum += share * *site.in<T>(grad_output);
    }
    *result = sum;
  }
};

}  // namespace tenon::kernel

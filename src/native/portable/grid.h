// Affine grids, and sampling an image at a grid's points. The kernels run over the grid's
// [N, D, H, W].
#pragma once

#include "native/portable/cubic.h"

namespace tenon::kernel {

/// Multiplies each point's normalised coordinates by theta. An index along H stands for kRun
/// points.
struct AffineGrid {
  TENON_PORTABLE_KERNEL(AffineGrid, 4, kFloatingDtypes);
  struct Variant {
    int dims;
    int theta_rows;  ///< This is `dims`, or one more for homogeneous coordinates.
  };
  static constexpr Variant kVariants[] = {{.dims = 2, .theta_rows = 2},
                                          {.dims = 2, .theta_rows = 3},
                                          {.dims = 3, .theta_rows = 3},
                                          {.dims = 3, .theta_rows = 4}};
  static constexpr int kRun = 8;

  View<3> theta;
  View<5> grid;     ///< The grid is contiguous.
  double steps[3];  ///< These are half the distance between adjacent points along D, H and W.
  bool aligned;     ///< The grid is aligned for vectorised stores of pairs.

  template <class T, Variant kVariant>
  TENON_INLINE void run(const index_t* at) const {
    using A = Acc<T>;
    constexpr int kDims = kVariant.dims, kRows = kVariant.theta_rows;
    const auto coordinate = [&](int dim, index_t position) {
      return static_cast<A>(2 * position + 1 - grid.size(1 + dim)) * static_cast<A>(steps[dim]);
    };
    A rest[kRows], per_y[kRows];
    TENON_UNROLL
    for (int row = 0; row < kRows; ++row) {
      const auto factor = [&](int column) { return widen(*theta.at<T>(at[0], row, column)); };
      rest[row] = factor(kDims) + factor(0) * coordinate(2, at[3]) +
                  (kDims == 3 ? factor(2) * coordinate(0, at[1]) : 0);
      per_y[row] = factor(1);
    }
    for (index_t h = at[2] * kRun; h < least<index_t>((at[2] + 1) * kRun, grid.size(2)); ++h) {
      T* point = grid.at<T>(at[0], at[1], h, at[3]);
      const auto value = [&](int row) { return rest[row] + per_y[row] * coordinate(1, h); };
      if (kRows == 2 && aligned) {
        store_as(point, Pack<A, 2>{{value(0), value(1)}});
      } else {
        TENON_UNROLL
        for (int row = 0; row < kRows; ++row) point[row] = cast<T>(value(row));
      }
    }
  }
};

enum GridPadding { kZeros, kBorder, kReflection };

/// Holds the pixels that one coordinate reads, their weights, and the weights' derivatives.
template <class A, int kTaps>
struct Taps {
  index_t index[kTaps];  // An index outside the image is -1.
  A weight[kTaps];
  A slope[kTaps];
};

struct Sampler {
  struct Variant {
    int dims;
    int taps;  ///< Along each dimension, nearest has 1 tap, linear has 2 and cubic has 4.
  };
  static constexpr Variant kVariants[] = {{.dims = 2, .taps = 1},
                                          {.dims = 2, .taps = 2},
                                          {.dims = 2, .taps = 4},
                                          {.dims = 3, .taps = 1},
                                          {.dims = 3, .taps = 2}};

  Image input, out;  // `out` is the gradient of the output in the backward pass.
  View<5> grid;
  int padding;
  bool align_corners;

  /// Brings a position into the image as the padding mode says, and scales `slope` to match.
  template <class A>
  TENON_INLINE A padded(A position, index_t size, A& slope) const {
    if (padding == kZeros) return position;
    const auto last = static_cast<A>(size - 1);
    if (padding == kReflection) {
      const A low = align_corners ? 0 : A(-0.5);
      const A span = align_corners ? last : last + 1;
      const A distance = abs(position - low);
      const A beyond = span == 0 ? 0 : fmod(distance, 2 * span);
      if ((position < low) != (beyond >= span)) slope = -slope;
      position = low + (beyond >= span ? 2 * span - beyond : beyond);
    }
    if (position > 0 && position < last) return position;
    slope = 0;
    return position >= last ? last : 0;
  }

  /// Checks the range before the cast, because a huge or NaN position does not convert to an
  /// integer.
  template <class A>
  static TENON_INLINE index_t pixel(A position, index_t size) {
    return position >= 0 && position < static_cast<A>(size) ? static_cast<index_t>(position) : -1;
  }

  template <int kTaps, class A>
  TENON_INLINE Taps<A, kTaps> taps(A coordinate, index_t size) const {
    A slope = static_cast<A>(align_corners ? size - 1 : size) / 2;
    A position = (coordinate + 1) * slope - (align_corners ? 0 : A(0.5));
    if constexpr (kTaps != 4) position = padded(position, size, slope);
    const A first = kTaps == 1 ? nearbyint(position) : floor(position);
    const A fraction = abs(position) < highest<A>() ? position - first : 0;
    Taps<A, kTaps> result;
    TENON_UNROLL
    for (int i = 0; i < kTaps; ++i) {
      if constexpr (kTaps == 4) {  // Bicubic sampling pads each tap rather than the point.
        A unused = 0;
        const A distance = abs(fraction + 1 - A(i));
        result.index[i] = pixel(padded(first - 1 + A(i), size, unused), size);
        result.weight[i] = cubic_weight(distance, A(-0.75));
        result.slope[i] = cubic_slope(distance, A(-0.75)) * (i < 2 ? slope : -slope);
      } else if constexpr (kTaps == 2) {
        result.index[i] = pixel(first + A(i), size);
        result.weight[i] = i == 0 ? 1 - fraction : fraction;
        result.slope[i] = i == 0 ? -slope : slope;
      } else {
        result.index[i] = pixel(first + A(i), size);
        result.weight[i] = 1;
        result.slope[i] = 0;
      }
    }
    return result;
  }

  /// Holds one point's taps along x, y and z. A corner is one choice of tap along each axis.
  template <class T, Variant kVariant>
  struct Point {
    using A = Acc<T>;
    static constexpr int kDims = kVariant.dims;
    static constexpr int kTaps = kVariant.taps;
    static constexpr int kCorners = kTaps * kTaps * (kDims == 3 ? kTaps : 1);
    /// The loads of this many channels are in flight together.
    static constexpr int kBatch = kCorners <= 4 && !kOnHost ? 2 : 1;

    TENON_INLINE Point(const Sampler& sampler, const index_t* at) {
      TENON_UNROLL
      for (int i = 0; i < kDims; ++i) {
        axes[i] = sampler.taps<kTaps>(widen(*sampler.grid.at<T>(at[0], at[1], at[2], at[3], i)),
                                      sampler.input.size(4 - i));
      }
    }

    static TENON_INLINE int tap(int corner, int axis) {
      if (axis == 0) return corner % kTaps;
      return (axis == 1 ? corner / kTaps : corner / (kTaps * kTaps)) % kTaps;
    }

    /// Returns the corner's offset within a channel of `image`, or -1 if it lies outside.
    TENON_INLINE index_t offset(int corner, const Image& image) const {
      index_t result = 0;
      bool inside = true;
      TENON_UNROLL
      for (int i = 0; i < kDims; ++i) {
        result += axes[i].index[tap(corner, i)] * image.stride(4 - i);
        inside = inside && axes[i].index[tap(corner, i)] >= 0;
      }
      return inside ? result : -1;
    }

    /// Returns the corner's weight, or its derivative along an axis.
    TENON_INLINE A weight(int corner, int along = -1) const {
      A result = 1;
      TENON_UNROLL
      for (int i = 0; i < kDims; ++i)
        result *= i == along ? axes[i].slope[tap(corner, i)] : axes[i].weight[tap(corner, i)];
      return result;
    }

    Taps<A, kTaps> axes[kDims];
  };
};

struct GridSample : Sampler {
  TENON_PORTABLE_KERNEL(GridSample, 4, kFloatingDtypes);

  template <class T, Variant kVariant>
  TENON_INLINE void run(const index_t* at) const {
    using A = Acc<T>;
    constexpr int kCorners = Point<T, kVariant>::kCorners;
    constexpr int kBatch = Point<T, kVariant>::kBatch;
    const Point<T, kVariant> point(*this, at);
    for (index_t first = 0; first < input.size(1); first += kBatch) {
      A sums[kBatch] = {};
      TENON_UNROLL
      for (int c = 0; c < kBatch; ++c) {
        const T* channel =
            optimization_barrier(input.at<T>(at[0], least<index_t>(first + c, input.size(1) - 1)));
        TENON_UNROLL
        for (int corner = 0; corner < kCorners; ++corner) {
          const index_t offset = point.offset(corner, input);
          sums[c] += (offset >= 0 ? widen(channel[offset]) : 0) * point.weight(corner);
        }
      }
      TENON_UNROLL
      for (int c = 0; c < kBatch; ++c) {
        if (first + c < input.size(1))
          *out.at<T>(at[0], first + c, at[1], at[2], at[3]) = cast<T>(sums[c]);
      }
    }
  }
};

struct GridSampleBackward : Sampler {
  TENON_PORTABLE_KERNEL(GridSampleBackward, 4, kFloatingDtypes);

  Image grad_input;  ///< If this is defined, it starts as zeros in the compute dtype.
  View<5> grad_grid;

  template <class T, Variant kVariant>
  TENON_INLINE void run(const index_t* at) const {
    using A = Acc<T>;
    using PointType = Point<T, kVariant>;
    const PointType point(*this, at);
    constexpr int kCorners = PointType::kCorners;
    // Atomic additions dominate the cost, so they are aggregated within a warp. A lane's right
    // corner is often the next lane's left corner, and that lane then adds both shares in one
    // atomic.
    const ActiveLanes lanes;
    constexpr int kTaps = PointType::kTaps;
    index_t targets[kCorners];
    bool takes[kCorners] = {};
    TENON_UNROLL
    for (int corner = 0; corner < kCorners; ++corner) {
      const index_t offset = point.offset(corner, grad_input);
      targets[corner] =
          offset >= 0 && grad_input.data != nullptr ? at[0] * grad_input.stride(0) + offset : -1;
    }
    TENON_UNROLL
    for (int corner = 0; corner < (kTaps == 2 ? kCorners : 0); corner += 2) {
      const index_t before = lanes.from_previous(targets[corner + 1]);
      const index_t after = lanes.from_next(targets[corner]);
      takes[corner] = lanes.has_previous() && before == targets[corner];
      if (lanes.has_next() && after == targets[corner + 1]) targets[corner + 1] = -1;
    }

    // These are the dot products, over the channels, of the gradient and each corner's pixel.
    A dots[kCorners] = {};
    for (index_t c = 0; c < input.size(1); ++c) {
      const T* channel = input.at<T>(at[0], c);
      const A grad = widen(*out.at<T>(at[0], c, at[1], at[2], at[3]));
      TENON_UNROLL
      for (int corner = 0; corner < kCorners; ++corner) {
        const index_t offset = point.offset(corner, input);
        dots[corner] += offset >= 0 ? grad * widen(channel[offset]) : 0;
      }
      A* sums = grad_input.at<A>(0, c);
      TENON_UNROLL
      for (int corner = 0; corner < kCorners; ++corner) {
        A share = grad * point.weight(corner);
        if (kTaps == 2 && corner % 2 == 0) {
          const A handed = lanes.from_previous(grad * point.weight(corner + 1));
          if (takes[corner]) share += handed;
        }
        if (targets[corner] >= 0) device_atomic_add(sums + targets[corner], share);
      }
    }
    TENON_UNROLL
    for (int axis = 0; axis < PointType::kDims; ++axis) {
      A sum = 0;
      TENON_UNROLL
      for (int corner = 0; corner < PointType::kCorners; ++corner)
        sum += dots[corner] * point.weight(corner, axis);
      *grad_grid.at<T>(at[0], at[1], at[2], at[3], axis) = cast<T>(sum);
    }
  }
};

}  // namespace tenon::kernel

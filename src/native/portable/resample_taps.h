// The taps of antialiased resizing, and of the gradients of all resizing and padding. See taps.h.
#pragma once

#include "native/portable/resample.h"
#include "native/portable/taps.h"

namespace tenon::kernel {

enum Resampling {
  kByNearest = kNearest,
  kByNearestExact = kNearestExact,
  kByLinear,
  kByCubic,
  kByLinearLowpass,
  kByCubicLowpass,
  kByLanczosLowpass,
};

/// Whether a resampling leaves a dimension as it is when its size does not change.
constexpr bool keeps_equal_sizes(Resampling resampling) {
  return resampling == kByLinear || resampling >= kByLinearLowpass;
}

/// Describes a forward pass from `sizes` to `readers` along D, H and W.
struct Resizing : Tabulation {
  Resampling resampling;
  bool align_corners;
  int64_t sizes[3], readers[3];
  double scales[3];

  TENON_INLINE bool is_kept(int dim) const {
    return sizes[dim] == readers[dim] && keeps_equal_sizes(resampling);
  }

  /// Returns how far from its centre a reader reads.
  TENON_INLINE double radius(int dim) const {
    if (resampling < kByLinearLowpass) return most(resampling - kByNearestExact, 0);
    return (resampling - kByCubic) * most(scales[dim], 1.0);
  }

  /// Calls `use(lowpass, total)` with a reader's filter and the sum of its weights.
  template <class A, class Use>
  TENON_INLINE void with_lowpass(int dim, index_t reader, Use use) const {
    const auto apply = [&](auto filter) {
      A total = 0;
      for (index_t i = filter.first; i < filter.end; ++i) total += filter.weight(i);
      if (total != 0) use(filter, total);
    };
    const auto size = static_cast<index_t>(sizes[dim]);
    const auto scale = static_cast<A>(scales[dim]);
    if (resampling == kByLinearLowpass) return apply(Lowpass<1, A>(reader, size, scale));
    if (resampling == kByCubicLowpass) return apply(Lowpass<2, A>(reader, size, scale));
    apply(Lowpass<3, A>(reader, size, scale));
  }
};

struct LowpassTaps : Resizing {
  TENON_PORTABLE_KERNEL(LowpassTaps, 2, dtype_set(kFloat, kDouble));

  Pack<int64_t, 3> counts(int dim) const {
    if (is_kept(dim)) return {};
    const double width = 2 * radius(dim), size = static_cast<double>(sizes[dim]);
    // The bound has room for rounding in float32.
    return {{static_cast<int64_t>(least(width, size)),
             static_cast<int64_t>(least(width + 3 + (width + size) * 0x1p-21, size)), 0}};
  }

  template <class A>
  TENON_INLINE void run(const index_t* at) const {
    tabulate<A>(at, [&](int dim, index_t reader, auto add) {
      with_lowpass<A>(dim, reader, [&](const auto& filter, A total) {
        for (index_t i = filter.first; i < filter.end; ++i) add(i, filter.weight(i) / total);
      });
    });
  }
};

struct ResizingGradientTaps : Resizing {
  TENON_PORTABLE_KERNEL(ResizingGradientTaps, 2, dtype_set(kFloat, kDouble));

  /// This has room for half pixels, and for rounding in float32.
  TENON_INLINE double reach(int dim, double center) const {
    return radius(dim) + 1 + center * 0x1p-21;
  }

  /// Returns a half-open range that holds all the readers of a pixel.
  TENON_INLINE Pack<index_t, 2> candidates(int dim, index_t index) const {
    const double scale = scales[dim], count = static_cast<double>(readers[dim]),
                 center = static_cast<double>(index);
    const double first = index == 0 || scale == 0 ? 0 : (center - reach(dim, center)) / scale - 1;
    const double end =
        index == sizes[dim] - 1 || scale == 0 ? count : (center + reach(dim, center)) / scale + 2;
    return {{static_cast<index_t>(clamped(first, 0.0, count)),
             static_cast<index_t>(least(end, count))}};
  }

  Pack<int64_t, 3> counts(int dim) const {
    if (is_kept(dim)) return {};
    const auto readers_within = [&](double width, int margin) {
      const auto count = static_cast<double>(readers[dim]);
      return static_cast<int64_t>(scales[dim] == 0 ? count
                                                   : least(width / scales[dim] + margin, count));
    };
    const Pack<index_t, 2> first = candidates(dim, 0), last = candidates(dim, sizes[dim] - 1);
    return {{most<int64_t>(readers_within(most(2 * radius(dim), 1.0), 0), 1),
             readers_within(2 * reach(dim, static_cast<double>(sizes[dim])), 5),
             most(first.at[1], last.at[1] - last.at[0])}};
  }

  template <int kTaps, class A>
  TENON_INLINE A interpolated(int dim, index_t reader, index_t index) const {
    index_t indices[kTaps];
    A weights[kTaps];
    interpolation_taps<kTaps>(reader, static_cast<index_t>(sizes[dim]), static_cast<A>(scales[dim]),
                              align_corners, indices, weights);
    A sum = 0;
    TENON_UNROLL
    for (int i = 0; i < kTaps; ++i) sum += indices[i] == index ? weights[i] : 0;
    return sum;
  }

  template <class A>
  TENON_INLINE void run(const index_t* at) const {
    tabulate<A>(at, [&](int dim, index_t index, auto add) {
      const Pack<index_t, 2> range = candidates(dim, index);
      for (index_t reader = range.at[0]; reader < range.at[1]; ++reader) {
        if (resampling <= kByNearestExact) {
          const auto last = static_cast<index_t>(sizes[dim] - 1);
          if (nearest_source(reader, resampling, static_cast<float>(scales[dim]), last) == index)
            add(reader, 1);
        } else if (resampling <= kByCubic) {
          add(reader, resampling == kByLinear ? interpolated<2, A>(dim, reader, index)
                                              : interpolated<4, A>(dim, reader, index));
        } else {
          with_lowpass<A>(dim, reader, [&](const auto& filter, A total) {
            if (index >= filter.first && index < filter.end)
              add(reader, filter.weight(index) / total);
          });
        }
      }
    });
  }
};

/// Serves reflection and replication, from `sizes` to `readers`.
struct PaddingGradientTaps : Tabulation {
  TENON_PORTABLE_KERNEL(PaddingGradientTaps, 2, dtype_set(kFloat, kDouble));
  bool reflects;
  int64_t sizes[3], readers[3], before[3];

  Pack<int64_t, 3> counts(int dim) const {
    if (before[dim] == 0 && sizes[dim] == readers[dim]) return {};
    const int64_t added =
        most<int64_t>(before[dim], 0) + most<int64_t>(readers[dim] - sizes[dim] - before[dim], 0);
    return {{1, reflects ? 3 : 1, reflects ? 0 : least(added, readers[dim])}};
  }

  template <class A>
  TENON_INLINE void run(const index_t* at) const {
    tabulate<A>(at, [&](int dim, index_t index, auto add) {
      const auto add_range = [&](int64_t first, int64_t end) {
        for (int64_t reader = most<int64_t>(first, 0); reader < least(end, readers[dim]); ++reader)
          add(static_cast<index_t>(reader), 1);
      };
      const int64_t last = sizes[dim] - 1, own = before[dim] + index;
      if (!reflects) return add_range(index == 0 ? 0 : own, index == last ? readers[dim] : own + 1);
      const int64_t left = before[dim] - index, right = before[dim] + 2 * last - index;
      if (index > 0) add_range(left, left + 1);
      add_range(own, own + 1);
      if (index < last) add_range(right, right + 1);
    });
  }
};

}  // namespace tenon::kernel

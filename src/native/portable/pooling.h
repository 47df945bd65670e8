// Max and average pooling. The forward kernels run over the output's sites.
#pragma once

#include "native/portable/taps.h"
#include "native/portable/window.h"

namespace tenon::kernel {

struct Pool {
  Image input, out, indices;
  Window window;
  bool adaptive;  ///< The windows divide the input evenly, and `window` is not used.
  bool channels_last;
  bool count_padding;
  int64_t divisor;  ///< If this is not 0, an average divides by it rather than by its count.

  /// Holds the positions of a window's taps that fall inside the input, along one dimension.
  struct Span {
    index_t first, end, step;
    index_t padded;  ///< This count of taps includes those in the padding, but not those beyond it.
  };

  TENON_INLINE Span span(int dim, index_t position) const {
    const index_t size = input.size(2 + dim);
    if (adaptive) {
      const int64_t parts = out.sizes[2 + dim];
      const auto first = static_cast<index_t>(int64_t{position} * size / parts);
      const auto end = static_cast<index_t>(((int64_t{position} + 1) * size + parts - 1) / parts);
      return {first, end, 1, end - first};
    }
    const index_t start = window.source(dim, position, 0);
    const index_t end = window.source(dim, position, window.size[dim] - 1) + 1;
    index_t first = start;
    while (first < 0) first += window.dilation[dim];
    return {first, least(end, size), window.dilation[dim],
            least<index_t>(end, size + window.padding[dim]) - start};
  }

  TENON_INLINE index_t divisor_of(const Span (&spans)[3]) const {
    index_t count = 1;
    TENON_UNROLL
    for (const Span& one : spans) count *= count_padding ? one.padded : one.end - one.first;
    return divisor != 0 ? static_cast<index_t>(divisor) : most<index_t>(count, 1);
  }

  /// Returns one dimension's factor of the divisor.
  TENON_INLINE int64_t divisor_along(int dim, const Span& one) const {
    if (divisor != 0) return dim == 2 ? divisor : 1;
    return most<index_t>(count_padding ? one.padded : one.end - one.first, 1);
  }

  TENON_INLINE index_t flat(index_t d, index_t h, index_t w) const {
    return (d * input.size(3) + h) * input.size(4) + w;
  }

  /// Calls `visit(values, index)` for each tap. The index counts within the channel.
  template <class T, int kWidth, class Visit>
  TENON_INLINE void for_each_tap(const Site& site, const Span (&spans)[3], Visit visit) const {
    for (index_t d = spans[0].first; d < spans[0].end; d += spans[0].step) {
      for (index_t h = spans[1].first; h < spans[1].end; h += spans[1].step) {
        const T* row = input.at<T>(site.n, site.c, d, h);
        for (index_t w = spans[2].first; w < spans[2].end; w += spans[2].step) {
          visit(load_as<Acc<T>, kWidth>(row + w * input.stride(4)), flat(d, h, w));
        }
      }
    }
  }

  /// The first maximum wins, but a NaN beats all before it, as in ATen.
  template <class T, int kWidth, bool kIndexed>
  TENON_INLINE void store_maximum(const Site& site, const Span (&spans)[3]) const {
    using A = Acc<T>;
    auto best = filled<kWidth>(lowest<A>());
    auto winners = filled<kWidth>(flat(spans[0].first, spans[1].first, spans[2].first));
    for_each_tap<T, kWidth>(site, spans, [&](const auto& values, index_t index) {
      TENON_UNROLL
      for (int c = 0; c < kWidth; ++c) {
        const A value = values.at[c];
        if constexpr (kOnHost && kIndexed && kIsFloating<A>) {
          // A branch on the comparison would often mispredict. NaN is rare, and stays once it is
          // taken.
          if (is_nan(value)) [[unlikely]] {
            best.at[c] = value;
            winners.at[c] = index;
          }
          winners.at[c] += (index - winners.at[c]) & -static_cast<index_t>(value > best.at[c]);
          best.at[c] = value > best.at[c] ? value : best.at[c];
          continue;
        }
        const bool wins = value > best.at[c] || is_nan(value);
        best.at[c] = wins ? value : best.at[c];
        if constexpr (kIndexed) winners.at[c] = wins ? index : winners.at[c];
      }
    });
    store_as(site.in<T>(out), best);
    if constexpr (kIndexed) store_as(site.in<int64_t>(indices), winners);
  }
};

template <bool kIndexed>
struct MaxPoolOf : Pool {
  using Variant = VectorWidth;
  static constexpr Variant kVariants[] = {{1}, {kChannelWidth}};

  template <class T, Variant kVariant>
  TENON_INLINE void run(const index_t* at) const {
    constexpr int kWidth = kVariant.width;
    const Site site = site_of<kWidth>(at, channels_last);
    const Span spans[] = {span(0, site.position[0]), span(1, site.position[1]),
                          span(2, site.position[2])};
    store_maximum<T, kWidth, kIndexed>(site, spans);
  }
};

struct MaxPool : MaxPoolOf<false> {
  TENON_PORTABLE_KERNEL(MaxPool, 5, kNumericDtypes);
};

/// Unrolls a small 2-d window without dilation, so that all its loads are in flight at once on a
/// GPU.
struct SmallMaxPool : Pool {
  TENON_PORTABLE_KERNEL(SmallMaxPool, 5, kFloatingDtypes);
  struct Variant {
    int width;  ///< A thread takes this many channels.
    int window_rows, window_columns;
  };

  template <class T, Variant kVariant>
  TENON_INLINE void run(const index_t* at) const {
    constexpr int kWidth = kVariant.width;
    constexpr int kRows = kVariant.window_rows, kColumns = kVariant.window_columns;
    const Site site = site_of<kWidth>(at, channels_last);
    const T* image = input.at<T>(site.n, site.c);
    // A tap outside the image reads the nearest pixel, which is in the window too.
    const auto offset = [&](int dim, int tap) {
      return clamped<index_t>(window.source(dim, site.position[dim], 0) + tap, 0,
                              input.size(2 + dim) - 1) *
             input.stride(2 + dim);
    };
    Pack<T, kWidth> best;
    TENON_UNROLL
    for (int tap = 0; tap < kRows * kColumns; ++tap) {
      const auto values =
          load<kWidth>(image + (offset(1, tap / kColumns) + offset(2, tap % kColumns)));
      best = tap == 0 ? values : larger_of(best, values);
    }
    store(site.in<T>(out), best);
  }
};

struct IndexedMaxPool : MaxPoolOf<true> {
  TENON_PORTABLE_KERNEL(IndexedMaxPool, 5, kNumericDtypes);
};

struct AveragePool : Pool {
  TENON_PORTABLE_KERNEL(AveragePool, 5, kFloatingDtypes | dtype_set(kLong));
  using Variant = VectorWidth;
  static constexpr Variant kVariants[] = {{1}, {kChannelWidth}};

  template <class T, Variant kVariant>
  TENON_INLINE void run(const index_t* at) const {
    using A = Acc<T>;
    constexpr int kWidth = kVariant.width;
    const Site site = site_of<kWidth>(at, channels_last);
    auto sums = filled<kWidth>(A(0));
    const Span spans[] = {span(0, site.position[0]), span(1, site.position[1]),
                          span(2, site.position[2])};
    for_each_tap<T, kWidth>(site, spans, [&](const auto& values, index_t) {
      TENON_UNROLL
      for (int c = 0; c < kWidth; ++c) sums.at[c] += values.at[c];
    });
    TENON_UNROLL
    for (A& sum : sums.at) sum /= static_cast<A>(divisor_of(spans));
    store_as(site.in<T>(out), sums);
  }
};

/// A warp shares each window, whose rows are long and dense. It runs over [sites, Each::lanes()].
struct WidePool : Pool {
  TENON_PORTABLE_KERNEL(WidePool, 6, kFloatingDtypes);
  enum Variant : int { kAverage, kMaximum };
  static constexpr Variant kVariants[] = {kAverage, kMaximum};

  template <class T, Variant kVariant>
  TENON_INLINE void run(const index_t* at) const {
    using A = Acc<T>;
    const Site site = site_of(at, /*channels_last=*/false);
    Span spans[] = {span(0, site.position[0]), span(1, site.position[1]),
                    span(2, site.position[2])};
    const auto count = static_cast<A>(divisor_of(spans));
    A result = kVariant == kAverage ? 0 : lowest<A>();
    index_t winner = flat(spans[0].first, spans[1].first, spans[2].first);
    // As in store_maximum(), the first maximum wins, or else the last NaN.
    const auto take = [&](A value, index_t index) {
      if constexpr (kVariant == kAverage) {
        result += value;
      } else if (is_nan(value) ? !is_nan(result) || index > winner
                               : value > result || (value == result && index < winner)) {
        result = value;
        winner = index;
      }
    };
    spans[2].first += at[5] * spans[2].step;
    spans[2].step *= kEachLanes;
    for_each_tap<T, 1>(site, spans,
                       [&](const auto& values, index_t index) { take(values.at[0], index); });
    TENON_UNROLL
    for (int bit = kEachLanes / 2; bit > 0; bit /= 2)
      take(exchange_between_lanes(result, bit), exchange_between_lanes(winner, bit));
    if (at[5] != 0) return;
    *site.in<T>(out) = cast<T>(kVariant == kAverage ? result / count : result);
    if (indices.data != nullptr) *site.in<int64_t>(indices) = winner;
  }
};

/// Tabulates the gradient of an average pooling. See taps.h.
struct AverageGradientTaps : Tabulation {
  TENON_PORTABLE_KERNEL(AverageGradientTaps, 2, dtype_set(kFloat, kDouble));
  Pool pool;

  Pack<int64_t, 3> counts(int dim) const {
    const int64_t count = pool.out.sizes[2 + dim];
    const int64_t overlap = pool.adaptive ? count / pool.input.sizes[2 + dim]
                                          : pool.window.size[dim] / pool.window.stride[dim];
    return {{clamped<int64_t>(overlap, 1, most<int64_t>(count, 1)), least(overlap + 2, count), 0}};
  }

  /// Returns the half-open range of the windows that cover a position.
  TENON_INLINE Pack<index_t, 2> covering(int dim, int64_t position) const {
    const int64_t count = pool.out.sizes[2 + dim], size = pool.input.sizes[2 + dim];
    const Window& window = pool.window;
    const int64_t padded = position + window.padding[dim];
    const auto first_sliding = [&]() -> int64_t {
      return padded < window.size[dim] ? 0 : (padded - window.size[dim]) / window.stride[dim] + 1;
    };
    const int64_t first = pool.adaptive ? position * count / size : first_sliding();
    const int64_t end = pool.adaptive ? ((position + 1) * count + size - 1) / size
                                      : least(padded / window.stride[dim] + 1, count);
    return {{static_cast<index_t>(first), static_cast<index_t>(end)}};
  }

  template <class A>
  TENON_INLINE void run(const index_t* at) const {
    tabulate<A>(at, [&](int dim, index_t position, auto add) {
      const Pack<index_t, 2> windows = covering(dim, position);
      for (index_t window = windows.at[0]; window < windows.at[1]; ++window)
        add(window, 1 / static_cast<A>(pool.divisor_along(dim, pool.span(dim, window))));
    });
  }
};

/// Takes maxima over windows whose uneven spacing comes from a random sample for each channel
/// (Graham, 2014). On the CPU, an index of the space stands for a whole row.
struct FractionalMaxPool : Pool {
  TENON_PORTABLE_KERNEL(FractionalMaxPool, 5, kFloatingDtypes);
  struct Variant {
    int dims;
  };
  static constexpr Variant kVariants[] = {{2}, {3}};

  /// The samples are [N, C, dims]. As in ATen, the last index is (W, H) in 2-d, and (D, H, W) in
  /// 3-d.
  View<3> samples;

  template <class T, Variant kVariant>
  TENON_INLINE void run(const index_t* at) const {
    using A = Acc<T>;
    constexpr int kDims = kVariant.dims;
    Site site = site_of(at, /*channels_last=*/false);
    Span spans[3] = {{0, 1, 1, 1}};
    A sample = 0, step = 0;
    const auto place = [&](int dim) {
      const index_t room = input.size(2 + dim) - window.size[dim];
      const index_t spread =
          static_cast<index_t>((static_cast<A>(site.position[dim]) + sample) * step) -
          static_cast<index_t>(sample * step);
      const index_t first =
          site.position[dim] == out.size(2 + dim) - 1 ? room : clamped<index_t>(spread, 0, room);
      spans[dim] = {first, first + window.size[dim], 1, 0};
    };
    for (int dim = 3 - kDims; dim < 3; ++dim) {
      const A given = widen(*samples.at<T>(site.n, site.c, kDims == 2 ? 2 - dim : dim));
      sample = is_nan(given) ? 0 : clamped<A>(given, -1024, 1024);
      step = static_cast<A>(input.size(2 + dim) - window.size[dim]) /
             static_cast<A>(most<index_t>(out.size(2 + dim) - 1, 1));
      place(dim);
    }
    store_maximum<T, 1, true>(site, spans);
    while (kOnHost && ++site.position[2] < out.size(4)) {
      place(2);
      store_maximum<T, 1, true>(site, spans);
    }
  }
};

}  // namespace tenon::kernel

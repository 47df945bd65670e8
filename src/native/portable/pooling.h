// Max and average pooling, over the output's sites.
#pragma once

#include "native/portable/window.h"

namespace tenon::kernel {

struct Pool {
  Image input, out, indices;
  Window window;
  bool adaptive;  ///< Whether windows divide the input evenly instead.
  bool channels_last;
  bool count_padding;
  int64_t divisor;  ///< Of an average, if not 0.

  /// The taps of a window that fall inside the input.
  struct Span {
    index_t first, end, step;
    index_t padded;  ///< Their number with those in the padding, but not those beyond it.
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
    return {first, least(end, size), window.dilation[dim], least<index_t>(end, size + window.padding[dim]) - start};
  }

  /// Calls `visit(values, index)` for each tap, and leaves the window in `spans`.
  template <class T, int kWidth, class Visit>
  TENON_INLINE void for_each_tap(const Site& site, Span* spans, Visit visit) const {
    TENON_UNROLL
    for (int dim = 0; dim < 3; ++dim) spans[dim] = span(dim, site.position[dim]);
    for (index_t d = spans[0].first; d < spans[0].end; d += spans[0].step) {
      for (index_t h = spans[1].first; h < spans[1].end; h += spans[1].step) {
        const T* row = input.at<T>(site.n, site.c, d, h);
        for (index_t w = spans[2].first; w < spans[2].end; w += spans[2].step) {
          visit(load_as<Acc<T>, kWidth>(row + w * input.stride(4)), flat(d, h, w));
        }
      }
    }
  }

  TENON_INLINE index_t flat(index_t d, index_t h, index_t w) const { return (d * input.size(3) + h) * input.size(4) + w; }
};

/// The first maximum wins, but a NaN beats all before it, as in ATen.
template <bool kIndexed>
struct MaxPoolOf : Pool {
  template <class T, int kWidth>
  TENON_INLINE void run(const index_t* at) const {
    const Site site = site_of<kWidth>(at, channels_last);
    auto best = filled<kWidth>(lowest<Acc<T>>());
    auto places = filled<kWidth>(index_t{-1});
    Span spans[3];
    for_each_tap<T, kWidth>(site, spans, [&](const auto& values, index_t place) {
      TENON_UNROLL
      for (int c = 0; c < kWidth; ++c) {
        const bool wins = values.at[c] > best.at[c] || is_nan(values.at[c]);
        best.at[c] = wins ? values.at[c] : best.at[c];
        if constexpr (kIndexed) places.at[c] = wins ? place : places.at[c];
      }
    });
    store_as(site.in<T>(out), best);
    if constexpr (kIndexed) {
      TENON_UNROLL
      for (index_t& place : places.at) place = place < 0 ? flat(spans[0].first, spans[1].first, spans[2].first) : place;
      store_as(site.in<int64_t>(indices), places);
    }
  }
};

struct MaxPool : MaxPoolOf<false> {
  TENON_PORTABLE_KERNEL(MaxPool, 5, kNumericDtypes, 1, 8);
};

struct IndexedMaxPool : MaxPoolOf<true> {
  TENON_PORTABLE_KERNEL(IndexedMaxPool, 5, kNumericDtypes, 1, 8);
};

struct AveragePool : Pool {
  TENON_PORTABLE_KERNEL(AveragePool, 5, kFloatingDtypes | dtype_set(kLong), 1, 8);

  template <class T, int kWidth>
  TENON_INLINE void run(const index_t* at) const {
    using A = Acc<T>;
    const Site site = site_of<kWidth>(at, channels_last);
    auto sums = filled<kWidth>(A(0));
    Span spans[3];
    for_each_tap<T, kWidth>(site, spans, [&](const auto& values, index_t) {
      TENON_UNROLL
      for (int c = 0; c < kWidth; ++c) sums.at[c] += values.at[c];
    });
    index_t count = 1;
    TENON_UNROLL
    for (const Span& one : spans) count *= count_padding ? one.padded : one.end - one.first;
    TENON_UNROLL
    for (A& sum : sums.at) sum /= static_cast<A>(divisor != 0 ? divisor : most<index_t>(count, 1));
    store_as(site.in<T>(out), sums);
  }
};

}  // namespace tenon::kernel

// Separable filters whose taps are tabulated on the device. One kernel for each kind of filter
// writes what each position reads along D, H and W, and ApplyTaps sums those taps. A gradient
// gathers in the same way from the positions that read each pixel, so it needs no atomics, and its
// bits repeat.
#pragma once

#include "native/portable/base.h"

namespace tenon::kernel {

template <class A>
struct alignas(16) Tap {
  int64_t source;
  A weight;
};
struct alignas(16) TapSpan {
  int64_t start, count;
};

/// Holds the taps of `count` positions along one dimension, from `first` on. Each position has room
/// for `capacity` taps, and the first and the last for `slack` more. Without `spans`, each position
/// reads only itself.
struct TapTable {
  TapSpan* spans;
  void* taps;
  int64_t first, count, capacity, slack;

  TENON_INLINE TapSpan span(index_t position) const {
    return spans != nullptr ? spans[position] : TapSpan{position, 1};
  }
  template <class A>
  TENON_INLINE Tap<A> tap(index_t slot) const {
    return spans != nullptr ? static_cast<const Tap<A>*>(taps)[slot] : Tap<A>{slot, 1};
  }
};

/// A kernel that derives from this runs over [3, positions], in the compute dtype.
struct Tabulation {
  TapTable tables[3];

  /// Calls `list(dim, position, add)`, which calls `add(source, weight)` for each tap.
  template <class A, class List>
  TENON_INLINE void tabulate(const index_t* at, List list) const {
    const auto dim = static_cast<int>(at[0]);
    const TapTable& table = tables[dim];
    if (table.spans == nullptr || at[1] >= table.count) return;
    TapSpan span{at[1] * table.capacity + (at[1] > 0 ? table.slack : 0), 0};
    list(dim, static_cast<index_t>(table.first + at[1]), [&](index_t source, A weight) {
      if (weight != 0)
        static_cast<Tap<A>*>(table.taps)[span.start + span.count++] = {source, weight};
    });
    table.spans[at[1]] = span;
  }
};

/// Runs over the output's sites, of which each stands for a vector of channels in several planes.
struct ApplyTaps {
  TENON_PORTABLE_KERNEL(ApplyTaps, 5, dtype_set(kFloat, kDouble));
  struct Variant {
    int width;                       ///< A vector has this many dense channels.
    int planes;                      ///< A thread reuses its taps for this many vectors.
    int widened_input, widened_out;  ///< These say which images have the compute dtype.
  };
  static constexpr Variant kVariants[] = {{1, 1, 0, 0}};

  Image input, out;
  TapTable tables[3];
  bool channels_last;

  template <class T, Variant kVariant>
  TENON_INLINE void run(const index_t* at) const {
    using A = Acc<T>;
    using In = typename Choose<kVariant.widened_input != 0, A, T>::Type;
    using Out = typename Choose<kVariant.widened_out != 0, A, T>::Type;
    constexpr int kWidth = kVariant.width, kPlanes = kVariant.planes;
    Site site = site_of<kWidth>(at, channels_last);
    site.c *= kPlanes;
    const TapSpan spans[] = {tables[0].span(site.position[0]), tables[1].span(site.position[1]),
                             tables[2].span(site.position[2])};
    const In* planes[kPlanes];
    Pack<A, kWidth> sums[kPlanes] = {};
    TENON_UNROLL
    for (int p = 0; p < kPlanes; ++p)
      planes[p] = input.at<In>(site.n, least<index_t>(site.c + p * kWidth, input.size(1) - kWidth));
    const auto for_each_tap = [&](int dim, auto visit) {
      const auto start = static_cast<index_t>(spans[dim].start),
                 count = static_cast<index_t>(spans[dim].count);
      const auto take = [&](index_t slot) {
        const Tap<A> tap = tables[dim].tap<A>(slot);
        visit(static_cast<index_t>(tap.source) * input.stride(2 + dim), tap.weight);
      };
      if (dim == 2) {
        TENON_UNROLL_TWICE
        for (index_t slot = start; slot < start + count; ++slot) take(slot);
        return;
      }
      TENON_KEEP_LOOP
      for (index_t slot = start; slot < start + count; ++slot) take(slot);
    };
    for_each_tap(0, [&](index_t slab, A of_slab) {
      for_each_tap(1, [&](index_t row, A of_row) {
        for_each_tap(2, [&](index_t column, A of_column) {
          const A weight = of_slab * of_row * of_column;
          TENON_UNROLL
          for (int p = 0; p < kPlanes; ++p) {
            const auto values = load_as<A, kWidth>(planes[p] + (slab + row + column));
            TENON_UNROLL
            for (int c = 0; c < kWidth; ++c) sums[p].at[c] += values.at[c] * weight;
          }
        });
      });
    });
    Out* const first = site.in<Out>(out);
    TENON_UNROLL
    for (int p = 0; p < kPlanes; ++p) {
      if (site.c + p * kWidth < out.size(1)) store_as(first + p * kWidth * out.stride(1), sums[p]);
    }
  }
};

}  // namespace tenon::kernel

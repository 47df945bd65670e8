// Running sums, products and extremes along the middle dimension of [outer, length, inner].
#pragma once

#include "native/portable/base.h"

namespace tenon::kernel {

enum ScanKind : int { kScanSum, kScanProduct, kScanLogSumExp, kScanMax, kScanMin };

/// Over [outer, chunks, inner]. All tensors are contiguous. Without `out`, it leaves each chunk's
/// total in `carries`; with it, a chunk starts from the carry of the one before.
struct Scan {
  TENON_PORTABLE_KERNEL(Scan, 3, kAllDtypes);
  using Variant = ScanKind;
  static constexpr Variant kVariants[] = {kScanSum, kScanProduct, kScanLogSumExp, kScanMax,
                                          kScanMin};

  /// Values, and for an extreme where each came from. An input without places counts from 0.
  struct Series {
    void* values;
    void* places;
  };
  Series input, out;
  Series carries;  ///< [outer, chunks, inner], in the compute dtype.
  int64_t length, inner, chunk, chunks;

  template <ScanKind kKind, class A>
  struct State {
    A value = kKind == kScanSum       ? 0
              : kKind == kScanProduct ? 1
              : kKind == kScanMin     ? highest<A>()
                                      : lowest<A>();
    int64_t place = 0;

    TENON_INLINE void add(A x, int64_t from) {
      if constexpr (kKind == kScanSum) {
        value += x;
      } else if constexpr (kKind == kScanProduct) {
        value *= x;
      } else if constexpr (kKind == kScanLogSumExp && kIsFloating<A>) {
        const A gap = x == value ? 0 : abs(x - value);  // Equal infinities have no difference.
        value = most(x, value) + log1p(exp(-gap));
      } else if (is_nan(x) || (kKind == kScanMax ? x >= value : x <= value)) {  // The last wins.
        value = x;
        place = from;
      }
    }
  };

  template <class T, ScanKind kKind>
  TENON_INLINE void run(const index_t* at) const {
    constexpr bool kPlaces = kKind >= kScanMax;
    // The CPU runs down a whole row, which needs the wider sum.
    State<kKind, typename Choose<kOnHost && kIsFloating<T>, double, Acc<T>>::Type> state;
    const auto step = static_cast<index_t>(inner);
    const index_t carry = (at[0] * static_cast<index_t>(chunks) + at[1]) * step + at[2];
    if (out.values != nullptr && at[1] > 0) {
      state.value = static_cast<const Acc<T>*>(carries.values)[carry - step];
      if (kPlaces) state.place = static_cast<const int64_t*>(carries.places)[carry - step];
    }
    const index_t first = at[1] * static_cast<index_t>(chunk);
    const auto end = static_cast<index_t>(least(first + chunk, length));
    for (index_t i = first; i < end; ++i) {
      const index_t offset = (at[0] * static_cast<index_t>(length) + i) * step + at[2];
      const bool given = kPlaces && input.places != nullptr;
      state.add(widen(static_cast<const T*>(input.values)[offset]),
                given ? static_cast<const int64_t*>(input.places)[offset] : i);
      if (out.values == nullptr) continue;
      static_cast<T*>(out.values)[offset] = cast<T>(state.value);
      if (kPlaces) static_cast<int64_t*>(out.places)[offset] = state.place;
    }
    if (out.values != nullptr) return;
    static_cast<Acc<T>*>(carries.values)[carry] = static_cast<Acc<T>>(state.value);
    if (kPlaces) static_cast<int64_t*>(carries.places)[carry] = state.place;
  }
};

}  // namespace tenon::kernel

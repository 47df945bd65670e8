// Inclusive scans (cumulative sums, products and extremes) along the middle dimension of [outer,
// length, inner].
#pragma once

#include "native/portable/base.h"

namespace tenon::kernel {

enum ScanKind : int { kScanSum, kScanProduct, kScanLogSumExp, kScanMax, kScanMin };

/// Runs over [outer, chunks, inner], as either pass of a reduce-then-scan. Without `out`, it writes
/// each chunk's total to `carries`. With `out`, it scans each chunk, starting from the previous
/// chunk's carry. All tensors are contiguous.
struct Scan {
  TENON_PORTABLE_KERNEL(Scan, 3, kAllDtypes);
  using Variant = ScanKind;
  static constexpr Variant kVariants[] = {kScanSum, kScanProduct, kScanLogSumExp, kScanMax,
                                          kScanMin};

  /// Holds values, and for cummax and cummin the index that each came from. If an input has no
  /// indices, they count from 0.
  struct Series {
    void* values;
    void* indices;
  };
  Series input, out;
  Series carries;  ///< These are [outer, chunks, inner], in the compute dtype.
  int64_t length, inner, chunk, chunks;

  template <ScanKind kKind, class A>
  struct State {
    static TENON_INLINE A identity() {
      if (kKind == kScanSum) return 0;
      if (kKind == kScanProduct) return 1;
      return kKind == kScanMin ? highest<A>() : lowest<A>();
    }

    A value = identity();
    int64_t index = 0;

    TENON_INLINE void add(A x, int64_t from) {
      if constexpr (kKind == kScanSum) {
        value += x;
      } else if constexpr (kKind == kScanProduct) {
        value *= x;
      } else if constexpr (kKind == kScanLogSumExp && kIsFloating<A>) {
        const A gap = x == value ? 0 : abs(x - value);  // Equal infinities would give NaN.
        value = most(x, value) + log1p(exp(-gap));
      } else if (is_nan(x) || (kKind == kScanMax ? x >= value : x <= value)) {
        // As in ATen, a tie goes to the last index.
        value = x;
        index = from;
      }
    }
  };

  template <class T, ScanKind kKind>
  TENON_INLINE void run(const index_t* at) const {
    constexpr bool kHasIndices = kKind >= kScanMax;
    // The CPU scans a whole row as one chunk, so it accumulates in double to limit the rounding
    // error.
    State<kKind, typename Choose<kOnHost && kIsFloating<T>, double, Acc<T>>::Type> state;
    const auto step = static_cast<index_t>(inner);
    const index_t carry = (at[0] * static_cast<index_t>(chunks) + at[1]) * step + at[2];
    if (out.values != nullptr && at[1] > 0) {
      state.value = static_cast<const Acc<T>*>(carries.values)[carry - step];
      if (kHasIndices) state.index = static_cast<const int64_t*>(carries.indices)[carry - step];
    }
    const index_t first = at[1] * static_cast<index_t>(chunk);
    const auto end = static_cast<index_t>(least(first + chunk, length));
    for (index_t i = first; i < end; ++i) {
      const index_t offset = (at[0] * static_cast<index_t>(length) + i) * step + at[2];
      const bool given = kHasIndices && input.indices != nullptr;
      state.add(widen(static_cast<const T*>(input.values)[offset]),
                given ? static_cast<const int64_t*>(input.indices)[offset] : i);
      if (out.values == nullptr) continue;
      static_cast<T*>(out.values)[offset] = cast<T>(state.value);
      if (kHasIndices) static_cast<int64_t*>(out.indices)[offset] = state.index;
    }
    if (out.values != nullptr) return;
    static_cast<Acc<T>*>(carries.values)[carry] = static_cast<Acc<T>>(state.value);
    if (kHasIndices) static_cast<int64_t*>(carries.indices)[carry] = state.index;
  }
};

}  // namespace tenon::kernel

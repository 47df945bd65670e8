// Inclusive scans (cumulative sums, products and extremes) along the middle dimension of [outer,
// length, inner].
#pragma once

#include "native/portable/base.h"

namespace tenon::kernel {

enum ScanKind : int { kScanSum, kScanProduct, kScanLogSumExp, kScanMax, kScanMin };

/// Only cummax and cummin remember the index that a value came from.
template <bool kIsKept>
struct Origin {};
template <>
struct Origin<true> {
  index_t index;
};

/// Holds the result of a scan over some consecutive elements.
template <ScanKind kKind, class A>
struct Running : Origin<(kKind >= kScanMax)> {
  static constexpr bool kHasIndex = kKind >= kScanMax;

  static TENON_INLINE Running of(A value, index_t index) {
    Running result;
    result.value = value;
    if constexpr (kHasIndex) result.index = index;
    return result;
  }
  static TENON_INLINE Running identity() {
    if (kKind <= kScanProduct) return of(kKind == kScanSum ? 0 : 1, 0);
    return of(kKind == kScanMin ? highest<A>() : lowest<A>(), 0);
  }

  TENON_INLINE Running then(const Running& later) const {
    const A x = later.value;
    if constexpr (kKind == kScanSum) {
      return of(value + x, 0);
    } else if constexpr (kKind == kScanProduct) {
      return of(value * x, 0);
    } else if constexpr (kKind == kScanLogSumExp && kIsFloating<A>) {
      const A gap = x == value ? 0 : abs(x - value);  // Equal infinities would give NaN.
      return of(most(x, value) + log1p(exp(-gap)), 0);
    } else {
      // As in ATen, a tie goes to the last index.
      return is_nan(x) || (kKind == kScanMax ? x >= value : x <= value) ? later : *this;
    }
  }

  A value;
};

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

    template <class State, class T>
    TENON_INLINE State read(index_t offset, index_t position) const {
      const bool has_index = State::kHasIndex && indices != nullptr;
      return State::of(widen(static_cast<const T*>(values)[offset]),
                       has_index ? static_cast<const int64_t*>(indices)[offset] : position);
    }
    template <class T, class State>
    TENON_INLINE void write(index_t offset, const State& state) const {
      static_cast<T*>(values)[offset] = cast<T>(state.value);
      if constexpr (State::kHasIndex) static_cast<int64_t*>(indices)[offset] = state.index;
    }
  };
  Series input, out;
  Series carries;  ///< These are [outer, chunks, inner], in the compute dtype.
  int64_t length, inner, chunk, chunks;

  template <class T, ScanKind kKind>
  TENON_INLINE void run(const index_t* at) const {
    // The CPU scans a whole row as one chunk, so it accumulates in double to limit the rounding
    // error.
    using State = Running<kKind, typename Choose<kOnHost && kIsFloating<T>, double, Acc<T>>::Type>;
    const auto step = static_cast<index_t>(inner);
    const index_t carry = (at[0] * static_cast<index_t>(chunks) + at[1]) * step + at[2];
    State state = out.values != nullptr && at[1] > 0 ? carries.read<State, Acc<T>>(carry - step, 0)
                                                     : State::identity();
    const index_t first = at[1] * static_cast<index_t>(chunk);
    const auto end = static_cast<index_t>(least(first + chunk, length));
    for (index_t i = first; i < end; ++i) {
      const index_t offset = (at[0] * static_cast<index_t>(length) + i) * step + at[2];
      state = state.then(input.read<State, T>(offset, i));
      if (out.values != nullptr) out.write<T>(offset, state);
    }
    if (out.values == nullptr) carries.write<Acc<T>>(carry, state);
  }
};

}  // namespace tenon::kernel

// Bags of indices, each of which names some rows of a table. Indices and offsets are int64.
#pragma once

#include "native/portable/indexed.h"

namespace tenon::kernel {

enum class BagMode : int { kSum, kMean, kMax };

/// A bag ends at the next offset, or without one at the end of the indices.
struct BagBounds {
  View<1> offsets;
  int64_t count;  ///< There are this many indices.

  /// Offsets that are out of order or of range give empty or shorter bags.
  TENON_INLINE index_t start(index_t bag) const {
    return static_cast<index_t>(
        bag < offsets.size(0) ? clamped<int64_t>(*offsets.at<int64_t>(bag), 0, count) : count);
  }
};

/// Writes the bag of each index, and reports offsets that do not rise from 0 within the indices. It
/// runs over [offsets, sharers].
struct NumberBags : BagBounds {
  TENON_PORTABLE_KERNEL(NumberBags, 2, dtype_set(kLong));
  View<1> bags;
  int64_t sharers;
  FaultReporter faults;

  template <class T>
  TENON_INLINE void run(const index_t* at) const {
    const index_t bag = at[0], first = bag == 0 ? 0 : start(bag), end = start(bag + 1);
    if (*offsets.at<int64_t>(bag) != first || first > end) faults.report(0, 0);
    for (index_t i = first + at[1]; i < end; i += kOnHost ? 1 : static_cast<index_t>(sharers))
      static_cast<T*>(bags.data)[i] = bag;
  }
};

/// Reduces each bag's rows in order, so the bits repeat. It runs over [bags, width / vector], only
/// on a GPU.
struct ReduceBags : BagBounds {
  TENON_PORTABLE_KERNEL(ReduceBags, 2, kFloatingDtypes);
  struct Variant {
    int width;
    int mode;  ///< This is a BagMode.
  };
  static constexpr Variant kVariants[] = {{1, 0}, {2, 1}, {2, 2}};

  View<2> table, out, max_indices;
  View<1> weights, sizes;  ///< The weights are optional, and in the compute dtype.
  Indices indices;
  int64_t padding_index;

  template <class T, Variant kVariant>
  TENON_INLINE void run(const index_t* at) const {
    using A = Acc<T>;
    constexpr int kWidth = kVariant.width, kBatch = 4;
    constexpr auto kMode = static_cast<BagMode>(kVariant.mode);
    const index_t bag = at[0], column = at[1] * kWidth, end = start(bag + 1);
    auto results = filled<kWidth>(A(0));
    auto winners = filled<kWidth>(int64_t{0});
    index_t size = 0;
    for (index_t first = start(bag); first < end; first += kBatch) {
      int64_t given[kBatch];
      index_t entries[kBatch];
      Pack<T, kWidth> rows[kBatch];
      TENON_UNROLL
      for (int i = 0; i < kBatch; ++i) given[i] = indices.read(least(first + i, end - 1));
      TENON_UNROLL
      for (int i = 0; i < kBatch; ++i) entries[i] = indices.offset(given[i]);
      TENON_UNROLL
      for (int i = 0; i < kBatch; ++i)
        rows[i] = load<kWidth>(table.at<T>(0, column) + most<index_t>(entries[i], 0));
      TENON_UNROLL
      for (int i = 0; i < kBatch; ++i) {
        if (first + i >= end || entries[i] < 0 || given[i] == padding_index) continue;
        const A weight = weights.data != nullptr ? *weights.at<A>(first + i) : 1;
        TENON_UNROLL
        for (int c = 0; c < kWidth; ++c) {
          const A value = widen(rows[i].at[c]);
          if constexpr (kMode != BagMode::kMax) {
            results.at[c] += value * weight;
          } else if (size == 0 || value > results.at[c]) {
            results.at[c] = value;
            winners.at[c] = given[i];
          }
        }
        ++size;
      }
    }
    TENON_UNROLL
    for (A& result : results.at)
      result /= kMode == BagMode::kMean ? static_cast<A>(most<index_t>(size, 1)) : 1;
    store_as(out.at<T>(bag, column), results);
    if constexpr (kMode == BagMode::kMax) store(max_indices.at<int64_t>(bag, column), winners);
    if (column == 0) *sizes.at<int64_t>(bag) = size;
  }
};

/// Writes the dot product of each index's row of the table and its bag's row of `grad`. Both have
/// dense rows. It runs over [indices, Each::lanes()].
struct BagDots {
  TENON_PORTABLE_KERNEL(BagDots, 2, kFloatingDtypes);
  using Variant = VectorWidth;
  static constexpr Variant kVariants[] = {{1}, {4}, {16}};

  View<2> table, grad;
  View<1> out;
  Indices indices, bags;  ///< The bags have one more, which holds the indices past the last offset.
  int64_t padding_index;

  template <class T, Variant kVariant>
  TENON_INLINE void run(const index_t* at) const {
    constexpr int kWidth = kVariant.width;
    const int64_t index = indices.read(at[0]), bag = bags.read(at[0]);
    const index_t entry = indices.offset(index), row = bags.offset(bag);
    const bool counts = entry >= 0 && row >= 0 && bag < grad.size(0) && index != padding_index;
    auto sums = filled<kWidth>(Acc<T>(0));
    for (index_t i = at[1] * kWidth; counts && i < table.size(1); i += kEachLanes * kWidth) {
      const auto a = load_as<Acc<T>, kWidth>(table.at<T>() + entry + i);
      const auto b = load_as<Acc<T>, kWidth>(grad.at<T>() + row + i);
      TENON_UNROLL
      for (int c = 0; c < kWidth; ++c) sums.at[c] += a.at[c] * b.at[c];
    }
    Acc<T> sum = 0;
    TENON_UNROLL
    for (const auto part : sums.at) sum += part;
    sum = sum_over_lanes(sum);
    if (at[1] == 0) *out.at<T>(at[0]) = cast<T>(sum);
  }
};

}  // namespace tenon::kernel

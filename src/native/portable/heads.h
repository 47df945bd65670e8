// The steps before attention: finding what a mask shows, and rotating and caching the heads.
#pragma once

#include "native/portable/indexed.h"

namespace tenon::kernel {

/// Says what one row of a mask shows. Keys outside [begin, end) have no weight.
struct Extent {
  int32_t begin, end;
  int32_t is_plain;  ///< The mask changes no score inside.
};

/// Runs over [batch, head, query, lanes]. T is the mask's type.
struct FindExtents {
  TENON_PORTABLE_KERNEL(FindExtents, 4, kFloatingDtypes | dtype_set(kBool));
  View<4> mask, extents;

  template <class T>
  TENON_INLINE void run(const index_t* at) const {
    const T* const row = mask.at<T>(at[0], at[1], at[2]);
    const auto keys = static_cast<int32_t>(mask.size(3));
    int32_t begin = keys, end = 0, unchanged = 0;
    constexpr int kBatch = 16;
    for (auto first = static_cast<int32_t>(at[3]); first < keys; first += kBatch * kEachLanes) {
      T given[kBatch];
      TENON_UNROLL
      for (int i = 0; i < kBatch; ++i)
        given[i] = row[least(first + i * kEachLanes, keys - 1) * mask.stride(3)];
      TENON_UNROLL
      for (int i = 0; i < kBatch; ++i) {
        const int32_t key = first + i * kEachLanes;
        const auto value = static_cast<double>(widen(given[i]));
        if (key >= keys || (kSame<T, bool> ? value == 0 : value <= -1e30)) continue;
        begin = least(begin, key);
        end = key + 1;
        unchanged += kSame<T, bool> || value == 0 ? 1 : 0;
      }
    }
    TENON_UNROLL
    for (int bit = kEachLanes / 2; bit > 0; bit /= 2) {
      begin = least(begin, exchange_between_lanes(begin, bit));
      end = most(end, exchange_between_lanes(end, bit));
    }
    const bool is_plain = sum_over_lanes(unchanged) == end - begin;
    // A huge finite bias hides a key only beside one that has none.
    const bool hides_none = !kSame<T, bool> && end == 0;
    if (at[3] == 0)
      *reinterpret_cast<Extent*>(extents.at<int32_t>(at[0], at[1], at[2])) =
          hides_none ? Extent{0, keys, 0} : Extent{begin, end, is_plain ? 1 : 0};
  }
};

/// Moves queries, keys and values of [batch, heads, length, size]. It runs over [batch, length, the
/// heads of all the parts, size / 2 / width], since a rotation pairs the two halves of a head.
struct PlaceHeads {
  TENON_PORTABLE_KERNEL(PlaceHeads, 4, kFloatingDtypes);
  using Variant = VectorWidth;
  static constexpr Variant kVariants[] = {{1}, {8}};
  static constexpr int kMostParts = 3;

  struct Part {
    View<4> source, target;
    const float* gains;  ///< Unless this is null, each head first passes an RMS norm.
    float eps;
    bool rotates;
    bool is_cached;  ///< Then `positions` says where along the target's length each row goes.
  } parts[kMostParts];
  View<4> cosines, sines;
  Indices positions;
  int norm_lanes;  ///< With a norm, this many neighbouring lanes of a warp take each head.

  template <class T, Variant kVariant>
  TENON_INLINE void run(const index_t* at) const {
    using A = Acc<T>;
    constexpr int kWidth = kVariant.width;
    const Part* part = parts;
    index_t head = at[2];
    for (; head >= part->source.size(1); ++part) head -= part->source.size(1);
    const index_t low = at[3] * kWidth, high = low + part->source.size(3) / 2;
    const auto read = [&](const View<4>& from, index_t in_head, index_t feature) {
      return load_as<A, kWidth>(from.at<T>(at[0], in_head, at[1], feature));
    };
    Pack<A, kWidth> first = read(part->source, head, low), second = read(part->source, head, high);
    const index_t position = part->is_cached ? positions.offset(positions.read(at[1])) : at[1];
    if (!kOnHost && norm_lanes > 0) normalize(*part, low, first, second);
    if (part->rotates) {
      const Pack<A, kWidth> cos_low = read(cosines, 0, low), sin_low = read(sines, 0, low),
                            cos_high = read(cosines, 0, high), sin_high = read(sines, 0, high);
      TENON_UNROLL
      for (int i = 0; i < kWidth; ++i) {
        const A x = first.at[i], y = second.at[i];
        first.at[i] = x * cos_low.at[i] - y * sin_low.at[i];
        second.at[i] = y * cos_high.at[i] + x * sin_high.at[i];
      }
    }
    if (position < 0) return;
    store_as(part->target.at<T>(at[0], head, position, low), first);
    store_as(part->target.at<T>(at[0], head, position, high), second);
  }

 private:
  template <class A, int kWidth>
  TENON_INLINE void normalize(const Part& part, index_t low, Pack<A, kWidth>& first,
                              Pack<A, kWidth>& second) const {
    A squares = 0;
    TENON_UNROLL
    for (int i = 0; i < kWidth; ++i)
      squares += first.at[i] * first.at[i] + second.at[i] * second.at[i];
    for (int bit = norm_lanes / 2; bit > 0; bit /= 2)
      squares += exchange_between_lanes(squares, bit);
    if (part.gains == nullptr) return;
    const index_t size = part.source.size(3);
    const A factor = 1 / sqrt(squares / static_cast<A>(size) + part.eps);
    const Pack<A, kWidth> low_gains = load_as<A, kWidth>(part.gains + low),
                          high_gains = load_as<A, kWidth>(part.gains + low + size / 2);
    TENON_UNROLL
    for (int i = 0; i < kWidth; ++i) {
      first.at[i] *= factor * low_gains.at[i];
      second.at[i] *= factor * high_gains.at[i];
    }
  }
};

}  // namespace tenon::kernel

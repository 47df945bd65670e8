// Adding up the lanes of many vectors at once, which takes two shuffles for each.
//
// This is Highway's form of an include guard, since the file is compiled once for each target.
#if defined(TENON_LANE_SUMS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_LANE_SUMS_INL_H
#undef TENON_LANE_SUMS_INL_H
#else
#define TENON_LANE_SUMS_INL_H
#endif

#include "native/cpu/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::native::HWY_NAMESPACE {

using V = Vec<float>;
using Raw = hn::Vec<V::Tag>;

/// Returns the sums of neighbouring lanes of `low`, followed by those of `high`.
HWY_INLINE Raw pair_sums(Raw low, Raw high) {
#if HWY_TARGET == HWY_SCALAR
  return hn::Add(low, high);
#else
  return hn::Add(hn::ConcatEven(V::Tag(), high, low), hn::ConcatOdd(V::Tag(), high, low));
#endif
}

/// Stores the total of each vector, each of which still has kParts partial sums for each total.
template <int kCount, int kParts = V::kLanes>
HWY_INLINE void store_totals(const Raw (&sums)[kCount], float* totals) {
  if constexpr (kParts == 1) {
#pragma GCC unroll 32
    for (int i = 0; i < kCount; ++i) V(sums[i]).store(totals + i * V::kLanes);
  } else {
    Raw joined[(kCount + 1) / 2];
#pragma GCC unroll 32
    for (int i = 0; i < kCount; i += 2)
      joined[i / 2] = pair_sums(sums[i], sums[std::min(i + 1, kCount - 1)]);
    store_totals<(kCount + 1) / 2, kParts / 2>(joined, totals);
  }
}

}  // namespace tenon::native::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

// The inner kernel of the CPU's large products. A panel holds one factor as a few vectors for each
// step of the sum. The other factor is read where it lies, one number of each line at a time.
//
// This is Highway's form of an include guard, since the file is compiled once for each target.
#if defined(TENON_PANELS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_PANELS_INL_H
#undef TENON_PANELS_INL_H
#else
#define TENON_PANELS_INL_H
#endif

#include <tenon/array_ref.h>

#include "native/cpu/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::native::HWY_NAMESPACE {

using V = Vec<float>;
using Raw = hn::Vec<V::Tag>;

// A tile's sums fill most of the registers: 32 for AVX-512, and else 16.
inline constexpr int kTileLines = 6, kVectors = V::kLanes == 16 ? 4 : 2;
inline constexpr int64_t kPanel = kVectors * V::kLanes;

/// A run is a contiguous part of each line.
struct Run {
  int64_t offset, length;
};

/// Each step of a sum fetches from this address, and moves it on by `step` floats.
struct Fetch {
  const float* from;
  int64_t step;
};

/// Multiplies kTileLines lines by a panel of kWidth vectors, and stores the sums, or with
/// `continues` adds them. Meanwhile it fetches what the caller will need next.
template <int kWidth>
HWY_NOINLINE void multiply_panel(const float* const* lines, ArrayRef<Run> runs, const float* panel,
                                 Fetch fetch, bool continues, float* tile) {
  Raw sums[kTileLines * kWidth];
#pragma GCC unroll 32
  for (int i = 0; i < kTileLines * kWidth; ++i)
    sums[i] = (continues ? V::load(tile + i * V::kLanes) : V(0)).raw;
  for (const Run run : runs) {
    const float* starts[kTileLines];
#pragma GCC unroll 32
    for (int i = 0; i < kTileLines; ++i) starts[i] = lines[i] + run.offset;
    for (int64_t k = 0; k < run.length; ++k, panel += kWidth * V::kLanes) {
      prefetch(fetch.from);
      fetch.from += fetch.step;
      Raw loaded[kWidth];
#pragma GCC unroll 32
      for (int i = 0; i < kWidth; ++i) loaded[i] = V::load(panel + i * V::kLanes).raw;
#pragma GCC unroll 32
      for (int i = 0; i < kTileLines * kWidth; ++i)
        sums[i] = hn::MulAdd(hn::Set(V::Tag(), starts[i / kWidth][k]), loaded[i % kWidth], sums[i]);
    }
  }
#pragma GCC unroll 32
  for (int i = 0; i < kTileLines * kWidth; ++i) V(sums[i]).store(tile + i * V::kLanes);
}

/// The index is the panel's width in vectors.
inline constexpr decltype(&multiply_panel<1>) kPanelProducts[] = {
    nullptr, multiply_panel<1>, multiply_panel<2>, multiply_panel<std::min(3, kVectors)>,
    multiply_panel<kVectors>};

}  // namespace tenon::native::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

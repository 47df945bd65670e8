// Samples float32 grids by vectors of points. A run of points goes through one
// channel at a time, because planes a power of two apart evict each other from the cache.
#include "native/portable/grid.h"

#include "core/parallel.h"
#include "core/shape.h"
#include "native/cpu/convert.h"
#include "native/engines/cpu_grid.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "native/cpu/grid.cpp"
#include <hwy/foreach_target.h>

#include "native/cpu/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::native::HWY_NAMESPACE {

using V = Vec<float>;
using Variant = kernel::Sampler::Variant;

// Holds up to kPoints consecutive points of one image.
template <Variant kVariant>
struct Run {
  using Point = kernel::Sampler::Point<float, kVariant>;
  static constexpr int kCorners = Point::kCorners;
  static constexpr int64_t kPoints = 4 * kBlock / std::max(kCorners, 4);

  static int64_t points_of(const kernel::Sampler& sampler) {
    return product(IntArrayRef(sampler.grid.sizes + 1, 3));
  }
  static std::array<int64_t, 4> position_of(const kernel::Sampler& sampler, int64_t n,
                                            int64_t point) {
    const int64_t height = sampler.grid.sizes[2], width = sampler.grid.sizes[3];
    return {n, point / width / height, point / width % height, point % width};
  }

  Run(const kernel::Sampler& sampler, int64_t n, int64_t first, bool with_slopes)
      : count(std::min(kPoints, points_of(sampler) - first)) {
    std::array<int64_t, 4> at = position_of(sampler, n, first);
    for (int64_t i = 0; i < round_up(count, V::kLanes); ++i) {
      const Point point(sampler, at.data());
      for (int corner = 0; corner < kCorners; ++corner) {
        offsets[corner][i] = static_cast<int32_t>(point.offset(corner, sampler.input));
        weights[corner][i] = point.weight(corner);
        for (int axis = 0; with_slopes && axis < kVariant.dims; ++axis)
          slopes[axis][corner][i] = point.weight(corner, axis);
      }
      if (i + 1 < count && ++at[3] == sampler.grid.sizes[3])
        at = position_of(sampler, n, first + i + 1);
    }
  }

  // Returns zeros outside the image.
  HWY_INLINE V pixels(const float* plane, int corner, int64_t i) const {
    const hn::RebindToSigned<V::Tag> tag;
    const auto places = hn::LoadU(tag, &offsets[corner][i]);
    const auto inside = hn::Gt(places, hn::Set(tag, -1));
    return hn::IfThenElseZero(hn::RebindMask(V::Tag(), inside),
                              hn::GatherIndex(V::Tag(), plane, hn::IfThenElseZero(inside, places)));
  }

  int64_t count;
  alignas(64) int32_t offsets[kCorners][kPoints + kMaxLanes];
  alignas(64) float weights[kCorners][kPoints + kMaxLanes];
  alignas(64) float slopes[kVariant.dims][kCorners][kPoints + kMaxLanes];
};

template <Variant kVariant>
void sample_run(const kernel::Sampler& sampler, int64_t n, int64_t first) {
  constexpr int kCorners = Run<kVariant>::kCorners;
  const Run<kVariant> run(sampler, n, first, false);
  alignas(64) float values[kBlock];
  for (int64_t c = 0; c < sampler.input.sizes[1]; ++c) {
    const float* plane = sampler.input.at<float>(n, c);
    float* target = sampler.out.at<float>(n, c) + first;
    for (int64_t i = 0; i < run.count; i += V::kLanes) {
      prefetch(target + i);
      prefetch(plane + sampler.input.strides[1] + run.offsets[kCorners - 1][i]);
      V sum(0);
      for (int corner = 0; corner < kCorners; ++corner)
        sum = sum + run.pixels(plane, corner, i) * V::load(&run.weights[corner][i]);
      sum.store(values + i);
    }
    std::copy_n(values, run.count, target);
  }
}

template <Variant kVariant>
void sample_run_backward(const kernel::GridSampleBackward& work, int64_t n, int64_t first) {
  constexpr int kCorners = Run<kVariant>::kCorners;
  const Run<kVariant> run(work, n, first, true);
  alignas(64) float grads[kBlock] = {}, dots[kCorners][Run<kVariant>::kPoints] = {};
  for (int64_t c = 0; c < work.input.sizes[1]; ++c) {
    const float* plane = work.input.at<float>(n, c);
    const float* source = work.out.at<float>(n, c) + first;
    float* sums = work.grad_input.data != nullptr ? work.grad_input.at<float>(n, c) : nullptr;
    std::copy_n(source, run.count, grads);
    for (int64_t i = 0; i < run.count; i += V::kLanes) {
      prefetch(source + work.out.strides[1] + i);
      prefetch(plane + work.input.strides[1] + run.offsets[kCorners - 1][i]);
      if (sums != nullptr) prefetch(sums + run.offsets[kCorners - 1][i]);
      for (int corner = 0; corner < kCorners; ++corner)
        (V::load(&dots[corner][i]) + V::load(grads + i) * run.pixels(plane, corner, i))
            .store(&dots[corner][i]);
    }
    for (int corner = 0; sums != nullptr && corner < kCorners; ++corner) {
      for (int64_t i = 0; i < run.count; ++i) {
        if (run.offsets[corner][i] >= 0)
          sums[run.offsets[corner][i]] += grads[i] * run.weights[corner][i];
      }
    }
  }
  for (int64_t i = 0; i < run.count; ++i) {
    const auto [image, d, h, w] = run.position_of(work, n, first + i);
    for (int axis = 0; axis < kVariant.dims; ++axis) {
      float sum = 0;
      for (int corner = 0; corner < kCorners; ++corner)
        sum += run.offsets[corner][i] >= 0 ? dots[corner][i] * run.slopes[axis][corner][i] : 0;
      *work.grad_grid.at<float>(n, d, h, w, axis) = sum;
    }
  }
}

template <Variant kVariant>
void sample_all(const kernel::Sampler& sampler, const kernel::GridSampleBackward* backward) {
  constexpr int64_t kPoints = Run<kVariant>::kPoints;
  const int64_t runs = ceil_div(Run<kVariant>::points_of(sampler), kPoints);
  // In the backward pass, the points of one image add to the same pixels, so one thread takes them.
  const int64_t unit = backward != nullptr ? runs : 1;
  if (runs == 0) return;
  parallel_for(sampler.grid.sizes[0] * runs / unit,
               grain_for(unit * kBlock * (32 + sampler.input.sizes[1])),
               [&](int64_t begin, int64_t end) HWY_ATTR {
                 for (int64_t run = begin * unit; run < end * unit; ++run) {
                   if (backward != nullptr) {
                     sample_run_backward<kVariant>(*backward, run / runs, run % runs * kPoints);
                   } else {
                     sample_run<kVariant>(sampler, run / runs, run % runs * kPoints);
                   }
                 }
               });
}

void sample(const kernel::Sampler& sampler, const kernel::GridSampleBackward* backward, int dims,
            int taps) {
  if (dims == 3) return sample_all<Variant{.dims = 3, .taps = 2}>(sampler, backward);
  if (taps == 4) return sample_all<Variant{.dims = 2, .taps = 4}>(sampler, backward);
  sample_all<Variant{.dims = 2, .taps = 2}>(sampler, backward);
}

}  // namespace tenon::native::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::native {

HWY_EXPORT(sample);

void sample_grid_cpu(const kernel::Sampler& sampler, kernel::Sampler::Variant variant) {
  HWY_DYNAMIC_DISPATCH(sample)(sampler, nullptr, variant.dims, variant.taps);
}

void sample_grid_backward_cpu(const kernel::GridSampleBackward& work,
                              kernel::Sampler::Variant variant) {
  HWY_DYNAMIC_DISPATCH(sample)(work, &work, variant.dims, variant.taps);
}

}  // namespace tenon::native
#endif

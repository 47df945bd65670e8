// The bilinear 2-d grid sampler of float32, by vectors of points. A run of points goes through one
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
constexpr kernel::Sampler::Variant kBilinear{.dims = 2, .taps = 2};
using Point = kernel::Sampler::Point<float, kBilinear>;
constexpr int kCorners = Point::kCorners;

// Up to kBlock points of one image, counted along its rows.
struct Run {
  Run(const kernel::Sampler& sampler, int64_t n, int64_t first, bool with_slopes)
      : count(std::min(kBlock, sampler.grid.sizes[2] * sampler.grid.sizes[3] - first)) {
    int64_t at[] = {n, 0, first / sampler.grid.sizes[3], first % sampler.grid.sizes[3]};
    for (int64_t i = 0; i < round_up(count, V::kLanes); ++i) {
      const Point point(sampler, at);
      for (int corner = 0; corner < kCorners; ++corner) {
        offsets[corner][i] = static_cast<int32_t>(point.offset(corner, sampler.input));
        weights[corner][i] = point.weight(corner);
        for (int axis = 0; with_slopes && axis < 2; ++axis)
          slopes[axis][corner][i] = point.weight(corner, axis);
      }
      if (i + 1 < count && ++at[3] == sampler.grid.sizes[3]) {
        at[3] = 0;
        ++at[2];
      }
    }
  }

  // Zeros outside the image.
  HWY_INLINE V pixels(const float* plane, int corner, int64_t i) const {
    const hn::RebindToSigned<V::Tag> tag;
    const auto places = hn::LoadU(tag, &offsets[corner][i]);
    const auto inside = hn::Gt(places, hn::Set(tag, -1));
    return hn::IfThenElseZero(hn::RebindMask(V::Tag(), inside),
                              hn::GatherIndex(V::Tag(), plane, hn::IfThenElseZero(inside, places)));
  }

  int64_t count;
  alignas(64) int32_t offsets[kCorners][kBlock + kMaxLanes];
  alignas(64) float weights[kCorners][kBlock + kMaxLanes];
  alignas(64) float slopes[2][kCorners][kBlock + kMaxLanes];
};

void sample_run(const kernel::Sampler& sampler, int64_t n, int64_t first) {
  const Run run(sampler, n, first, false);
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

void sample_run_backward(const kernel::GridSampleBackward& work, int64_t n, int64_t first) {
  const Run run(work, n, first, true);
  alignas(64) float grads[kBlock] = {}, dots[kCorners][kBlock] = {};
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
  const int64_t width = work.grid.sizes[3];
  for (int64_t i = 0; i < run.count; ++i) {
    for (int axis = 0; axis < 2; ++axis) {
      float sum = 0;
      for (int corner = 0; corner < kCorners; ++corner)
        sum += run.offsets[corner][i] >= 0 ? dots[corner][i] * run.slopes[axis][corner][i] : 0;
      *work.grad_grid.at<float>(n, 0, (first + i) / width, (first + i) % width, axis) = sum;
    }
  }
}

}  // namespace tenon::native::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::native {

HWY_EXPORT(sample_run);
HWY_EXPORT(sample_run_backward);

void sample_grid_cpu(const kernel::Sampler& sampler) {
  const int64_t runs = ceil_div(sampler.grid.sizes[2] * sampler.grid.sizes[3], kBlock);
  parallel_for(sampler.grid.sizes[0] * runs, grain_for(kBlock * (32 + sampler.input.sizes[1])),
               [&](int64_t begin, int64_t end) {
                 for (int64_t run = begin; run < end; ++run)
                   HWY_DYNAMIC_DISPATCH(sample_run)(sampler, run / runs, run % runs * kBlock);
               });
}

void sample_grid_backward_cpu(const kernel::GridSampleBackward& work) {
  const int64_t points = work.grid.sizes[2] * work.grid.sizes[3];
  // The points of one image add to the same pixels.
  parallel_for(work.grid.sizes[0], grain_for(points * (32 + work.input.sizes[1])),
               [&](int64_t begin, int64_t end) {
                 for (int64_t n = begin; n < end; ++n) {
                   for (int64_t first = 0; first < points; first += kBlock)
                     HWY_DYNAMIC_DISPATCH(sample_run_backward)(work, n, first);
                 }
               });
}

}  // namespace tenon::native
#endif

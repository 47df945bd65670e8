// float32 pooling and resampling by vectors: along channels if they are dense, else along rows.
#include <utility>

#include "core/parallel.h"
#include "core/shape.h"
#include "native/cpu/convert.h"
#include "native/engines/cpu_images.h"
#include "native/portable/pooling.h"
#include "native/portable/resample.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "native/cpu/images.cpp"
#include <hwy/foreach_target.h>

#include "native/cpu/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::native::HWY_NAMESPACE {

using V = Vec<float>;

// The last vector overlaps the one before it. `count` is at least one vector.
template <class Work>
HWY_INLINE void for_each_vector(int64_t count, Work work) {
  for (int64_t i = 0; i < count; i += V::kLanes) work(std::min(i, count - V::kLanes));
}

// A row is one step of the output's N, D and H.
void pool_rows(const kernel::Pool& pool, bool averages, int64_t begin, int64_t end) {
  const auto [samples, channels, depth, height, width] = pool.out.sizes;
  std::vector<const float*> taps;
  for (int64_t row = begin; row < end; ++row) {
    kernel::Site site{row / (depth * height), 0, {row / height % depth, row % height, 0}};
    kernel::Pool::Span spans[] = {
        pool.span(0, site.position[0]), pool.span(1, site.position[1]), {}};
    for (int64_t& x = site.position[2]; x < width; ++x) {
      spans[2] = pool.span(2, x);
      taps.clear();
      for (int64_t d = spans[0].first; d < spans[0].end; d += spans[0].step) {
        for (int64_t h = spans[1].first; h < spans[1].end; h += spans[1].step) {
          for (int64_t w = spans[2].first; w < spans[2].end; w += spans[2].step)
            taps.push_back(pool.input.at<float>(site.n, 0, d, h, w));
        }
      }
      float* pixel = site.in<float>(pool.out);
      const V divisor(averages ? static_cast<double>(pool.divisor_of(spans)) : 1);
      for_each_vector(channels, [&](int64_t c) HWY_ATTR {
        V result(averages ? 0 : -infinity());
        for (const float* tap : taps)
          result = averages ? result + V::load(tap + c) : maximum(result, V::load(tap + c));
        (averages ? result / divisor : result).store(pixel + c);
      });
    }
  }
}

// Bilinear, a line at a time: each line of the input is stretched once for all the rows that read
// it.
void resample_planes(const kernel::Interpolate& work, int64_t begin, int64_t end) {
  const int64_t channels = work.out.sizes[1], height = work.out.sizes[3], width = work.out.sizes[4];
  std::vector<int32_t> columns(2 * width);
  std::vector<float> across(2 * width), lines(2 * width);
  for (int64_t x = 0; x < width; ++x) {
    int64_t places[2];
    float weights[2];
    kernel::interpolation_taps<2>(x, work.input.sizes[4], static_cast<float>(work.scales[2]),
                                  work.align_corners, places, weights);
    for (const int64_t i : {0, 1}) {
      columns[i * width + x] = static_cast<int32_t>(places[i]);
      across[i * width + x] = weights[i];
    }
  }
  for (int64_t plane = begin; plane < end; ++plane) {
    const int64_t n = plane / channels, c = plane % channels;
    int64_t held[2] = {-1, -1};  // An even row and an odd one.
    for (int64_t y = 0; y < height; ++y) {
      int64_t rows[2];
      float down[2];
      kernel::interpolation_taps<2>(y, work.input.sizes[3], static_cast<float>(work.scales[1]),
                                    work.align_corners, rows, down);
      for (const int64_t row : rows) {
        if (std::exchange(held[row % 2], row) == row) continue;
        const float* source = work.input.at<float>(n, c, 0, row);
        for_each_vector(width, [&](int64_t x) HWY_ATTR {
          (gather(source, &columns[x]) * V::load(&across[x]) +
           gather(source, &columns[width + x]) * V::load(&across[width + x]))
              .store(&lines[row % 2 * width + x]);
        });
      }
      float* target = work.out.at<float>(n, c, 0, y);
      const float *upper = &lines[rows[0] % 2 * width], *lower = &lines[rows[1] % 2 * width];
      for_each_vector(width, [&](int64_t x) HWY_ATTR {
        prefetch(target + x + kAhead);
        (V::load(upper + x) * V(down[0]) + V::load(lower + x) * V(down[1])).store(target + x);
      });
    }
  }
}

}  // namespace tenon::native::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::native {

HWY_EXPORT(pool_rows);
HWY_EXPORT(resample_planes);

bool try_pool_cpu(const kernel::Pool& pool, bool averages) {
  const auto [samples, channels, depth, height, width] = pool.out.sizes;
  if (channels < kMaxLanes || pool.input.strides[1] != 1 || pool.out.strides[1] != 1) return false;
  parallel_for(samples * depth * height, grain_for(width * channels),
               [&](int64_t begin, int64_t end) {
                 HWY_DYNAMIC_DISPATCH(pool_rows)(pool, averages, begin, end);
               });
  return true;
}

bool try_bilinear_cpu(const kernel::Interpolate& work) {
  const auto [samples, channels, depth, height, width] = work.out.sizes;
  if (width < kMaxLanes || work.input.sizes[4] > INT32_MAX || work.input.strides[4] > 1 ||
      work.out.strides[4] != 1)
    return false;
  parallel_for(samples * channels, grain_for(height * width), [&](int64_t begin, int64_t end) {
    HWY_DYNAMIC_DISPATCH(resample_planes)(work, begin, end);
  });
  return true;
}

}  // namespace tenon::native
#endif

// Channels-last 3x3 convolution by Winograd's F(2x2, 3x3) (Lavin and Gray, 2016). A tile of 2x2
// results takes 16 products instead of 36. The transforms only add and halve, so the rounding is
// like that of a direct sum, and each result still depends on its own window alone.
#include <tenon/from_memory.h>
#include <tenon/functions.h>

#include <vector>

#include "core/parallel.h"
#include "core/storage.h"
#include "native/engines/cpu_layers.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "native/cpu/winograd.cpp"
#include <hwy/foreach_target.h>

#include "native/cpu/convolution_parts-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::native::HWY_NAMESPACE {

constexpr int64_t kPoints = 16, kMostGroups = 9;  // A group is kTileLines tiles.

Tensor transformed_weight(const Tensor& weight) {
  const Tensor halves =
      tensor({1.0, 0.0, 0.0, 0.5, 0.5, 0.5, 0.5, -0.5, 0.5, 0.0, 0.0, 1.0}, kFloat).view({4, 3});
  return packed_in_panels(halves.matmul(weight).matmul(halves.t()));
}

class Winograd {
 public:
  Winograd(const ConvGeometry& g, const ConvTensors& t)
      : g_(g),
        image_(t.x.data_ptr<float>()),
        panels_(
            t.packed->in_panels(PackedWeight::kWinograd, [&] { return transformed_weight(t.w); })),
        epilogue_(epilogue_of(g, t)),
        depth_(g.x[1]),
        across_(ceil_div(g.y[3], 2)),
        down_(ceil_div(g.y[2], 2)),
        tiles_(g.y[0] * down_ * across_),
        zeros_(depth_) {}

  // Threads divide the larger of the image and the weights.
  void run() const {
    const int64_t groups = ceil_div(tiles_, kTileLines), panels = ceil_div(g_.y[1], kPanel);
    const int64_t cost = kPoints * depth_ * kTileLines * kVectors;
    if (tiles_ >= g_.y[1])
      return parallel_for(groups, grain_for(cost * panels),
                          [&](int64_t begin, int64_t end) { run_blocks(begin, end, 0, panels); });
    parallel_for(panels * groups, grain_for(cost), [&](int64_t begin, int64_t end) {
      for (int64_t at = begin; at < end;) {
        // Whole panels share one transform of the image.
        const int64_t panel = at / groups, first = at % groups,
                      whole = first == 0 ? (end - at) / groups : 0;
        const int64_t last = std::min(end - panel * groups, groups);
        run_blocks(first, last, panel, panel + std::max<int64_t>(whole, 1));
        at += whole > 0 ? whole * groups : last - first;
      }
    });
  }

 private:
  struct Place {
    int64_t image, top, left;
  };

  Place place_of(int64_t tile) const {
    return {tile / across_ / down_, tile / across_ % down_ * 2, tile % across_ * 2};
  }

  void run_blocks(int64_t begin, int64_t end, int64_t first_panel, int64_t last_panel) const {
    const int64_t step = ceil_div(end - begin, ceil_div(end - begin, kMostGroups));
    // The odd pitches keep the 16 points of a tile out of one set of the cache.
    const int64_t input_pitch = step * kTileLines * depth_ + 16,
                  sum_pitch = step * kTileLines * kPanel + 16;
    const Storage scratch(allocate_host(kPoints * (input_pitch + sum_pitch) * sizeof(float)),
                          false);
    float *const inputs = static_cast<float*>(scratch.memory.data), *const sums =
                                                                        inputs +
                                                                        kPoints * input_pitch;
    for (int64_t group = begin; group < end; group += step) {
      const int64_t first = group * kTileLines,
                    count = std::min(std::min(step, end - group) * kTileLines, tiles_ - first);
      for (int64_t i = 0; i < count; ++i)
        transform_input(place_of(first + i), inputs + i * depth_, input_pitch);
      for (int64_t left = first_panel * kPanel; left < last_panel * kPanel; left += kPanel) {
        const int64_t columns = std::min(kPanel, g_.y[1] - left),
                      pitch = round_up(columns, V::kLanes);
        for (int64_t point = 0; point < kPoints; ++point)
          multiply(inputs + point * input_pitch, count,
                   panels_.data_ptr<float>() + (left * kPoints + point * pitch) * depth_, pitch,
                   sums + point * sum_pitch);
        for (int64_t i = 0; i < count; ++i)
          finish(place_of(first + i), sums + i * pitch, sum_pitch, left, columns);
      }
    }
  }

  HWY_NOINLINE void transform_input(Place place, float* target, int64_t pitch) const {
    const float* pixels[kPoints];
    for (int64_t i = 0; i < kPoints; ++i) {
      const int64_t y = place.top + i / 4 - g_.padding[0], x = place.left + i % 4 - g_.padding[1];
      const bool exists = y >= 0 && y < g_.x[2] && x >= 0 && x < g_.x[3];
      pixels[i] =
          exists ? image_ + ((place.image * g_.x[2] + y) * g_.x[3] + x) * depth_ : zeros_.data();
    }
    const int64_t depth = depth_;
    for (int64_t k = 0; k < depth; k += V::kLanes) {
      Raw mixed[4][4];
#pragma GCC unroll 4
      for (int x = 0; x < 4; ++x) {
        prefetch(pixels[4 * x + 2] + 4 * depth + k);
        prefetch(pixels[4 * x + 3] + 4 * depth + k);
        const V a = V::load(pixels[x] + k), b = V::load(pixels[4 + x] + k),
                c = V::load(pixels[8 + x] + k), d = V::load(pixels[12 + x] + k);
        mixed[0][x] = (a - c).raw, mixed[1][x] = (b + c).raw, mixed[2][x] = (c - b).raw,
        mixed[3][x] = (b - d).raw;
      }
#pragma GCC unroll 4
      for (int y = 0; y < 4; ++y) {
        const V a = mixed[y][0], b = mixed[y][1], c = mixed[y][2], d = mixed[y][3];
        float* const to = target + 4 * y * pitch + k;
        (a - c).store(to);
        (b + c).store(to + pitch);
        (c - b).store(to + 2 * pitch);
        (b - d).store(to + 3 * pitch);
      }
    }
  }

  // Each group fetches a part of the next point's weights.
  void multiply(const float* inputs, int64_t count, const float* weights, int64_t pitch,
                float* sums) const {
    const int64_t share = ceil_div(pitch, ceil_div(count, kTileLines));
    for (int64_t first = 0; first < count; first += kTileLines) {
      const float* lines[kTileLines];
      for (int i = 0; i < kTileLines; ++i)
        lines[i] = inputs + std::min(first + i, count - 1) * depth_;
      const Fetch fetch{weights + depth_ * (pitch + first / kTileLines * share), share};
      kPanelProducts[pitch / V::kLanes](lines, Run{0, depth_}, weights, fetch, /*continues=*/false,
                                        sums + first * pitch);
    }
  }

  HWY_NOINLINE void finish(Place place, const float* sums, int64_t pitch, int64_t left,
                           int64_t columns) const {
    alignas(64) float results[2][2][kPanel] = {};
    for (int64_t k = 0; k < columns; k += V::kLanes) {
#pragma GCC unroll 2
      for (int y = 0; y < 2; ++y) {
        const auto column = [&](int x) HWY_ATTR {
          const float* const from = sums + (4 * y + x) * pitch + k;
          const V rest = V::load(from + 4 * pitch) + V::load(from + 8 * pitch);
          return y == 0 ? V::load(from) + rest : V::load(from) - rest;
        };
        const V b = column(1), c = column(2);
        (column(0) + b + c).store(results[y][0] + k);
        (b - c - column(3)).store(results[y][1] + k);
      }
    }
    for (int64_t y = place.top; y < std::min(place.top + 2, g_.y[2]); ++y)
      epilogue_.apply(results[y - place.top][0], kPanel,
                      (place.image * g_.y[2] + y) * g_.y[3] + place.left,
                      std::min<int64_t>(2, g_.y[3] - place.left), left, columns);
  }

  const ConvGeometry& g_;
  const float* const image_;
  const Tensor panels_;
  const Epilogue epilogue_;
  const int64_t depth_, across_, down_, tiles_;
  const std::vector<float> zeros_;
};

void convolve_by_winograd(const ConvGeometry& g, const ConvTensors& t) { Winograd(g, t).run(); }

}  // namespace tenon::native::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::native {

HWY_EXPORT(convolve_by_winograd);

bool try_winograd_cpu(const ConvGeometry& g, const ConvTensors& tensors) {
  const bool is_3x3 = g.w[2] == 3 && g.w[3] == 3 && product(g.stride) * product(g.dilation) == 1;
  // Few channels do not repay the transforms, and few pixels do not repay reading more weights.
  const bool gains = g.w[1] % 16 == 0 && std::min(g.w[0], g.w[1]) >= 32 &&
                     std::min(g.y[2], g.y[3]) > 1 && product(g.y) / g.y[1] >= 128;
  if (is_3x3 && gains) HWY_DYNAMIC_DISPATCH(convolve_by_winograd)(g, tensors);
  return is_3x3 && gains;
}

}  // namespace tenon::native
#endif

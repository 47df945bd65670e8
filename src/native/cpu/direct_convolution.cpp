// Channels-last convolution as an implicit GEMM, with the lanes along the result's channels. The
// image is first copied into a frame of zeros, so that each window is the same few runs of floats.
#include <tenon/functions.h>

#include <vector>

#include "core/backend.h"
#include "core/parallel.h"
#include "native/engines/cpu_layers.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "native/cpu/direct_convolution.cpp"
#include <hwy/foreach_target.h>

#include "native/cpu/convolution_parts-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::native::HWY_NAMESPACE {

constexpr int64_t kBlockTiles = 36, kBlockDepth = 576;

// Holds the framed image, and finds the windows in it.
class Windows {
 public:
  Windows(const ConvGeometry& g, const Tensor& x) : g_(g), image_(x.permute({0, 2, 3, 1})) {
    if (g.padding[0] + g.padding[1] > 0) frame();
    data_ = image_.data_ptr<float>();
    row_ = image_.size(2) * g.x[1];
    plane_ = image_.size(1) * row_;
  }

  // Pixels count through the whole batch. Those from `end` on repeat the one before.
  void find(int64_t first, int64_t count, int64_t end, const float** windows) const {
    int64_t x = first % g_.y[3], y = first / g_.y[3] % g_.y[2], n = first / g_.y[3] / g_.y[2];
    for (int64_t i = 0; i < count; ++i) {
      windows[i] = data_ + n * plane_ + y * g_.stride[0] * row_ + x * g_.stride[1] * g_.x[1];
      if (first + i + 1 >= end || ++x < g_.y[3]) continue;
      x = 0;
      if (++y == g_.y[2]) y = 0, ++n;
    }
  }

  int64_t offset_of(int64_t tap) const {
    return tap / g_.w[3] * g_.dilation[0] * row_ + tap % g_.w[3] * g_.dilation[1] * g_.x[1];
  }

 private:
  void frame() {
    const int64_t top = g_.padding[0], height = g_.x[2] + 2 * top;
    const int64_t margin = g_.padding[1] * g_.x[1], inner = g_.x[3] * g_.x[1],
                  row = inner + 2 * margin;
    const Tensor framed = image_.new_empty({g_.x[0], height, g_.x[3] + 2 * g_.padding[1], g_.x[1]});
    const float* const source = image_.data_ptr<float>();
    float* const target = framed.data_ptr<float>();
    parallel_for(g_.x[0] * height, grain_for(4 * row), [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        float* at = target + i * row;
        if (const int64_t y = i % height - top; y >= 0 && y < g_.x[2])
          at = std::copy_n(source + (i / height * g_.x[2] + y) * inner, inner,
                           std::fill_n(at, margin, 0.0F));
        std::fill(at, target + (i + 1) * row, 0.0F);
      }
    });
    image_ = framed;
  }

  const ConvGeometry& g_;
  Tensor image_;
  const float* data_;
  int64_t row_, plane_;
};

class ImplicitGemm {
 public:
  ImplicitGemm(const ConvGeometry& g, const ConvTensors& t)
      : windows_(g, t.x),
        panels_(t.packed->in_panels(PackedWeight::kDirect, [&] { return packed_in_panels(t.w); })),
        epilogue_(epilogue_of(g, t)),
        channels_(g.y[1]),
        pixels_(product(g.y) / channels_),
        depth_(product(g.w) / channels_) {
    // Each slice of the depth has weights that stay in the cache while a block's tiles pass.
    const int64_t most = ceil_div(depth_, ceil_div(depth_, kBlockDepth));
    for (int64_t k = 0; k < depth_;) {
      if (k % most == 0) slices_.emplace_back();
      std::vector<Run>& runs = slices_.back();
      const Run run{windows_.offset_of(k / g.x[1]) + k % g.x[1],
                    std::min(g.x[1] - k % g.x[1], most - k % most)};
      if (!runs.empty() && runs.back().offset + runs.back().length == run.offset) {
        runs.back().length += run.length;
      } else {
        runs.push_back(run);
      }
      k += run.length;
    }
  }

  // Threads divide the larger of the image and the weights.
  void run() const {
    const int64_t tiles = ceil_div(pixels_, kTileLines), panels = ceil_div(channels_, kPanel);
    const int64_t cost = depth_ * kTileLines * kVectors;
    if (pixels_ >= channels_) {
      return parallel_for(tiles, grain_for(cost * panels),
                          [&](int64_t begin, int64_t end) { run_blocks(begin, end, 0, panels); });
    }
    parallel_for(panels * tiles, grain_for(cost), [&](int64_t begin, int64_t end) {
      for (int64_t panel = begin / tiles; panel * tiles < end; ++panel)
        run_blocks(std::max<int64_t>(begin - panel * tiles, 0),
                   std::min(end - panel * tiles, tiles), panel, panel + 1);
    });
  }

 private:
  void run_blocks(int64_t begin, int64_t end, int64_t first_panel, int64_t last_panel) const {
    const int64_t step = ceil_div(end - begin, ceil_div(end - begin, kBlockTiles));
    const float* windows[kBlockTiles * kTileLines];
    for (int64_t first = begin; first < end; first += step) {
      const int64_t tiles = std::min(step, end - first);
      windows_.find(first * kTileLines, tiles * kTileLines, pixels_, windows);
      for (int64_t panel = first_panel; panel < last_panel; ++panel)
        run_block(windows, first * kTileLines, tiles, panel * kPanel);
    }
  }

  void run_block(const float* const* windows, int64_t top, int64_t tiles, int64_t left) const {
    const int64_t columns = std::min(kPanel, channels_ - left),
                  pitch = round_up(columns, V::kLanes);
    const int64_t share = ceil_div(pitch, tiles);  // Each tile fetches a part of the next slice.
    const float* weights = panels_.data_ptr<float>() + left * depth_;
    alignas(64) float block[kBlockTiles * kTileLines * kPanel];
    for (const std::vector<Run>& slice : slices_) {
      int64_t steps = 0;
      for (const Run run : slice) steps += run.length;
      const bool is_last = &slice == &slices_.back();
      for (int64_t tile = 0; tile < tiles; ++tile) {
        const int64_t row = top + tile * kTileLines,
                      rows = std::min<int64_t>(kTileLines, pixels_ - row);
        float* const sums = block + (slices_.size() > 1 ? tile * kTileLines * pitch : 0);
        if (is_last) epilogue_.prefetch_block(row, rows, left, columns);
        const Fetch fetch{weights + steps * (pitch + tile * share), share};
        kPanelProducts[pitch / V::kLanes](windows + tile * kTileLines, slice, weights, fetch,
                                          &slice != slices_.data(), sums);
        if (is_last) epilogue_.apply(sums, pitch, row, rows, left, columns);
      }
      weights += steps * pitch;
    }
  }

  const Windows windows_;
  const Tensor panels_;
  const Epilogue epilogue_;
  const int64_t channels_, pixels_, depth_;
  std::vector<std::vector<Run>> slices_;
};

void convolve_directly(const ConvGeometry& g, const ConvTensors& t) { ImplicitGemm(g, t).run(); }

}  // namespace tenon::native::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::native {

HWY_EXPORT(convolve_directly);

bool suits_direct_convolution(const ConvGeometry& g, const ConvTensors& tensors) {
  return tensors.packed != nullptr && g.dtype == kFloat && g.channels_last &&
         g.stride.size() == 2 && g.groups == 1 && has_wide_vectors();
}

void convolve_directly_cpu(const ConvGeometry& geometry, const ConvTensors& tensors) {
  note_backend(Backend::kHighway);
  if (try_winograd_cpu(geometry, tensors)) return;
  HWY_DYNAMIC_DISPATCH(convolve_directly)(geometry, tensors);
}

}  // namespace tenon::native
#endif

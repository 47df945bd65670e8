// Chooses the tiles of the kernel in narrow_convolution.cu, and launches it.
#include "native/cuda/narrow_convolution.h"

#include "cuda/launch.h"
#include "native/engines/activation.h"
#include "native/engines/each.h"
#include "native/engines/narrow_convolution.h"

namespace tenon::native {
namespace {

using kernel::Divider;

constexpr int64_t kQuadBytes = 8;
constexpr int64_t kMostSharedBytes = 99 << 10;  // Every GPU since sm_80 gives a block this much.

// Returns the size of the fewest equal parts that are at most `most` each.
int64_t even_part(int64_t size, int64_t most) { return ceil_div(size, ceil_div(size, most)); }

bool is_aligned_to(const Tensor& tensor, int64_t bytes) {
  return !tensor.defined() || alignment_of(device_address(tensor), bytes) == bytes;
}

// Whether each four channels can be copied as one word.
bool has_dense_quads(const Tensor& tensor) {
  return tensor.stride(1) == 1 && is_aligned_to(tensor, kQuadBytes) &&
         std::ranges::all_of(std::array{0, 2, 3},
                             [&](int dim) { return tensor.stride(dim) % 4 == 0; });
}

struct Tiling {
  Tiling(const ConvGeometry& g, int64_t most_pixels, int64_t most_bands)
      : outputs(g.y[1] / g.groups),
        bands(even_part(ceil_div(outputs, kernel::kNarrowBand), most_bands)),
        quads(ceil_div(g.w[1], 4)),
        steps(ceil_div(g.w[2] * g.w[3] * quads, 4)),
        columns(even_part(g.y[3], std::max<int64_t>(16, most_pixels / g.y[2]))),
        rows(even_part(g.y[2], most_pixels / columns)),
        patch_columns(extent(g, 1, columns)),
        patch_quads(extent(g, 0, rows) * patch_columns * quads) {}

  static int64_t extent(const ConvGeometry& g, int dim, int64_t windows) {
    return (windows - 1) * g.stride[dim] + (g.w[2 + dim] - 1) * g.dilation[dim] + 1;
  }

  int64_t shared_bytes() const {
    const int64_t filter_quads = steps * 4 * bands * kernel::kNarrowBand;
    return (filter_quads + patch_quads) * kQuadBytes + steps * 4 * int64_t{sizeof(int)};
  }

  int64_t outputs, bands, quads, steps, columns, rows, patch_columns, patch_quads;
};

std::optional<Tiling> choose_tiling(const ConvGeometry& g) {
  constexpr int64_t kPixels = kernel::kNarrowThreads;
  for (const Tiling& tiling :
       {Tiling(g, kPixels, 3), Tiling(g, kPixels, 1), Tiling(g, kPixels / 2, 1)}) {
    if (tiling.shared_bytes() <= kMostSharedBytes) return tiling;
  }
  return std::nullopt;
}

bool is_supported(const ConvGeometry& g, const ConvTensors& t) {
  const auto are_small = [](const Shape& settings) { return std::ranges::max(settings) < 1 << 10; };
  return cuda::properties().architecture >= 80 && is_16_bit_float(g.dtype) && g.x.size() == 4 &&
         g.channels_last && g.y[1] / g.groups % 8 == 0 && g.y[1] < 1 << 18 && are_small(g.stride) &&
         are_small(g.padding) && are_small(g.dilation) && is_aligned_to(t.y, 16) &&
         (!t.bias.defined() || (t.bias.is_contiguous() && is_aligned_to(t.bias, 16)));
}

}  // namespace

bool try_narrow_convolution_cuda(const ConvGeometry& g, const ConvTensors& t) {
  const std::optional<Tiling> tiling = is_supported(g, t) ? choose_tiling(g) : std::nullopt;
  if (!tiling) return false;
  const int64_t across = ceil_div(g.y[3], tiling->columns), down = ceil_div(g.y[2], tiling->rows);
  const int64_t per_group = ceil_div(tiling->outputs, tiling->bands * kernel::kNarrowBand);
  Each each(t.y);
  kernel::NarrowConvolution problem{
      .x = each.view<4>(t.x),
      .w = each.view<4>(t.w),
      .y = each.view<4>(t.y),
      .bias = each.address(t.bias),
      .activation = as_kernel_activation(t.activation).value_or(kernel::Activation::kNone),
      .stride = {},
      .padding = {},
      .dilation = {},
      .group_outputs = static_cast<int>(tiling->outputs),
      .steps = static_cast<int>(tiling->steps),
      .tile_rows = static_cast<int>(tiling->rows),
      .patch_quads = static_cast<int>(tiling->patch_quads),
      .quads = Divider::by(tiling->quads),
      .window_columns = Divider::by(g.w[3]),
      .tile_columns = Divider::by(tiling->columns),
      .patch_columns = Divider::by(tiling->patch_columns),
      .tiles_across = Divider::by(across),
      .tiles_down = Divider::by(down),
      .blocks_per_group = Divider::by(per_group)};
  std::ranges::copy(g.stride, problem.stride);
  std::ranges::copy(g.padding, problem.padding);
  std::ranges::copy(g.dilation, problem.dilation);
  // A block loads its filters once, so there are no more blocks than can be resident together.
  const int64_t resident = std::min(2 * kMostSharedBytes / tiling->shared_bytes(),
                                    tiling->bands == 1 ? 8 : 6 - tiling->bands);
  const int64_t slices = g.groups * per_group, tiles = g.y[0] * down * across;
  const int64_t blocks =
      std::clamp<int64_t>(resident * cuda::properties().multiprocessors / slices, 1, tiles);
  const bool is_dense = g.w[1] % 4 == 0 && has_dense_quads(t.x) && has_dense_quads(t.w);
  cuda::launch(cuda::find_kernel("narrow_convolution", {g.dtype, tiling->bands, int{is_dense}},
                                 each.needs_wide_index()),
               {.blocks = blocks,
                .threads = kernel::kNarrowThreads,
                .blocks_y = static_cast<int>(slices),
                .shared_bytes = static_cast<int>(tiling->shared_bytes())},
               {&problem});
  return true;
}

}  // namespace tenon::native

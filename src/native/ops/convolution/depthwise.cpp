// The native depthwise convolutions. The gradients have kernels of their own only on a GPU.
#include "native/portable/depthwise.h"

#include "native/engines/activation.h"
#include "native/engines/each.h"
#include "native/engines/reduction.h"
#include "native/ops/convolution/convolution.h"

namespace tenon::native {
namespace {

kernel::DepthwiseTiles::Variant tiled_variant(const ConvGeometry& g) {
  const auto with_tile = [&](int rows, int columns) -> kernel::DepthwiseTiles::Variant {
    return {.window_rows = static_cast<int>(g.w[2]),
            .window_columns = static_cast<int>(g.w[3]),
            .row_stride = static_cast<int>(g.stride[0]),
            .column_stride = static_cast<int>(g.stride[1]),
            .tile_rows = rows,
            .tile_columns = columns};
  };
  // For coalesced loads, adjacent threads take adjacent channels, or else adjacent columns.
  if (!g.channels_last) return with_tile(8, 1);
  return product(g.stride) > 1 ? with_tile(2, 4) : with_tile(4, 7);
}

// Returns the weight as an image [1, K, window...] whose channels are dense.
Tensor by_tap(const Tensor& weight) { return staged(weight.transpose(0, 1), weight.scalar_type()); }

kernel::Depthwise describe(Each& each, const ConvGeometry& g, const ConvTensors& t,
                           const Tensor& weight) {
  const auto spatial = static_cast<int64_t>(g.stride.size());
  each.cover(16 * (t.x.stride(2) + t.x.stride(-1)) + t.x.numel());
  return {each.image(t.x, spatial),
          each.image(weight, spatial),
          each.view<5>(t.bias.defined() ? t.bias.unsqueeze(0) : t.bias, 2),
          each.image(t.y, spatial),
          window_of(g),
          kernel::Divider::by(g.y[1] / g.groups),
          g.channels_last};
}

void forward(const ConvGeometry& g, const ConvTensors& t) {
  const Tensor weight = by_tap(t.w);
  Each each(t.y);
  const kernel::Depthwise work = describe(each, g, t, weight);
  if (t.y.is_cuda() && suits_tiled_depthwise(g)) {
    const kernel::DepthwiseTiles::Variant variant = tiled_variant(g);
    kernel::Image tiles = work.out;
    tiles.sizes[3] = ceil_div(tiles.sizes[3], variant.tile_rows);
    tiles.sizes[4] = ceil_div(tiles.sizes[4], variant.tile_columns);
    return each.run_on_gpu(
        kernel::TiledDepthwise{
            {work}, as_kernel_activation(t.activation).value_or(kernel::Activation::kNone)},
        site_space(tiles, g.channels_last), variant);
  }
  const int width =
      g.y[1] == g.groups ? channel_width({work.input, work.weight, work.bias, work.out}) : 1;
  each.run(work, site_space(work.out, g.channels_last || width > 1, width), {.width = width},
           {.cost = int64_t{4} * work.window.taps()});
}

void input_gradient(const ConvGeometry& g, const ConvTensors& t) {
  // Without a stride, the gradient is a convolution with the mirrored weight.
  if (product(g.stride) == 1) {
    ConvGeometry mirrored = g;
    std::swap(mirrored.x, mirrored.y);
    for (int dim = 0; dim < 2; ++dim) mirrored.padding[dim] = g.w[2 + dim] - 1 - g.padding[dim];
    return forward(mirrored, {.x = t.y, .w = t.w.flip({2, 3}), .y = t.x});
  }
  const Tensor weight = by_tap(t.w);
  Each each(t.x);
  const kernel::DepthwiseInputGradient work{describe(each, g, t, weight)};
  const int width = channel_width({work.input, work.weight, work.out});
  each.run_on_gpu(work, site_space(work.input, g.channels_last || width > 1, width),
                  {.width = width});
}

void weight_gradient(const ConvGeometry& g, const ConvTensors& t) {
  Each each(t.y);
  const kernel::DepthwiseTiles::Variant variant = tiled_variant(g);
  const int64_t rows = ceil_div(g.y[2], variant.tile_rows),
                columns = ceil_div(g.y[3], variant.tile_columns);
  // The runs are as long as they can be while their threads still fill the GPU.
  const int64_t filling = int64_t{cuda::properties().multiprocessors} * 1024;
  const int64_t run_length = ceil_div(rows, ceil_div(filling, g.y[0] * g.y[1] * columns));
  const Shape shape{g.y[0], g.y[1], g.w[2] * g.w[3], ceil_div(rows, run_length), columns};
  const Shape order = g.channels_last ? Shape{1, 2, 4, 3, 0} : Shape{4, 3, 0, 2, 1};
  const Tensor partials = allocate({shape, kFloat, dense_strides(shape, order)}, t.y.device());
  const kernel::DepthwiseWeightGradient work{
      {describe(each, g, t, {})}, each.view<5>(partials), run_length};
  kernel::Image threads = work.partials;
  threads.sizes[2] = 1;
  each.run_on_gpu(work, site_space(threads, g.channels_last), variant);
  constexpr uint64_t kAllButChannelsAndTaps = 0b11001;
  reduce(Reducer::kSum, partials, kAllButChannelsAndTaps, t.w.view(-1));
}

}  // namespace

bool suits_tiled_depthwise(const ConvGeometry& g) {
  const bool is_depthwise = g.groups > 1 && g.w[1] == 1 && g.w[0] == g.groups;
  if (g.stride.size() != 2 || !is_depthwise) return false;
  const bool has_small_window = std::max(g.w[2], g.w[3]) <= 7 && product(g.dilation) == 1;
  const bool has_small_stride = std::max(g.stride[0], g.stride[1]) <= 2;
  return has_small_window && has_small_stride && compute_dtype(g.dtype) == kFloat;
}

bool try_depthwise(const ConvGeometry& g, ConvPass pass, const ConvTensors& t) {
  if (pass == ConvPass::kForward ? g.w[1] != 1 || g.groups == 1
                                 : !t.x.is_cuda() || !suits_tiled_depthwise(g))
    return false;
  switch (pass) {
    case ConvPass::kForward: forward(g, t); break;
    case ConvPass::kBackwardData: input_gradient(g, t); break;
    case ConvPass::kBackwardWeight: weight_gradient(g, t); break;
  }
  return true;
}

}  // namespace tenon::native

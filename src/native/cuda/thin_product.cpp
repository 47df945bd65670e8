// Launches the kernel in thin_product.cu.
#include "native/cuda/thin_product.h"

#include "core/backend.h"
#include "core/varying_sizes.h"
#include "cuda/launch.h"
#include "native/engines/each.h"
#include "native/engines/thin_product.h"

namespace tenon::native {
namespace {

kernel::ThinActivation for_the_kernel(Activation activation) {
  switch (activation) {
    case Activation::kNone: return kernel::kThinNone;
    case Activation::kRelu: return kernel::kThinRelu;
    case Activation::kGeluTanh: return kernel::kThinGeluTanh;
    case Activation::kGelu: return kernel::kThinGelu;
    case Activation::kSilu: return kernel::kThinSilu;
    case Activation::kHardswish: break;
  }
  fail_internally("a linear layer takes no hardswish");
}

bool is_supported(const ThinProduct& p) {
  const ScalarType dtype = p.input.scalar_type();
  // Only bfloat16 has the range for the products of the gains and an input that is not yet
  // normalised.
  const bool takes_norm =
      !p.norm_weight.defined() || (dtype == kBFloat16 && p.norm_weight.scalar_type() == dtype &&
                                   has_aligned_rows(p.norm_weight));
  // A block takes the whole depth, so few columns would leave most of the GPU idle.
  const bool fills_the_gpu = p.weight.size(0) >= 512 || p.weight.size(1) <= 2048;
  return is_16_bit_float(dtype) && p.input.size(0) <= kMostThinRows && takes_norm &&
         fills_the_gpu && has_aligned_rows(p.input) && has_aligned_rows(p.weight) &&
         (!p.bias.defined() || p.bias.is_contiguous()) && cuda::properties().architecture >= 80;
}

}  // namespace

bool try_thin_product_cuda(const ThinProduct& p) {
  Each each(p.out);
  if (!is_supported(p)) return false;
  const kernel::ThinProblem problem{.out = each.view<2>(p.out),
                                    .input = each.view<2>(p.input),
                                    .weight = each.view<2>(p.weight),
                                    .bias = each.address(p.bias),
                                    .addend = each.address(p.addend),
                                    .gains = each.address(p.norm_weight),
                                    .eps = static_cast<float>(p.eps),
                                    .activation = for_the_kernel(p.activation),
                                    .gated = p.gated};
  constexpr int64_t kMostWarps = kernel::kThinMostThreads / kernel::kWarpSize;
  const int64_t parts = ceil_div(p.input.size(1), kernel::kThinStep),
                warps = ceil_div(parts, ceil_div(parts, kMostWarps));
  // The registers of a multiprocessor hold the most warps, and all its blocks should take as many
  // tiles.
  const int64_t tiles = ceil_div(p.out.size(1), kernel::kThinTile / (p.gated ? 2 : 1));
  const int64_t resident =
      cuda::properties().multiprocessors * std::min<int64_t>(kMostWarps / warps, 4);
  const auto kernel_with = [&](int64_t groups) {
    return cuda::find_kernel("thin_product",
                             {p.input.scalar_type(), groups, p.norm_weight.defined() ? 1 : 0},
                             each.needs_wide_index());
  };
  const int64_t groups = ceil_div(p.input.size(0), 8);
  if (detail::sizes_vary()) kernel_with(3 - groups);  // Later sizes should not wait for it.
  note_backend(Backend::kNative);
  cuda::launch(kernel_with(groups),
               {.blocks = ceil_div(tiles, ceil_div(tiles, resident)),
                .threads = static_cast<int>(warps * kernel::kWarpSize)},
               {&problem});
  return true;
}

}  // namespace tenon::native

// Launches the kernel in thin_product.cu.
#include "native/cuda/thin_product.h"

#include "core/backend.h"
#include "core/varying_sizes.h"
#include "cuda/launch.h"
#include "native/engines/quantized_weights.h"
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

// A lane loads 16 bytes of one group at a time, and that group's scale and offset as one word.
bool takes_quantized(const ThinProduct& p) {
  using kernel::Encoding;
  const QuantizedWeight& weight = *p.quantized;
  const Encoding encoding = encoding_of(weight);
  const Tensor& scales = weight.scales;
  const bool has_own_dtype = scales.scalar_type() == p.input.scalar_type();
  const bool takes_scales = weight.is_grouped()
                                ? has_own_dtype && scales.stride(2) == 1 &&
                                      (scales.stride(0) | scales.stride(1)) % 2 == 0 &&
                                      alignment_of(impl(scales).data(), 4) == 4
                                : has_own_dtype || scales.scalar_type() == kFloat;
  return encoding != Encoding::kE5m2 && encoding != Encoding::kBlocks && takes_scales &&
         has_whole_vectors(weight, 16) &&
         !(encoding == Encoding::kTiles && p.norm_weight.defined());
}

bool is_supported(const ThinProduct& p) {
  const ScalarType dtype = p.input.scalar_type();
  // Only bfloat16 has the range for the products of the gains and an input that is not yet
  // normalised.
  const bool takes_norm =
      !p.norm_weight.defined() ||
      (dtype == kBFloat16 && contains(dtype_set(kBFloat16, kFloat), p.norm_weight.scalar_type()) &&
       has_aligned_rows(p.norm_weight));
  // A block takes the whole depth, so few columns would leave most of the GPU idle.
  const bool takes_weight =
      p.quantized != nullptr
          ? takes_quantized(p)
          : (p.weight.size(0) >= 512 || p.weight.size(1) <= 2048) && has_aligned_rows(p.weight);
  return is_16_bit_float(dtype) && p.input.size(0) <= kMostThinRows && takes_norm && takes_weight &&
         p.input.size(1) > 0 && has_aligned_rows(p.input) &&
         (!p.bias.defined() || p.bias.is_contiguous()) && cuda::properties().architecture >= 80;
}

// Says how the blocks divide the work, and their shared memory.
struct Partition {
  Partition(const ThinProduct& p, int64_t step_bytes) {
    constexpr int64_t kMostWarps = kernel::kThinMostThreads / kernel::kWarpSize, kMostHeld = 2;
    const bool is_quantized = p.quantized != nullptr;
    // A step of a quantised weight has so few bytes that a tile should have two.
    const int64_t parts = ceil_div(p.input.size(1), kernel::kThinStep);
    warps = ceil_div(parts, std::max<int64_t>(ceil_div(parts, kMostWarps), is_quantized ? 2 : 1));
    const int64_t steps = ceil_div(parts, warps);
    held_steps = steps <= kMostHeld ? steps : 0;
    // The registers of a multiprocessor hold the most warps, and all its blocks should take as many
    // tiles.
    const int64_t tiles = ceil_div(p.out.size(1), kernel::kThinTile / (p.gated ? 2 : 1)),
                  resident = std::min<int64_t>(kMostWarps / warps, 4),
                  own_tiles = ceil_div(tiles, cuda::properties().multiprocessors * resident);
    blocks = ceil_div(tiles, own_tiles);
    // The input passes through L1, which has what shared memory leaves. A block also has static
    // memory.
    const int64_t budget =
        std::min<int64_t>(196 << 10, cuda::properties().shared_bytes_per_block) / resident -
        (2 << 10);
    const int64_t tile_bytes =
        warps * ceil_div(p.out.size(0), 2) * 2 * kernel::kThinTile * sizeof(float);
    flying = step_bytes < 2048 ? 4 : 2;
    while (flying > 1 && flying * warps * step_bytes + tile_bytes > budget) flying /= 2;
    if (flying < held_steps) held_steps = 0;
    waiting_tiles =
        std::clamp<int64_t>((budget - flying * warps * step_bytes) / tile_bytes, 1, own_tiles);
    shared_bytes = flying * warps * step_bytes + waiting_tiles * tile_bytes;
  }

  int64_t blocks, warps, held_steps, flying, waiting_tiles, shared_bytes;
};

}  // namespace

bool try_thin_product_cuda(const ThinProduct& p) {
  Each each(p.out);
  if (!is_supported(p)) return false;
  const bool is_quantized = p.quantized != nullptr,
             is_grouped = is_quantized && p.quantized->is_grouped();
  const kernel::Encoding encoding =
      is_quantized ? encoding_of(*p.quantized) : kernel::Encoding::kPlain;
  const Partition partition(p, kernel::step_bytes(encoding, is_grouped));
  const kernel::ThinProblem problem{
      .out = each.view<2>(p.out),
      .input = each.view<2>(p.input),
      .weight = each.view<2>(p.weight),
      .bias = each.address(p.bias),
      .addend = each.address(p.addend),
      .gains = each.address(p.norm_weight),
      .eps = static_cast<float>(p.eps),
      .activation = for_the_kernel(p.activation),
      .gated = p.gated,
      .weight_is_constant = !is_quantized || p.quantized->packed != nullptr,
      .quantized = is_quantized ? describe(each, *p.quantized) : kernel::QuantizedMatrix{},
      .row_pairs = kernel::Divider::by(ceil_div(p.out.size(0), 2)),
      .waiting_tiles = static_cast<int>(partition.waiting_tiles)};
  const auto kernel_with = [&](int64_t groups) {
    return cuda::find_kernel(
        "thin_product",
        {p.input.scalar_type(), groups, p.norm_weight.defined() ? p.norm_weight.element_size() : 0,
         static_cast<int>(encoding), is_grouped ? 1 : 0, partition.held_steps, partition.flying},
        each.needs_wide_index());
  };
  const int64_t groups = ceil_div(p.input.size(0), 8);
  if (detail::sizes_vary()) kernel_with(3 - groups);  // Later sizes should not wait for it.
  note_backend(Backend::kNative);
  cuda::launch(kernel_with(groups),
               {.blocks = partition.blocks,
                .threads = static_cast<int>(partition.warps * kernel::kWarpSize),
                .shared_bytes = static_cast<int>(partition.shared_bytes)},
               {&problem});
  return true;
}

}  // namespace tenon::native

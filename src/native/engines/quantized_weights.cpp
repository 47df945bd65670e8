#include "native/engines/quantized_weights.h"

#include <tenon/functions.h>

#include "native/engines/versions.h"

namespace tenon::native {
namespace {

using kernel::Encoding;

// Joins the two indices of `dim` into one byte, with the first in its lower half.
Tensor paired(const Tensor& values, int64_t dim) {
  return values.select(dim, 0).add(values.select(dim, 1), 16);
}

}  // namespace

Encoding encoding_of(const QuantizedWeight& weight) {
  switch (weight.layout) {
    case QuantizedWeight::kNibbles: return Encoding::kNibbles;
    case QuantizedWeight::kTiles: return Encoding::kTiles;
    case QuantizedWeight::kBlocks: return Encoding::kBlocks;
    case QuantizedWeight::kBytes: break;
  }
  if (weight.values.scalar_type() == kChar) return Encoding::kInt8;
  return weight.values.scalar_type() == kFloat8_e4m3fn ? Encoding::kE4m3 : Encoding::kE5m2;
}

BlockLayout block_layout() {
  const std::string_view target = cpu_target_name();
  return {target == "AVX3" ? 64 : 32, target == "AVX3" || target == "AVX2"};
}

kernel::QuantizedMatrix describe(Each& each, const QuantizedWeight& weight) {
  each.cover(weight.rows * weight.depth);
  const BlockLayout blocks = block_layout();
  return {.scales = each.view<3>(weight.scales, /*pad_at=*/1),
          .values = static_cast<const uint8_t*>(each.address(weight.values)),
          .rows = weight.rows,
          .depth = weight.depth,
          .group = kernel::Divider::by(weight.group_size()),
          .span = weight.layout == QuantizedWeight::kTiles ? static_cast<int>(weight.values.size(3))
                                                           : blocks.span,
          .splits_blocks = blocks.is_split,
          .has_wide_scales = weight.scales.scalar_type() == kFloat,
          .is_grouped = weight.is_grouped()};
}

bool has_whole_vectors(const QuantizedWeight& weight, int64_t width) {
  const int64_t alignment = weight.values.is_cpu() ? 1 : std::min<int64_t>(width, 16);
  return weight.group_size() % width == 0 &&
         alignment_of(impl(weight.values).data(), alignment) == alignment;
}

void dequantize_into(const Tensor& out, const QuantizedWeight& given, int64_t first_row) {
  if (out.numel() == 0) return;
  QuantizedWeight weight = given;
  if (weight.scales.scalar_type() != out.scalar_type()) weight.scales = weight.scales.to(kFloat);
  Each each(out);
  const kernel::Dequantize work{each.view<2>(out), describe(each, weight), first_row};
  const bool is_wide = out.is_cpu() ? weight.layout != QuantizedWeight::kBytes
                                    : has_whole_vectors(weight, 8) && has_aligned_rows(out);
  const int width = is_wide ? 8 : 1;
  each.run(work, {out.size(0), weight.depth / width}, {encoding_of(weight), width},
           {.cost = 8 * width});
}

Tensor packed_in_nibbles(const Tensor& values) {
  const int64_t rows = values.size(0), depth = values.size(1);
  return paired(values.reshape({rows, depth / 32, 2, 16}), 2).view({rows, depth / 2});
}

void pack_tiles_into(const Tensor& out, const Tensor& pairs) {
  const Tensor dense = pairs.is_contiguous() && has_aligned_rows(pairs)
                           ? pairs
                           : pairs.clone(MemoryFormat::Contiguous);
  Each each(dense);
  each.run(kernel::PackTiles{each.view<4>(out), each.view<2>(dense)},
           {8 * out.size(0), dense.size(1) / 16}, {.cost = 64});
}

Tensor packed_in_blocks(const Tensor& values) {
  const auto [span, is_split] = block_layout();
  const int64_t rows = values.size(0), depth = values.size(1), blocks = rows / span;
  const Tensor whole = values.narrow(0, 0, blocks * span), rest = values.slice(0, blocks * span);
  const Tensor first = is_split ? paired(whole.reshape({blocks, 2, span / 2, depth}), 1)
                                : paired(whole.reshape({blocks, span / 2, 2, depth}), 2);
  const Tensor last = paired(rest.reshape({rest.size(0) / 2, 2, depth}), 1);
  return cat({first.mT().flatten(), last.t().flatten()}).view({rows, depth / 2});
}

}  // namespace tenon::native

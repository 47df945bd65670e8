// Quantising a model's weights, and reading them.
#include "native/engines/quantized_weights.h"

#include <tenon/functions.h>
#include <tenon/tensor_operators.h>

#include "native/fused/quantized.h"

namespace tenon::detail::fused {
namespace {

// Calls `work(first, count)` for runs of rows whose temporaries stay in a cache.
void for_each_run(int64_t rows, int64_t depth, FunctionRef<void(int64_t, int64_t)> work) {
  const int64_t step = ceil_div(1 << 18, depth);
  parallel_for(ceil_div(rows, step), 1, [&](int64_t begin, int64_t end) {
    for (int64_t first = begin * step; first < end * step; first += step)
      work(first, std::min(step, rows - first));
  });
}

// A row or a group of equal values must not be divided by 0.
Tensor as_divisor(const Tensor& scales) {
  return scales.clamp_min(dtype_range(kFloat).smallest_normal);
}

}  // namespace

QuantizedWeight quantized_by_rows(const Tensor& matrix, ScalarType dtype) {
  const int64_t rows = matrix.size(0), depth = matrix.size(1);
  const Tensor values = empty({rows, depth}, dtype), scales = empty({rows}, kFloat);
  for_each_run(rows, depth, [&](int64_t first, int64_t count) {
    const Tensor part = matrix.narrow(0, first, count).to(kFloat);
    const Tensor scale = part.abs().amax(1, /*keepdim=*/true) / largest_finite(dtype),
                 levels = part / as_divisor(scale);
    values.narrow(0, first, count).copy_(dtype == kChar ? levels.round_() : levels);
    scales.narrow(0, first, count).copy_(scale.view(-1));
  });
  return {QuantizedWeight::kBytes, rows, depth, values, scales};
}

QuantizedWeight quantized_by_groups(const Tensor& matrix, int64_t group_size) {
  constexpr int kRefinements = 2;
  const int64_t rows = matrix.size(0), depth = matrix.size(1), groups = depth / group_size;
  const Tensor values = empty({rows, depth / 2}, kByte), scales = empty({rows, groups, 2}, kFloat);
  for_each_run(rows, depth, [&](int64_t first, int64_t count) {
    const Tensor part =
        matrix.narrow(0, first, count).to(kFloat).reshape({count, groups, group_size});
    const auto mean_of = [](const Tensor& grouped) { return grouped.mean(2, /*keepdim=*/true); };
    auto [low, high] = part.aminmax(2, /*keepdim=*/true);
    Tensor scale = (high - low) / 15, levels;
    // The group's range gives the first levels. A line is then fitted to them by least squares.
    for (int round = 0; round < kRefinements; ++round) {
      levels = (part - low).div_(as_divisor(scale)).round_().clamp_(0, 15);
      const Tensor middle = mean_of(levels), centered = levels - middle;
      scale = mean_of(centered * part) / as_divisor(mean_of(centered * centered));
      low = mean_of(part) - scale * middle;
    }
    values.narrow(0, first, count)
        .copy_(native::packed_in_nibbles(levels.view({count, depth}).to(kByte)));
    scales.narrow(0, first, count).copy_(cat({scale, low + 8 * scale}, 2));
  });
  return {QuantizedWeight::kNibbles, rows, depth, values, scales};
}

Tensor packed_in_nibbles(const Tensor& values) { return native::packed_in_nibbles(values); }

QuantizedWeight in_nibbles(const QuantizedWeight& weight) {
  QuantizedWeight levels = weight;
  levels.scales = cat({ones({1, 1, 1}), full({1, 1, 1}, 8.0)}, 2).expand({weight.rows, 1, 2});
  const Tensor values = empty({weight.rows, weight.depth / 2}, kByte);
  for_each_run(weight.rows, weight.depth, [&](int64_t first, int64_t count) {
    const Tensor part = empty({count, weight.depth}, kFloat);
    native::dequantize_into(part, levels, first);
    values.narrow(0, first, count).copy_(native::packed_in_nibbles(part.to(kByte)));
  });
  return {QuantizedWeight::kNibbles, weight.rows, weight.depth, values,
          weight.scales.to(kFloat).contiguous()};
}

Tensor scales_for(const QuantizedWeight& weight, Device device, ScalarType dtype) {
  if (device.is_cpu() || !weight.is_grouped()) return weight.scales.to(device);
  // A warp reads one group of neighbouring rows.
  return weight.scales.transpose(0, 1)
      .to(is_16_bit_float(dtype) ? dtype : kFloat)
      .contiguous()
      .to(device)
      .transpose(0, 1);
}

Tensor dequantized(const QuantizedWeight& weight, ScalarType dtype, Device device,
                   const Tensor& indices) {
  Shape sizes = indices.defined() ? Shape(indices.sizes()) : Shape{weight.rows};
  sizes.push_back(weight.depth);
  Tensor out = empty(sizes, TensorOptions(dtype).device(device));
  if (out.is_meta()) return out;
  QuantizedWeight chosen = weight;
  if (indices.defined()) {
    chosen.rows = indices.numel();
    chosen.values = embedding(weight.values, indices.flatten());
    chosen.scales = weight.scales.index_select(0, indices.flatten());
  }
  native::dequantize_into(out.view({chosen.rows, weight.depth}), chosen);
  return out;
}

Tensor quantized_linear(const Tensor& input, std::shared_ptr<const QuantizedWeight> weight,
                        const Tensor& bias) {
  TENON_CHECK(input.dim() > 0 && input.size(-1) == weight->depth &&
                  contains(kFloatingDtypes, input.scalar_type()) &&
                  (!bias.defined() || (bias.sizes() == IntArrayRef(weight->rows) &&
                                       bias.scalar_type() == input.scalar_type())),
              "expected floating rows of {}, and a bias of their dtype with {} elements, got {} of "
              "shape {}",
              weight->depth, weight->rows, input.scalar_type(), input.sizes());
  Shape sizes(input.sizes());
  sizes.back() = weight->rows;
  Tensor out = input.new_empty(sizes);
  if (!out.is_meta() && out.numel() > 0)
    gemm({.transposes_matrix = true, .packed = nullptr, .quantized = std::move(weight)})
        ->run({input, {}, bias, {}, {}}, out);
  return out;
}

}  // namespace tenon::detail::fused

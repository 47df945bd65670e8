#include "native/engines/integer_products.h"

#include <tenon/functions.h>

#include "native/engines/activation.h"
#include "native/engines/blas.h"
#include "native/engines/each.h"
#include "native/engines/gemm_routing.h"
#include "native/engines/onednn_wrappers.h"
#include "native/formulas.h"
#include "native/portable/quantized.h"

namespace tenon::native {
namespace {

// The tensor cores need rows of whole vectors.
constexpr int64_t kVector = 16;

// A float32 holds every sum of this many products of bytes exactly.
void multiply_as_floats(const Tensor& out, const Tensor& input, const Tensor& weight) {
  constexpr int64_t kExactDepth = 512;
  const ScalarType dtype = out.is_cuda() ? kHalf : kFloat;
  const Tensor sums = out.new_empty(out.sizes(), kFloat);
  out.zero_();
  for (int64_t k = 0; k < input.size(1); k += kExactDepth) {
    multiply_into(sums, input.slice(1, k, k + kExactDepth).to(dtype),
                  weight.slice(1, k, k + kExactDepth).to(dtype).t());
    out.add_(sums.to(kInt));
  }
}

Tensor padded(const Tensor& matrix, int64_t rows, int64_t columns) {
  Tensor dense = matrix.contiguous();
  if (dense.sizes() == IntArrayRef({rows, columns}) && has_aligned_rows(dense)) return dense;
  return constant_pad_nd(dense, {0, columns - dense.size(1), 0, rows - dense.size(0)});
}

// The input may have more columns than the weight, and those then do not count.
bool try_tensor_cores(const Tensor& out, const Tensor& input, const Tensor& weight) {
  const DeviceGuard guard(out.device());
  const int64_t m = out.size(0), n = round_up(out.size(1), 8), k = round_up(input.size(1), kVector);
  const Tensor a = padded(input, m, k), b = padded(weight, n, k);
  const Tensor sums = n == out.size(1) && has_aligned_rows(out) ? out : out.new_empty({m, n});
  if (!try_gemm_cuda({.batch = 1,
                      .m = m,
                      .n = n,
                      .k = k,
                      .a = {device_address(a), k, 0, false},
                      .b = {device_address(b), k, 0, true},
                      .d = {device_address(sums), n, 0, false},
                      .dtype = kChar,
                      .result_dtype = kInt,
                      .alpha = 1,
                      .beta = 0,
                      .bias = nullptr,
                      .activation = Activation::kNone,
                      .addend = nullptr,
                      .packed = nullptr}))
    return false;
  if (!sums.is_same(out)) out.copy_(sums.narrow(1, 0, out.size(1)));
  return true;
}

Tensor as_rows(const Tensor& tensor) {
  return tensor.defined() && tensor.dim() == 4
             ? tensor.permute({0, 2, 3, 1}).view({-1, tensor.size(1)})
             : tensor;
}

// Returns a row for each window of one group's channels. Columns past the window are uninitialised.
Tensor windows_of(const IntegerLayer& layer, const Tensor& image) {
  const ConvGeometry& g = *layer.geometry;
  const bool flips = image.is_cuda() && image.scalar_type() == kByte;
  const int64_t depth = layer.weight.size(1), channels = image.size(1);
  if (depth == channels && g.stride == Shape{1, 1} && g.padding == Shape{0, 0} && !flips)
    return as_rows(image);
  Tensor rows = image.new_empty({g.y[0] * g.y[2] * g.y[3], round_up(depth, kVector)},
                                flips ? kChar : image.scalar_type());
  Each each(image.device(), kByte);
  const kernel::GatherWindows work{
      .rows = each.view<6>(
          rows.narrow(1, 0, depth).view({g.y[0], g.y[2], g.y[3], g.w[2], g.w[3], channels})),
      .image = each.view<4>(image),
      .stride = {g.stride[0], g.stride[1]},
      .padding = {g.padding[0], g.padding[1]},
      .dilation = {g.dilation[0], g.dilation[1]},
      .outside = static_cast<uint8_t>(layer.padding_value),
      .flipped = static_cast<uint8_t>(flips ? 0x80 : 0)};
  const int width = channels % kVector == 0 && has_aligned_rows(as_rows(image)) ? kVector : 1;
  each.run(work, {g.y[0], g.y[2], g.y[3], g.w[2], g.w[3], channels / width}, {.width = width});
  return rows;
}

void convolve_integers_into(const Tensor& sums, const IntegerLayer& layer) {
  const int64_t groups = layer.geometry->groups;
  if (groups == 1)
    return multiply_integers_into(sums, windows_of(layer, layer.input), layer.weight, layer.packed);
  const Tensor part = sums.new_empty({sums.size(0), sums.size(1) / groups});
  const int64_t channels = layer.geometry->w[1], width = part.size(1);
  for (int64_t group = 0; group < groups; ++group) {
    multiply_integers_into(part,
                           windows_of(layer, layer.input.narrow(1, group * channels, channels)),
                           layer.weight.narrow(0, group * width, width));
    sums.narrow(1, group * width, width).copy_(part);
  }
}

}  // namespace

bool has_integer_products(Device device) { return device.is_cuda() || onednn_takes_integers(); }

void multiply_integers_into(const Tensor& out, const Tensor& input, const Tensor& weight,
                            PackedWeight* packed) {
  if (out.is_cuda() && input.scalar_type() == kByte) {
    multiply_integers_into(out, input.bitwise_xor(0x80).view(kChar), weight);
    out.add_(weight.sum(1, /*keepdim=*/false, kInt), 0x80);
    return;
  }
  const Tensor used = input.narrow(1, 0, weight.size(1));
  const bool is_done =
      weight.numel() > 0 &&
      (out.is_cuda()
           ? try_tensor_cores(out, input, weight)
           : onednn_takes_integers() &&
                 try_onednn_integer_layer(
                     {.out = out, .input = used.contiguous(), .weight = weight, .packed = packed}));
  if (!is_done) multiply_as_floats(out, used, weight);
}

Term quantized(Term value, const AffineQuantization& quantization) {
  Expression& e = *value.expression;
  return e.apply(formulas::quantize_default,
                 {value, e.input(1 / quantization.scale), e.input(quantization.zero),
                  e.input(quantization.lowest), e.input(quantization.highest)});
}

void run_integer_layer(const IntegerLayer& layer) {
  if (layer.out.is_cpu() && layer.identity != 0 && onednn_takes_integers() &&
      try_onednn_integer_layer(layer))
    return;
  const Tensor out = as_rows(layer.out), addend = as_rows(layer.addend);
  // Each sum is read before its place is written.
  const Tensor sums =
      out.scalar_type() == kFloat ? out.view(kInt) : out.new_empty(out.sizes(), kInt);
  if (layer.geometry != nullptr) {
    convolve_integers_into(sums, layer);
  } else {
    multiply_integers_into(sums, layer.input, layer.weight, layer.packed);
  }
  Expression e(kFloat, out.scalar_type());
  Term value = e.input(sums);
  if (layer.row_factors.defined()) value = value * e.input(layer.row_factors);
  value = value * e.input(layer.factors);
  if (layer.shifts.defined()) value = value + e.input(layer.shifts);
  if (addend.defined())
    value = value + (layer.addend_factor == 1 ? e.input(addend)
                                              : e.input(addend) * e.input(layer.addend_factor));
  value = activated(value, layer.activation);
  (layer.quantization ? quantized(value, *layer.quantization) : value).write_to(out);
}

}  // namespace tenon::native

// The operators that PyTorch's PT2E quantisation puts into a graph. None reads a tensor on the
// host.
#include <tenon/functions.h>
#include <tenon/tensor_operators.h>

#include "native/declarations.h"
#include "native/dispatch/entry.h"
#include "native/formulas.h"
#include "native/ops/quantized/affine.h"

namespace tenon::native {
namespace {

using ScaleAndZero = std::tuple<Tensor, Tensor>;
using OutDtype = std::optional<ScalarType>;

void check_range(int64_t lowest, int64_t highest, ScalarType dtype) {
  check_quantized_range(lowest, highest);
  const DtypeRange& range = dtype_range(dtype);
  TENON_CHECK(
      static_cast<double>(lowest) >= range.lowest && static_cast<double>(highest) <= range.largest,
      "expected a range that {} holds, got {} to {}", dtype, lowest, highest);
}

Tensor quantize(const Tensor& input, ScalarType compute, const AffineParameter& inverse,
                const AffineParameter& zero, const AffineParameter& lowest,
                const AffineParameter& highest, ScalarType dtype) {
  Tensor out = tenon::empty_like(input, dtype);
  Expression e(compute, dtype);
  e.apply(formulas::quantize_default,
          {e.input(input), inverse.in(e), zero.in(e), lowest.in(e), highest.in(e)})
      .write_to(out);
  return out;
}

Tensor dequantize(const Tensor& input, ScalarType compute, const AffineParameter& scale,
                  const AffineParameter& zero, OutDtype out_dtype) {
  const ScalarType dtype = out_dtype.value_or(kFloat);
  TENON_CHECK(isFloatingType(dtype), "expected a floating dtype for the result, got {}", dtype);
  Tensor out = tenon::empty_like(input, dtype);
  Expression e(compute_dtype(dtype) == kDouble ? kDouble : compute, dtype);
  ((e.input(input) - zero.in(e)) * scale.in(e)).write_to(out);
  return out;
}

ScalarType compute_for(const Tensor& scales) {
  check_dtype("scales", scales, kFloatingDtypes);
  return compute_dtype(scales.scalar_type());
}

Tensor inverse_of(const Tensor& scale) { return single("scale", scale).to(kDouble).reciprocal(); }

// Views the parameters of each row so that they broadcast along it.
Tensor for_rows(const char* name, const Tensor& parameters, const Tensor& input) {
  if (!parameters.defined()) return parameters;
  TENON_CHECK(input.dim() > 0, "expected an input with rows, got a 0-d one");
  Shape sizes(input.sizes());
  sizes.back() = 1;
  TENON_CHECK(parameters.numel() == product(sizes), "expected {} to have {} elements, got shape {}",
              name, product(sizes), parameters.sizes());
  return parameters.reshape(sizes);
}

Tensor in_groups(const Tensor& input, const Tensor& scales, int64_t group_size) {
  TENON_CHECK(input.dim() == 2 && scales.dim() > 0,
              "expected a matrix and its scales, got shapes {} and {}", input.sizes(),
              scales.sizes());
  if (group_size > input.size(1) && scales.size(-1) == 1) group_size = input.size(1);
  TENON_CHECK(group_size > 1 && input.size(1) % group_size == 0,
              "expected a group_size above 1 that divides {}, got {}", input.size(1), group_size);
  return input.reshape({input.numel() / group_size, group_size});
}

// Returns the least and the largest of the elements and 0.
std::tuple<Tensor, Tensor> range_of(const Tensor& input, std::optional<int64_t> dim) {
  const auto [lowest, highest] = input.aminmax(dim, /*keepdim=*/dim.has_value());
  return {lowest.clamp_max_(0), highest.clamp_min_(0)};
}

}  // namespace

Tensor quantized_decomposed_quantize_per_tensor(const Tensor& input, double scale,
                                                int64_t zero_point, int64_t quant_min,
                                                int64_t quant_max, ScalarType dtype) {
  check_range(quant_min, quant_max, dtype);
  return quantize(input, kFloat, {1 / scale}, {zero_point}, {quant_min}, {quant_max}, dtype);
}

Tensor quantized_decomposed_quantize_per_tensor(const Tensor& input, const Tensor& scale,
                                                const Tensor& zero_point, int64_t quant_min,
                                                int64_t quant_max, ScalarType dtype) {
  check_range(quant_min, quant_max, dtype);
  return quantize(input, kFloat, inverse_of(scale), single("zero_point", zero_point), {quant_min},
                  {quant_max}, dtype);
}

Tensor quantized_decomposed_quantize_per_tensor(const Tensor& input, const Tensor& scale,
                                                const Tensor& zero_point, const Tensor& quant_min,
                                                const Tensor& quant_max, ScalarType dtype) {
  return quantize(input, kFloat, inverse_of(scale), single("zero_point", zero_point),
                  single("quant_min", quant_min), single("quant_max", quant_max), dtype);
}

Tensor quantized_decomposed_dequantize_per_tensor(const Tensor& input, double scale,
                                                  int64_t zero_point, int64_t, int64_t,
                                                  ScalarType dtype, OutDtype out_dtype) {
  check_dtype("input", input, dtype_set(dtype));
  return dequantize(input, kFloat, {scale}, {zero_point}, out_dtype);
}

Tensor quantized_decomposed_dequantize_per_tensor(const Tensor& input, const Tensor& scale,
                                                  const Tensor& zero_point, int64_t, int64_t,
                                                  ScalarType dtype, OutDtype out_dtype) {
  check_dtype("input", input, dtype_set(dtype));
  return dequantize(input, kFloat, single("scale", scale), single("zero_point", zero_point),
                    out_dtype);
}

Tensor quantized_decomposed_dequantize_per_tensor(const Tensor& input, const Tensor& scale,
                                                  const Tensor& zero_point, const Tensor&,
                                                  const Tensor&, ScalarType dtype,
                                                  OutDtype out_dtype) {
  return quantized_decomposed_dequantize_per_tensor(input, scale, zero_point, 0, 0, dtype,
                                                    out_dtype);
}

Tensor quantized_decomposed_quantize_per_channel(const Tensor& input, const Tensor& scales,
                                                 const Tensor& zero_points, int64_t axis,
                                                 int64_t quant_min, int64_t quant_max,
                                                 ScalarType dtype) {
  check_range(quant_min, quant_max, dtype);
  return quantize(input, compute_for(scales), along("scales", scales, input, axis).reciprocal(),
                  along("zero_points", zero_points, input, axis), {quant_min}, {quant_max}, dtype);
}

Tensor quantized_decomposed_dequantize_per_channel(const Tensor& input, const Tensor& scales,
                                                   const Tensor& zero_points, int64_t axis, int64_t,
                                                   int64_t, ScalarType dtype, OutDtype out_dtype) {
  check_dtype("input", input, dtype_set(dtype));
  return dequantize(input, compute_for(scales), along("scales", scales, input, axis),
                    along("zero_points", zero_points, input, axis), out_dtype);
}

Tensor quantized_decomposed_quantize_per_token(const Tensor& input, const Tensor& scales,
                                               const Tensor& zero_points, int64_t quant_min,
                                               int64_t quant_max, ScalarType dtype) {
  check_range(quant_min, quant_max, dtype);
  const Tensor shifted = input * for_rows("scales", scales, input).reciprocal() +
                         for_rows("zero_points", zero_points, input);
  return quantize(shifted, shifted.scalar_type(), {1}, {0}, {quant_min}, {quant_max}, dtype);
}

Tensor quantized_decomposed_dequantize_per_token(const Tensor& input, const Tensor& scales,
                                                 const Tensor& zero_points, int64_t, int64_t,
                                                 ScalarType, ScalarType output_dtype) {
  return dequantize(input, compute_for(scales), for_rows("scales", scales, input),
                    for_rows("zero_points", zero_points, input), output_dtype);
}

Tensor quantized_decomposed_quantize_per_channel_group(const Tensor& input, const Tensor& scales,
                                                       const Tensor& zero_points, int64_t quant_min,
                                                       int64_t quant_max, ScalarType dtype,
                                                       int64_t group_size) {
  return quantized_decomposed_quantize_per_token(in_groups(input, scales, group_size), scales,
                                                 zero_points, quant_min, quant_max, dtype)
      .reshape(input.sizes());
}

Tensor quantized_decomposed_dequantize_per_channel_group(const Tensor& input, const Tensor& scales,
                                                         const Tensor& zero_points,
                                                         int64_t quant_min, int64_t quant_max,
                                                         ScalarType dtype, int64_t group_size,
                                                         ScalarType output_dtype) {
  return quantized_decomposed_dequantize_per_token(in_groups(input, scales, group_size), scales,
                                                   zero_points, quant_min, quant_max, dtype,
                                                   output_dtype)
      .reshape(input.sizes());
}

Tensor quantized_decomposed_fake_quant_per_channel(const Tensor& input, const Tensor& scales,
                                                   const Tensor& zero_points, int64_t axis,
                                                   int64_t quant_min, int64_t quant_max) {
  return tenon::fake_quantize_per_channel_affine(input.to(kFloat), scales.to(kFloat),
                                                 zero_points.to(kInt), axis, quant_min, quant_max);
}

ScaleAndZero quantized_decomposed_choose_qparams(const Tensor& input, int64_t quant_min,
                                                 int64_t quant_max, double eps, ScalarType dtype) {
  check_range(quant_min, quant_max, dtype);
  const auto [lowest, highest] = range_of(input, std::nullopt);
  const Tensor scale =
      ((highest - lowest) / (quant_max - quant_min)).to(kFloat).clamp_min_(eps).view(1);
  return {scale.to(kDouble),
          (quant_min - (lowest / scale).round_()).clamp_(quant_min, quant_max).to(kLong)};
}

ScaleAndZero quantized_decomposed_choose_qparams_symmetric(const Tensor& input, int64_t quant_min,
                                                           int64_t quant_max, double eps,
                                                           ScalarType dtype) {
  check_range(quant_min, quant_max, dtype);
  const Tensor scale = (input.abs().amax() / (static_cast<double>(quant_max - quant_min) / 2))
                           .to(kFloat)
                           .clamp_min_(eps);
  return {scale.view(1).to(kDouble), input.new_full({1}, dtype == kByte ? 128 : 0, kLong)};
}

ScaleAndZero quantized_decomposed_choose_qparams_per_token(const Tensor& input, ScalarType dtype) {
  TENON_CHECK(dtype == kChar, "expected the dtype int8, got {}", dtype);
  const Tensor largest = input.abs().amax(-1, /*keepdim=*/true);
  const Tensor scales =
      (input.scalar_type() == kHalf ? largest.to(kFloat) : largest).clamp_min_(1e-5).div_(INT8_MAX);
  return {scales, tenon::zeros_like(scales)};
}

ScaleAndZero quantized_decomposed_choose_qparams_per_token_asymmetric(const Tensor& input,
                                                                      ScalarType) {
  const auto [lowest, highest] = range_of(input, -1);
  const Tensor scales = ((highest - lowest) / UINT8_MAX).clamp_min_(0x1p-23), low = lowest / scales,
               high = highest / scales;
  const Tensor zeros =
      tenon::where((low + INT8_MIN) + (high + INT8_MAX) > 0, INT8_MIN - low, INT8_MAX - high);
  return {scales.to(kDouble), zeros.clamp_(INT8_MIN, INT8_MAX).round_().to(kLong)};
}

Tensor quantized_decomposed_convert_element_type(const Tensor& input, ScalarType dtype) {
  return input.to(dtype, /*non_blocking=*/false, /*copy=*/true);
}

}  // namespace tenon::native

// Normalising over the last dimensions: layer norm and RMS norm.
#include <tenon/functions.h>
#include <tenon/tensor_operators.h>

#include <cmath>

#include "native/declarations.h"
#include "native/dispatch/entry.h"
#include "native/engines/kernel_program.h"
#include "native/engines/rows.h"
#include "native/ops/normalization/normalization.h"

namespace tenon::native {
namespace {

// Checks the arguments, and returns the spec of a statistic that has one value for each row.
TensorSpec row_spec(const Tensor& input, IntArrayRef normalized_shape, const Tensor& weight,
                    const Tensor& bias) {
  const auto outer = input.dim() - std::ssize(normalized_shape);
  TENON_CHECK(
      !normalized_shape.empty() && outer >= 0 && input.sizes().slice(outer) == normalized_shape,
      "expected normalized_shape to be the last sizes of an input of shape {}, got {}",
      input.sizes(), normalized_shape);
  const ScalarType parameters =
      check_parameters(input, normalized_shape, {{"weight", weight}, {"bias", bias}});
  TensorSpec spec{input.sizes(), statistics_dtype(input, parameters)};
  std::fill(spec.shape.begin() + outer, spec.shape.end(), 1);
  return spec;
}

Tensor dense(const Tensor& tensor) { return tensor.defined() ? tensor.contiguous() : tensor; }

// Holds a backward operator's tensors. An RMS norm has no mean, and each result is optional.
struct RowGradients {
  const Tensor &grad_out, &input, &mean, &rstd, &weight;
  const Tensor &grad_input, &grad_weight, &grad_bias;
};

// With u = (x - mean) * rstd, g = grad_out * weight, and means over a row,
//   grad_input = (g - mean(g) - u * mean(g * u)) * rstd.
// An RMS norm lacks the term mean(g).
void compute_gradients(const RowGradients& tensors, IntArrayRef normalized_shape) {
  const Tensor& input = tensors.input;
  const int64_t outer = input.dim() - std::ssize(normalized_shape);
  const Shape by_row = row_spec(input, normalized_shape, {}, {}).shape;
  KernelProgram program(input, ~uint64_t{0} << outer);
  const KernelValue grad = program.load(tensors.grad_out), x = program.load(input);
  const KernelValue rstd = program.load(tensors.rstd.reshape(by_row));
  const bool is_centered = tensors.mean.defined();
  const KernelValue unit =
      is_centered ? scaled_difference(x, program.load(tensors.mean.reshape(by_row)), rstd)
                  : x * rstd;
  if (tensors.grad_input.defined()) {
    const KernelValue g = tensors.weight.defined() ? grad * program.load(tensors.weight) : grad;
    const KernelValue factor = rstd * (-1 / program.row_length());
    const KernelValue slope = row_sum(g * unit) * factor;
    program.store(tensors.grad_input,
                  affine_pair(g, rstd, unit, slope, is_centered ? row_sum(g) * factor : 0));
  }
  if (tensors.grad_weight.defined()) program.store_totals(tensors.grad_weight, grad * unit);
  if (tensors.grad_bias.defined()) program.store_totals(tensors.grad_bias, grad);
  program.run();
}

}  // namespace

std::array<TensorSpec, 3> native_layer_norm_meta(const Tensor& input, IntArrayRef normalized_shape,
                                                 const Tensor& weight, const Tensor& bias, double) {
  const TensorSpec statistic = row_spec(input, normalized_shape, weight, bias);
  return {spec_like(input), statistic, statistic};
}

void native_layer_norm_kernel(const Tensor& input, IntArrayRef normalized_shape,
                              const Tensor& weight, const Tensor& bias, double eps,
                              const Tensor& out, const Tensor& mean, const Tensor& rstd) {
  const ScalarType compute = compute_dtype(input.scalar_type());
  const auto wide = [&](const Tensor& statistic) {
    return statistic.scalar_type() == compute ? statistic : tenon::empty_like(statistic, compute);
  };
  const Tensor values = input.contiguous();
  const Rows rows{.operation = RowOperation::kLayerNorm,
                  .length = product(normalized_shape),
                  .input = values,
                  .out = out,
                  .eps = eps,
                  .weight = dense(weight),
                  .bias = dense(bias),
                  .mean = wide(mean),
                  .rstd = wide(rstd)};
  if (rows.length == 0) {
    rows.mean.zero_();
    rows.rstd.fill_(NAN);
  } else {
    map_rows(rows);
  }
  mean.copy_(rows.mean);
  rstd.copy_(rows.rstd);
}

TensorSpec layer_norm_meta(const Tensor& input, IntArrayRef normalized_shape, const Tensor& weight,
                           const Tensor& bias, double eps, bool) {
  return native_layer_norm_meta(input, normalized_shape, weight, bias, eps)[0];
}

void layer_norm_kernel(const Tensor& input, IntArrayRef normalized_shape, const Tensor& weight,
                       const Tensor& bias, double eps, bool, const Tensor& out) {
  map_rows({.operation = RowOperation::kLayerNorm,
            .length = product(normalized_shape),
            .input = input.contiguous(),
            .out = out,
            .eps = eps,
            .weight = dense(weight),
            .bias = dense(bias)});
}

TensorSpec rms_norm_meta(const Tensor& input, IntArrayRef normalized_shape, const Tensor& weight,
                         std::optional<double>) {
  return native_layer_norm_meta(input, normalized_shape, weight, {}, 0)[0];
}

void rms_norm_kernel(const Tensor& input, IntArrayRef normalized_shape, const Tensor& weight,
                     std::optional<double> eps, const Tensor& out) {
  if (input.is_complex()) {  // As in ATen, the mean is that of the squares, not of their sizes.
    Shape dims;
    for (int64_t dim = -std::ssize(normalized_shape); dim < 0; ++dim) dims.push_back(dim);
    const double shift = eps.value_or(default_rms_eps(toRealValueType(input.scalar_type())));
    out.copy_(
        input.mul(input.square().mean(IntArrayRef(dims), /*keepdim=*/true).add_(shift).rsqrt_()));
    if (weight.defined()) out.mul_(weight);
    return;
  }
  fused_rms_norm_kernel(input, normalized_shape, weight, eps, out, {});
}

std::array<TensorSpec, 2> fused_rms_norm_meta(const Tensor& input, IntArrayRef normalized_shape,
                                              const Tensor& weight, std::optional<double>) {
  return {spec_like(input), TensorSpec{row_spec(input, normalized_shape, weight, {}).shape,
                                       compute_dtype(input.scalar_type())}};
}

void fused_rms_norm_kernel(const Tensor& input, IntArrayRef normalized_shape, const Tensor& weight,
                           std::optional<double> eps, const Tensor& out, const Tensor& rstd) {
  if (input.numel() == 0) {
    rstd.fill_(NAN);
    return;
  }
  map_rows({.operation = RowOperation::kRmsNorm,
            .length = product(normalized_shape),
            .input = input.contiguous(),
            .out = out,
            .eps = eps.value_or(default_rms_eps(input.scalar_type())),
            .weight = dense(weight),
            .rstd = rstd});
}

std::array<TensorSpec, 3> native_layer_norm_backward_meta(
    const Tensor& grad_out, const Tensor& input, IntArrayRef normalized_shape, const Tensor& mean,
    const Tensor& rstd, const Tensor& weight, const Tensor& bias, std::array<bool, 3> output_mask) {
  const int64_t rows = product(row_spec(input, normalized_shape, weight, bias).shape);
  check_gradient_inputs(grad_out, input, mean, rstd, rows);
  const auto like = [&](const Tensor& parameter, bool wanted) {
    return TensorSpec{.shape = normalized_shape,
                      .dtype = (parameter.defined() ? parameter : input).scalar_type(),
                      .defined = wanted};
  };
  return {
      TensorSpec{.shape = input.sizes(), .dtype = input.scalar_type(), .defined = output_mask[0]},
      like(weight, output_mask[1]), like(bias, output_mask[2])};
}

void native_layer_norm_backward_kernel(const Tensor& grad_out, const Tensor& input,
                                       IntArrayRef normalized_shape, const Tensor& mean,
                                       const Tensor& rstd, const Tensor& weight, const Tensor&,
                                       std::array<bool, 3>, const Tensor& grad_input,
                                       const Tensor& grad_weight, const Tensor& grad_bias) {
  compute_gradients({grad_out, input, mean, rstd, weight, grad_input, grad_weight, grad_bias},
                    normalized_shape);
}

std::array<TensorSpec, 2> rms_norm_backward_meta(const Tensor& grad_out, const Tensor& input,
                                                 IntArrayRef normalized_shape, const Tensor& rstd,
                                                 const Tensor& weight,
                                                 std::array<bool, 2> output_mask) {
  const auto specs = native_layer_norm_backward_meta(grad_out, input, normalized_shape, rstd, rstd,
                                                     weight, {}, {output_mask[0], output_mask[1]});
  return {specs[0], specs[1]};
}

void rms_norm_backward_kernel(const Tensor& grad_out, const Tensor& input,
                              IntArrayRef normalized_shape, const Tensor& rstd,
                              const Tensor& weight, std::array<bool, 2>, const Tensor& grad_input,
                              const Tensor& grad_weight) {
  compute_gradients({grad_out, input, {}, rstd, weight, grad_input, grad_weight, {}},
                    normalized_shape);
}

}  // namespace tenon::native

// Normalising over the last dimensions: layer norm and RMS norm.
#include <tenon/functions.h>
#include <tenon/tensor_operators.h>

#include <cmath>

#include "native/declarations.h"
#include "native/dispatch/entry.h"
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
  const Shape matrix{mean.numel(), product(normalized_shape)};
  const Tensor grad = widened(grad_out).reshape(matrix);
  const Tensor scale = widened(rstd).reshape({matrix[0], 1});
  const Tensor normalized =
      (widened(input).reshape(matrix) - mean.reshape({matrix[0], 1})).mul_(scale);
  if (grad_input.defined())
    grad_input.view(matrix).copy_(normalized_gradient(
        weight.defined() ? grad * weight.reshape(-1) : grad, normalized, scale, 1));
  if (grad_weight.defined()) grad_weight.view(-1).copy_((grad * normalized).sum(0));
  if (grad_bias.defined()) grad_bias.view(-1).copy_(grad.sum(0));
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
  const Shape matrix{rstd.numel(), product(normalized_shape)};
  const Tensor grad = widened(grad_out).reshape(matrix);
  const Tensor scale = widened(rstd).reshape({matrix[0], 1});
  const Tensor normalized = scale * input.reshape(matrix);
  if (grad_input.defined()) {
    const Tensor scaled = weight.defined() ? grad * weight.reshape(-1) : grad;
    grad_input.view(matrix).copy_(
        scaled.addcmul(normalized, (scaled * normalized).mean(1, /*keepdim=*/true), -1)
            .mul_(scale));
  }
  if (grad_weight.defined()) grad_weight.view(-1).copy_((grad * normalized).sum(0));
}

}  // namespace tenon::native

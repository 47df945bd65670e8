// Gradients of products, convolutions, norms and attention.
#include <tenon/grad_mode.h>

#include "autograd/formulas/formulas.h"

namespace tenon::autograd {
namespace {

Tensor widened(const Tensor& x) { return x.defined() ? x.to(compute_dtype(x.scalar_type())) : x; }

// `dims` are the normalised ones, `weight` broadcasts, and the parameters have `shape` to do so.
TensorTriple norm_gradients(const Tensor& grad, const Tensor& input, IntArrayRef dims,
                            const Tensor& rstd, const Tensor& weight, IntArrayRef shape,
                            bool is_centered) {
  const auto mean = [&](const Tensor& x) { return x.mean(dims, /*keepdim=*/true); };
  const Tensor x = widened(input), centered = is_centered ? x - mean(x) : x;
  const Tensor variance = mean(centered * centered);
  // The saved statistic has no history, so it only supplies epsilon.
  const Tensor epsilon = widened(rstd).reshape(variance.sizes()).pow(-2) - variance.detach();
  const Tensor scale = (variance + epsilon).rsqrt(), normal = centered * scale;
  const Tensor given = widened(grad), inner = weighted(given, weight);
  const Tensor of_input =
      scale * ((is_centered ? inner - mean(inner) : inner) - normal * mean(inner * normal));
  const ScalarType dtype = (weight.defined() ? weight : input).scalar_type();
  return {of_input.to(input.scalar_type()), (given * normal).sum_to_size(shape).to(dtype),
          given.sum_to_size(shape).to(dtype)};
}

TensorTriple with_flat_parameters(const TensorTriple& gradients, IntArrayRef input_sizes) {
  const auto& [input, weight, bias] = gradients;
  return {input.reshape(input_sizes), weight.flatten(), bias.flatten()};
}

}  // namespace

Tensor product_like(const Metadata& model, const Tensor& a, const Tensor& b) {
  const bool is_transposed = model.strides()[model.dim() - 2] == 1 && model.strides().back() != 1;
  return is_transposed ? b.mT().matmul(a.mT()).mT() : a.matmul(b);
}

Tensor linear_weight_gradient(const Tensor& grad, const Tensor& input, IntArrayRef sizes) {
  const int64_t rows = product(input.sizes().slice(0, input.dim() - 1));
  const auto matrix = [&](const Tensor& x, int64_t width) {
    return x.dim() == 2 && x.size(0) == rows && x.size(1) == width ? x : x.reshape({rows, width});
  };
  const Tensor result =
      matrix(grad, sizes.size() == 2 ? sizes[0] : 1).t().mm(matrix(input, sizes.back()).conj());
  return sizes.size() == 2 ? result : result[0];
}

TensorTriple convolution_gradients(const Tensor& grad, const Tensor& input, const Tensor& weight,
                                   const Convolution& settings, std::array<bool, 3> wanted) {
  if (!grad.is_complex())
    return tenon::convolution_backward(grad, input, weight, grad.size(1), settings.stride,
                                       settings.padding, settings.dilation, settings.transposed,
                                       settings.output_padding, settings.groups, wanted);
  // Each gradient is the product of `grad` with the conjugate of the other factor.
  const auto with = [&](const Tensor& part, Tensor (*take)(const Tensor&)) {
    return convolution_gradients(part, take(input), take(weight), settings, {true, true, true});
  };
  const Tensor real = tenon::real(grad), imaginary = tenon::imag(grad);
  const auto [rr_input, rr_weight, r_bias] = with(real, tenon::real);
  const auto [ir_input, ir_weight, i_bias] = with(imaginary, tenon::real);
  const TensorTriple ri = with(real, tenon::imag), ii = with(imaginary, tenon::imag);
  return {tenon::complex(rr_input + std::get<0>(ii), ir_input - std::get<0>(ri)),
          tenon::complex(rr_weight + std::get<1>(ii), ir_weight - std::get<1>(ri)),
          tenon::complex(r_bias, i_bias)};
}

// The first gradients are linear in each of the three tensors.
TensorTriple second_convolution_gradients(const std::vector<Tensor>& grads,
                                          const Tensor& grad_output, const Tensor& input,
                                          const Tensor& weight, const Convolution& settings,
                                          std::array<bool, 3> wanted) {
  const auto forward = [&s = settings](const Tensor& x, const Tensor& w) {
    return tenon::convolution(x, w, {}, s.stride, s.padding, s.dilation, s.transposed,
                              s.output_padding, s.groups);
  };
  const auto backward = [&s = settings, &grad_output](const Tensor& x, const Tensor& w,
                                                      std::array<bool, 3> mask) {
    return tenon::convolution_backward(grad_output, x, w, nullopt, s.stride, s.padding, s.dilation,
                                       s.transposed, s.output_padding, s.groups, mask);
  };
  Tensor of_output = tenon::zeros_like(grad_output), of_input, of_weight;
  if (grads[0].defined()) {
    if (wanted[0]) of_output = of_output + forward(grads[0], weight);
    if (wanted[2]) of_weight = std::get<1>(backward(grads[0], weight, {false, true, false}));
  }
  if (grads[1].defined()) {
    if (wanted[0]) of_output = of_output + forward(input, grads[1]);
    if (wanted[1]) of_input = std::get<0>(backward(input, grads[1], {true, false, false}));
  }
  if (grads[2].defined()) of_output = of_output + per_channel(grads[2], grad_output.dim());
  return {of_output, of_input, of_weight};
}

Tensor normalized_by_rms(const Tensor& input, IntArrayRef shape, const Tensor& weight,
                         std::optional<double> eps) {
  if (!input.is_complex()) return std::get<0>(tenon::_fused_rms_norm(input, shape, weight, eps));
  const Tensor rows = input.flatten(-std::ssize(shape));
  const double least = eps.value_or(epsilon_of(toRealValueType(input.scalar_type())));
  return weighted(
      (rows * (rows.square().mean(-1, /*keepdim=*/true) + least).rsqrt()).reshape(input.sizes()),
      weight);
}

Tensor normalized_groups(const Tensor& input, int64_t groups, const Tensor& weight,
                         const Tensor& bias, double eps) {
  TENON_CHECK(input.dim() >= 2, "expected an input [N, C, ...], got shape {}", input.sizes());
  return std::get<0>(tenon::native_group_norm(input, weight, bias, input.size(0), input.size(1),
                                              product(input.sizes().slice(2)), groups, eps));
}

Tensor normalized_instances(const Tensor& input, const Tensor& weight, const Tensor& bias,
                            const Tensor& running_mean, const Tensor& running_var,
                            bool use_input_stats, double momentum, double eps) {
  if (!use_input_stats)
    return tenon::batch_norm(input, weight, bias, running_mean, running_var, false, momentum, eps,
                             true);
  if (running_mean.defined() || running_var.defined()) {
    const NoGradGuard no_grad;
    tenon::instance_norm(input, {}, {}, running_mean, running_var, true, momentum, eps, true);
  }
  return normalized_groups(input, input.dim() >= 2 ? std::max<int64_t>(input.size(1), 1) : 1,
                           weight, bias, eps);
}

TensorTriple batch_norm_gradients(const Tensor& grad, const Tensor& input, const Tensor& weight,
                                  const Tensor& running_mean, const Tensor& running_var,
                                  const Tensor& rstd, bool train, double eps) {
  const int64_t rank = input.dim();
  Shape dims{0}, shape(rank - 1, 1);
  for (int64_t dim = 2; dim < rank; ++dim) dims.push_back(dim);
  shape[0] = input.size(1);
  if (train)
    return with_flat_parameters(
        norm_gradients(grad, input, dims, rstd, per_channel(weight, rank), shape, true),
        input.sizes());
  const Tensor scaled = grad * per_channel((running_var + eps).rsqrt(), rank);
  return {weighted(scaled, per_channel(weight, rank)).to(input.scalar_type()),
          (scaled * (input - per_channel(running_mean, rank))).sum(IntArrayRef(dims)),
          grad.sum(IntArrayRef(dims))};
}

TensorTriple layer_norm_gradients(const Tensor& grad, const Tensor& input, IntArrayRef shape,
                                  const Tensor& rstd, const Tensor& weight, bool is_centered) {
  Shape dims;
  for (int64_t dim = -std::ssize(shape); dim < 0; ++dim) dims.push_back(dim);
  return norm_gradients(grad, input, dims, rstd, weight, shape, is_centered);
}

TensorTriple group_norm_gradients(const Tensor& grad, const Tensor& input, const Tensor& rstd,
                                  const Tensor& weight, IntArrayRef grouped) {
  const Shape shape{grouped[1], grouped[2], 1};
  return with_flat_parameters(
      norm_gradients(grad.reshape(grouped), input.reshape(grouped), {2, 3}, rstd,
                     weight.defined() ? weight.reshape(shape) : weight, shape,
                     /*is_centered=*/true),
      input.sizes());
}

std::tuple<Tensor, Tensor, Tensor, Tensor> attention_gradients(
    const Tensor& grad, const Tensor& query, const Tensor& key, const Tensor& value,
    const Tensor& mask, double dropout, bool is_causal, std::optional<double> scale) {
  TENON_CHECK(dropout == 0, "attention with dropout has no second derivative");
  const int64_t key_heads = key.size(1), sharing = key_heads > 0 ? query.size(1) / key_heads : 1;
  const Tensor keys = key.repeat_interleave(sharing, 1),
               values = value.repeat_interleave(sharing, 1);
  const double factor = scale.value_or(1 / std::sqrt(query.size(3)));
  Tensor scores = query.matmul(keys.mT()) * factor;
  const bool has_bias = mask.defined() && mask.is_floating_point();
  if (mask.defined())
    scores =
        has_bias ? scores + mask.to(scores.scalar_type()) : scores.masked_fill(~mask, -HUGE_VAL);
  if (is_causal)
    scores =
        scores.masked_fill(query.new_ones({query.size(2), key.size(2)}, kBool).triu(1), -HUGE_VAL);
  const Tensor weights = tenon::_safe_softmax(scores, -1);
  const Tensor of_scores =
      tenon::_softmax_backward_data(grad.matmul(values.mT()), weights, -1, weights.scalar_type());
  const auto shared = [&](const Tensor& each) {
    return each.unflatten(1, {key_heads, sharing}).sum(2);
  };
  return {of_scores.matmul(keys) * factor, shared(of_scores.mT().matmul(query) * factor),
          shared(weights.mT().matmul(grad)),
          has_bias ? of_scores.sum_to_size(mask.sizes()) : Tensor()};
}

std::tuple<Tensor, std::vector<Tensor>, Tensor, Tensor> in_schema_order(
    const std::tuple<Tensor, Tensor, Tensor, std::vector<Tensor>>& gradients) {
  const auto& [input, hx, cx, weights] = gradients;
  return {input, weights, hx, cx};
}

}  // namespace tenon::autograd

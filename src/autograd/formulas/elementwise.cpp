// Gradients of arithmetic, functions, activations and dropout.
#include "autograd/formulas/formulas.h"

namespace tenon::autograd {

Tensor as_tensor(const std::optional<Scalar>& number) {
  return number ? wrapped_scalar_tensor(*number) : Tensor();
}

Tensor times(const Tensor& grad, const Tensor& slope) {
  return grad * (slope.is_complex() ? slope.conj() : slope);
}
Tensor times(const Tensor& grad, const Scalar& slope) {
  return slope.equal(1) ? grad : grad * conjugate(slope);
}
Tensor over(const Tensor& grad, const Tensor& divisor) {
  return grad / (divisor.is_complex() ? divisor.conj() : divisor);
}
Tensor over(const Tensor& grad, const Scalar& divisor) { return grad / conjugate(divisor); }

Tensor only_where(const Tensor& condition, const Tensor& values) {
  return tenon::where(condition, values, 0);
}
Tensor except_where(const Tensor& condition, const Tensor& values) {
  return tenon::where(condition, 0, values);
}

Tensor only_within(const Tensor& grad, const Tensor& x, const Tensor& low, const Tensor& high) {
  if (!low.defined()) return only_where(x <= high, grad);
  return only_where(high.defined() ? (x >= low) & (x <= high) : x >= low, grad);
}

Tensor share_of_larger(const Tensor& grad, const Tensor& own, const Tensor& other) {
  return except_where(own < other, tenon::where(own == other, grad / 2, grad));
}

Tensor base_gradient(const Tensor& grad, const Tensor& base, const Tensor& exponent) {
  return except_where(exponent == 0, times(grad, exponent * base.pow(exponent - 1)));
}

Tensor base_gradient(const Tensor& grad, const Tensor& base, const Scalar& exponent) {
  if (exponent.equal(0)) return tenon::zeros_like(grad);
  const Complex<double> power = exponent.toComplexDouble();
  const Scalar lower = exponent.isComplex() ? Scalar(Complex(power.real() - 1, power.imag()))
                                            : Scalar(power.real() - 1);
  return times(grad, (lower.equal(1) ? base : base.pow(lower)) * exponent);
}

Tensor exponent_gradient(const Tensor& grad, const Tensor& base, const Tensor& exponent,
                         const Tensor& power) {
  Tensor is_flat = (base == 0) & (tenon::real(exponent) >= 0);
  if (exponent.is_complex()) is_flat = is_flat & (tenon::imag(exponent) == 0);
  return times(grad, except_where(is_flat, power * base.to(power.scalar_type()).log()));
}

Tensor inverse_or_zero(const Tensor& x) {
  return except_where(x == 0, x.masked_fill(x == 0, 1).reciprocal());
}

Tensor quotient_or_half(const Tensor& y, const Tensor& x) {
  const Tensor is_tiny = x.abs() <= epsilon_of(y.scalar_type());
  return (y / x.masked_fill(is_tiny, 1)).masked_fill(is_tiny, 0.5);
}

Tensor normal_density(const Tensor& x) { return (x * x * -0.5).exp() / std::sqrt(2 * kPi); }

Tensor gamma_density(const Tensor& shape, const Tensor& x) {
  return ((shape - 1) * x.log() - x - shape.lgamma()).exp();
}

Tensor multivariate_log_gamma(const Tensor& x, int64_t dimension) {
  TENON_CHECK(dimension >= 1, "expected a p of at least 1, got {}", dimension);
  const Tensor terms = (x.unsqueeze(-1) - tenon::arange(dimension, x.options()) / 2).lgamma();
  return terms.sum(-1) + static_cast<double>(dimension * (dimension - 1)) * std::log(kPi) / 4;
}

Tensor gelu_slope(const Tensor& x, std::string_view approximate) {
  if (approximate != "tanh") return tenon::special_ndtr(x) + x * normal_density(x);
  constexpr double kCubic = 0.044715;
  const double scale = std::sqrt(2 / kPi);
  const Tensor gate = ((x + x.pow(3) * kCubic) * scale).tanh();
  return (1 + gate + x * (1 - gate * gate) * (1 + x * x * (3 * kCubic)) * scale) / 2;
}

Tensor elu_slope(const Tensor& given, double alpha, double scale, double input_scale,
                 bool is_result) {
  const Tensor curve = is_result ? given + alpha * scale
                                 : (given.clamp_max(0) * input_scale).exp() * (alpha * scale);
  return tenon::where(given <= 0, curve * input_scale, scale);
}

Tensor glu_gradient(const Tensor& grad, const Tensor& x, int64_t dim) {
  const int64_t half = x.size(dim) / 2;
  const Tensor gate = x.narrow(dim, half, half).sigmoid();
  return tenon::cat({grad * gate, grad * x.narrow(dim, 0, half) * gate * (1 - gate)}, dim);
}

Tensor with_random_slopes(const Tensor& x, const Tensor& noise, const Scalar& lower,
                          const Scalar& upper, bool training,
                          const std::optional<Generator>& generator) {
  tenon::rrelu_with_noise(x.detach(), noise, lower, upper, training, generator);
  return training ? x * noise : tenon::leaky_relu(x, (lower.toDouble() + upper.toDouble()) / 2);
}

Tensor channel_ones(const Tensor& input) {
  TENON_CHECK(input.dim() >= 2, "expected an input [N, C, ...], got shape {}", input.sizes());
  Shape shape(input.sizes());
  std::fill(shape.begin() + 2, shape.end(), 1);
  return input.new_ones(shape);
}

Tensor alpha_dropped(const Tensor& input, const Tensor& ones, double p) {
  constexpr double kLowest = -kSeluAlpha * kSeluScale;
  const Tensor is_dropped = tenon::dropout(ones, p, /*train=*/true) == 0;
  const double scale = p == 1 ? 0 : 1 / std::sqrt((1 - p) * (1 + p * kLowest * kLowest));
  return (input.masked_fill(is_dropped, kLowest) - p * kLowest) * scale;
}

}  // namespace tenon::autograd

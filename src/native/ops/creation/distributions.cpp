// Random operators that are made of the uniform and normal ones.
#include <tenon/functions.h>
#include <tenon/tensor_operators.h>

#include <cmath>
#include <numbers>

#include "core/overlap.h"
#include "native/declarations.h"
#include "native/dispatch/entry.h"
#include "native/engines/assertions.h"
#include "native/engines/expression.h"
#include "native/formulas.h"
#include "native/ops/creation/factories.h"

namespace tenon::native {
namespace {

using OptionalGenerator = std::optional<Generator>;

// In [0, 1), laid out like `self`, and at least as fine as float32.
Tensor uniform_like(const Tensor& self, const OptionalGenerator& generator) {
  return tenon::empty_like(self, self.scalar_type() == kDouble ? kDouble : kFloat)
      .uniform_(0, 1, generator);
}

void check_probability(double p) {
  TENON_CHECK(p >= 0 && p <= 1, "expected p in [0, 1], got {}", p);
}

// input * kept / (1 - p)
Tensor scale_kept(const Tensor& input, const Tensor& kept, double p) {
  Tensor out = tenon::empty_like(input);
  Expression expression(input.scalar_type());
  const Term factor = expression.input(kept) * expression.input(p == 1 ? 0 : 1 / (1 - p));
  (expression.input(input) * factor).write_to(out);
  return out;
}

// What is dropped becomes SELU's lowest value, and then the mean and the variance are put back.
Tensor saturate_dropped(const Tensor& input, const Tensor& kept, double p) {
  constexpr double kLowest = -1.7580993408473766;
  const double scale = p == 1 ? 0 : 1 / std::sqrt((1 - p) * (1 + p * kLowest * kLowest));
  Tensor out = tenon::empty_like(input);
  Expression e(input.scalar_type());
  const Term value =
      e.apply(formulas::where_self, {e.input(kept), e.input(input), e.input(kLowest)});
  ((value - e.input(p * kLowest)) * e.input(scale)).write_to(out);
  return out;
}

Tensor one_per_channel(const Tensor& input) {
  TENON_CHECK(input.dim() >= 2, "expected an input [N, C, ...], got shape {}", input.sizes());
  Shape shape(input.sizes());
  std::fill(shape.begin() + 2, shape.end(), 1);
  return make_view(input, shape, input.strides());
}

Tensor drop(const Tensor& input, bool channels, double p, bool train, decltype(&scale_kept) apply) {
  check_probability(p);
  if (!train || p == 0 || input.numel() == 0) return input;
  TENON_CHECK(input.is_floating_point(), "expected an input of a floating dtype, got {}",
              input.dtype());
  return apply(input, uniform_like(channels ? one_per_channel(input) : input, nullopt) >= p, p);
}

Tensor scaled_normal(const Tensor& mean, const Tensor& std, const OptionalGenerator& generator) {
  require(std >= 0, "normal", "expected a std that is not negative");
  const Tensor both = tenon::broadcast_tensors({mean, std})[0];
  return std.new_empty(both.sizes(), native::result_type(mean, std))
      .normal_(0, 1, generator)
      .mul_(std)
      .add_(mean);
}

double middle_slope(const Scalar& lower, const Scalar& upper) {
  return (lower.toDouble() + upper.toDouble()) / 2;
}

}  // namespace

void bernoulli_(const Tensor& self, double p, const OptionalGenerator& generator) {
  check_probability(p);
  check_writable(self, "self");
  tenon::lt_out(self, uniform_like(self, generator), p);
}

void bernoulli_(const Tensor& self, const Tensor& p, const OptionalGenerator& generator) {
  TENON_CHECK(p.is_floating_point() && broadcasts_to(p.sizes(), self.sizes()),
              "expected a floating p that broadcasts to shape {}, got {} of shape {}", self.sizes(),
              p.dtype(), p.sizes());
  require((p >= 0) & (p <= 1), "bernoulli", "expected probabilities in [0, 1]");
  self.copy_(uniform_like(self, generator) < p);
}

Tensor bernoulli(const Tensor& self, double p, const OptionalGenerator& generator) {
  return self.new_empty(self.sizes()).bernoulli_(p, generator);
}
Tensor bernoulli(const Tensor& self, const Tensor& p, const OptionalGenerator& generator) {
  return tenon::empty_like(self).bernoulli_(p, generator);
}
Tensor bernoulli(const Tensor& self, const OptionalGenerator& generator) {
  return self.new_empty(self.sizes()).bernoulli_(self, generator);
}

void exponential_(const Tensor& self, double lambd, const OptionalGenerator& generator) {
  TENON_CHECK(lambd > 0, "expected a positive lambd, got {}", lambd);
  self.copy_(uniform_like(self, generator).neg_().log1p_().div_(-lambd));
}

void cauchy_(const Tensor& self, double median, double sigma, const OptionalGenerator& generator) {
  TENON_CHECK(sigma > 0, "expected a positive sigma, got {}", sigma);
  const Tensor angles = uniform_like(self, generator).sub_(0.5).mul_(std::numbers::pi);
  self.copy_(angles.tan_().mul_(sigma).add_(median));
}

void log_normal_(const Tensor& self, double mean, double std, const OptionalGenerator& generator) {
  TENON_CHECK(std > 0, "expected a positive std, got {}", std);
  const Tensor logarithms = tenon::empty_like(self, compute_dtype(self.scalar_type()));
  self.copy_(logarithms.normal_(mean, std, generator).exp_());
}

// The failures before the first success are the floor of an exponential value.
void geometric_(const Tensor& self, double p, const OptionalGenerator& generator) {
  TENON_CHECK(p > 0 && p < 1, "expected p in (0, 1), got {}", p);
  const Tensor waits = tenon::empty_like(self, kDouble).exponential_(-std::log1p(-p), generator);
  self.copy_(waits.floor_().add_(1));
}

Tensor normal(const Tensor& mean, double std, const OptionalGenerator& generator) {
  return mean.new_empty(mean.sizes()).normal_(0, std, generator).add_(mean);
}
Tensor normal(double mean, const Tensor& std, const OptionalGenerator& generator) {
  return scaled_normal(wrapped_scalar_tensor(mean), std, generator);
}
Tensor normal(const Tensor& mean, const Tensor& std, const OptionalGenerator& generator) {
  return scaled_normal(mean, std, generator);
}
Tensor normal(double mean, double std, IntArrayRef size, const OptionalGenerator& generator,
              TensorOptions options) {
  return tenon::empty(size, options).normal_(mean, std, generator);
}

// The order of 63-bit random keys, which are as good as never equal.
Tensor randperm(int64_t n, const OptionalGenerator& generator, TensorOptions options) {
  options = with_default(options, kLong);
  TENON_CHECK(n >= 0, "expected an n that is not negative, got {}", n);
  TENON_CHECK(n == 0 || narrowed(n - 1, options.dtype()).toDouble() == static_cast<double>(n - 1),
              "expected a dtype that holds {}, got {}", n - 1, options.dtype());
  return tenon::empty(n, options.dtype(kLong)).random_(generator).argsort().to(options);
}

Tensor randperm(int64_t n, TensorOptions options) { return native::randperm(n, nullopt, options); }

// Without replacement, the largest of weight / exponential noise are a sample in order.
Tensor multinomial(const Tensor& self, int64_t num_samples, bool replacement,
                   const OptionalGenerator& generator) {
  TENON_CHECK(self.dim() == 1 || self.dim() == 2,
              "expected self to have 1 or 2 dimensions, got shape {}", self.sizes());
  TENON_CHECK(num_samples > 0 && self.size(-1) >= (replacement ? 1 : num_samples),
              "expected positive num_samples that {} categories can give, got {}", self.size(-1),
              num_samples);
  const Tensor weights = self.to(kDouble);
  const Tensor totals = weights.sum(-1, /*keepdim=*/true);
  require((weights >= 0) & totals.isfinite() & (totals > 0), "multinomial",
          "expected finite weights that are not negative, and not all 0 in a row");
  if (!replacement) {
    const Tensor noise = tenon::empty_like(weights).exponential_(1, generator).clamp_min_(0x1p-60);
    return std::get<1>((weights / noise).topk(num_samples));
  }
  Shape shape(self.sizes());
  shape.back() = num_samples;
  const Tensor ends = weights.cumsum(-1);
  const Tensor points = ends.new_empty(shape).uniform_(0, 1, generator).mul_(ends.slice(-1, -1));
  return tenon::searchsorted(ends, points, /*out_int32=*/false, /*right=*/true)
      .clamp_max_(self.size(-1) - 1);
}

std::tuple<Tensor, Tensor> native_dropout(const Tensor& input, double p,
                                          std::optional<bool> train) {
  check_probability(p);
  if (!train.value_or(true)) return {input.clone(), tenon::ones_like(input, kBool)};
  const Tensor kept = uniform_like(input, nullopt) >= p;
  return {scale_kept(input, kept, p), kept};
}

Tensor dropout(const Tensor& input, double p, bool train) {
  return drop(input, /*channels=*/false, p, train, scale_kept);
}
void dropout_(const Tensor& self, double p, bool train) {
  self.copy_(native::dropout(self, p, train));
}

Tensor feature_dropout(const Tensor& input, double p, bool train) {
  return drop(input, /*channels=*/true, p, train, scale_kept);
}
void feature_dropout_(const Tensor& self, double p, bool train) {
  self.copy_(native::feature_dropout(self, p, train));
}

Tensor alpha_dropout(const Tensor& input, double p, bool train) {
  return drop(input, /*channels=*/false, p, train, saturate_dropped);
}
void alpha_dropout_(const Tensor& self, double p, bool train) {
  self.copy_(native::alpha_dropout(self, p, train));
}

Tensor feature_alpha_dropout(const Tensor& input, double p, bool train) {
  return drop(input, /*channels=*/true, p, train, saturate_dropped);
}
void feature_alpha_dropout_(const Tensor& self, double p, bool train) {
  self.copy_(native::feature_alpha_dropout(self, p, train));
}

Tensor rrelu_with_noise(const Tensor& self, const Tensor& noise, const Scalar& lower,
                        const Scalar& upper, bool training, const OptionalGenerator& generator) {
  TENON_CHECK(lower.toDouble() <= upper.toDouble(), "expected lower <= upper, got {} and {}", lower,
              upper);
  check_shape("noise", noise, self.sizes());
  if (!training) return tenon::leaky_relu(self, middle_slope(lower, upper)).contiguous();
  check_same_dtype("noise", noise, "self", self);
  const Tensor drawn =
      self.new_empty(self.sizes()).uniform_(lower.toDouble(), upper.toDouble(), generator);
  const Tensor slopes = tenon::where(self <= 0, drawn, 1);
  Tensor out = (self * slopes).contiguous();
  noise.copy_(slopes);
  return out;
}

Tensor rrelu(const Tensor& self, const Scalar& lower, const Scalar& upper, bool training,
             const OptionalGenerator& generator) {
  return native::rrelu_with_noise(self, tenon::empty_like(self), lower, upper, training, generator);
}

Tensor rrelu_with_noise_backward(const Tensor& grad_output, const Tensor& self, const Tensor& noise,
                                 const Scalar& lower, const Scalar& upper, bool training,
                                 bool self_is_result) {
  if (training) return noise * grad_output;
  return tenon::leaky_relu_backward(grad_output, self, middle_slope(lower, upper), self_is_result);
}

}  // namespace tenon::native

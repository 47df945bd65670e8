// Sampling from distributions that are derived from uniform and normal values.
#include "native/ops/creation/distributions.h"

#include <tenon/functions.h>
#include <tenon/tensor_operators.h>

#include <cmath>
#include <numbers>

#include "core/overlap.h"
#include "native/declarations.h"
#include "native/engines/assertions.h"
#include "native/ops/creation/factories.h"

namespace tenon::native {
namespace {

using OptionalGenerator = std::optional<Generator>;

Tensor scaled_normal(const Tensor& mean, const Tensor& std, const OptionalGenerator& generator) {
  require(std >= 0, "normal", "expected a std that is not negative");
  const Tensor both = tenon::broadcast_tensors({mean, std})[0];
  return std.new_empty(both.sizes(), native::result_type(mean, std))
      .normal_(0, 1, generator)
      .mul_(std)
      .add_(mean);
}

}  // namespace

Tensor uniform_like(const Tensor& self, const OptionalGenerator& generator) {
  return tenon::empty_like(self, self.scalar_type() == kDouble ? kDouble : kFloat)
      .uniform_(0, 1, generator);
}

void check_probability(double p) {
  TENON_CHECK(p >= 0 && p <= 1, "expected p in [0, 1], got {}", p);
}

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

// The number of failures before the first success is the floor of an exponential value.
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

// The permutation is the one that sorts random 63-bit keys, which are almost never equal.
Tensor randperm(int64_t n, const OptionalGenerator& generator, TensorOptions options) {
  options = with_default(options, kLong);
  TENON_CHECK(n >= 0, "expected an n that is not negative, got {}", n);
  TENON_CHECK(n == 0 || narrowed(n - 1, options.dtype()).toDouble() == static_cast<double>(n - 1),
              "expected a dtype that holds {}, got {}", n - 1, options.dtype());
  return tenon::empty(n, options.dtype(kLong)).random_(generator).argsort().to(options);
}

Tensor randperm(int64_t n, TensorOptions options) { return native::randperm(n, nullopt, options); }

// With replacement, each sample is a uniform point that is looked up in the cumulative weights.
// Without it, the samples are the categories with the largest weight / exponential noise, in order.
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

}  // namespace tenon::native

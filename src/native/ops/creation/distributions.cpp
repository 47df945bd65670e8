// Sampling from distributions that are derived from uniform and normal values.
#include "native/ops/creation/distributions.h"

#include <tenon/functions.h>
#include <tenon/tensor_operators.h>

#include <cmath>
#include <numbers>

#include "core/overlap.h"
#include "native/declarations.h"
#include "native/dispatch/entry.h"
#include "native/engines/assertions.h"
#include "native/engines/each.h"
#include "native/engines/kernel_program.h"
#include "native/formulas.h"
#include "native/ops/creation/factories.h"
#include "native/portable/order.h"

namespace tenon::native {
namespace {

// Fills `self` with a function of standard random values, in float32 or, if self has it, float64.
void fill_from(kernel::Distribution distribution, const Tensor& self,
               const OptionalGenerator& generator,
               FunctionRef<KernelValue(KernelProgram&, KernelValue)> transform) {
  check_writable(self, "self");
  KernelProgram program(self.sizes(), 0, self.scalar_type() == kDouble ? kDouble : kFloat,
                        self.device());
  program.store(self, transform(program, program.draw(distribution, self, generator)));
  program.run();
}

Tensor scaled_normal(const Tensor& mean, const Tensor& std, const OptionalGenerator& generator) {
  require_within(std, 0, HUGE_VAL, "normal", "expected a std that is not negative");
  const Tensor both = tenon::broadcast_tensors({mean, std})[0];
  Tensor out =
      (is_host_scalar(std) ? mean : std).new_empty(both.sizes(), native::result_type(mean, std));
  check_dtype("mean or std", out, kFloatingDtypes);
  fill_from(kernel::kNormal, out, generator, [&](KernelProgram& program, KernelValue x) {
    return multiply_add(x, program.load(std), program.load(mean));
  });
  return out;
}

// Returns the order of int64 keys that are uniform in [0, 2^63). Their upper bits tell nearly all
// of them apart, so only those are sorted.
Tensor order_of_random_keys(const Tensor& keys) {
  const int64_t count = keys.numel();
  const int64_t bits = std::min<int64_t>(round_up(std::bit_width<uint64_t>(count) + 1, 8), 31);
  if (count > int64_t{1} << 31) return keys.argsort();
  const auto [prefixes, order] = keys.bitwise_right_shift(63 - bits).to(kInt).sort();
  Each each(prefixes);
  each.run(kernel::BreakTies{each.view<1>(prefixes), each.view<1>(keys), each.view<1>(order)},
           {count});
  return order;
}

void check_weights(const Tensor& weights) {
  Shape by_row(weights.sizes());
  by_row.back() = 1;
  const Tensor holds = weights.new_empty(by_row, kBool);
  KernelProgram program(weights.sizes(), uint64_t{1} << (weights.dim() - 1), kDouble,
                        weights.device());
  const KernelValue weight = program.load(weights),
                    total = row_sum(select(weight < 0, NAN, weight));
  program.store(holds, (0 < total) * (total < HUGE_VAL));
  program.run();
  require(holds, "multinomial",
          "expected finite weights that are not negative, and not all 0 in a row");
}

}  // namespace

void check_probability(double p) {
  TENON_CHECK(p >= 0 && p <= 1, "expected p in [0, 1], got {}", p);
}

void bernoulli_(const Tensor& self, double p, const OptionalGenerator& generator) {
  check_probability(p);
  fill_from(kernel::kUniform, self, generator,
            [&](KernelProgram&, KernelValue x) { return x < p; });
}

void bernoulli_(const Tensor& self, const Tensor& p, const OptionalGenerator& generator) {
  TENON_CHECK(p.is_floating_point() && broadcasts_to(p.sizes(), self.sizes()),
              "expected a floating p that broadcasts to shape {}, got {} of shape {}", self.sizes(),
              p.dtype(), p.sizes());
  require_within(p, 0, 1, "bernoulli", "expected probabilities in [0, 1]");
  const Tensor chances = overlap_between(p, self) == Overlap::kNone ? p : p.clone();
  fill_from(kernel::kUniform, self, generator,
            [&](KernelProgram& program, KernelValue x) { return x < program.load(chances); });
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
  kernel::Random parameters{};
  parameters.high = 1 / lambd;
  fill_random(self, kernel::kExponential, parameters, generator);
}

void cauchy_(const Tensor& self, double median, double sigma, const OptionalGenerator& generator) {
  TENON_CHECK(sigma > 0, "expected a positive sigma, got {}", sigma);
  fill_from(kernel::kUniform, self, generator, [&](KernelProgram&, KernelValue x) {
    return multiply_add(KernelProgram::apply(formulas::tan_default, (x - 0.5) * std::numbers::pi),
                        sigma, median);
  });
}

void log_normal_(const Tensor& self, double mean, double std, const OptionalGenerator& generator) {
  TENON_CHECK(std > 0, "expected a positive std, got {}", std);
  fill_from(kernel::kNormal, self, generator,
            [&](KernelProgram&, KernelValue x) { return exp(multiply_add(x, std, mean)); });
}

void geometric_(const Tensor& self, double p, const OptionalGenerator& generator) {
  TENON_CHECK(p > 0 && p < 1, "expected p in (0, 1), got {}", p);
  kernel::Random parameters{};
  parameters.low = std::log1p(-p);
  fill_random(self, kernel::kGeometric, parameters, generator);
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
  return order_of_random_keys(tenon::empty(n, options.dtype(kLong)).random_(generator)).to(options);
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
  check_weights(self);
  if (!replacement) {
    const Tensor keys = tenon::empty_like(self, kDouble);
    fill_from(kernel::kExponential, keys, generator, [&](KernelProgram& program, KernelValue x) {
      return program.load(self) / larger(x, 0x1p-60);
    });
    return num_samples == 1 ? keys.argmax(-1, /*keepdim=*/true)
                            : std::get<1>(keys.topk(num_samples));
  }
  Shape shape(self.sizes());
  shape.back() = num_samples;
  const Tensor ends = self.cumsum(-1, kDouble);
  const Tensor points = ends.new_empty(shape).uniform_(0, 1, generator).mul_(ends.slice(-1, -1));
  return tenon::searchsorted(ends, points, /*out_int32=*/false, /*right=*/true)
      .clamp_max_(self.size(-1) - 1);
}

}  // namespace tenon::native

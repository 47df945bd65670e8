// Uniform, normal and integer random tensors.
#include "native/engines/random.h"

#include "native/declarations.h"
#include "native/engines/complex_views.h"
#include "native/ops/creation/factories.h"

namespace tenon::native {
namespace {

using Format = std::optional<MemoryFormat>;

// Returns the widest range in which a dtype holds every integer.
std::pair<int64_t, int64_t> exact_integers(ScalarType dtype) {
  const DtypeRange& range = dtype_range(dtype);
  if (isFloatingType(dtype)) return {-(int64_t{1} << range.digits), int64_t{1} << range.digits};
  return {static_cast<int64_t>(range.lowest), INT64_MAX >> (63 - range.digits)};
}

}  // namespace

void uniform_(const Tensor& self, double from, double to, const OptionalGenerator& generator) {
  TENON_CHECK(from <= to && std::isfinite(to - from),
              "expected finite bounds with from <= to, got {} and {}", from, to);
  if (self.is_complex()) return uniform_(pairs_of(self), from, to, generator);
  Scalar(to - from).check_fits(self.scalar_type());
  kernel::Random random{};
  random.low = from;
  random.high = to;
  fill_random(self, kernel::kUniform, random, generator);
}

void normal_(const Tensor& self, double mean, double std, const OptionalGenerator& generator) {
  TENON_CHECK(std >= 0, "expected a std that is not negative, got {}", std);
  // The two parts share the variance, and as in ATen each has the mean.
  if (self.is_complex()) return normal_(pairs_of(self), mean, std / std::sqrt(2), generator);
  kernel::Random random{};
  random.low = mean;
  random.high = std;
  fill_random(self, kernel::kNormal, random, generator);
}

void random_(const Tensor& self, int64_t from, std::optional<int64_t> to,
             const OptionalGenerator& generator) {
  const auto [lowest, highest] = exact_integers(self.scalar_type());
  TENON_CHECK(!to || from < *to, "expected from below to, got {} and {}", from, to.value_or(0));
  const int64_t last = to ? *to - 1 : highest;
  TENON_CHECK(lowest <= from && from <= last && last <= highest,
              "expected integers within [{}, {}], which {} holds, got [{}, {}]", lowest, highest,
              self.dtype(), from, last);
  kernel::Random random{};
  random.lowest_integer = from;
  random.integers = static_cast<uint64_t>(last) - static_cast<uint64_t>(from) + 1;
  fill_random(self, kernel::kInteger, random, generator);
}

void random_(const Tensor& self, int64_t to, const OptionalGenerator& generator) {
  random_(self, 0, to, generator);
}
void random_(const Tensor& self, const OptionalGenerator& generator) {
  random_(self, 0, std::nullopt, generator);
}

Tensor rand(IntArrayRef size, const OptionalGenerator& generator, TensorOptions options) {
  return native::empty(size, options, {}).uniform_(0, 1, generator);
}

Tensor randn(IntArrayRef size, const OptionalGenerator& generator, TensorOptions options) {
  return native::empty(size, options, {}).normal_(0, 1, generator);
}

Tensor randint(int64_t low, int64_t high, IntArrayRef size, const OptionalGenerator& generator,
               TensorOptions options) {
  return native::empty(size, with_default(options, kLong), {}).random_(low, high, generator);
}

Tensor rand_like(const Tensor& self, const OptionalGenerator& generator, TensorOptions options,
                 Format memory_format) {
  return native::empty_like(self, options, memory_format).uniform_(0, 1, generator);
}

Tensor randn_like(const Tensor& self, const OptionalGenerator& generator, TensorOptions options,
                  Format memory_format) {
  return native::empty_like(self, options, memory_format).normal_(0, 1, generator);
}

Tensor randint_like(const Tensor& self, int64_t low, int64_t high,
                    const OptionalGenerator& generator, TensorOptions options,
                    Format memory_format) {
  return native::empty_like(self, options, memory_format).random_(low, high, generator);
}

Tensor rand(IntArrayRef size, TensorOptions options) {
  return native::rand(size, nullopt, options);
}
Tensor randn(IntArrayRef size, TensorOptions options) {
  return native::randn(size, nullopt, options);
}
Tensor randint(int64_t high, IntArrayRef size, TensorOptions options) {
  return native::randint(0, high, size, nullopt, options);
}
Tensor randint(int64_t high, IntArrayRef size, const OptionalGenerator& generator,
               TensorOptions options) {
  return native::randint(0, high, size, generator, options);
}
Tensor randint(int64_t low, int64_t high, IntArrayRef size, TensorOptions options) {
  return native::randint(low, high, size, nullopt, options);
}
Tensor rand_like(const Tensor& self, TensorOptions options, Format memory_format) {
  return native::rand_like(self, nullopt, options, memory_format);
}
Tensor randn_like(const Tensor& self, TensorOptions options, Format memory_format) {
  return native::randn_like(self, nullopt, options, memory_format);
}
Tensor randint_like(const Tensor& self, int64_t high, TensorOptions options, Format memory_format) {
  return native::randint_like(self, 0, high, nullopt, options, memory_format);
}
Tensor randint_like(const Tensor& self, int64_t high, const OptionalGenerator& generator,
                    TensorOptions options, Format memory_format) {
  return native::randint_like(self, 0, high, generator, options, memory_format);
}
Tensor randint_like(const Tensor& self, int64_t low, int64_t high, TensorOptions options,
                    Format memory_format) {
  return native::randint_like(self, low, high, nullopt, options, memory_format);
}

Tensor randint_like(const Tensor& self, const Tensor& high, const OptionalGenerator& generator,
                    TensorOptions options, Format memory_format) {
  TENON_CHECK(high.dim() == 0 && high.is_cpu(),
              "expected high to be 0-d and on the cpu, got shape {} on {}", high.sizes(),
              high.device());
  return native::randint_like(self, 0, high.item<int64_t>(), generator, options, memory_format);
}

Tensor randint_like(const Tensor& self, const Tensor& high, TensorOptions options,
                    Format memory_format) {
  return native::randint_like(self, high, nullopt, options, memory_format);
}

}  // namespace tenon::native

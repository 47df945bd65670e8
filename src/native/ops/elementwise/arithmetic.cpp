// Arithmetic operators that are not a single formula.
#include <tenon/functions.h>
#include <tenon/tensor_operators.h>

#include "native/declarations.h"
#include "native/engines/expression.h"
#include "native/formulas.h"

namespace tenon::native {
namespace {

Tensor in_64_bits(const Tensor& tensor) {
  return tensor.to(tensor.is_complex() ? kComplexDouble : kDouble);
}

}  // namespace

Tensor positive(const Tensor& self) { return self; }

Tensor square(const Tensor& self) { return self.pow(2); }

Tensor float_power(const Tensor& self, const Tensor& exponent) {
  return in_64_bits(self).pow(in_64_bits(exponent));
}
Tensor float_power(const Tensor& self, const Scalar& exponent) {
  return in_64_bits(self).pow(exponent);
}
Tensor float_power(const Scalar& self, const Tensor& exponent) {
  return tenon::pow(self, in_64_bits(exponent));
}

Tensor nan_to_num(const Tensor& self, std::optional<double> nan, std::optional<double> posinf,
                  std::optional<double> neginf) {
  if (self.is_complex())
    return tenon::complex(tenon::real(self).nan_to_num(nan, posinf, neginf),
                          tenon::imag(self).nan_to_num(nan, posinf, neginf));
  if (!self.is_floating_point()) return self.clone();
  const double largest = largest_finite(self.scalar_type());
  Tensor out = tenon::empty_like(self);
  Expression expression(self.scalar_type());
  expression
      .apply(formulas::finite_or, {expression.input(self), expression.input(nan.value_or(0)),
                                   expression.input(posinf.value_or(largest)),
                                   expression.input(neginf.value_or(-largest))})
      .write_to(out);
  return out;
}

Tensor diff(const Tensor& self, int64_t n, int64_t dim, const Tensor& prepend,
            const Tensor& append) {
  TENON_CHECK(self.dim() > 0, "expected self to have a dimension, got a scalar");
  TENON_CHECK(n >= 0, "expected an n that is not negative, got {}", n);
  std::vector<Tensor> parts{prepend, self, append};
  std::erase_if(parts, [](const Tensor& part) { return !part.defined(); });
  wrap_dim(dim, self.dim());
  if (n == 0) return self.clone();
  Tensor result = parts.size() > 1 ? tenon::cat(parts, dim) : self;
  do {
    const Tensor later = result.slice(dim, 1);
    const Tensor earlier = result.slice(dim, 0, -1);
    result = result.scalar_type() == kBool ? later != earlier : later - earlier;
  } while (--n > 0 && result.size(dim) > 0);
  return result;
}

}  // namespace tenon::native

// Operators of a few pointwise steps.
#include <tenon/functions.h>
#include <tenon/tensor_operators.h>

#include <cmath>

#include "native/declarations.h"
#include "native/dispatch/entry.h"
#include "native/engines/expression.h"
#include "native/formulas.h"
#include "native/ops/convolution/convolution.h"

namespace tenon::native {
namespace {

std::vector<Tensor> glu_halves(const Tensor& self, int64_t dim) {
  TENON_CHECK(self.size(dim) % 2 == 0, "expected an even size at dim {} of self, got shape {}", dim,
              self.sizes());
  return self.tensor_split(2, dim);
}

}  // namespace

Tensor square(const Tensor& self) { return self.pow(2); }

Tensor float_power(const Tensor& self, const Tensor& exponent) {
  return self.to(kDouble).pow(exponent.to(kDouble));
}
Tensor float_power(const Tensor& self, const Scalar& exponent) {
  return self.to(kDouble).pow(exponent.toDouble());
}
Tensor float_power(const Scalar& self, const Tensor& exponent) {
  return tenon::pow(self.toDouble(), exponent.to(kDouble));
}

Tensor nan_to_num(const Tensor& self, std::optional<double> nan, std::optional<double> posinf,
                  std::optional<double> neginf) {
  if (!self.is_floating_point()) return self.clone();
  const double largest = largest_finite(self.scalar_type());
  Tensor out = tenon::empty_like(self);
  Expression expression(self.scalar_type());
  const Term given = expression.input(self);
  Term value = given;
  for (const auto& [test, replacement] :
       {std::pair(&formulas::isnan_default, nan.value_or(0)),
        {&formulas::isposinf_default, posinf.value_or(largest)},
        {&formulas::isneginf_default, neginf.value_or(-largest)}}) {
    value = expression.apply(formulas::where_self, {expression.apply(*test, given),
                                                    expression.input(replacement), value});
  }
  value.write_to(out);
  return out;
}

Tensor isclose(const Tensor& self, const Tensor& other, double rtol, double atol, bool equal_nan) {
  check_same_dtype("other", other, "self", self);
  TENON_CHECK(rtol >= 0 && atol >= 0,
              "expected an rtol and an atol that are not negative, got {} and {}", rtol, atol);
  Tensor close = self == other;
  if (equal_nan) close |= self.isnan() & other.isnan();
  if (rtol == 0 && atol == 0) return close;
  const Tensor reference = self.is_floating_point() ? other : other.to(kFloat);
  const Tensor error = (self.type_as(reference) - reference).abs_();
  return close |= error.isfinite() & (error <= (reference * rtol).abs_().add_(atol));
}

bool allclose(const Tensor& self, const Tensor& other, double rtol, double atol, bool equal_nan) {
  return native::isclose(self, other, rtol, atol, equal_nan).all().item<bool>();
}

bool equal(const Tensor& self, const Tensor& other) {
  return self.sizes() == other.sizes() && (self == other).all().item<bool>();
}

bool is_nonzero(const Tensor& self) { return self.item().toBool(); }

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

Tensor glu(const Tensor& self, int64_t dim) {
  const std::vector<Tensor> halves = glu_halves(self, dim);
  Tensor out = tenon::empty_like(halves[0]);
  Expression expression(self.scalar_type());
  const Term gate = sigmoid(expression.input(halves[1]));
  (expression.input(halves[0]) * gate).write_to(out);
  return out;
}

Tensor glu_backward(const Tensor& grad_output, const Tensor& self, int64_t dim) {
  const std::vector<Tensor> halves = glu_halves(self, dim);
  check_shape("grad_output", grad_output, halves[0].sizes());
  check_same_dtype("grad_output", grad_output, "self", self);
  Tensor out = self.new_empty(self.sizes());
  const std::vector<Tensor> parts = out.tensor_split(2, dim);
  for (const int part : {0, 1}) {
    Expression e(self.scalar_type());
    const Term gate = sigmoid(e.input(halves[1]));
    const Term passed = e.input(grad_output) * gate;
    (part == 0 ? passed : passed * e.input(halves[0]) * (e.input(1) - gate)).write_to(parts[part]);
  }
  return out;
}

std::tuple<Tensor, Tensor> log_sigmoid_forward(const Tensor& self) {
  return {tenon::log_sigmoid(self), self.new_empty(0)};
}

Tensor log_sigmoid_backward(const Tensor& grad_output, const Tensor& self, const Tensor&) {
  check_same_dtype("grad_output", grad_output, "self", self);
  return tenon::softplus_backward(grad_output, self, /*beta=*/-1, /*threshold=*/HUGE_VAL);
}

std::tuple<Tensor, Tensor> prelu_backward(const Tensor& grad_output, const Tensor& self,
                                          const Tensor& weight) {
  check_same_dtype("grad_output", grad_output, "self", self);
  check_same_dtype("weight", weight, "self", self);
  const Tensor positive = self > 0;
  return {tenon::where(positive, grad_output, grad_output * weight),
          tenon::where(positive, 0, grad_output * self)};
}

Tensor prelu(const Tensor& self, const Tensor& weight) {
  check_same_dtype("weight", weight, "self", self);
  const int64_t channels = self.dim() > 1 ? self.size(1) : 1;
  TENON_CHECK(weight.dim() <= 1 && (weight.numel() == 1 || weight.numel() == channels),
              "expected a weight of 1 or {} elements, got shape {}", channels, weight.sizes());
  const Tensor slopes = weight.numel() == 1 ? weight.view(IntArrayRef()).to(self.device())
                                            : per_channel(weight, self.dim());
  Tensor out = tenon::empty_like(self);
  Expression expression(self.scalar_type());
  expression.apply(formulas::leaky_relu_default, {expression.input(self), expression.input(slopes)})
      .write_to(out);
  return out;
}

}  // namespace tenon::native

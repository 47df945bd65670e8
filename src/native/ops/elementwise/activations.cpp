// Activations that are not a single formula, and their gradients.
#include <tenon/functions.h>
#include <tenon/tensor_operators.h>

#include <cmath>

#include "core/overlap.h"
#include "native/declarations.h"
#include "native/dispatch/entry.h"
#include "native/dispatch/layer_arguments.h"
#include "native/dispatch/pointwise.h"
#include "native/engines/expression.h"
#include "native/engines/kernel_program.h"
#include "native/formulas.h"

namespace tenon::native {
namespace {

std::vector<Tensor> glu_halves(const Tensor& self, int64_t dim) {
  TENON_CHECK(self.size(dim) % 2 == 0, "expected an even size at dim {} of self, got shape {}", dim,
              self.sizes());
  return self.tensor_split(2, dim);
}

double middle_slope(const Scalar& lower, const Scalar& upper) {
  return (lower.toDouble() + upper.toDouble()) / 2;
}

}  // namespace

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
  KernelProgram program(grad_output);
  const KernelValue gate = KernelProgram::apply(formulas::sigmoid_default, program.load(halves[1]));
  const KernelValue passed = program.load(grad_output) * gate;
  program.store(parts[0], passed);
  program.store(parts[1], passed * program.load(halves[0]) * (1 - gate));
  program.run();
  return out;
}

std::tuple<Tensor, Tensor> log_sigmoid_forward(const Tensor& self) {
  return {tenon::log_sigmoid(self), self.new_empty(0)};
}

// log_sigmoid is softplus with a beta of -1.
Tensor log_sigmoid_backward(const Tensor& grad_output, const Tensor& self, const Tensor&) {
  check_same_dtype("grad_output", grad_output, "self", self);
  return tenon::softplus_backward(grad_output, self, /*beta=*/-1, /*threshold=*/HUGE_VAL);
}

std::tuple<Tensor, Tensor> prelu_backward(const Tensor& grad_output, const Tensor& self,
                                          const Tensor& weight) {
  check_same_dtype("grad_output", grad_output, "self", self);
  check_same_dtype("weight", weight, "self", self);
  Shape shape(self.sizes());
  TENON_CHECK(broadcast_into(shape, weight.sizes()) && broadcast_into(shape, grad_output.sizes()),
              "expected tensors that broadcast together, got shapes {}, {} and {}",
              grad_output.sizes(), self.sizes(), weight.sizes());
  const TensorSpec spec{
      shape, self.scalar_type(),
      pointwise_strides(shape, {&self, &grad_output, &weight}, /*has_numbers=*/false)};
  const Tensor of_self = allocate(spec, self.device()), of_weight = allocate(spec, self.device());
  KernelProgram program(of_self);
  const KernelValue x = program.load(self), grad = program.load(grad_output), is_positive = 0 < x;
  program.store(of_self, select(is_positive, grad, grad * program.load(weight)));
  program.store(of_weight, select(is_positive, 0, grad * x));
  program.run();
  return {of_self, of_weight};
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

Tensor rrelu_with_noise(const Tensor& self, const Tensor& noise, const Scalar& lower,
                        const Scalar& upper, bool training,
                        const std::optional<Generator>& generator) {
  TENON_CHECK(lower.toDouble() <= upper.toDouble(), "expected lower <= upper, got {} and {}", lower,
              upper);
  check_shape("noise", noise, self.sizes());
  if (!training) return tenon::leaky_relu(self, middle_slope(lower, upper)).contiguous();
  check_same_dtype("noise", noise, "self", self);
  const Tensor drawn =
      self.new_empty(self.sizes()).uniform_(lower.toDouble(), upper.toDouble(), generator);
  check_writable(noise, "noise");
  Tensor out = self.new_empty(self.sizes());
  const Tensor slopes =
      overlap_between(noise, self) == Overlap::kNone ? noise : tenon::empty_like(out);
  KernelProgram program(self);
  const KernelValue x = program.load(self), slope = select(at_most(x, 0), program.load(drawn), 1);
  program.store(out, x * slope);
  program.store(slopes, slope);
  program.run();
  noise.copy_(slopes);
  return out;
}

Tensor rrelu(const Tensor& self, const Scalar& lower, const Scalar& upper, bool training,
             const std::optional<Generator>& generator) {
  return native::rrelu_with_noise(self, tenon::empty_like(self), lower, upper, training, generator);
}

Tensor rrelu_with_noise_backward(const Tensor& grad_output, const Tensor& self, const Tensor& noise,
                                 const Scalar& lower, const Scalar& upper, bool training,
                                 bool self_is_result) {
  if (training) return noise * grad_output;
  return tenon::leaky_relu_backward(grad_output, self, middle_slope(lower, upper), self_is_result);
}

}  // namespace tenon::native

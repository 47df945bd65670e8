#include "native/engines/expression.h"

#include "cuda/runtime.h"
#include "native/formulas.h"

namespace tenon::native {

Term Expression::input(const Tensor& tensor) {
  impl(tensor).note_direct_use();
  if (impl(tensor).wrapped_unsigned) return input(read_scalar(tensor));
  TENON_ASSERT(inputs_.size() < kMaxInputs);
  is_complex_ |= isComplexType(impl(tensor).dtype);
  inputs_.push_back({&tensor, {}});
  return {this, static_cast<uint8_t>(inputs_.size() - 1)};
}

Term Expression::input(const Scalar& number) {
  TENON_ASSERT(inputs_.size() < kMaxInputs);
  // toDouble() refuses an imaginary part, which a real dtype would lose.
  const bool converts = number.isComplex() ? !isComplexType(dtype_) && dtype_ != kBool
                                           : number.isUnsigned() && isFloatingType(dtype_);
  const Scalar value = converts ? Scalar(number.toDouble()) : number;
  inputs_.push_back({nullptr, is_floating_or_complex(dtype_) ? value : narrowed(value, dtype_)});
  return {this, static_cast<uint8_t>(inputs_.size() - 1)};
}

Term Expression::apply(const Formula& formula, ArrayRef<Term> operands) {
  TENON_ASSERT(nodes_.size() < kMaxNodes && operands.size() == size_t(formula.arity));
  Node node{&formula, {}};
  for (size_t i = 0; i < operands.size(); ++i) node.operands[i] = operands[i].slot;
  nodes_.push_back(node);
  return {this, static_cast<uint8_t>(kMaxInputs + nodes_.size() - 1)};
}

Loop Expression::loop_over(const Tensor& out) const {
  SmallVector<const Tensor*, kMaxInputs + 1> operands{&out};
  for (const Input& each : inputs_) operands.push_back(each.tensor);
  return Loop(operands);
}

void Term::write_to(const Tensor& out) const {
  TENON_ASSERT(slot == expression->value().slot);
  const TensorImpl& target = impl(out);
  if (target.numel == 0 || target.device.is_meta()) return;
  if (expression->is_complex() || isComplexType(target.dtype))
    return evaluate_complex(*expression, out);
  const Loop loop = expression->loop_over(out);
  if (target.device.is_cpu()) return evaluate_cpu(*expression, loop, out);
  const DeviceGuard guard(target.device);
  evaluate_cuda(*expression, loop, out);
}

// The first case of add and of sub is for an alpha of 1, and does not read it.
Term operator+(Term left, Term right) {
  return left.expression->apply(formulas::add_Tensor_0, {left, right, right});
}

Term operator-(Term left, Term right) {
  return left.expression->apply(formulas::sub_Tensor_0, {left, right, right});
}

Term operator*(Term left, Term right) {
  return left.expression->apply(formulas::mul_Tensor, {left, right});
}

Term operator/(Term left, Term right) {
  return left.expression->apply(formulas::div_Tensor, {left, right});
}

Term rsqrt(Term value) { return value.expression->apply(formulas::rsqrt_default, value); }
Term relu(Term value) { return value.expression->apply(formulas::relu_default, value); }
Term exp(Term value) { return value.expression->apply(formulas::exp_default, value); }
Term tanh(Term value) { return value.expression->apply(formulas::tanh_default, value); }
Term sigmoid(Term value) { return value.expression->apply(formulas::sigmoid_default, value); }

}  // namespace tenon::native

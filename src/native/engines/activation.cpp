#include "native/engines/activation.h"

#include "native/formulas.h"

namespace tenon::native {

const Formula& formula_of(Activation activation) {
  switch (activation) {
    case Activation::kNone: break;
    case Activation::kRelu: return formulas::relu_default;
    case Activation::kGeluTanh: return formulas::gelu_default_1;
    case Activation::kGelu: return formulas::gelu_default_0;
    case Activation::kSilu: return formulas::silu_default;
    case Activation::kHardswish: return formulas::hardswish_default;
  }
  fail_internally("the absent activation has no formula");
}

Term activated(Term value, Activation activation) {
  if (activation == Activation::kNone) return value;
  return value.expression->apply(formula_of(activation), value);
}

std::optional<kernel::Activation> as_kernel_activation(Activation activation) {
  switch (activation) {
    case Activation::kNone: return kernel::Activation::kNone;
    case Activation::kRelu: return kernel::Activation::kRelu;
    case Activation::kSilu: return kernel::Activation::kSilu;
    case Activation::kHardswish: return kernel::Activation::kHardswish;
    case Activation::kGeluTanh:
    case Activation::kGelu: break;
  }
  return std::nullopt;
}

}  // namespace tenon::native

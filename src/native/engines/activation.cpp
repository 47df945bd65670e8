#include "native/engines/activation.h"

#include "native/formulas.h"

namespace tenon::native {

Term activated(Term value, Activation activation) {
  Expression& expression = *value.expression;
  switch (activation) {
    case Activation::kNone: break;
    case Activation::kRelu: return relu(value);
    case Activation::kGeluTanh: return expression.apply(formulas::gelu_default_1, value);
    case Activation::kGelu: return expression.apply(formulas::gelu_default_0, value);
    case Activation::kSilu: return expression.apply(formulas::silu_default, value);
    case Activation::kHardswish: return expression.apply(formulas::hardswish_default, value);
  }
  return value;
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

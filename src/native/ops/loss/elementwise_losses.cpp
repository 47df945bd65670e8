// The losses that compare each element with its target, and their gradients. Each is one kernel,
// which works in the compute dtype and rounds once at the end.
#include <tenon/functions.h>
#include <tenon/tensor_operators.h>

#include <numbers>

#include "core/function_ref.h"
#include "native/declarations.h"
#include "native/dispatch/entry.h"
#include "native/dispatch/pointwise.h"
#include "native/engines/assertions.h"
#include "native/engines/kernel_program.h"
#include "native/formulas.h"
#include "native/ops/loss/losses.h"

namespace tenon::native {
namespace {

Shape common_shape(const Tensor& self, const Tensor& target) {
  Shape shape(self.sizes());
  TENON_CHECK(broadcast_into(shape, target.sizes()),
              "expected target to broadcast with shape {}, got shape {}", self.sizes(),
              target.sizes());
  return shape;
}

ScalarType common_dtype(const Tensor& self, const Tensor& target) {
  const ScalarType dtype = native::result_type(self, target);
  TENON_CHECK(isFloatingType(dtype), "expected self or target of a floating dtype, got {}", dtype);
  return dtype;
}

// Builds the program of a loss or of its gradient.
class Loss {
  Shape shape_;
  ScalarType dtype_;
  Device device_;
  int64_t reduction_;
  KernelProgram program_;

 public:
  Loss(const Tensor& self, const Tensor& target, int64_t reduction)
      : shape_(common_shape(self, target)),
        dtype_(common_dtype(self, target)),
        device_((is_host_scalar(self) ? target : self).device()),
        reduction_(reduction),
        program_(shape_, reduction == kNone ? 0 : ~uint64_t{0}, dtype_, device_),
        self(program_.load(self)),
        target(program_.load(target)) {
    check_reduction(reduction);
  }

  const KernelValue self, target;

  KernelValue load(const char* name, const Tensor& tensor) {
    TENON_CHECK(broadcasts_to(tensor.sizes(), shape_),
                "expected {} to broadcast to shape {}, got shape {}", name, shape_, tensor.sizes());
    return program_.load(tensor);
  }

  KernelValue weighted(KernelValue value, const Tensor& weight) {
    return weight.defined() ? value * load("weight", weight) : value;
  }

  // Returns the values, their mean or their sum. Unreduced values get the strides of a pointwise
  // result of `models`, or with none are contiguous.
  Tensor run(KernelValue values, ArrayRef<const Tensor*> models,
             std::optional<ScalarType> dtype = nullopt) {
    TensorSpec spec{.dtype = dtype.value_or(dtype_)};
    if (reduction_ == kNone) {
      spec.shape = shape_;
      if (!models.empty()) spec.strides = pointwise_strides(shape_, models, /*has_numbers=*/false);
    } else {
      values = reduction_ == kSum ? row_sum(values) : row_sum(values) / program_.row_length();
    }
    Tensor out = allocate(spec, device_);
    program_.store(out, values);
    program_.run();
    return out;
  }
};

// Returns the gradient for self, given the derivative of each element's loss.
Tensor gradient(const Tensor& grad_output, const Tensor& self, const Tensor& target,
                int64_t reduction, FunctionRef<KernelValue(Loss&)> slope,
                ArrayRef<const Tensor*> models = {}) {
  check_reduction(reduction);
  check_dtype("self", self, kFloatingDtypes);
  Loss loss(self, target, kNone);
  const KernelValue chained = slope(loss) * loss.load("grad_output", grad_output);
  return loss.run(reduction == kMean ? chained / static_cast<double>(self.numel()) : chained,
                  models, self.scalar_type());
}

Tensor floating(const Tensor& self, const Tensor& target) {
  return isFloatingType(native::result_type(self, target)) ? self : self.to(kFloat);
}

KernelValue clamped(KernelValue value, double limit) {
  return KernelProgram::apply(formulas::clamp_default_0, {value, -limit, limit});
}

}  // namespace

Tensor mse_loss(const Tensor& self, const Tensor& target, int64_t reduction) {
  Loss loss(self, target, reduction);
  return loss.run(KernelProgram::apply(formulas::squared_difference, {loss.self, loss.target}),
                  {&self, &target});
}

Tensor mse_loss_backward(const Tensor& grad_output, const Tensor& self, const Tensor& target,
                         int64_t reduction) {
  return gradient(grad_output, self, target, reduction,
                  [](Loss& loss) { return (loss.self - loss.target) * 2; });
}

Tensor l1_loss(const Tensor& self, const Tensor& target, int64_t reduction) {
  if (self.is_complex() || target.is_complex()) {
    check_reduction(reduction);
    const Tensor losses = self.sub(target).abs();
    return reduced(losses, reduction, losses.scalar_type());
  }
  Loss loss(self, target, reduction);
  return loss.run(abs(loss.self - loss.target), {&self, &target});
}

Tensor smooth_l1_loss(const Tensor& self, const Tensor& target, int64_t reduction, double beta) {
  TENON_CHECK(beta >= 0, "expected a beta that is not negative, got {}", beta);
  Loss loss(self, target, reduction);
  const KernelValue distance = abs(loss.self - loss.target);
  return loss.run(select(distance < beta, distance * distance / (2 * beta), distance - beta / 2),
                  {&self, &target});
}

Tensor smooth_l1_loss_backward(const Tensor& grad_output, const Tensor& self, const Tensor& target,
                               int64_t reduction, double beta) {
  TENON_CHECK(beta >= 0, "expected a beta that is not negative, got {}", beta);
  return gradient(grad_output, self, target, reduction, [&](Loss& loss) {
    const KernelValue error = loss.self - loss.target;
    return beta > 0 ? clamped(error / beta, 1)
                    : KernelProgram::apply(formulas::sign_default, error);
  });
}

Tensor huber_loss(const Tensor& self, const Tensor& target, int64_t reduction, double delta) {
  TENON_CHECK(delta > 0, "expected a positive delta, got {}", delta);
  Loss loss(self, target, reduction);
  const KernelValue distance = abs(loss.self - loss.target);
  return loss.run(
      select(distance < delta, distance * distance * 0.5, (distance - delta / 2) * delta),
      {&self, &target});
}

Tensor huber_loss_backward(const Tensor& grad_output, const Tensor& self, const Tensor& target,
                           int64_t reduction, double delta) {
  TENON_CHECK(delta > 0, "expected a positive delta, got {}", delta);
  return gradient(grad_output, self, target, reduction,
                  [&](Loss& loss) { return clamped(loss.self - loss.target, delta); });
}

Tensor kl_div(const Tensor& self, const Tensor& target, int64_t reduction, bool log_target) {
  check_dtype("target", target, kFloatingDtypes);
  Loss loss(self, target, reduction);
  const KernelValue wanted = loss.target;
  return loss.run(log_target ? exp(wanted) * (wanted - loss.self)
                             : KernelProgram::apply(formulas::xlogy_Tensor, {wanted, wanted}) -
                                   wanted * loss.self,
                  {&target, &self});
}

// As in ATen, a logarithm is at least -100, which keeps the loss finite.
Tensor binary_cross_entropy(const Tensor& self, const Tensor& target, const Tensor& weight,
                            int64_t reduction) {
  TENON_CHECK(target.sizes() == self.sizes(), "expected a target of shape {} like self, got {}",
              self.sizes(), target.sizes());
  check_same_dtype("target", target, "self", self);
  require_within({self, target}, 0, 1, "binary_cross_entropy",
                 "expected the elements of self and target in [0, 1]");
  Loss loss(self, target, reduction);
  const KernelValue log_of_rest = log1p(0 - loss.self);
  const KernelValue losses =
      larger(log_of_rest, -100) * (loss.target - 1) - larger(log(loss.self), -100) * loss.target;
  return loss.run(loss.weighted(losses, weight), {&self});
}

Tensor binary_cross_entropy_backward(const Tensor& grad_output, const Tensor& self,
                                     const Tensor& target, const Tensor& weight,
                                     int64_t reduction) {
  constexpr double kLeastDivisor = 1e-12F;  // ATen uses this float32 value for every dtype.
  check_shape("target", target, self.sizes());
  const auto slope = [&](Loss& loss) {
    const KernelValue variance = larger((1 - loss.self) * loss.self, kLeastDivisor);
    return loss.weighted((loss.self - loss.target) / variance, weight);
  };
  return gradient(grad_output, self, target, reduction, slope, {&self, &target});
}

Tensor binary_cross_entropy_with_logits(const Tensor& self, const Tensor& target,
                                        const Tensor& weight, const Tensor& pos_weight,
                                        int64_t reduction) {
  check_dtype("target", target, kFloatingDtypes);
  TENON_CHECK(broadcasts_to(self.sizes(), target.sizes()),
              "expected self to broadcast to target of shape {}, got shape {}", target.sizes(),
              self.sizes());
  Loss loss(self, target, reduction);
  KernelValue log_probability = KernelProgram::apply(formulas::log_sigmoid_default, loss.self);
  if (pos_weight.defined())
    log_probability =
        log_probability * multiply_add(loss.load("pos_weight", pos_weight) - 1, loss.target, 1);
  return loss.run(loss.weighted((1 - loss.target) * loss.self - log_probability, weight), {&target},
                  target.scalar_type());
}

Tensor soft_margin_loss(const Tensor& self, const Tensor& target, int64_t reduction) {
  Loss loss(self, target, reduction);
  const KernelValue agreement = loss.self * loss.target;
  return loss.run(larger(0 - agreement, 0) + log1p(exp(0 - abs(agreement))), {},
                  self.scalar_type());
}

Tensor hinge_embedding_loss(const Tensor& self, const Tensor& target, double margin,
                            int64_t reduction) {
  Loss loss(self, target, reduction);
  return loss.run(select(equals(loss.target, 1), 0, larger(margin - loss.self, 0)) +
                      select(equals(loss.target, -1), 0, loss.self),
                  {&target, &self}, self.scalar_type());
}

Tensor margin_ranking_loss(const Tensor& input1, const Tensor& input2, const Tensor& target,
                           double margin, int64_t reduction) {
  TENON_CHECK(input1.dim() == input2.dim() && input1.dim() == target.dim(),
              "expected tensors with equally many dimensions, got shapes {}, {} and {}",
              input1.sizes(), input2.sizes(), target.sizes());
  const Tensor lead = floating(input1, input2) - input2;
  Loss loss(lead, target, reduction);
  return loss.run(larger(margin - loss.target * loss.self, 0), {&target, &lead});
}

Tensor poisson_nll_loss(const Tensor& input, const Tensor& target, bool log_input, bool full,
                        double eps, int64_t reduction) {
  const Tensor rates = floating(input, target);
  Loss loss(rates, target, reduction);
  const KernelValue x = loss.self, count = loss.target;
  KernelValue value = log_input ? exp(x) - count * x : x - count * log(x + eps);
  if (full) {
    const KernelValue stirling =
        count * log(count) - count + log(count * (2 * std::numbers::pi)) / 2;
    value = value + select(at_most(count, 1), 0, stirling);
  }
  return loss.run(value, {&rates, &target});
}

}  // namespace tenon::native

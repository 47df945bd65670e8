// The gradients of the losses. They work in the compute dtype, and round once at the end.
#include <tenon/functions.h>
#include <tenon/tensor_operators.h>

#include "native/declarations.h"
#include "native/dispatch/entry.h"
#include "native/ops/loss/losses.h"

namespace tenon::native {
namespace {

// Applies the chain rule and the reduction to `slopes`, the derivative of each element's loss,
// which it overwrites.
Tensor chained(const Tensor& slopes, const Tensor& grad_output, const Tensor& self,
               int64_t reduction) {
  check_reduction(reduction);
  slopes.mul_(grad_output);
  if (reduction == kMean) slopes.div_(self.numel());
  return slopes.to(self.scalar_type());
}

Tensor error_of(const Tensor& self, const Tensor& target) {
  check_dtype("self", self, kFloatingDtypes);
  return widened(self) - target;
}

}  // namespace

Tensor mse_loss_backward(const Tensor& grad_output, const Tensor& self, const Tensor& target,
                         int64_t reduction) {
  return chained(error_of(self, target).mul_(2), grad_output, self, reduction).contiguous();
}

Tensor smooth_l1_loss_backward(const Tensor& grad_output, const Tensor& self, const Tensor& target,
                               int64_t reduction, double beta) {
  TENON_CHECK(beta >= 0, "expected a beta that is not negative, got {}", beta);
  const Tensor error = error_of(self, target);
  return chained(beta > 0 ? error.div_(beta).clamp_(-1, 1) : error.sign_(), grad_output, self,
                 reduction)
      .contiguous();
}

Tensor huber_loss_backward(const Tensor& grad_output, const Tensor& self, const Tensor& target,
                           int64_t reduction, double delta) {
  TENON_CHECK(delta > 0, "expected a positive delta, got {}", delta);
  return chained(error_of(self, target).clamp_(-delta, delta), grad_output, self, reduction)
      .contiguous();
}

Tensor binary_cross_entropy_backward(const Tensor& grad_output, const Tensor& self,
                                     const Tensor& target, const Tensor& weight,
                                     int64_t reduction) {
  constexpr double kLeastDivisor = 1e-12F;  // ATen uses this float32 value for every dtype.
  check_shape("target", target, self.sizes());
  const Tensor probability = widened(self);
  const Tensor slopes =
      error_of(self, target).div_((1 - probability).mul_(probability).clamp_min_(kLeastDivisor));
  return chained(weight.defined() ? slopes.mul_(weight) : slopes, grad_output, self, reduction);
}

Tensor nll_loss_backward(const Tensor& grad_output, const Tensor& self, const Tensor& target,
                         const Tensor& weight, int64_t reduction, int64_t ignore_index,
                         const Tensor& total_weight) {
  check_reduction(reduction);
  const Tensor classes = class_targets(self, target);
  const Tensor weights = class_weights(self, weight);
  if (reduction == kNone && self.dim() > 1) {
    check_shape("grad_output", grad_output, classes.sizes());
  } else {
    TENON_CHECK(grad_output.numel() == 1, "expected grad_output of one element, got shape {}",
                grad_output.sizes());
  }
  TENON_CHECK(total_weight.numel() == 1, "expected total_weight of one element, got shape {}",
              total_weight.sizes());
  const Tensor ignored = classes == ignore_index;
  const Tensor index = classes.masked_fill(ignored, 0);
  const Tensor grad = grad_output.numel() == 1 ? grad_output.view(IntArrayRef()) : grad_output;
  const Tensor values = widened(grad.to(self.device())).expand(classes.sizes()).neg();
  if (weights.defined()) values.mul_(weights.take(index));
  if (reduction == kMean) values.div_(total_weight.view(IntArrayRef()));
  const int64_t dim = class_dim(self);
  return self.new_zeros(self.sizes())
      .scatter_(dim, index.unsqueeze(dim),
                values.masked_fill_(ignored, 0).to(self.scalar_type()).unsqueeze(dim));
}

}  // namespace tenon::native

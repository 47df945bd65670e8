// The losses over classes, and their gradient. They work in the compute dtype, and round once at
// the end.
#include "native/ops/loss/losses.h"

#include <tenon/functions.h>
#include <tenon/tensor_operators.h>

#include "native/declarations.h"
#include "native/dispatch/entry.h"
#include "native/dispatch/layer_arguments.h"
#include "native/engines/gather_scatter.h"

namespace tenon::native {
namespace {

// Holds each sample's weight and its weighted negative log-likelihood. Both are 0 for a sample
// whose target is `ignore_index`.
struct ClassLosses {
  ClassLosses(const Tensor& scores, const Tensor& target, const Tensor& weight,
              int64_t ignore_index) {
    const int64_t dim = class_dim(scores);
    const Tensor classes = class_targets(scores, target);
    ignored = classes == ignore_index;
    const Tensor index = classes.masked_fill(ignored, 0).unsqueeze(dim);
    const Tensor chosen = scores.new_empty(index.sizes());
    gather_indexed(along("nll_loss", chosen, scores, dim, index));
    losses = widened(chosen.squeeze(dim)).neg_();
    weights = (weight.defined() ? weight.take(index.squeeze(dim)) : tenon::ones_like(losses))
                  .masked_fill_(ignored, 0);
    losses.mul_(weights).masked_fill_(ignored, 0);
  }

  Tensor finish(int64_t reduction, ScalarType dtype) const {
    return reduction == kMean ? losses.sum().div_(weights.sum()).to(dtype)
                              : reduced(losses, reduction, dtype);
  }

  Tensor ignored, weights, losses;
};

}  // namespace

Tensor reduced(const Tensor& losses, int64_t reduction, ScalarType dtype) {
  check_reduction(reduction);
  if (reduction == kNone) return losses.to(dtype);
  return (reduction == kMean ? losses.mean() : losses.sum()).to(dtype);
}

Tensor class_weights(const Tensor& self, const Tensor& weight) {
  const int64_t classes = self.size(class_dim(self));
  check_same_dtype("weight", weight, "self", self);
  TENON_CHECK(!weight.defined() || weight.sizes() == IntArrayRef(classes),
              "expected a weight for each of {} classes, got shape {}", classes, weight.sizes());
  return widened(weight);
}

Tensor class_targets(const Tensor& self, const Tensor& target) {
  const int64_t dim = class_dim(self);
  Shape shape(self.sizes());
  shape.erase(dim);
  check_dtype("target", target, dtype_set(kLong, kByte));
  TENON_CHECK(
      target.sizes() == IntArrayRef(shape) || (dim == 0 && target.sizes() == IntArrayRef(1)),
      "expected a target of shape {} for self of shape {}, got {}", shape, self.sizes(),
      target.sizes());
  return target.view(shape).to(kLong);
}

Tensor nll_loss(const Tensor& self, const Tensor& target, const Tensor& weight, int64_t reduction,
                int64_t ignore_index) {
  return ClassLosses(self, target, class_weights(self, weight), ignore_index)
      .finish(reduction, self.scalar_type());
}

std::tuple<Tensor, Tensor> nll_loss_forward(const Tensor& self, const Tensor& target,
                                            const Tensor& weight, int64_t reduction,
                                            int64_t ignore_index) {
  const ClassLosses samples(self, target, class_weights(self, weight), ignore_index);
  const bool sums_weights = reduction != kNone || self.dim() == 1;
  return {samples.finish(reduction, self.scalar_type()),
          sums_weights ? samples.weights.sum().to(self.scalar_type()) : self.new_zeros({})};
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

Tensor cross_entropy_loss(const Tensor& self, const Tensor& target, const Tensor& weight,
                          int64_t reduction, int64_t ignore_index, double label_smoothing) {
  TENON_CHECK(label_smoothing >= 0 && label_smoothing <= 1,
              "expected label_smoothing in [0, 1], got {}", label_smoothing);
  const int64_t dim = class_dim(self);
  const Tensor weights = class_weights(self, weight);
  const Tensor scores = self.log_softmax(dim, compute_dtype(self.scalar_type()));
  const double uniform = label_smoothing / static_cast<double>(self.size(dim));
  const auto weighted_scores = [&] {
    return weight.defined() ? scores * per_channel(weights, self.dim() + 1 - dim) : scores;
  };
  if (target.sizes() == self.sizes()) {  // The target holds probabilities.
    check_dtype("target", target, kFloatingDtypes);
    TENON_CHECK(ignore_index < 0, "expected no ignore_index with a target of probabilities, got {}",
                ignore_index);
    const Tensor losses =
        (weighted_scores() * (widened(target) * (1 - label_smoothing) + uniform)).sum(dim).neg_();
    return reduced(losses, reduction, native::result_type(self, target));
  }
  const ClassLosses samples(scores, target, weights, ignore_index);
  if (label_smoothing > 0)
    samples.losses.mul_(1 - label_smoothing)
        .sub_(weighted_scores().sum(dim).masked_fill_(samples.ignored, 0), uniform);
  return samples.finish(reduction, self.scalar_type());
}

}  // namespace tenon::native

// The losses. They work in the compute dtype, and round once at the end.
#include "native/ops/loss/losses.h"

#include <tenon/functions.h>
#include <tenon/tensor_operators.h>

#include "native/declarations.h"
#include "native/dispatch/entry.h"
#include "native/dispatch/layer_arguments.h"
#include "native/engines/assertions.h"
#include "native/engines/gather_scatter.h"

namespace tenon::native {
namespace {

struct AbsoluteError {
  AbsoluteError(const Tensor& self, const Tensor& target)
      : dtype(native::result_type(self, target)) {
    TENON_CHECK(isFloatingType(dtype), "expected self or target of a floating dtype, got {}",
                dtype);
    values = self.to(compute_dtype(dtype)).sub(target).abs_().to(compute_dtype(dtype));
  }

  ScalarType dtype;  // The loss is returned in this dtype.
  Tensor values;     // These are |self - target| in the compute dtype.
};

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

Tensor weighted(const Tensor& losses, const Tensor& weight) {
  return weight.defined() ? losses.mul_(weight) : losses;
}

void check_like_self(const Tensor& self, const Tensor& target) {
  TENON_CHECK(target.sizes() == self.sizes(), "expected a target of shape {} like self, got {}",
              self.sizes(), target.sizes());
}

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

Tensor mse_loss(const Tensor& self, const Tensor& target, int64_t reduction) {
  const AbsoluteError error(self, target);
  return reduced(error.values.mul_(error.values), reduction, error.dtype);
}

Tensor l1_loss(const Tensor& self, const Tensor& target, int64_t reduction) {
  const AbsoluteError error(self, target);
  return reduced(error.values, reduction, error.dtype);
}

Tensor smooth_l1_loss(const Tensor& self, const Tensor& target, int64_t reduction, double beta) {
  TENON_CHECK(beta >= 0, "expected a beta that is not negative, got {}", beta);
  const AbsoluteError error(self, target);
  const Tensor& distance = error.values;
  return reduced(
      tenon::where(distance < beta, distance * distance / (2 * beta), distance - beta / 2),
      reduction, error.dtype);
}

Tensor huber_loss(const Tensor& self, const Tensor& target, int64_t reduction, double delta) {
  TENON_CHECK(delta > 0, "expected a positive delta, got {}", delta);
  const AbsoluteError error(self, target);
  const Tensor& distance = error.values;
  return reduced(
      tenon::where(distance < delta, distance * distance / 2, (distance - delta / 2) * delta),
      reduction, error.dtype);
}

Tensor kl_div(const Tensor& self, const Tensor& target, int64_t reduction, bool log_target) {
  check_dtype("target", target, kFloatingDtypes);
  const Tensor wanted = widened(target);
  return reduced(log_target ? wanted.exp() * (wanted - self) : wanted.xlogy(wanted) - wanted * self,
                 reduction, native::result_type(self, target));
}

// As in ATen, a logarithm is at least -100, which keeps the loss finite.
Tensor binary_cross_entropy(const Tensor& self, const Tensor& target, const Tensor& weight,
                            int64_t reduction) {
  check_like_self(self, target);
  check_same_dtype("target", target, "self", self);
  require((self >= 0) & (self <= 1) & (target >= 0) & (target <= 1), "binary_cross_entropy",
          "expected the elements of self and target in [0, 1]");
  const Tensor probability = widened(self);
  const Tensor wanted = widened(target);
  const Tensor losses = probability.neg()
                            .log1p_()
                            .clamp_min_(-100)
                            .mul_(wanted - 1)
                            .addcmul_(wanted, probability.log().clamp_min_(-100), -1);
  return reduced(weighted(losses, weight), reduction, self.scalar_type());
}

Tensor binary_cross_entropy_with_logits(const Tensor& self, const Tensor& target,
                                        const Tensor& weight, const Tensor& pos_weight,
                                        int64_t reduction) {
  const Tensor logits = widened(self);
  const Tensor wanted = widened(target);
  const Tensor log_probability = tenon::log_sigmoid(logits);
  if (pos_weight.defined()) log_probability.mul_((widened(pos_weight) - 1) * wanted + 1);
  return reduced(weighted((1 - wanted).mul_(logits).sub_(log_probability), weight), reduction,
                 target.scalar_type());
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

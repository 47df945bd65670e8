// The losses over classes, and their gradient. They work in the compute dtype, and round once at
// the end.
#include "native/ops/loss/losses.h"

#include <tenon/functions.h>
#include <tenon/tensor_operators.h>

#include "native/declarations.h"
#include "native/dispatch/entry.h"
#include "native/dispatch/layer_arguments.h"
#include "native/engines/each.h"
#include "native/engines/gather_scatter.h"
#include "native/engines/kernel_program.h"
#include "native/portable/class_loss.h"

namespace tenon::native {
namespace {

// Returns [batch, classes, positions].
Shape by_class(const Tensor& scores) {
  return Shape(IntArrayRef(around_dim(scores, class_dim(scores))));
}

// `scores` has the shape that by_class() gives, and `classes` is contiguous.
kernel::ClassTargets describe(Each& each, const Tensor& scores, const Tensor& classes,
                              const Tensor& weights, int64_t ignore_index) {
  const int64_t count = scores.size(1);
  const bool has_others =
      classes.is_cpu() && classes.numel() > 0 && !are_within_cpu(classes, 0, count - 1);
  kernel::Indices targets = describe_indices(
      each, "nll_loss", has_others ? classes.masked_fill(classes == ignore_index, 0) : classes,
      count, 1, /*wraps=*/false);
  targets.data = each.address(classes);
  return {each.view<3>(scores), targets, each.view<1>(weights), ignore_index};
}

// Holds each sample's weight and its weighted negative log-likelihood. Both are 0 for a sample
// whose target is `ignore_index`.
struct ClassLosses {
  ClassLosses(const Tensor& scores, const Tensor& target, const Tensor& weight,
              int64_t ignore_index)
      : classes(class_targets(scores, target).contiguous()),
        losses(scores.new_empty(classes.sizes(), compute_dtype(scores.scalar_type()))),
        weights(tenon::empty_like(losses)) {
    const Tensor table = scores.reshape(by_class(scores));
    const std::array<int64_t, 2> samples{table.size(0), table.size(2)};
    Each each(scores);
    each.run(
        kernel::ClassLoss{describe(each, table, classes, weight, ignore_index),
                          each.view<2>(losses.view(samples)), each.view<2>(weights.view(samples))},
        samples);
  }

  // It also fills any 0-d `total_weight`.
  Tensor finish(int64_t reduction, ScalarType dtype, const Tensor& total_weight = {}) const {
    check_reduction(reduction);
    Tensor out = reduction == kNone ? losses.to(dtype) : losses.new_empty({}, dtype);
    KernelProgram program(losses, ~uint64_t{0});
    const KernelValue loss = row_sum(program.load(losses)), weight = row_sum(program.load(weights));
    if (reduction != kNone) program.store(out, reduction == kMean ? loss / weight : loss);
    if (total_weight.defined()) program.store(total_weight, weight);
    program.run();
    return out;
  }

  Tensor classes, losses, weights;
};

// It also fills any 0-d `total_weight`.
Tensor likelihood_loss(const Tensor& self, const Tensor& target, const Tensor& weight,
                       int64_t reduction, int64_t ignore_index, const Tensor& total_weight = {}) {
  const Tensor weights = class_weights(self, weight);
  if (reduction != kMean && reduction != kSum)
    return ClassLosses(self, target, weights, ignore_index)
        .finish(reduction, self.scalar_type(), total_weight);
  const Tensor classes = class_targets(self, target).contiguous(),
               table = self.reshape(by_class(self));
  Tensor out = self.new_empty({});
  Each each(self);
  const int64_t part_size =
      std::max<int64_t>(ceil_div(classes.numel(), 1024), self.is_cpu() ? 4096 : 1024);
  const int64_t parts = std::max<int64_t>(ceil_div(classes.numel(), part_size), 1);
  const Tensor partials = parts > 1 ? self.new_empty(2 * parts, kDouble) : Tensor();
  kernel::ClassLossTotal work{describe(each, table, classes, weights, ignore_index),
                              each.address(out),
                              each.address(total_weight),
                              reduction == kMean,
                              kernel::Divider::by(table.size(2)),
                              static_cast<double*>(each.address(partials)),
                              part_size,
                              parts,
                              false};
  each.run(work, {parts, each.team()}, {.cost = 8 * part_size});
  work.adds_partials = true;
  if (parts > 1) each.run(work, {1, each.team()});
  return out;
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

Tensor nll_loss(const Tensor& self, const Tensor& target, const Tensor& weight, int64_t reduction,
                int64_t ignore_index) {
  return likelihood_loss(self, target, weight, reduction, ignore_index);
}

std::tuple<Tensor, Tensor> nll_loss_forward(const Tensor& self, const Tensor& target,
                                            const Tensor& weight, int64_t reduction,
                                            int64_t ignore_index) {
  const bool sums_weights = reduction != kNone || self.dim() == 1;
  const Tensor total_weight = sums_weights ? self.new_empty({}) : self.new_zeros({});
  return {likelihood_loss(self, target, weight, reduction, ignore_index,
                          sums_weights ? total_weight : Tensor()),
          total_weight};
}

Tensor nll_loss_backward(const Tensor& grad_output, const Tensor& self, const Tensor& target,
                         const Tensor& weight, int64_t reduction, int64_t ignore_index,
                         const Tensor& total_weight) {
  check_reduction(reduction);
  const Tensor classes = class_targets(self, target).contiguous();
  const Tensor weights = class_weights(self, weight);
  if (reduction == kNone && self.dim() > 1) {
    check_shape("grad_output", grad_output, classes.sizes());
  } else {
    TENON_CHECK(grad_output.numel() == 1, "expected grad_output of one element, got shape {}",
                grad_output.sizes());
  }
  TENON_CHECK(total_weight.numel() == 1, "expected total_weight of one element, got shape {}",
              total_weight.sizes());
  Tensor out = self.new_zeros(self.sizes());
  const Tensor table = out.view(by_class(self));
  const std::array<int64_t, 2> samples{table.size(0), table.size(2)};
  const Tensor given = grad_output.to(self.options()), total = total_weight.to(self.options());
  const Tensor grad =
      given.numel() == 1 ? given.view(IntArrayRef()).expand(samples) : given.reshape(samples);
  Each each(out);
  each.run(kernel::ClassLossGradient{describe(each, table, classes, weights, ignore_index),
                                     each.view<2>(grad),
                                     reduction == kMean ? each.address(total) : nullptr},
           samples);
  return out;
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
        .sub_(weighted_scores().sum(dim).masked_fill_(samples.classes == ignore_index, 0), uniform);
  return samples.finish(reduction, self.scalar_type());
}

}  // namespace tenon::native

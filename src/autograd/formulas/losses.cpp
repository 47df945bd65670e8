// The losses, as operators that have gradients.
#include <tenon/autograd.h>
#include <tenon/from_memory.h>

#include "autograd/formulas/formulas.h"
#include "native/engines/kernel_program.h"

namespace tenon::autograd {
namespace {

enum Reduction { kNone, kMean, kSum };

// Returns each sample's loss from logits [N, C, ...], and keeps no probabilities. A language
// model's would be its largest tensor, and three more of that size would pass through the backward
// pass.
struct ClassLosses : Function<ClassLosses> {
  static Tensor forward(AutogradContext* context, const Tensor& logits, const Tensor& classes) {
    const Tensor levels = logits.new_empty(classes.sizes(), compute_dtype(logits.scalar_type()));
    native::KernelProgram program(logits, 1 << 1);
    const native::KernelValue x = program.load(logits), largest = row_max(x);
    program.store(levels, largest + log(row_sum(exp(x - largest))));
    program.run();
    context->save_for_backward({logits, classes, levels});
    return levels - logits.gather(1, classes);
  }

  static variable_list backward(AutogradContext* context, const variable_list& grads) {
    const variable_list saved = context->get_saved_variables();
    const Tensor &logits = saved[0], &classes = saved[1], &grad = grads[0];
    if (GradMode::is_enabled())
      return {(logits.softmax(1, grad.scalar_type()) * grad).scatter_add(1, classes, -grad), {}};
    const Tensor out = tenon::empty_like(logits);
    const Tensor numbers = per_channel(tenon::arange(logits.size(1), grad.options()), logits.dim());
    native::KernelProgram program(logits, 1 << 1);
    const native::KernelValue probability = exp(program.load(logits) - program.load(saved[2]));
    const native::KernelValue is_target = equals(program.load(numbers), program.load(classes));
    program.store(out, (probability - is_target) * program.load(grad));
    program.run();
    return {out, {}};
  }
};

// A float32 holds the number of a class exactly up to this.
constexpr int64_t kMostFusedClasses = 1 << 24;

}  // namespace

Tensor reduced(const Tensor& losses, int64_t reduction) {
  TENON_CHECK(reduction >= kNone && reduction <= kSum, "expected a reduction of 0, 1 or 2, got {}",
              reduction);
  return reduction == kNone ? losses : reduction == kMean ? losses.mean() : losses.sum();
}

Tensor per_loss(const Tensor& grad, const Tensor& like, int64_t reduction) {
  return reduction == kMean ? grad / like.numel() : grad;
}

Tensor weighted(const Tensor& values, const Tensor& weight) {
  return weight.defined() ? values * weight : values;
}

Tensor cross_entropy(const Tensor& logits, const Tensor& target, const Tensor& weight,
                     int64_t reduction, int64_t ignore_index, double smoothing) {
  // The operator checks the arguments, and does no work on the meta device.
  const auto on_meta = [](const Tensor& x) {
    return x.defined() ? tenon::empty_like(x, kMeta) : x;
  };
  const Tensor model = tenon::cross_entropy_loss(on_meta(logits), on_meta(target), on_meta(weight),
                                                 reduction, ignore_index, smoothing);
  const Tensor x = logits.dim() == 1 ? logits.unsqueeze(0) : logits;
  const ScalarType compute = compute_dtype(x.scalar_type());
  const Tensor weights = weight.defined() ? weight.to(compute) : weight;
  const auto scores = [&] {
    return weighted(x.log_softmax(1, compute), per_channel(weights, x.dim()));
  };
  const auto finish = [&](const Tensor& loss) {
    return loss.reshape(model.sizes()).to(model.scalar_type());
  };
  const double uniform = smoothing / static_cast<double>(x.size(1));
  if (target.sizes() == logits.sizes())
    return finish(reduced(-(scores() * (target * (1 - smoothing) + uniform)).sum(1), reduction));

  Shape shape(x.sizes());
  shape[1] = 1;
  const Tensor is_ignored = target.reshape(shape) == ignore_index;
  const Tensor classes = target.reshape(shape).to(kLong).masked_fill(is_ignored, 0);
  const Tensor own_weights =
      weights.defined() ? tenon::embedding(weights.unsqueeze(1), classes).squeeze(-1) : weights;
  Tensor losses =
      weighted(x.size(1) <= kMostFusedClasses ? ClassLosses::apply(x, classes)
                                              : -x.log_softmax(1, compute).gather(1, classes),
               own_weights);
  if (smoothing > 0)
    losses = losses * (1 - smoothing) - scores().sum(1, /*keepdim=*/true) * uniform;
  losses = except_where(is_ignored, losses);
  if (reduction != kMean) return finish(reduced(losses, reduction));
  return finish(losses.sum() / weighted(~is_ignored, own_weights).sum());
}

Tensor poisson_losses(const Tensor& input, const Tensor& target, bool is_log, bool is_full,
                      double eps) {
  Tensor losses = is_log ? input.exp() - target * input : input - target * (input + eps).log();
  if (!is_full) return losses;
  const Tensor count = target.masked_fill(target <= 1, 1);
  return losses +
         except_where(target <= 1, count * count.log() - count + (count * (2 * kPi)).log() / 2);
}

Tensor cosine_losses(const Tensor& a, const Tensor& b, const Tensor& target, double margin) {
  constexpr double kEpsilon = 1e-12;
  const Tensor squares = ((a * a).sum(-1) + kEpsilon) * ((b * b).sum(-1) + kEpsilon);
  const Tensor cosine = (a * b).sum(-1) / squares.sqrt();
  return only_where(target == 1, 1 - cosine) +
         only_where(target == -1, (cosine - margin).clamp_min(0));
}

Tensor margin_losses(const Tensor& scores, const Tensor& target, const Scalar& p,
                     const Scalar& margin, const Tensor& weight) {
  const Tensor model = tenon::multi_margin_loss(scores.detach(), target, p, margin,
                                                weight.defined() ? weight.detach() : weight, kNone);
  const Tensor x = tenon::atleast_2d(scores), classes = target.reshape({x.size(0), 1});
  const Tensor terms = (x - x.gather(1, classes) + margin).relu().pow(p).scatter(1, classes, 0);
  return weighted(terms, weight.defined() ? weight.take(classes) : weight)
      .mean(1)
      .reshape(model.sizes());
}

TensorPair label_margin_losses(const Tensor& scores, const Tensor& target, int64_t reduction) {
  const auto [model, is_target] =
      tenon::multilabel_margin_loss_forward(scores.detach(), target, kNone);
  const Tensor x = tenon::atleast_2d(scores), labels = target.reshape(x.sizes());
  const Tensor is_listed = (labels < 0).cumsum(1) == 0;
  const Tensor terms = (1 - x.gather(1, labels * is_listed).unsqueeze(2) + x.unsqueeze(1)).relu();
  const Tensor counts = is_listed.unsqueeze(2) & (is_target.reshape(x.sizes()) == 0).unsqueeze(1);
  const Tensor losses = only_where(counts, terms).sum({1, 2}) / x.size(1);
  return {reduced(losses.reshape(model.sizes()), reduction), is_target};
}

Tensor reduced_ctc_loss(const Tensor& log_probs, const Tensor& targets, IntArrayRef input_lengths,
                        IntArrayRef target_lengths, int64_t blank, int64_t reduction,
                        bool zero_infinity) {
  const bool is_single = log_probs.dim() == 2;
  Tensor losses =
      std::get<0>(tenon::_ctc_loss(is_single ? log_probs.unsqueeze(1) : log_probs, targets,
                                   input_lengths, target_lengths, blank, zero_infinity));
  if (zero_infinity) losses = except_where(losses.isposinf(), losses);
  if (reduction == kMean)
    losses = losses / tenon::tensor(target_lengths, losses.device()).clamp_min(1);
  return reduced(is_single ? losses.squeeze(0) : losses, reduction);
}

}  // namespace tenon::autograd

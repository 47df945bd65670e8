// The losses that compare rows with each other, or the scores within a row.
#include <tenon/functions.h>

#include "native/declarations.h"
#include "native/dispatch/entry.h"
#include "native/engines/assertions.h"
#include "native/engines/each.h"
#include "native/engines/kernel_program.h"
#include "native/ops/loss/losses.h"
#include "native/portable/label_margins.h"

namespace tenon::native {

Tensor cosine_embedding_loss(const Tensor& input1, const Tensor& input2, const Tensor& target,
                             double margin, int64_t reduction) {
  check_reduction(reduction);
  Shape shape(input1.sizes());
  TENON_CHECK(target.dim() <= 1 && input1.dim() == target.dim() + 1 &&
                  input2.dim() == input1.dim() && broadcast_into(shape, input2.sizes()),
              "expected two vectors and a number, or two matrices and a vector, got shapes {}, {} "
              "and {}",
              input1.sizes(), input2.sizes(), target.sizes());
  const Tensor signs = target.unsqueeze(-1);
  TENON_CHECK(broadcast_into(shape, signs.sizes()), "expected a target for each row, got shape {}",
              target.sizes());
  const ScalarType dtype = inexact_dtype(tenon::result_type(input1, input2));
  KernelProgram program(shape, uint64_t{1} << target.dim(), dtype, input1.device());
  const KernelValue a = program.load(input1), b = program.load(input2), sign = program.load(signs);
  constexpr double kEps = 1e-12;
  const KernelValue cosine =
      row_sum(a * b) / sqrt((row_sum(a * a) + kEps) * (row_sum(b * b) + kEps));
  shape.back() = 1;
  const Tensor losses = input1.new_empty(shape, compute_dtype(dtype));
  program.store(losses, select(equals(sign, 1), 1 - cosine,
                               select(equals(sign, -1), larger(cosine - margin, 0), 0)));
  program.run();
  return reduced(losses.squeeze(-1), reduction, dtype);
}

Tensor triplet_margin_loss(const Tensor& anchor, const Tensor& positive, const Tensor& negative,
                           double margin, double p, double eps, bool swap, int64_t reduction) {
  check_reduction(reduction);
  TENON_CHECK(anchor.dim() == positive.dim() && anchor.dim() == negative.dim(),
              "expected tensors with equally many dimensions, got shapes {}, {} and {}",
              anchor.sizes(), positive.sizes(), negative.sizes());
  const Tensor near = tenon::pairwise_distance(anchor, positive, p, eps);
  Tensor far = tenon::pairwise_distance(anchor, negative, p, eps);
  if (swap) far = far.minimum(tenon::pairwise_distance(positive, negative, p, eps));
  const Tensor losses = near.add(margin).sub(far).clamp_min_(0);
  return reduced(losses, reduction, losses.scalar_type());
}

Tensor multi_margin_loss(const Tensor& self, const Tensor& target, const Scalar& p,
                         const Scalar& margin, const Tensor& weight, int64_t reduction) {
  check_reduction(reduction);
  TENON_CHECK(p.toDouble() == 1 || p.toDouble() == 2, "expected a p of 1 or 2, got {}",
              p.toDouble());
  const Tensor scores = tenon::atleast_2d(self);
  TENON_CHECK(scores.dim() == 2 && scores.size(1) > 0 && target.dim() <= 1 &&
                  target.numel() == scores.size(0),
              "expected rows of scores and a target for each, got shapes {} and {}", self.sizes(),
              target.sizes());
  check_dtype("target", target, dtype_set(kLong));
  const int64_t classes = scores.size(1);
  if (weight.defined()) {
    check_same_dtype("weight", weight, "self", self);
    TENON_CHECK(weight.dim() <= 1 && weight.numel() == classes,
                "expected a weight for each of the {} classes, got shape {}", classes,
                weight.sizes());
  }
  // The kernel compares the classes as numbers of this dtype.
  const ScalarType exact = classes > 1 << 24 ? kDouble : compute_dtype(self.scalar_type());
  const Tensor chosen = target.reshape({-1, 1}), own = scores.gather(1, chosen),
               places = tenon::arange(classes, scores.options().dtype(exact)),
               factors = weight.defined() ? weight.view(-1).take(chosen) : weight,
               losses = self.new_empty(chosen.sizes(), compute_dtype(self.scalar_type()));
  KernelProgram program(scores.sizes(), /*reduced=*/1 << 1, exact, scores.device());
  const KernelValue excess =
      larger(margin.toDouble() - program.load(own) + program.load(scores), 0);
  const KernelValue mean = row_sum(select(equals(program.load(places), program.load(chosen)), 0,
                                          p.toDouble() == 2 ? excess * excess : excess)) /
                           program.row_length();
  program.store(losses, weight.defined() ? mean * program.load(factors) : mean);
  program.run();
  return reduced(target.dim() > 0 ? losses.squeeze(1) : losses.view(IntArrayRef()), reduction,
                 self.scalar_type());
}

std::tuple<Tensor, Tensor> multilabel_margin_loss_forward(const Tensor& self, const Tensor& target,
                                                          int64_t reduction) {
  check_reduction(reduction);
  const Tensor scores = tenon::atleast_2d(widened(self)), labels = tenon::atleast_2d(target);
  TENON_CHECK(scores.dim() == 2 && scores.size(1) > 0 && labels.sizes() == scores.sizes() &&
                  (self.dim() == 2) == (target.dim() == 2),
              "expected rows of scores and a target of the same shape, got shapes {} and {}",
              self.sizes(), target.sizes());
  check_dtype("target", target, dtype_set(kLong));
  require(labels.ge(-1).logical_and_(labels.lt(scores.size(1))), "multilabel_margin_loss",
          "expected classes of self, or -1, in target");
  const Tensor losses = scores.new_empty(scores.sizes()), is_target = tenon::empty_like(losses);
  Each each(scores);
  each.run(kernel::LabelMargins{each.view<2>(scores), each.view<2>(labels), each.view<2>(losses),
                                each.view<2>(is_target)},
           {scores.size(0), scores.size(1)});
  const Tensor rows = losses.mean(1);
  return {reduced(self.dim() == 2 ? rows : rows.view(IntArrayRef()), reduction, self.scalar_type()),
          is_target.view(target.sizes()).to(self.scalar_type())};
}

Tensor multilabel_margin_loss(const Tensor& self, const Tensor& target, int64_t reduction) {
  return std::get<0>(native::multilabel_margin_loss_forward(self, target, reduction));
}

}  // namespace tenon::native

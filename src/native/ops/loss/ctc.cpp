// The CTC loss and its gradient.
#include "native/portable/ctc.h"

#include <tenon/context.h>
#include <tenon/from_memory.h>
#include <tenon/functions.h>
#include <tenon/tensor_operators.h>

#include "native/declarations.h"
#include "native/dispatch/entry.h"
#include "native/engines/assertions.h"
#include "native/engines/cudnn_wrappers.h"
#include "native/engines/each.h"
#include "native/ops/loss/losses.h"

namespace tenon::native {
namespace {

std::vector<int64_t> read_lengths(const char* name, const Tensor& lengths) {
  check_dtype(name, lengths, kIntegerDtypes);
  const Tensor dense = lengths.to(kCPU, kLong).contiguous();
  return {dense.data_ptr<int64_t>(), dense.data_ptr<int64_t>() + dense.numel()};
}

// Checks that there are `count` lengths of at most `limit`, and returns the longest.
int64_t check_lengths(const char* name, IntArrayRef lengths, int64_t count, int64_t limit) {
  TENON_CHECK(std::ssize(lengths) == count, "expected {} {}, got {}", count, name, lengths.size());
  for (const int64_t length : lengths)
    TENON_CHECK(length >= 0 && length <= limit, "expected {} in [0, {}], got {}", name, limit,
                length);
  return *std::max_element(lengths.begin(), lengths.end());
}

// Checks the arguments of a CTC loss, and holds its targets as a padded matrix on the device.
class Ctc {
 public:
  Ctc(const Tensor& log_probs, const Tensor& targets, IntArrayRef input_lengths,
      IntArrayRef target_lengths, int64_t blank)
      : log_probs_(widened(log_probs)), blank_(blank) {
    TENON_CHECK(log_probs.dim() == 3 && log_probs.numel() > 0,
                "expected log_probs of [T, N, C] with no size of 0, got shape {}",
                log_probs.sizes());
    const int64_t batch = log_probs.size(1);
    const int64_t classes = log_probs.size(2);
    TENON_CHECK(blank >= 0 && blank < classes, "expected a blank in [0, {}], got {}", classes - 1,
                blank);
    check_dtype("targets", targets, kIntegerDtypes);
    TENON_CHECK(targets.dim() == 1 || (targets.dim() == 2 && targets.size(0) == batch),
                "expected targets of [{}, S], or all of them in a vector, got shape {}", batch,
                targets.sizes());
    check_lengths("input_lengths", input_lengths, batch, log_probs.size(0));
    const int64_t longest =
        check_lengths("target_lengths", target_lengths, batch, targets.size(-1));

    std::vector<int64_t> numbers = input_lengths.vec();
    numbers.insert(numbers.end(), target_lengths.begin(), target_lengths.end());
    for (int64_t sample = 0; sample < batch; ++sample) {
      numbers.push_back(targets.dim() == 2 ? sample * targets.size(1) : total_labels_);
      total_labels_ += target_lengths[sample];
      any_empty_ |= target_lengths[sample] == 0 || input_lengths[sample] == 0;
    }
    TENON_CHECK(targets.dim() == 2 || targets.numel() == total_labels_,
                "expected {} targets in all, got {}", total_labels_, targets.numel());
    lengths_ = tenon::tensor(numbers).to(log_probs.device()).view({3, batch});
    labels_ = lengths_.new_empty({batch, longest});
    const Tensor all = targets.to(log_probs.device(), kLong).reshape(-1),
                 is_class = tenon::empty_like(labels_, kBool);
    Each each(labels_);
    each.run(kernel::CtcLabels{describe(each), each.view<1>(all), each.view<1>(lengths_[2]),
                               each.view<2>(is_class)},
             {batch, longest});
    require(is_class, "ctc_loss", "expected targets that are classes of log_probs");
  }

  Tensor target_lengths() const { return lengths_[1]; }
  Shape lattice_shape() const {
    return {log_probs_.size(1), log_probs_.size(0), 2 * labels_.size(1) + 1};
  }

  std::tuple<Tensor, Tensor> losses_and_alpha() const {
    const Tensor losses = log_probs_.new_empty(log_probs_.size(1));
    return {losses, lattice(losses)};
  }

  // Returns the gradient of the sum of the losses, for the input of the log_softmax.
  Tensor gradient(const Tensor& losses, const Tensor& alpha) const {
    const Tensor beta = lattice({});
    Tensor result = log_probs_.exp().contiguous();
    Each each(result);
    const kernel::CtcOccupancy work{describe(each), each.view<3>(alpha), each.view<3>(beta),
                                    each.view<3>(result), each.view<1>(losses)};
    each.run(work, {result.size(0), result.size(1)}, {.cost = 32 * alpha.size(2)});
    return result;
  }

  // As in ATen, the gradient is NaN for an input that is too short for its target, unless
  // `zero_infinity` is set. It is 0 for the frames beyond an input's length.
  const Tensor& finish(const Tensor& gradient, const Tensor& losses, bool zero_infinity) const {
    const Tensor padding =
        tenon::arange(gradient.size(0), lengths_.options()).unsqueeze(1) >= lengths_[0];
    return gradient.masked_fill_(losses.isposinf().unsqueeze(1), zero_infinity ? 0 : NAN)
        .masked_fill_(padding.unsqueeze(2), 0);
  }

  bool try_cudnn(bool deterministic, const Tensor& losses, const Tensor& gradient) const {
    // cuDNN's time is that of its longest target, 255, so the native kernels are faster for short
    // ones.
    const bool is_short = lattice_shape()[2] <= kernel::kEachThreads;
    if (blank_ != 0 || any_empty_ || is_short || log_probs_.is_meta()) return false;
    const Tensor is_padding =
        tenon::arange(labels_.size(1), lengths_.options()) >= lengths_[1].unsqueeze(1);
    // cuDNN takes the labels end to end. A stable sort moves the padding last, with no wait for the
    // GPU.
    const Tensor order = is_padding.view(-1).argsort(/*stable=*/true).narrow(0, 0, total_labels_);
    const DeviceGuard guard(log_probs_.device());
    if (!try_cudnn_ctc({log_probs_.contiguous(), labels_.take(order).to(kInt), lengths_[0].to(kInt),
                        lengths_[1].to(kInt), losses, gradient},
                       labels_.size(1), deterministic))
      return false;
    // cuDNN gives 0 where the input is too short. A repeated label needs a blank frame between.
    const Tensor repeats =
        ((labels_.slice(1, 1) == labels_.slice(1, 0, -1)) & ~is_padding.slice(1, 1)).sum(1);
    losses.masked_fill_(lengths_[1] + repeats > lengths_[0], HUGE_VAL);
    return true;
  }

 private:
  kernel::CtcProblem describe(Each& each) const {
    return {each.view<3>(log_probs_), each.view<2>(labels_), each.view<2>(lengths_), blank_};
  }

  // Returns the forward variables, alpha, and fills `losses`. If `losses` is undefined, it returns
  // the backward variables, beta.
  Tensor lattice(const Tensor& losses) const {
    Tensor result = log_probs_.new_full(lattice_shape(), -HUGE_VAL);
    Each each(result);
    const kernel::CtcLattice work{describe(each), each.view<3>(result), each.view<1>(losses),
                                  each.team()};
    each.run(work, {result.size(0), each.team()},
             losses.defined() ? kernel::CtcLattice::kAlpha : kernel::CtcLattice::kBeta,
             {.cost = 64 * result.size(1) * result.size(2)});
    return result;
  }

  Tensor log_probs_;
  int64_t blank_;
  int64_t total_labels_ = 0;
  bool any_empty_ = false;  // cuDNN would wrongly give an empty target a loss of 0.
  Tensor
      lengths_;  // Its three rows hold the inputs' lengths, the targets' lengths and their starts.
  Tensor labels_;  // It is [N, longest target].
};

}  // namespace

Tensor ctc_loss(const Tensor& log_probs, const Tensor& targets, IntArrayRef input_lengths,
                IntArrayRef target_lengths, int64_t blank, int64_t reduction, bool zero_infinity) {
  check_reduction(reduction);
  const bool single = log_probs.dim() == 2;
  const Ctc ctc(single ? log_probs.unsqueeze(1) : log_probs, targets, input_lengths, target_lengths,
                blank);
  const Tensor losses = std::get<0>(ctc.losses_and_alpha());
  if (zero_infinity) losses.masked_fill_(losses.isposinf(), 0);
  if (reduction == kMean) losses.div_(ctc.target_lengths().clamp_min(1));
  return reduced(single ? losses.squeeze(0) : losses, reduction, log_probs.scalar_type());
}

std::tuple<Tensor, Tensor> ctc_forward(const Tensor& log_probs, const Tensor& targets,
                                       IntArrayRef input_lengths, IntArrayRef target_lengths,
                                       int64_t blank, bool) {
  return Ctc(log_probs, targets, input_lengths, target_lengths, blank).losses_and_alpha();
}

Tensor ctc_backward(const Tensor& grad, const Tensor& log_probs, const Tensor& targets,
                    IntArrayRef input_lengths, IntArrayRef target_lengths,
                    const Tensor& neg_log_likelihood, const Tensor& log_alpha, int64_t blank,
                    bool zero_infinity) {
  check_dtype("log_probs", log_probs, kFloatingDtypes);
  const Ctc ctc(log_probs, targets, input_lengths, target_lengths, blank);
  const Shape shape = ctc.lattice_shape();
  check_shape("grad", grad, shape[0]);
  check_shape("neg_log_likelihood", neg_log_likelihood, shape[0]);
  TENON_CHECK(log_alpha.dim() == 3 && log_alpha.size(0) == shape[0] &&
                  log_alpha.size(1) == shape[1] && log_alpha.size(2) >= shape[2],
              "expected log_alpha of shape {}, got {}", shape, log_alpha.sizes());
  const TensorOptions wide = log_probs.options().dtype(compute_dtype(log_probs.scalar_type()));
  const Tensor losses = neg_log_likelihood.to(wide);
  const Tensor gradient = ctc.gradient(losses, log_alpha.to(wide)).mul_(grad.unsqueeze(1));
  return ctc.finish(gradient, losses, zero_infinity).to(log_probs.scalar_type());
}

std::tuple<Tensor, Tensor> cudnn_ctc_loss(const Tensor& log_probs, const Tensor& targets,
                                          IntArrayRef input_lengths, IntArrayRef target_lengths,
                                          int64_t blank, bool deterministic, bool zero_infinity) {
  check_cudnn_device("log_probs", log_probs.device());
  const Ctc ctc(log_probs, targets, input_lengths, target_lengths, blank);
  const ScalarType dtype = log_probs.scalar_type();
  Tensor losses = log_probs.new_empty(log_probs.size(1), compute_dtype(dtype));
  Tensor gradient = losses.new_empty(log_probs.sizes());
  if (!ctc.try_cudnn(deterministic || globalContext().deterministicAlgorithms(), losses,
                     gradient)) {
    Tensor alpha;
    std::tie(losses, alpha) = ctc.losses_and_alpha();
    gradient = ctc.gradient(losses, alpha);
  }
  return {losses.to(dtype), ctc.finish(gradient, losses, zero_infinity).to(dtype)};
}

#define TENON_LENGTHS \
  read_lengths("input_lengths", input_lengths), read_lengths("target_lengths", target_lengths)

Tensor ctc_loss(const Tensor& log_probs, const Tensor& targets, const Tensor& input_lengths,
                const Tensor& target_lengths, int64_t blank, int64_t reduction,
                bool zero_infinity) {
  return native::ctc_loss(log_probs, targets, TENON_LENGTHS, blank, reduction, zero_infinity);
}

std::tuple<Tensor, Tensor> ctc_forward(const Tensor& log_probs, const Tensor& targets,
                                       const Tensor& input_lengths, const Tensor& target_lengths,
                                       int64_t blank, bool zero_infinity) {
  return ctc_forward(log_probs, targets, TENON_LENGTHS, blank, zero_infinity);
}

Tensor ctc_backward(const Tensor& grad, const Tensor& log_probs, const Tensor& targets,
                    const Tensor& input_lengths, const Tensor& target_lengths,
                    const Tensor& neg_log_likelihood, const Tensor& log_alpha, int64_t blank,
                    bool zero_infinity) {
  return ctc_backward(grad, log_probs, targets, TENON_LENGTHS, neg_log_likelihood, log_alpha, blank,
                      zero_infinity);
}

std::tuple<Tensor, Tensor> cudnn_ctc_loss(const Tensor& log_probs, const Tensor& targets,
                                          const Tensor& input_lengths, const Tensor& target_lengths,
                                          int64_t blank, bool deterministic, bool zero_infinity) {
  return cudnn_ctc_loss(log_probs, targets, TENON_LENGTHS, blank, deterministic, zero_infinity);
}

}  // namespace tenon::native

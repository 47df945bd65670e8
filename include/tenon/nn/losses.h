// Losses, and their layers.
#pragma once

#include <tenon/nn/module.h>

namespace tenon::nn {

struct L1LossOptions {
  L1LossOptions() = default;
  L1LossOptions(Choice reduction) : reduction_(reduction) {}

  TENON_OPTION(Choice, reduction) = kMean;
};

struct MSELossOptions {
  MSELossOptions() = default;
  MSELossOptions(Choice reduction) : reduction_(reduction) {}

  TENON_OPTION(Choice, reduction) = kMean;
};

struct SmoothL1LossOptions {
  SmoothL1LossOptions() = default;
  SmoothL1LossOptions(Choice reduction) : reduction_(reduction) {}

  TENON_OPTION(std::optional<double>, beta);
  TENON_OPTION(Choice, reduction) = kMean;
};

struct HuberLossOptions {
  HuberLossOptions() = default;
  HuberLossOptions(Choice reduction) : reduction_(reduction) {}

  TENON_OPTION(double, delta) = 1;
  TENON_OPTION(Choice, reduction) = kMean;
};

struct KLDivLossOptions {
  KLDivLossOptions() = default;
  KLDivLossOptions(Choice reduction) : reduction_(reduction) {}

  TENON_OPTION(bool, log_target) = false;
  TENON_OPTION(Choice, reduction) = kMean;
};

struct BCELossOptions {
  BCELossOptions() = default;
  BCELossOptions(Choice reduction) : reduction_(reduction) {}

  TENON_OPTION(Tensor, weight);
  TENON_OPTION(Choice, reduction) = kMean;
};

struct BCEWithLogitsLossOptions {
  BCEWithLogitsLossOptions() = default;
  BCEWithLogitsLossOptions(Choice reduction) : reduction_(reduction) {}

  TENON_OPTION(Tensor, weight);
  TENON_OPTION(Tensor, pos_weight);
  TENON_OPTION(Choice, reduction) = kMean;
};

struct NLLLossOptions {
  NLLLossOptions() = default;
  NLLLossOptions(Choice reduction) : reduction_(reduction) {}

  TENON_OPTION(Tensor, weight);
  TENON_OPTION(int64_t, ignore_index) = -100;
  TENON_OPTION(Choice, reduction) = kMean;
};

struct CrossEntropyLossOptions {
  CrossEntropyLossOptions() = default;
  CrossEntropyLossOptions(Choice reduction) : reduction_(reduction) {}

  TENON_OPTION(Tensor, weight);
  TENON_OPTION(int64_t, ignore_index) = -100;
  TENON_OPTION(double, label_smoothing) = 0;
  TENON_OPTION(Choice, reduction) = kMean;
};

struct PoissonNLLLossOptions {
  PoissonNLLLossOptions() = default;
  PoissonNLLLossOptions(Choice reduction) : reduction_(reduction) {}

  TENON_OPTION(bool, log_input) = true;
  TENON_OPTION(bool, full) = false;
  TENON_OPTION(double, eps) = 1e-8;
  TENON_OPTION(Choice, reduction) = kMean;
};

struct HingeEmbeddingLossOptions {
  HingeEmbeddingLossOptions() = default;
  HingeEmbeddingLossOptions(Choice reduction) : reduction_(reduction) {}

  TENON_OPTION(double, margin) = 1;
  TENON_OPTION(Choice, reduction) = kMean;
};

struct SoftMarginLossOptions {
  SoftMarginLossOptions() = default;
  SoftMarginLossOptions(Choice reduction) : reduction_(reduction) {}

  TENON_OPTION(Choice, reduction) = kMean;
};

struct MultiMarginLossOptions {
  MultiMarginLossOptions() = default;
  MultiMarginLossOptions(Choice reduction) : reduction_(reduction) {}

  TENON_OPTION(int64_t, p) = 1;
  TENON_OPTION(double, margin) = 1;
  TENON_OPTION(Tensor, weight);
  TENON_OPTION(Choice, reduction) = kMean;
};

struct MultiLabelMarginLossOptions {
  MultiLabelMarginLossOptions() = default;
  MultiLabelMarginLossOptions(Choice reduction) : reduction_(reduction) {}

  TENON_OPTION(Choice, reduction) = kMean;
};

struct MultiLabelSoftMarginLossOptions {
  MultiLabelSoftMarginLossOptions() = default;
  MultiLabelSoftMarginLossOptions(Choice reduction) : reduction_(reduction) {}

  TENON_OPTION(Tensor, weight);
  TENON_OPTION(Choice, reduction) = kMean;
};

struct CosineEmbeddingLossOptions {
  CosineEmbeddingLossOptions() = default;
  CosineEmbeddingLossOptions(Choice reduction) : reduction_(reduction) {}

  TENON_OPTION(double, margin) = 0;
  TENON_OPTION(Choice, reduction) = kMean;
};

struct MarginRankingLossOptions {
  MarginRankingLossOptions() = default;
  MarginRankingLossOptions(Choice reduction) : reduction_(reduction) {}

  TENON_OPTION(double, margin) = 0;
  TENON_OPTION(Choice, reduction) = kMean;
};

struct TripletMarginLossOptions {
  TripletMarginLossOptions() = default;
  TripletMarginLossOptions(Choice reduction) : reduction_(reduction) {}

  TENON_OPTION(double, margin) = 1;
  TENON_OPTION(double, p) = 2;
  TENON_OPTION(double, eps) = 1e-6;
  TENON_OPTION(bool, swap) = false;
  TENON_OPTION(Choice, reduction) = kMean;
};

struct CTCLossOptions {
  CTCLossOptions() = default;
  CTCLossOptions(Choice reduction) : reduction_(reduction) {}

  TENON_OPTION(int64_t, blank) = 0;
  TENON_OPTION(bool, zero_infinity) = false;
  TENON_OPTION(Choice, reduction) = kMean;
};

namespace detail {

/// Returns an operator's number for kNone, kMean or kSum.
TENON_API int64_t reduction_of(Choice reduction);

}  // namespace detail

namespace functional {

using L1LossFuncOptions = L1LossOptions;
inline Tensor l1_loss(const Tensor& input, const Tensor& target, const L1LossOptions& o = {}) {
  return tenon::l1_loss(input, target, detail::reduction_of(o.reduction()));
}

using MSELossFuncOptions = MSELossOptions;
inline Tensor mse_loss(const Tensor& input, const Tensor& target, const MSELossOptions& o = {}) {
  return tenon::mse_loss(input, target, detail::reduction_of(o.reduction()));
}

using SmoothL1LossFuncOptions = SmoothL1LossOptions;
inline Tensor smooth_l1_loss(const Tensor& input, const Tensor& target,
                             const SmoothL1LossOptions& o = {}) {
  return tenon::smooth_l1_loss(input, target, detail::reduction_of(o.reduction()),
                               o.beta().value_or(1));
}

using HuberLossFuncOptions = HuberLossOptions;
inline Tensor huber_loss(const Tensor& input, const Tensor& target,
                         const HuberLossOptions& o = {}) {
  return tenon::huber_loss(input, target, detail::reduction_of(o.reduction()), o.delta());
}

using KLDivFuncOptions = KLDivLossOptions;
TENON_API Tensor kl_div(const Tensor& input, const Tensor& target,
                        const KLDivLossOptions& options = {});

using BinaryCrossEntropyFuncOptions = BCELossOptions;
inline Tensor binary_cross_entropy(const Tensor& input, const Tensor& target,
                                   const BCELossOptions& o = {}) {
  return tenon::binary_cross_entropy(input, target, o.weight(),
                                     detail::reduction_of(o.reduction()));
}

using BinaryCrossEntropyWithLogitsFuncOptions = BCEWithLogitsLossOptions;
inline Tensor binary_cross_entropy_with_logits(const Tensor& input, const Tensor& target,
                                               const BCEWithLogitsLossOptions& o = {}) {
  return tenon::binary_cross_entropy_with_logits(input, target, o.weight(), o.pos_weight(),
                                                 detail::reduction_of(o.reduction()));
}

using NLLLossFuncOptions = NLLLossOptions;
inline Tensor nll_loss(const Tensor& input, const Tensor& target, const NLLLossOptions& o = {}) {
  return tenon::nll_loss_nd(input, target, o.weight(), detail::reduction_of(o.reduction()),
                            o.ignore_index());
}

using CrossEntropyFuncOptions = CrossEntropyLossOptions;
inline Tensor cross_entropy(const Tensor& input, const Tensor& target,
                            const CrossEntropyLossOptions& o = {}) {
  return tenon::cross_entropy_loss(input, target, o.weight(), detail::reduction_of(o.reduction()),
                                   o.ignore_index(), o.label_smoothing());
}

using PoissonNLLLossFuncOptions = PoissonNLLLossOptions;
inline Tensor poisson_nll_loss(const Tensor& input, const Tensor& target,
                               const PoissonNLLLossOptions& o = {}) {
  return tenon::poisson_nll_loss(input, target, o.log_input(), o.full(), o.eps(),
                                 detail::reduction_of(o.reduction()));
}

using HingeEmbeddingLossFuncOptions = HingeEmbeddingLossOptions;
inline Tensor hinge_embedding_loss(const Tensor& input, const Tensor& target,
                                   const HingeEmbeddingLossOptions& o = {}) {
  return tenon::hinge_embedding_loss(input, target, o.margin(),
                                     detail::reduction_of(o.reduction()));
}

using SoftMarginLossFuncOptions = SoftMarginLossOptions;
inline Tensor soft_margin_loss(const Tensor& input, const Tensor& target,
                               const SoftMarginLossOptions& o = {}) {
  return tenon::soft_margin_loss(input, target, detail::reduction_of(o.reduction()));
}

using MultiMarginLossFuncOptions = MultiMarginLossOptions;
inline Tensor multi_margin_loss(const Tensor& input, const Tensor& target,
                                const MultiMarginLossOptions& o = {}) {
  return tenon::multi_margin_loss(input, target, o.p(), o.margin(), o.weight(),
                                  detail::reduction_of(o.reduction()));
}

using MultilabelMarginLossFuncOptions = MultiLabelMarginLossOptions;
inline Tensor multilabel_margin_loss(const Tensor& input, const Tensor& target,
                                     const MultiLabelMarginLossOptions& o = {}) {
  return tenon::multilabel_margin_loss(input, target, detail::reduction_of(o.reduction()));
}

using MultilabelSoftMarginLossFuncOptions = MultiLabelSoftMarginLossOptions;
TENON_API Tensor multilabel_soft_margin_loss(const Tensor& input, const Tensor& target,
                                             const MultiLabelSoftMarginLossOptions& options = {});

using CosineEmbeddingLossFuncOptions = CosineEmbeddingLossOptions;
inline Tensor cosine_embedding_loss(const Tensor& input1, const Tensor& input2,
                                    const Tensor& target,
                                    const CosineEmbeddingLossOptions& o = {}) {
  return tenon::cosine_embedding_loss(input1, input2, target, o.margin(),
                                      detail::reduction_of(o.reduction()));
}

using MarginRankingLossFuncOptions = MarginRankingLossOptions;
inline Tensor margin_ranking_loss(const Tensor& input1, const Tensor& input2, const Tensor& target,
                                  const MarginRankingLossOptions& o = {}) {
  return tenon::margin_ranking_loss(input1, input2, target, o.margin(),
                                    detail::reduction_of(o.reduction()));
}

using TripletMarginLossFuncOptions = TripletMarginLossOptions;
inline Tensor triplet_margin_loss(const Tensor& anchor, const Tensor& positive,
                                  const Tensor& negative, const TripletMarginLossOptions& o = {}) {
  return tenon::triplet_margin_loss(anchor, positive, negative, o.margin(), o.p(), o.eps(),
                                    o.swap(), detail::reduction_of(o.reduction()));
}

using CTCLossFuncOptions = CTCLossOptions;
inline Tensor ctc_loss(const Tensor& log_probs, const Tensor& targets, const Tensor& input_lengths,
                       const Tensor& target_lengths, const CTCLossOptions& o = {}) {
  return tenon::ctc_loss(log_probs, targets, input_lengths, target_lengths, o.blank(),
                         detail::reduction_of(o.reduction()), o.zero_infinity());
}

}  // namespace functional

/// The weights among a loss's options are its buffers, so they move with the module.
template <class Derived, class Options>
class Loss : public Cloneable<Derived> {
 public:
  explicit Loss(Options given = {}) : options(std::move(given)) { Loss::reset(); }

  void reset() override {
    if constexpr (requires { options.weight(); }) keep("weight", options.weight());
    if constexpr (requires { options.pos_weight(); }) keep("pos_weight", options.pos_weight());
  }

  Options options;

 private:
  void keep(const char* name, Tensor& tensor) {
    if (tensor.defined()) tensor = this->register_buffer(name, tensor.detach());
  }
};

// NOLINTBEGIN(bugprone-macro-parentheses)
#define TENON_LOSS(Name, parameters, call)                 \
  struct Name##Impl : Loss<Name##Impl, Name##Options> {    \
    using Loss::Loss;                                      \
    Tensor forward parameters { return functional::call; } \
  };                                                       \
  TENON_MODULE(Name)
// NOLINTEND(bugprone-macro-parentheses)
TENON_LOSS(L1Loss, (const Tensor& input, const Tensor& target), l1_loss(input, target, options));
TENON_LOSS(MSELoss, (const Tensor& input, const Tensor& target), mse_loss(input, target, options));
TENON_LOSS(SmoothL1Loss, (const Tensor& input, const Tensor& target),
           smooth_l1_loss(input, target, options));
TENON_LOSS(HuberLoss, (const Tensor& input, const Tensor& target),
           huber_loss(input, target, options));
TENON_LOSS(KLDivLoss, (const Tensor& input, const Tensor& target), kl_div(input, target, options));
TENON_LOSS(BCELoss, (const Tensor& input, const Tensor& target),
           binary_cross_entropy(input, target, options));
TENON_LOSS(BCEWithLogitsLoss, (const Tensor& input, const Tensor& target),
           binary_cross_entropy_with_logits(input, target, options));
TENON_LOSS(NLLLoss, (const Tensor& input, const Tensor& target), nll_loss(input, target, options));
TENON_LOSS(CrossEntropyLoss, (const Tensor& input, const Tensor& target),
           cross_entropy(input, target, options));
TENON_LOSS(PoissonNLLLoss, (const Tensor& input, const Tensor& target),
           poisson_nll_loss(input, target, options));
TENON_LOSS(HingeEmbeddingLoss, (const Tensor& input, const Tensor& target),
           hinge_embedding_loss(input, target, options));
TENON_LOSS(SoftMarginLoss, (const Tensor& input, const Tensor& target),
           soft_margin_loss(input, target, options));
TENON_LOSS(MultiMarginLoss, (const Tensor& input, const Tensor& target),
           multi_margin_loss(input, target, options));
TENON_LOSS(MultiLabelMarginLoss, (const Tensor& input, const Tensor& target),
           multilabel_margin_loss(input, target, options));
TENON_LOSS(MultiLabelSoftMarginLoss, (const Tensor& input, const Tensor& target),
           multilabel_soft_margin_loss(input, target, options));
TENON_LOSS(CosineEmbeddingLoss, (const Tensor& input1, const Tensor& input2, const Tensor& target),
           cosine_embedding_loss(input1, input2, target, options));
TENON_LOSS(MarginRankingLoss, (const Tensor& input1, const Tensor& input2, const Tensor& target),
           margin_ranking_loss(input1, input2, target, options));
TENON_LOSS(TripletMarginLoss,
           (const Tensor& anchor, const Tensor& positive, const Tensor& negative),
           triplet_margin_loss(anchor, positive, negative, options));
TENON_LOSS(CTCLoss,
           (const Tensor& log_probs, const Tensor& targets, const Tensor& input_lengths,
            const Tensor& target_lengths),
           ctc_loss(log_probs, targets, input_lengths, target_lengths, options));
#undef TENON_LOSS

}  // namespace tenon::nn

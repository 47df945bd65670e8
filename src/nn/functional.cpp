// The functions that choose among operators, or combine several.
#include <tenon/call.h>
#include <tenon/nn/activations.h>
#include <tenon/nn/losses.h>
#include <tenon/nn/resampling.h>
#include <tenon/tensor_operators.h>

#include <cmath>

#include "core/check.h"

namespace tenon::nn {
namespace {

// Returns the name of the upsampling operator, without its rank.
const char* resampler_of(Choice mode, int64_t rank, bool antialias) {
  TENON_CHECK(!antialias || mode == kBilinear || mode == kBicubic,
              "interpolate: antialias needs kBilinear or kBicubic");
  if (mode == kNearest) return "upsample_nearest";
  if (mode == kNearestExact) return "_upsample_nearest_exact";
  if (mode == kLinear && rank == 1) return "upsample_linear";
  if (mode == kBilinear && rank == 2) return antialias ? "_upsample_bilinear" : "upsample_bilinear";
  if (mode == kBicubic && rank == 2) return antialias ? "_upsample_bicubic" : "upsample_bicubic";
  TENON_CHECK(mode == kTrilinear && rank == 3,
              "interpolate: this mode does not suit {} spatial dimensions", rank);
  return "upsample_trilinear";
}

}  // namespace

int64_t detail::reduction_of(Choice reduction) {
  TENON_CHECK(reduction == kNone || reduction == kMean || reduction == kSum,
              "expected the reduction kNone, kMean or kSum");
  return reduction == kNone   ? Reduction::None
         : reduction == kMean ? Reduction::Mean
                              : Reduction::Sum;
}

Tensor functional::kl_div(const Tensor& input, const Tensor& target,
                          const KLDivLossOptions& options) {
  const bool is_per_sample = options.reduction() == kBatchMean;
  const Tensor loss =
      tenon::kl_div(input, target, detail::reduction_of(is_per_sample ? kSum : options.reduction()),
                    options.log_target());
  return is_per_sample && input.dim() > 0 ? loss / input.size(0) : loss;
}

Tensor functional::multilabel_soft_margin_loss(const Tensor& input, const Tensor& target,
                                               const MultiLabelSoftMarginLossOptions& options) {
  const int64_t reduction = detail::reduction_of(options.reduction());
  const Tensor losses =
      tenon::binary_cross_entropy_with_logits(input, target, options.weight(), {}, Reduction::None)
          .mean(-1);
  return reduction == Reduction::None   ? losses
         : reduction == Reduction::Mean ? losses.mean()
                                        : losses.sum();
}

Tensor functional::gumbel_softmax(const Tensor& logits, const GumbelSoftmaxFuncOptions& options) {
  Tensor soft = ((logits - tenon::empty_like(logits).exponential_().log_()) / options.tau())
                    .softmax(options.dim());
  if (!options.hard()) return soft;
  return tenon::zeros_like(soft).scatter_(options.dim(),
                                          soft.argmax(options.dim(), /*keepdim=*/true), 1) -
         soft.detach() + soft;
}

Tensor functional::interpolate(const Tensor& input, const UpsampleOptions& options) {
  const int64_t rank = input.dim() - 2;
  const auto& factors = options.scale_factor();
  TENON_CHECK(options.size().has_value() != factors.has_value(),
              "interpolate: expected either a size or a scale_factor");
  const size_t count = factors ? factors->size() : options.size()->size();
  TENON_CHECK(
      rank >= 1 && rank <= 3 && static_cast<int64_t>(count) == rank,
      "interpolate: expected an input [N, C, ...] with the {} dimensions to resize, got shape {}",
      count, input.sizes());
  std::vector<int64_t> sizes = options.size().value_or(std::vector<int64_t>());
  for (int64_t dim = 0; factors && dim < rank; ++dim)
    sizes.push_back(static_cast<int64_t>(
        std::floor(static_cast<double>(input.size(dim + 2)) * (*factors)[dim])));
  const Choice mode = options.mode();
  const bool has_corners = mode != kNearest && mode != kNearestExact && mode != kArea;
  TENON_CHECK(has_corners || !options.align_corners(),
              "interpolate: this mode takes no align_corners");
  if (mode == kArea)
    return call(fmt::format("adaptive_avg_pool{}d", rank), {input, sizes})[0].toTensor();
  std::vector<Value> arguments{input, sizes};
  if (has_corners) arguments.emplace_back(options.align_corners().value_or(false));
  if (factors && !options.recompute_scale_factor().value_or(false))
    arguments.insert(arguments.end(), factors->begin(), factors->end());
  return call(fmt::format("{}{}d{}", resampler_of(mode, rank, options.antialias()), rank,
                          options.antialias() ? "_aa" : ""),
              arguments)[0]
      .toTensor();
}

Tensor functional::pad(const Tensor& input, const PadFuncOptions& options) {
  const Choice mode = options.mode();
  if (mode == kConstant) return tenon::constant_pad_nd(input, options.pad(), options.value());
  TENON_CHECK(mode == kReflect || mode == kReplicate || mode == kCircular,
              "pad: expected the mode kConstant, kReflect, kReplicate or kCircular");
  return tenon::pad(input, options.pad(),
                    mode == kReflect     ? "reflect"
                    : mode == kReplicate ? "replicate"
                                         : "circular",
                    options.value());
}

Tensor functional::grid_sample(const Tensor& input, const Tensor& grid,
                               const GridSampleFuncOptions& options) {
  const auto position = [](Choice given, std::array<Choice, 3> choices, const char* names) {
    const int64_t found = std::ranges::find(choices, given) - choices.begin();
    TENON_CHECK(found < 3, "grid_sample: expected {}", names);
    return found;
  };
  return tenon::grid_sampler(
      input, grid,
      position(options.mode(), {kBilinear, kNearest, kBicubic}, "kBilinear, kNearest or kBicubic"),
      position(options.padding_mode(), {kZeros, kBorder, kReflection},
               "kZeros, kBorder or kReflection"),
      options.align_corners().value_or(false));
}

}  // namespace tenon::nn

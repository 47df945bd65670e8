// Attention, and the fused steps before it.
#include "native/ops/attention/attention.h"

#include <cmath>

#include "native/engines/each.h"
#include "native/engines/gather_scatter.h"
#include "native/fused/parts.h"
#include "native/portable/heads.h"

namespace tenon::detail::fused {
namespace {

// Gives a mask four dimensions, of size 1 where it only repeats itself.
Tensor distinct_rows(Tensor mask) {
  while (mask.dim() < 4) mask = mask.unsqueeze(0);
  for (int64_t dim = 0; dim < 3; ++dim) {
    if (mask.stride(dim) == 0 && mask.size(dim) > 1) mask = mask.narrow(dim, 0, 1);
  }
  return mask;
}

class MaskExtents : public OwnKernel {
 public:
  const char* kind() const override { return "operator"; }

  Shape result_sizes(ArrayRef<Value> inputs, size_t) const override {
    Shape sizes(distinct_rows(inputs[0].toTensor()).sizes());
    sizes[3] = sizeof(kernel::Extent) / sizeof(int32_t);
    return sizes;
  }

  void run(ArrayRef<Value> inputs, TensorList results) const override {
    const Tensor& extents = results[0];
    const Tensor rows = distinct_rows(inputs[0].toTensor());
    TENON_CHECK(rows.size(3) < 1 << 30, "expected fewer than 2^30 keys, got {}", rows.size(3));
    const Tensor mask =
        rows.expand({extents.size(0), extents.size(1), extents.size(2), rows.size(3)});
    native::Each each(mask);
    each.run(kernel::FindExtents{each.view<4>(mask), each.view<4>(extents)},
             {mask.size(0), mask.size(1), mask.size(2), each.lanes()}, {.cost = mask.size(3)});
  }
};

class FusedAttention : public Kernel {
 public:
  FusedAttention(bool causal, std::optional<double> scale, bool shape_repeats)
      : causal_(causal), scale_(scale), shape_repeats_(shape_repeats) {}

  const char* kind() const override { return "attention"; }
  std::string settings() const override { return causal_ ? "causal" : ""; }

  Shape result_sizes(ArrayRef<Value> inputs, size_t) const override {
    Shape sizes(inputs[0].toTensor().sizes());
    sizes[3] = inputs[2].toTensor().size(3);
    return sizes;
  }

  void run(ArrayRef<Value> inputs, TensorList results) const override {
    const Tensor mask = tensor_or_none(inputs[3]);
    const bool spans_the_keys =
        mask.defined() && mask.dim() > 0 && mask.size(-1) == inputs[1].toTensor().size(2);
    native::attend_into({.query = inputs[0].toTensor(),
                         .key = inputs[1].toTensor(),
                         .value = inputs[2].toTensor(),
                         .mask = mask,
                         .causal = causal_,
                         .scale = scale_.value_or(1 / std::sqrt(inputs[0].toTensor().size(3))),
                         .out = results[0],
                         .extents = spans_the_keys ? tensor_or_none(inputs[4]) : Tensor()},
                        shape_repeats_);
  }

 private:
  const bool causal_;
  const std::optional<double> scale_;
  const bool shape_repeats_;
};

class HeadPlacement : public OwnKernel {
 public:
  explicit HeadPlacement(HeadSettings settings) : s_(std::move(settings)) {
    for (const HeadSettings::Part& part : s_.parts)
      gains_.push_back(part.norm ? part.norm->weight.to(kFloat, false, /*copy=*/true) : Tensor());
  }

  const char* kind() const override { return "pointwise"; }

  Shape result_sizes(ArrayRef<Value> inputs, size_t result) const override {
    size_t source = kFirstPart;
    while (!inputs[source + 1].isNone() || result-- > 0) source += 2;
    return inputs[source].toTensor().sizes();
  }

  void run(ArrayRef<Value> inputs, TensorList results) const override {
    const Tensor& model = inputs[kFirstPart].toTensor();
    const int64_t batch = model.size(0), length = model.size(2), size = model.size(3);
    native::Each each(model);
    kernel::PlaceHeads work{};
    bool is_aligned = size % 16 == 0;
    const auto view = [&](const Tensor& tensor) {
      is_aligned &= has_aligned_rows(tensor);
      return each.view<4>(tensor);
    };
    const Shape angles{batch, 1, length, size};
    if (!inputs[0].isNone()) {
      work.cosines = view(inputs[0].toTensor().expand(angles));
      work.sines = view(inputs[1].toTensor().expand(angles));
    }
    const Tensor positions = inputs[2].isNone() ? Tensor() : inputs[2].toTensor().contiguous();
    int64_t heads = 0;
    size_t result = 0;
    const bool takes_norms = is_aligned && can_take_norms(inputs);
    std::array<Tensor, kernel::PlaceHeads::kMostParts> sources;
    for (size_t i = 0; i < s_.parts.size(); ++i) {
      const Tensor &source = sources[i] = inputs[kFirstPart + 2 * i].toTensor(),
                   cache = tensor_or_none(inputs[kFirstPart + 2 * i + 1]);
      TENON_CHECK(source.size(0) == batch && source.size(2) == length,
                  "expected queries and keys of one batch and length, got shapes {} and {}",
                  model.sizes(), source.sizes());
      if (cache.defined()) {
        TENON_CHECK(cache.size(0) == batch && positions.numel() == length,
                    "expected heads that fit a cache of shape {} at {} positions, got shape {}",
                    cache.sizes(), positions.numel(), source.sizes());
        work.positions =
            native::describe_indices(each, s_.positions_wrap ? "index_put" : "index_copy",
                                     positions, cache.size(2), 1, s_.positions_wrap);
      }
      kernel::PlaceHeads::Part& part = work.parts[i];
      if (const std::optional<NormSettings>& norm = s_.parts[i].norm; norm && takes_norms) {
        part.gains = static_cast<const float*>(each.address(gains_[i]));
        part.eps = static_cast<float>(rows_of(*norm, source, source).eps);
        work.norm_lanes = static_cast<int>(size / 16);
      } else if (norm) {
        const Tensor dense = source.contiguous();
        native::map_rows(rows_of(*norm, dense, sources[i] = dense.new_empty(dense.sizes())));
      }
      part.source = view(source);
      part.target = view(cache.defined() ? cache : results[result++]);
      part.rotates = s_.parts[i].rotates;
      part.is_cached = cache.defined();
      heads += source.size(1);
    }
    TENON_ASSERT(work.norm_lanes == 0 || is_aligned);
    const int width = is_aligned ? 8 : 1;
    each.run(work, {batch, length, heads, size / 2 / width}, {.width = width}, {.cost = 8 * width});
  }

 private:
  static constexpr size_t kFirstPart = 3;

  // The kernel sums a head's squares with shuffles, among lanes that each hold 16 features. The
  // results are dense, and therefore aligned.
  bool can_take_norms(ArrayRef<Value> inputs) const {
    const Tensor& model = inputs[kFirstPart].toTensor();
    return model.is_cuda() && model.scalar_type() != kDouble &&
           model.size(3) <= 16 * kernel::kWarpSize &&
           std::has_single_bit<uint64_t>(model.size(3)) &&
           std::ranges::all_of(inputs.slice(kFirstPart), [](const Value& part) {
             return part.isNone() || has_aligned_rows(part.toTensor());
           });
  }

  const HeadSettings s_;
  std::vector<Tensor> gains_;  // These are the norms' weights in float32.
};

}  // namespace

KernelPtr mask_extents() { return std::make_shared<MaskExtents>(); }

KernelPtr attention(bool causal, std::optional<double> scale, bool shape_repeats) {
  return std::make_shared<FusedAttention>(causal, scale, shape_repeats);
}

KernelPtr place_heads(HeadSettings settings) {
  return std::make_shared<HeadPlacement>(std::move(settings));
}

}  // namespace tenon::detail::fused

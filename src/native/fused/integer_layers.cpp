// Layers that read quantised activations, and may write them too.
#include <tenon/functions.h>
#include <tenon/tensor_operators.h>

#include <atomic>

#include "native/engines/integer_products.h"
#include "native/fused/parts.h"
#include "native/fused/quantized.h"
#include "native/ops/convolution/convolution.h"

namespace tenon::detail::fused {
namespace {

// Holds what turns the integer sums into the result.
struct Terms {
  Tensor factors, shifts;
  double addend_factor;
  std::optional<AffineQuantization> result;
};

class IntegerKernel : public Kernel {
 public:
  explicit IntegerKernel(IntegerSettings settings)
      : s_(std::move(settings)),
        flips_(s_.weight->values.is_cuda() && s_.input_dtype == kByte),
        totals_(s_.weight->values.sum(1).to(kFloat)) {
    if (!s_.input) return;
    static constinit std::atomic<int64_t> layers = 0;
    fixed_ = terms_for(totals_.new_full({}, s_.input->scale), totals_.new_full({}, s_.input->zero));
    if (totals_.is_cpu() && fixed_.factors.abs().min().item<double>() > 1e-20) identity_ = ++layers;
  }

  const char* kind() const override { return s_.convolution ? "convolution" : "product"; }

  Shape result_sizes(ArrayRef<Value> inputs, size_t) const override {
    const Tensor& input = inputs[0].toTensor();
    if (s_.convolution) return geometry_of(input).y;
    Shape sizes = s_.flattens ? Shape{input.numel() / s_.weight->depth, 0} : Shape(input.sizes());
    sizes.back() = s_.weight->rows;
    return reshaped(sizes, inputs[2]);
  }

  void run(ArrayRef<Value> inputs, TensorList results) const override {
    const Terms terms = s_.input ? fixed_ : terms_for(inputs[3].toTensor(), inputs[4].toTensor());
    const auto arranged = [&](const Tensor& tensor, int64_t length) {
      return s_.convolution ? tensor.contiguous(MemoryFormat::ChannelsLast)
                            : tensor.reshape({-1, length}).contiguous();
    };
    const Tensor input = arranged(inputs[0].toTensor(), s_.weight->depth),
                 out = arranged(results[0], s_.weight->rows);
    const ConvGeometry geometry = s_.convolution ? geometry_of(input) : ConvGeometry();
    native::run_integer_layer(
        {.out = out,
         .input = flips_ && !s_.convolution ? input.bitwise_xor(0x80).view(kChar) : input,
         .weight = s_.weight->values,
         .factors = terms.factors,
         .shifts = terms.shifts,
         .addend = inputs[1].isNone()
                       ? Tensor()
                       : arranged(inputs[1].toTensor().expand(results[0].sizes()), s_.weight->rows),
         .addend_factor = terms.addend_factor,
         .activation = s_.activation,
         .quantization = terms.result,
         .geometry = s_.convolution ? &geometry : nullptr,
         .padding_value = s_.input ? s_.input->zero : 0,
         .packed = s_.weight->packed.get(),
         .identity = identity_});
    if (!out.is_alias_of(results[0])) results[0].copy_(out.view(results[0].sizes()));
  }

 private:
  ConvGeometry geometry_of(const Tensor& input) const {
    const ConvolutionSettings settings = s_.convolution.value_or(ConvolutionSettings());
    return native::conv_geometry(
        empty(input.sizes(), TensorOptions(kMeta)), empty(s_.weight_sizes, TensorOptions(kMeta)),
        {}, {settings.stride, settings.padding, settings.dilation, settings.groups});
  }

  // All the zero points become shifts. Without an activation, the result's scale joins the factors
  // too.
  Terms terms_for(const Tensor& scale, const Tensor& zero) const {
    Terms terms{
        s_.weight->scales * scale.to(kFloat), {}, s_.addend ? s_.addend->scale : 1, s_.result};
    terms.shifts = ((flips_ ? 0x80 : 0) - zero) * totals_ * terms.factors;
    if (s_.bias.defined()) terms.shifts.add_(s_.bias);
    if (s_.addend) terms.shifts.sub_(static_cast<double>(s_.addend->zero) * s_.addend->scale);
    if (!s_.result || s_.activation != Activation::kNone) return terms;
    const auto [step, level, lowest, highest] = *s_.result;
    return {terms.factors / step, terms.shifts / step + level, terms.addend_factor / step,
            AffineQuantization{1, 0, lowest, highest}};
  }

  const IntegerSettings s_;
  const bool flips_;     // A GPU multiplies signed bytes only.
  const Tensor totals_;  // These are the sums of the weight's rows.
  Terms fixed_ = {};
  int64_t identity_ = 0;
};

}  // namespace

bool has_integer_products(Device device) { return native::has_integer_products(device); }

KernelPtr integer_layer(IntegerSettings settings) {
  return std::make_shared<IntegerKernel>(std::move(settings));
}

}  // namespace tenon::detail::fused

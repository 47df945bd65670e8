// Convolutions and GEMMs with fused epilogues.
#include <tenon/context.h>
#include <tenon/functions.h>

#include "core/problems/packed_weight.h"
#include "cuda/launch.h"
#include "cuda/runtime.h"
#include "native/engines/activation.h"
#include "native/engines/blas.h"
#include "native/engines/gemm_routing.h"
#include "native/engines/onednn_wrappers.h"
#include "native/engines/quantized_products.h"
#include "native/engines/thin_product.h"
#include "native/fused/parts.h"
#include "native/ops/convolution/convolution.h"

namespace tenon::detail::fused {
namespace {

static_assert(kFewRows == native::kMostThinRows);

// Sizes that were equal when the model was compiled may only broadcast in a call.
Tensor residual_for(const Tensor& out, const Value& given) {
  const Tensor residual = tensor_or_none(given);
  return residual.defined() && residual.sizes() != out.sizes() ? residual.expand(out.sizes())
                                                               : residual;
}

// Whether the native kernel is the first choice for this convolution.
bool prefers_native(const ConvolutionSettings& settings, const Tensor& weight, Device device) {
  if (device.is_cpu()) return !native::onednn_takes(weight.scalar_type());
  const ConvGeometry geometry{{},
                              weight.sizes(),
                              {},
                              IntArrayRef(settings.stride),
                              {},
                              IntArrayRef(settings.dilation),
                              settings.groups,
                              weight.scalar_type()};
  return !hasCuDNN() || !globalContext().userEnabledCuDNN() ||
         native::suits_tiled_depthwise(geometry);
}

class Convolution : public Kernel {
 public:
  Convolution(ConvolutionSettings settings, Activation activation,
              std::shared_ptr<PackedWeight> packed)
      : settings_(std::move(settings)), activation_(activation), packed_(std::move(packed)) {}

  const char* kind() const override { return "convolution"; }
  std::string settings() const override {
    return fmt::format("stride={}, padding={}, dilation={}, groups={}",
                       shown(IntArrayRef(settings_.stride)), shown(IntArrayRef(settings_.padding)),
                       shown(IntArrayRef(settings_.dilation)), settings_.groups);
  }

  void run(ArrayRef<Value> inputs, TensorList results) const override {
    const Tensor &input = inputs[0].toTensor(), &weight = inputs[1].toTensor(), &out = results[0];
    const Tensor bias = tensor_or_none(inputs[2]), residual = residual_for(out, inputs[3]);
    ConvGeometry geometry = geometry_of(inputs);
    if (!native::has_strides(out, geometry.strides_of(geometry.y)))
      geometry.channels_last = !geometry.channels_last;
    TENON_ASSERT(native::has_strides(out, geometry.strides_of(geometry.y)));
    native::run_convolution(geometry, ConvPass::kForward, native::global_policy(),
                            {input, weight, out, bias, residual, 1, activation_, packed_.get()});
  }

  Shape result_sizes(ArrayRef<Value> inputs, size_t) const override {
    return geometry_of(inputs).y;
  }

 private:
  ConvGeometry geometry_of(ArrayRef<Value> inputs) const {
    return native::conv_geometry(
        inputs[0].toTensor(), inputs[1].toTensor(), tensor_or_none(inputs[2]),
        {settings_.stride, settings_.padding, settings_.dilation, settings_.groups});
  }

  const ConvolutionSettings settings_;
  const Activation activation_;
  const std::shared_ptr<PackedWeight> packed_;
};

class Product : public Kernel {
 public:
  explicit Product(GemmSettings settings) : s_(std::move(settings)) {}

  const char* kind() const override { return "product"; }
  std::string settings() const override { return s_.gated ? "gated" : ""; }

  Shape result_sizes(ArrayRef<Value> inputs, size_t) const override {
    Shape sizes(inputs[0].toTensor().sizes());
    sizes.back() = columns_of(inputs);
    return reshaped(sizes, inputs[4]);
  }

  void run(ArrayRef<Value> inputs, TensorList results) const override {
    const Tensor given = tensor_or_none(inputs[1]);
    const Tensor weight = s_.transposes_matrix ? given : given.t();
    const Tensor out = results[0].view({-1, columns_of(inputs)});
    const int64_t depth = s_.quantized != nullptr ? s_.quantized->depth : weight.size(1);
    const Tensor residual = residual_for(results[0], inputs[3]);
    native::ThinProduct product{
        .out = out,
        .input = inputs[0].toTensor().reshape({out.size(0), depth}),
        .weight = weight,
        .bias = tensor_or_none(inputs[2]),
        .addend = residual.defined() ? residual.contiguous().view(out.sizes()) : residual,
        .activation = s_.activation,
        .gated = s_.gated,
        .quantized = s_.quantized.get()};
    const bool is_thin = out.is_cuda() && out.size(0) <= kFewRows &&
                         (s_.quantized != nullptr ? !s_.quantized->quantizes_input(out.size(0))
                                                  : s_.packed != nullptr);
    if (s_.norm) {
      const Tensor given = product.input.contiguous(), normalized = given.new_empty(given.sizes());
      const native::Rows norm = rows_of(*s_.norm, given, normalized);
      product.norm_weight = norm.weight;
      product.eps = norm.eps;
      if (is_thin && norm.weight.defined() && native::try_thin_product_cuda(product)) return;
      native::map_rows(norm);
      product.input = normalized;
      product.norm_weight.reset();
    }
    if (!is_thin || !native::try_thin_product_cuda(product)) multiply(product);
  }

 private:
  int64_t columns_of(ArrayRef<Value> inputs) const {
    const int64_t sums = s_.quantized != nullptr
                             ? s_.quantized->rows
                             : inputs[1].toTensor().size(s_.transposes_matrix ? 0 : 1);
    return s_.gated ? sums / 2 : sums;
  }

  void multiply(const native::ThinProduct& p) const {
    const int64_t columns = p.out.size(1);
    const Tensor sums = p.gated ? p.out.new_empty({p.out.size(0), 2 * columns}) : p.out;
    const native::ProductOptions options{.beta = p.addend.defined() ? 1 : 0,
                                         .bias = p.bias,
                                         .activation = p.gated ? Activation::kNone : p.activation,
                                         .addend = p.addend,
                                         .packed = s_.packed.get()};
    if (p.quantized != nullptr) {
      native::multiply_quantized_into(sums, p.input, *p.quantized, options);
    } else {
      native::multiply_into(sums, p.input, p.weight.t(), options);
    }
    if (!p.gated) return;
    const Tensor gate = sums.narrow(1, 0, columns), value = sums.narrow(1, columns, columns);
    native::Expression expression(sums.scalar_type());
    (native::activated(expression.input(gate), p.activation) * expression.input(value))
        .write_to(p.out);
  }

  const GemmSettings s_;
};

}  // namespace

Shape reshaped(const Shape& sizes, const Value& wanted) {
  if (wanted.isNone()) return sizes;
  Shape listed;
  for (const Value& size : wanted.toList()) listed.push_back(size.toScalar().toLong());
  return empty(sizes, TensorOptions(kMeta)).view(listed).sizes();
}

KernelPtr convolution(ConvolutionSettings settings, Activation activation,
                      std::shared_ptr<PackedWeight> packed) {
  return std::make_shared<Convolution>(std::move(settings), activation, std::move(packed));
}

Tensor channels_last_weight(const ConvolutionSettings& settings, const Tensor& weight,
                            Device device) {
  // The native depthwise kernels read each tap's channels together.
  const bool by_tap =
      settings.groups > 1 && weight.size(1) == 1 && prefers_native(settings, weight, device);
  const Shape order = by_tap ? Shape{1, 0, 3, 2} : channels_last_order(4);
  return native::allocate(
             {weight.sizes(), weight.scalar_type(), dense_strides(weight.sizes(), order)},
             weight.device())
      .copy_(weight);
}

KernelPtr gemm(GemmSettings settings) { return std::make_shared<Product>(std::move(settings)); }

void rehearse(FunctionRef<void()> work) { cuda::rehearse(work); }

bool reads_groups_on_gpu(const Tensor& rows, const Tensor& matrices) {
  return rows.dim() == 2 && matrices.dim() == 3 && matrices.stride(1) == 1 &&
         native::grouped_gemm_cuda_takes(rows.scalar_type(), rows.size(0));
}

bool is_capturing(Device device) {
  const DeviceGuard guard(device);
  return device.is_cuda() && cuda::capturing();
}

}  // namespace tenon::detail::fused

// Convolutions and GEMMs with fused epilogues.
#include <tenon/context.h>
#include <tenon/functions.h>

#include "core/problems/packed_weight.h"
#include "cuda/launch.h"
#include "cuda/runtime.h"
#include "native/engines/gemm_routing.h"
#include "native/engines/onednn_wrappers.h"
#include "native/fused/kernel.h"
#include "native/ops/convolution/convolution.h"

namespace tenon::detail::fused {
namespace {

Tensor tensor_or_none(const Value& value) { return value.isNone() ? Tensor() : value.toTensor(); }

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
    const Tensor bias = tensor_or_none(inputs[2]), residual = tensor_or_none(inputs[3]);
    ConvGeometry geometry = native::conv_geometry(
        input, weight, bias,
        {settings_.stride, settings_.padding, settings_.dilation, settings_.groups});
    if (!native::has_strides(out, geometry.strides_of(geometry.y)))
      geometry.channels_last = !geometry.channels_last;
    TENON_ASSERT(native::has_strides(out, geometry.strides_of(geometry.y)));
    native::run_convolution(geometry, ConvPass::kForward, native::global_policy(),
                            {input, weight, out, bias, residual, 1, activation_, packed_.get()});
  }

 private:
  const ConvolutionSettings settings_;
  const Activation activation_;
  const std::shared_ptr<PackedWeight> packed_;
};

class Product : public Kernel {
 public:
  Product(bool transposes_matrix, Activation activation, std::shared_ptr<PackedWeight> packed)
      : transposes_matrix_(transposes_matrix),
        activation_(activation),
        packed_(std::move(packed)) {}

  const char* kind() const override { return "product"; }

  void run(ArrayRef<Value> inputs, TensorList results) const override {
    const Tensor &given = inputs[1].toTensor(), &out = results[0];
    const Tensor matrix = transposes_matrix_ ? given.t() : given;
    const Tensor residual = tensor_or_none(inputs[3]);
    const Shape shape{out.numel() / matrix.size(1), matrix.size(1)};
    native::multiply_into(
        out.view(shape), inputs[0].toTensor().reshape({shape[0], matrix.size(0)}), matrix,
        {.beta = residual.defined() ? 1 : 0,
         .bias = tensor_or_none(inputs[2]),
         .activation = activation_,
         .addend = residual.defined() ? residual.contiguous().view(shape) : residual,
         .packed = packed_.get()});
  }

 private:
  const bool transposes_matrix_;
  const Activation activation_;
  const std::shared_ptr<PackedWeight> packed_;
};

}  // namespace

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

KernelPtr gemm(bool transposes_matrix, Activation activation,
               std::shared_ptr<PackedWeight> packed) {
  return std::make_shared<Product>(transposes_matrix, activation, std::move(packed));
}

void rehearse(FunctionRef<void()> work) { cuda::rehearse(work); }

bool is_capturing(Device device) {
  const DeviceGuard guard(device);
  return device.is_cuda() && cuda::capturing();
}

}  // namespace tenon::detail::fused

// Checks and shapes of convolutions, and the choice between the vendors' kernels and the native
// ones.
#include "native/ops/convolution/convolution.h"

#include <tenon/context.h>
#include <tenon/functions.h>

#include "core/backend.h"
#include "cuda/runtime.h"
#include "native/declarations.h"
#include "native/dispatch/entry.h"
#include "native/dispatch/layer_arguments.h"
#include "native/engines/activation.h"
#include "native/engines/complex_views.h"
#include "native/engines/cpu_depthwise.h"
#include "native/engines/cpu_layers.h"
#include "native/engines/cudnn_wrappers.h"
#include "native/engines/expression.h"
#include "native/engines/narrow_convolution.h"
#include "native/engines/onednn_wrappers.h"
#include "native/engines/reduction.h"

namespace tenon::native {
namespace {

void check_channels(const Tensor& input, const Tensor& weight, const ConvArguments& arguments) {
  const int64_t groups = arguments.groups;
  TENON_CHECK(weight.dim() >= 3 && weight.dim() <= 5,
              "expected a weight of 3 to 5 dimensions, got shape {}", weight.sizes());
  TENON_CHECK(input.dim() == weight.dim(),
              "expected an input of {} dimensions for a weight of shape {}, got shape {}",
              weight.dim(), weight.sizes(), input.sizes());
  TENON_CHECK(groups > 0, "expected positive groups, got {}", groups);
  TENON_CHECK(
      weight.size(0) > 0 && weight.size(0) % groups == 0,
      "expected a weight whose first size is a positive multiple of groups, {}, got shape {}",
      groups, weight.sizes());
  TENON_CHECK(product(weight.sizes().slice(2)) > 0,
              "expected a kernel that is not empty, got a weight of shape {}", weight.sizes());
  const int64_t channels = arguments.transposed ? weight.size(0) : weight.size(1) * groups;
  TENON_CHECK(
      input.size(1) == channels,
      "expected an input with {} channels for a weight of shape {} in {} groups, got shape {}",
      channels, weight.sizes(), groups, input.sizes());
  check_same_dtype("weight", weight, "input", input);
}

// Returns the tensor if it is dense in the geometry's memory format, or else a copy that is.
Tensor in_format(const Tensor& tensor, const ConvGeometry& geometry) {
  if (!tensor.defined()) return {};
  const TensorSpec spec = conv_spec(geometry, tensor.sizes());
  return has_strides(tensor, spec.strides) ? tensor : allocate(spec, tensor.device()).copy_(tensor);
}

void make_dense(ConvTensors& tensors, const ConvGeometry& geometry) {
  for (Tensor* tensor : {&tensors.x, &tensors.w, &tensors.y, &tensors.residual})
    *tensor = in_format(*tensor, geometry);
  if (tensors.bias.defined()) tensors.bias = tensors.bias.contiguous();
}

// Applies the residual, the bias and the activation to `out`, for a back end that has not fused
// them.
void apply_epilogue(const Tensor& out, const ConvTensors& parts) {
  if (!parts.bias.defined() && !parts.residual.defined() && parts.activation == Activation::kNone)
    return;
  const Tensor bias = per_channel(parts.bias, out.dim());
  Expression sum(out.scalar_type());
  Term value = sum.input(out);
  if (parts.residual.defined()) value = value + sum.input(parts.residual) * sum.input(parts.alpha);
  if (bias.defined()) value = value + sum.input(bias);
  activated(value, parts.activation).write_to(out);
}

ConvTensors without_epilogue(const ConvTensors& tensors) {
  return {.x = tensors.x, .w = tensors.w, .y = tensors.y};
}

Tensor result_of(ConvPass pass, const ConvTensors& tensors) {
  switch (pass) {
    case ConvPass::kForward: return tensors.y;
    case ConvPass::kBackwardData: return tensors.x;
    case ConvPass::kBackwardWeight: return tensors.w;
  }
  return {};
}

enum class Route {
  kNoResult,  // The result was not asked for, or has no elements.
  kEmptySum,  // Each result is a sum of no products, so only the epilogue remains.
  kPlanes,    // The CPU convolves each channel of a contiguous image on its own.
  kDirect,    // The CPU's own kernel takes a constant weight and a channels-last image.
  kOneDnn,    // oneDNN runs, or the native kernels if it declines.
  kNarrow,    // The GPU's kernel for few channels runs, or another route if it declines.
  kCudnn,     // cuDNN runs, or the native kernels if it has no engine.
  kNative,
};

// cuDNN pads or rearranges the whole image unless each group's channels fill its tiles.
bool has_narrow_groups(const ConvGeometry& g) {
  const auto channels = static_cast<uint64_t>(g.w[1]);
  if (g.groups == 1) return channels < 8;
  return channels < 64 && !std::has_single_bit(channels);
}

// The windows of a patch embedding tile the image, so the im2col matrix is no larger than it.
bool embeds_patches(const ConvGeometry& g) {
  return g.groups == 1 && g.channels_last && is_16_bit_float(g.dtype) && g.w[1] % 8 != 0 &&
         product(g.stride) > 1 && IntArrayRef(g.stride) == IntArrayRef(g.w).slice(2);
}

// Whether the narrow and the tiled depthwise kernels can apply this epilogue themselves.
bool suits_own_epilogue(const ConvTensors& tensors) {
  return !tensors.residual.defined() && as_kernel_activation(tensors.activation);
}

bool try_narrow(const ConvGeometry& geometry, const ConvTensors& tensors) {
  const bool fuses = suits_own_epilogue(tensors);
  const DeviceGuard guard(tensors.y.device());
  if (!try_narrow_convolution_cuda(geometry, fuses ? tensors : without_epilogue(tensors)))
    return false;
  note_backend(Backend::kNative);
  if (!fuses) apply_epilogue(tensors.y, tensors);
  return true;
}

Route choose_route(const ConvGeometry& geometry, ConvPass pass,
                   const std::optional<EnginePolicy>& policy, const ConvTensors& tensors,
                   bool may_be_narrow) {
  const Tensor out = result_of(pass, tensors);
  if (!out.defined() || out.numel() == 0) return Route::kNoResult;
  if (product(geometry.x) == 0 || product(geometry.y) == 0) return Route::kEmptySum;
  if (out.is_cpu() && pass == ConvPass::kForward && suits_depthwise_planes(geometry))
    return Route::kPlanes;
  if (out.is_cpu() && pass == ConvPass::kForward && suits_direct_convolution(geometry, tensors))
    return Route::kDirect;
  if (out.is_cpu()) return onednn_takes(geometry.dtype) ? Route::kOneDnn : Route::kNative;
  if (suits_tiled_depthwise(geometry)) return Route::kNative;
  if (out.is_cuda() && pass == ConvPass::kForward) {
    if (may_be_narrow && has_narrow_groups(geometry)) return Route::kNarrow;
    if (embeds_patches(geometry)) return Route::kNative;
  }
  const bool suits_cudnn = out.is_cuda() && out.is_floating_point();
  return policy && suits_cudnn && hasCuDNN() ? Route::kCudnn : Route::kNative;
}

// oneDNN fuses the epilogue only in the forward pass.
bool try_onednn(const ConvGeometry& geometry, ConvPass pass, const ConvTensors& tensors,
                const Tensor& out) {
  if (pass == ConvPass::kForward) return try_onednn_convolution(geometry, pass, tensors);
  if (!try_onednn_convolution(geometry, pass, without_epilogue(tensors))) return false;
  apply_epilogue(out, tensors);
  return true;
}

bool try_cudnn(const ConvProblem& problem, const ConvTensors& tensors, const Tensor& out) {
  // With groups, the engines that fuse the epilogue are many times slower than those that do not.
  // An activation other than the ReLU takes a pass of its own, which may as well do the rest.
  const bool fuses =
      problem.pass == ConvPass::kForward && problem.geometry.groups == 1 &&
      (tensors.activation == Activation::kNone || tensors.activation == Activation::kRelu);
  if (fuses && try_cudnn_convolution(problem, tensors)) return true;
  if (!try_cudnn_convolution(problem, without_epilogue(tensors))) return false;
  apply_epilogue(out, tensors);
  return true;
}

bool has_channels_last_format(const Tensor& tensor) {
  return tensor.suggest_memory_format() != MemoryFormat::Contiguous;
}

}  // namespace

ConvGeometry conv_geometry(const Tensor& input, const Tensor& weight, const Tensor& bias,
                           const ConvArguments& arguments) {
  check_channels(input, weight, arguments);
  const int64_t spatial = weight.dim() - 2;
  const bool transposed = arguments.transposed;
  // x and y both start with the input's sizes, and the loop below corrects the result's.
  ConvGeometry g{
      .x = input.sizes(),
      .w = weight.sizes(),
      .y = input.sizes(),
      .stride = per_dimension(arguments.stride, spatial, "stride", 1),
      .padding = per_dimension(arguments.padding, spatial, "padding", 0),
      .dilation = per_dimension(arguments.dilation, spatial, "dilation", 1),
      .groups = arguments.groups,
      .dtype = input.scalar_type(),
      .channels_last = has_channels_last_format(input) || has_channels_last_format(weight)};
  const Shape extra =
      transposed ? per_dimension(arguments.output_padding, spatial, "output_padding", 0) : Shape();
  Shape& result = transposed ? g.x : g.y;
  result[1] = transposed ? weight.size(1) * g.groups : weight.size(0);
  for (int64_t i = 0; i < spatial; ++i) {
    const int64_t size = result[2 + i];
    const int64_t kernel_extent = g.dilation[i] * (g.w[2 + i] - 1) + 1;
    TENON_CHECK(size > 0 || input.size(0) == 0,
                "expected an input with no empty spatial size, got shape {}", input.sizes());
    if (transposed) {
      TENON_CHECK(extra[i] < std::max(g.stride[i], g.dilation[i]),
                  "expected output_padding below stride {} or dilation {}, got {}", g.stride,
                  g.dilation, extra);
      result[2 + i] = (size - 1) * g.stride[i] - 2 * g.padding[i] + kernel_extent + extra[i];
      TENON_CHECK(result[2 + i] > 0,
                  "expected padding that leaves some output of an input of shape {}, got {}",
                  input.sizes(), g.padding);
    } else {
      TENON_CHECK(size + 2 * g.padding[i] >= kernel_extent,
                  "expected an input that, with padding {}, covers a weight of shape {} with "
                  "dilation {}, got shape {}",
                  g.padding, g.w, g.dilation, input.sizes());
      result[2 + i] = (size + 2 * g.padding[i] - kernel_extent) / g.stride[i] + 1;
    }
  }
  check_same_dtype("bias", bias, "input", input);
  TENON_CHECK(!bias.defined() || bias.sizes() == IntArrayRef(result[1]),
              "expected a bias of shape [{}], got {}", result[1], bias.sizes());
  return g;
}

TensorSpec conv_spec(const ConvGeometry& geometry, IntArrayRef sizes) {
  return {sizes, geometry.dtype, geometry.strides_of(sizes)};
}

std::optional<EnginePolicy> global_policy() {
  const Context& context = globalContext();
  if (!context.userEnabledCuDNN()) return std::nullopt;
  return EnginePolicy{context.benchmarkCuDNN(),
                      context.deterministicCuDNN() || context.deterministicAlgorithms(),
                      context.allowTF32CuDNN()};
}

void run_convolution(const ConvGeometry& geometry, ConvPass pass,
                     const std::optional<EnginePolicy>& policy, ConvTensors tensors) {
  const Tensor out = result_of(pass, tensors);
  Route route = choose_route(geometry, pass, policy, tensors, /*may_be_narrow=*/true);
  if (route == Route::kNarrow && !try_narrow(geometry, tensors))
    route = choose_route(geometry, pass, policy, tensors, /*may_be_narrow=*/false);
  switch (route) {
    case Route::kNarrow:  // try_narrow() has done the work.
    case Route::kNoResult: return;
    case Route::kEmptySum: return apply_epilogue(out.zero_(), tensors);
    case Route::kPlanes:
      make_dense(tensors, geometry);
      note_backend(Backend::kNative);
      depthwise_planes_cpu(geometry, tensors);
      tensors.bias.reset();
      return apply_epilogue(out, tensors);
    case Route::kDirect:
      make_dense(tensors, geometry);
      return convolve_directly_cpu(geometry, tensors);
    case Route::kOneDnn:
      make_dense(tensors, geometry);
      if (try_onednn(geometry, pass, tensors, out)) return;
      break;
    case Route::kCudnn:
      make_dense(tensors, geometry);
      if (try_cudnn({geometry, pass, *policy}, tensors, out)) return;
      break;
    case Route::kNative: break;
  }
  note_backend(Backend::kNative);
  const bool is_tiled =
      out.is_cuda() && pass == ConvPass::kForward && suits_tiled_depthwise(geometry);
  if (is_tiled && suits_own_epilogue(tensors) && try_depthwise(geometry, pass, tensors)) return;
  ConvTensors linear = tensors;
  linear.activation = Activation::kNone;
  run_native_convolution(geometry, pass, linear);
  if (pass == ConvPass::kForward) tensors.bias.reset();  // The native kernels have added it.
  apply_epilogue(out, tensors);
}

TensorSpec convolution_meta(const Tensor& input, const Tensor& weight, const Tensor& bias,
                            IntArrayRef stride, IntArrayRef padding, IntArrayRef dilation,
                            bool transposed, IntArrayRef output_padding, int64_t groups) {
  const ConvGeometry g = conv_geometry(
      input, weight, bias, {stride, padding, dilation, groups, transposed, output_padding});
  return conv_spec(g, transposed ? g.x : g.y);
}

void convolution_kernel(const Tensor& input, const Tensor& weight, const Tensor& bias,
                        IntArrayRef stride, IntArrayRef padding, IntArrayRef dilation,
                        bool transposed, IntArrayRef output_padding, int64_t groups,
                        const Tensor& out) {
  if (input.is_complex()) {
    const Tensor x = resolved(input), w = resolved(weight);
    const auto product = [&](int64_t of_x, int64_t of_w) {
      return tenon::convolution(part_of(x, of_x), part_of(w, of_w), nullopt, stride, padding,
                                dilation, transposed, output_padding, groups);
    };
    tenon::sub_out(part_of(out, 0), product(0, 0), product(1, 1));
    tenon::add_out(part_of(out, 1), product(0, 1), product(1, 0));
    if (bias.defined()) out.movedim(1, -1).add_(bias);
    return;
  }
  const ConvGeometry g = conv_geometry(
      input, weight, bias, {stride, padding, dilation, groups, transposed, output_padding});
  if (transposed) {
    run_convolution(g, ConvPass::kBackwardData, global_policy(),
                    {.x = out, .w = weight, .y = input, .bias = bias});
  } else {
    run_convolution(g, ConvPass::kForward, global_policy(),
                    {.x = input, .w = weight, .y = out, .bias = bias});
  }
}

std::array<TensorSpec, 3> convolution_backward_meta(const Tensor& grad_output, const Tensor& input,
                                                    const Tensor& weight, OptionalIntArrayRef,
                                                    IntArrayRef stride, IntArrayRef padding,
                                                    IntArrayRef dilation, bool transposed,
                                                    IntArrayRef output_padding, int64_t groups,
                                                    std::array<bool, 3> output_mask) {
  const ConvGeometry g = conv_geometry(
      input, weight, {}, {stride, padding, dilation, groups, transposed, output_padding});
  const Shape& result = transposed ? g.x : g.y;
  TENON_CHECK(grad_output.sizes() == IntArrayRef(result),
              "expected grad_output of shape {}, got {}", result, grad_output.sizes());
  check_same_dtype("grad_output", grad_output, "input", input);
  std::array<TensorSpec, 3> specs{conv_spec(g, input.sizes()), conv_spec(g, g.w),
                                  TensorSpec{{result[1]}, g.dtype}};
  for (size_t i = 0; i < specs.size(); ++i) specs[i].defined = output_mask[i];
  return specs;
}

void convolution_backward_kernel(const Tensor& grad_output, const Tensor& input,
                                 const Tensor& weight, OptionalIntArrayRef, IntArrayRef stride,
                                 IntArrayRef padding, IntArrayRef dilation, bool transposed,
                                 IntArrayRef output_padding, int64_t groups, std::array<bool, 3>,
                                 const Tensor& grad_input, const Tensor& grad_weight,
                                 const Tensor& grad_bias) {
  const ConvGeometry g = conv_geometry(
      input, weight, {}, {stride, padding, dilation, groups, transposed, output_padding});
  const Tensor grad = in_format(grad_output, g);
  const std::optional<EnginePolicy> policy = global_policy();
  if (transposed) {
    run_convolution(g, ConvPass::kForward, policy, {.x = grad, .w = weight, .y = grad_input});
    run_convolution(g, ConvPass::kBackwardWeight, policy,
                    {.x = grad, .w = grad_weight, .y = input});
  } else {
    run_convolution(g, ConvPass::kBackwardData, policy, {.x = grad_input, .w = weight, .y = grad});
    run_convolution(g, ConvPass::kBackwardWeight, policy,
                    {.x = input, .w = grad_weight, .y = grad});
  }
  if (grad_bias.defined()) reduce(Reducer::kSum, grad, kAllButChannels, grad_bias);
}

}  // namespace tenon::native

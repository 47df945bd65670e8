// Checks and shapes of convolutions, and the choice between the vendors' kernels and the native
// ones.
#include "native/ops/convolution/convolution.h"

#include <tenon/context.h>

#include "core/backend.h"
#include "native/declarations.h"
#include "native/dispatch/entry.h"
#include "native/engines/cudnn_wrappers.h"
#include "native/engines/expression.h"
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

void apply_epilogue(const Tensor& out, const ConvTensors& parts) {
  if (!parts.bias.defined() && !parts.residual.defined() && !parts.relu) return;
  const Tensor bias = per_channel(parts.bias, out.dim());
  Expression sum(out.scalar_type());
  Term value = sum.input(out);
  if (parts.residual.defined()) value = value + sum.input(parts.residual) * sum.input(parts.alpha);
  if (bias.defined()) value = value + sum.input(bias);
  (parts.relu ? relu(value) : value).write_to(out);
}

}  // namespace

Shape per_dimension(IntArrayRef values, int64_t count, const char* name, int64_t least) {
  TENON_CHECK(values.size() == 1 || values.size() == size_t(count),
              "expected {} to have 1 or {} values, got {}", name, count, values);
  for (const int64_t value : values) {
    TENON_CHECK(value >= least && value <= INT32_MAX, "expected {} from {} to 2^31 - 1, got {}",
                name, least, values);
  }
  return values.size() == 1 ? Shape(count, values[0]) : Shape(values);
}

ConvGeometry conv_geometry(const Tensor& input, const Tensor& weight, const Tensor& bias,
                           const ConvArguments& arguments) {
  check_channels(input, weight, arguments);
  const int64_t spatial = weight.dim() - 2;
  const bool transposed = arguments.transposed;
  ConvGeometry g{input.sizes(),
                 weight.sizes(),
                 input.sizes(),
                 per_dimension(arguments.stride, spatial, "stride", 1),
                 per_dimension(arguments.padding, spatial, "padding", 0),
                 per_dimension(arguments.dilation, spatial, "dilation", 1),
                 arguments.groups,
                 input.scalar_type(),
                 input.suggest_memory_format() != MemoryFormat::Contiguous ||
                     weight.suggest_memory_format() != MemoryFormat::Contiguous};
  const Shape extra =
      transposed ? per_dimension(arguments.output_padding, spatial, "output_padding", 0) : Shape();
  Shape& result = transposed ? g.x : g.y;
  result[1] = transposed ? weight.size(1) * g.groups : weight.size(0);
  for (int64_t i = 0; i < spatial; ++i) {
    const int64_t size = result[2 + i];
    const int64_t reach = g.dilation[i] * (g.w[2 + i] - 1) + 1;
    TENON_CHECK(size > 0 || input.size(0) == 0,
                "expected an input with no empty spatial size, got shape {}", input.sizes());
    if (transposed) {
      TENON_CHECK(extra[i] < std::max(g.stride[i], g.dilation[i]),
                  "expected output_padding below stride {} or dilation {}, got {}", g.stride,
                  g.dilation, extra);
      result[2 + i] = (size - 1) * g.stride[i] - 2 * g.padding[i] + reach + extra[i];
      TENON_CHECK(result[2 + i] > 0,
                  "expected padding that leaves some output of an input of shape {}, got {}",
                  input.sizes(), g.padding);
    } else {
      TENON_CHECK(size + 2 * g.padding[i] >= reach,
                  "expected an input that, with padding {}, covers a weight of shape {} with "
                  "dilation {}, got shape {}",
                  g.padding, g.w, g.dilation, input.sizes());
      result[2 + i] = (size + 2 * g.padding[i] - reach) / g.stride[i] + 1;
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

Tensor per_channel(const Tensor& values, int64_t rank) {
  if (!values.defined()) return {};
  Shape sizes(rank - 1, 1);
  sizes[0] = values.numel();
  return make_view(values, sizes, Shape(rank - 1, values.stride(0)));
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
  const bool forward = pass == ConvPass::kForward;
  const Tensor out = forward ? tensors.y : pass == ConvPass::kBackwardData ? tensors.x : tensors.w;
  if (!out.defined() || out.numel() == 0) return;
  if (product(geometry.x) == 0 || product(geometry.y) == 0)
    return apply_epilogue(out.zero_(), tensors);
  const bool native_wins = forward && suits_tiled_depthwise(geometry);
  if (out.is_cpu() && onednn_takes(geometry.dtype)) {
    make_dense(tensors, geometry);
    if (try_onednn_convolution(geometry, pass,
                               forward ? tensors : ConvTensors{tensors.x, tensors.w, tensors.y}))
      return forward ? void() : apply_epilogue(out, tensors);
  }
  if (policy && !native_wins && out.is_cuda() && out.is_floating_point() && hasCuDNN()) {
    make_dense(tensors, geometry);
    const ConvProblem problem{geometry, pass, *policy};
    // With groups, the engines that fuse are many times slower than those that do not.
    if (forward && geometry.groups == 1 && try_cudnn_convolution(problem, tensors)) return;
    if (try_cudnn_convolution(problem, {tensors.x, tensors.w, tensors.y}))
      return apply_epilogue(out, tensors);
  }
  note_backend(Backend::kNative);
  run_native_convolution(geometry, pass, tensors);
  if (forward) tensors.bias.reset();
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
  const ConvGeometry g = conv_geometry(
      input, weight, bias, {stride, padding, dilation, groups, transposed, output_padding});
  if (transposed)
    return run_convolution(g, ConvPass::kBackwardData, global_policy(), {out, weight, input, bias});
  run_convolution(g, ConvPass::kForward, global_policy(), {input, weight, out, bias});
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
    run_convolution(g, ConvPass::kForward, policy, {grad, weight, grad_input});
    run_convolution(g, ConvPass::kBackwardWeight, policy, {grad, grad_weight, input});
  } else {
    run_convolution(g, ConvPass::kBackwardData, policy, {grad_input, weight, grad});
    run_convolution(g, ConvPass::kBackwardWeight, policy, {input, grad_weight, grad});
  }
  if (grad_bias.defined()) reduce(Reducer::kSum, grad, ~uint64_t{2}, grad_bias);
}

}  // namespace tenon::native

#include <tenon/context.h>
#include <tenon/functions.h>

#include <cfloat>

#include "cuda/runtime.h"
#include "native/attention.h"
#include "native/backends.h"
#include "native/convolution.h"
#include "native/fused/kernel.h"
#include "native/multiply.h"
#include "native/pointwise.h"

namespace tenon::detail {
namespace {

using native::Expression;

bool takes_tiled_depthwise(const ConvolutionLayer& layer, const Tensor& weight, Device device) {
  const ConvGeometry geometry{{},           weight.sizes(),
                              {},           IntArrayRef(layer.stride),
                              {},           IntArrayRef(layer.dilation),
                              layer.groups, weight.scalar_type()};
  return device.is_cuda() && native::suits_tiled_depthwise(geometry);
}

void build(Expression& expression, const Chain& chain, ArrayRef<Value> inputs) {
  for (const Value& input : inputs) {
    const auto* tensor = input.get_if<Tensor>();
    tensor != nullptr ? expression.input(*tensor) : expression.input(input.toScalar());
  }
  for (const Expression::Node& node : chain.nodes) {
    SmallVector<native::Term, native::kMaxArity> terms;
    for (int i = 0; i < node.formula->arity; ++i) terms.push_back({&expression, node.operands[i]});
    expression.apply(*node.formula, terms);
  }
}

native::Rows rows_of(const Norm& norm, const Tensor& input, const Tensor& out) {
  return {norm.centered ? native::RowOperation::kLayerNorm : native::RowOperation::kRmsNorm,
          norm.length,
          input,
          out,
          norm.eps,
          norm.weight,
          norm.bias};
}

}  // namespace

void convolve(const ConvolutionLayer& layer, const Tensor& input, const Tensor& weight,
              const Tensor& bias, const Tensor& residual, bool relu, const Tensor& out,
              PackedWeight* packed) {
  ConvGeometry geometry = native::conv_geometry(
      input, weight, bias, {layer.stride, layer.padding, layer.dilation, layer.groups});
  if (!native::has_strides(out, geometry.strides_of(geometry.y)))
    geometry.channels_last = !geometry.channels_last;
  TENON_ASSERT(native::has_strides(out, geometry.strides_of(geometry.y)));
  native::run_convolution(geometry, ConvPass::kForward, native::global_policy(),
                          {input, weight, out, bias, residual, 1, relu, packed});
}

Tensor arranged_weight(const ConvolutionLayer& layer, const Tensor& weight, Device device) {
  // The native depthwise kernels read each tap's channels together.
  const bool by_tap = layer.groups > 1 && weight.size(1) == 1 &&
                      std::string_view(convolution_backend(layer, weight, device)) == "native";
  const Shape order = by_tap ? Shape{1, 0, 3, 2} : channels_last_order(4);
  return native::allocate(
             {weight.sizes(), weight.scalar_type(), dense_strides(weight.sizes(), order)},
             weight.device())
      .copy_(weight);
}

void multiply(const Tensor& input, const Tensor& matrix, const Tensor& bias, const Tensor& residual,
              Activation activation, const Tensor& out, PackedWeight* packed) {
  const Shape shape{out.numel() / matrix.size(1), matrix.size(1)};
  native::multiply_into(
      out.view(shape), input.reshape({shape[0], matrix.size(0)}), matrix,
      {.beta = residual.defined() ? 1 : 0,
       .bias = bias,
       .activation = activation,
       .addend = residual.defined() ? residual.contiguous().view(shape) : residual,
       .packed = packed});
}

PointwiseStep pointwise_step(const native::Operator& row, const std::vector<Value>& values) {
  PointwiseStep step{};
  const auto observe = [&](const Expression& expression) {
    step = {expression.nodes()[0].formula, expression.dtype(), {}};
    for (const Expression::Input& input : expression.inputs())
      step.operands.push_back(input.tensor != nullptr ? Value(*input.tensor) : Value(input.number));
  };
  struct Observing {
    FunctionRef<void(const Expression&)> observer;
    ~Observing() { native::meta_observer = nullptr; }
  } const observing{observe};
  native::meta_observer = &observing.observer;
  invoke(row, values);
  return step;
}

void evaluate(const Chain& chain, ArrayRef<Value> inputs, const Tensor& out) {
  Expression expression(chain.dtype, out.scalar_type());
  build(expression, chain, inputs);
  expression.value().write_to(out);
}

double usual_rms_eps(ScalarType dtype) { return dtype == kDouble ? DBL_EPSILON : FLT_EPSILON; }

void normalize(const Norm& norm, const Tensor& input, const Tensor& out) {
  native::map_rows(rows_of(norm, input.contiguous(), out));
}

void normalize(const Norm& norm, const Chain& chain, ArrayRef<Value> inputs, const Tensor& kept,
               const Tensor& out) {
  Expression expression(chain.dtype);
  build(expression, chain, inputs);
  const Tensor& values = kept.defined() ? kept : out;
  if (out.is_cuda() &&
      native::try_map_computed_rows_cuda(rows_of(norm, values, out), expression, kept.defined()))
    return;
  expression.value().write_to(values);
  normalize(norm, values, out);  // A row is read before it is written.
}

const char* convolution_backend(const ConvolutionLayer& layer, const Tensor& weight,
                                Device device) {
  if (device.is_cpu() && native::onednn_takes(weight.scalar_type())) return "oneDNN";
  const bool cudnn = device.is_cuda() && hasCuDNN() && globalContext().userEnabledCuDNN();
  return cudnn && !takes_tiled_depthwise(layer, weight, device) ? "cuDNN" : "native";
}

const char* product_backend(ScalarType dtype, Device device) {
  return device.is_cuda() ? "cuBLASLt" : native::onednn_takes(dtype) ? "oneDNN" : "BLAS";
}

const char* attention_backend(const Tensor& query, const Tensor& key, Device device) {
  return device.is_cuda() && hasCuDNN() && query.itemsize() == 2 && native::repays_cudnn(query, key)
             ? "cuDNN"
             : "native";
}

bool is_capturing(Device device) {
  const cuda::DeviceGuard guard(device);
  return device.is_cuda() && cuda::capturing();
}

}  // namespace tenon::detail

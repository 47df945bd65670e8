#include "cudnn/convolution.h"

#include "cuda/runtime.h"

namespace tenon::cudnn {
namespace {

// Holds cuDNN's descriptor type for one pass, and the names of that descriptor's attributes.
struct PassNames {
  cudnnBackendDescriptorType_t kind;
  Descriptor::Name x, w, y, convolution, alpha, beta;
};

constexpr PassNames kPassNames[] = {
    {.kind = CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
     .x = CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X,
     .w = CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W,
     .y = CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y,
     .convolution = CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC,
     .alpha = CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA,
     .beta = CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA},
    {.kind = CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR,
     .x = CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX,
     .w = CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W,
     .y = CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY,
     .convolution = CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC,
     .alpha = CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA,
     .beta = CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA},
    {.kind = CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR,
     .x = CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X,
     .w = CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW,
     .y = CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY,
     .convolution = CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC,
     .alpha = CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA,
     .beta = CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA},
};

// Builds the convolution and then its epilogue: the residual, the bias and the ReLU. cuDNN has
// precompiled engines only for this order, with intermediate values in the compute type.
class Builder {
 public:
  Builder(Graph& graph, const ConvGeometry& geometry, const ConvOperands& operands)
      : graph_(graph),
        g_(geometry),
        operands_(operands),
        compute_(compute_dtype(geometry.dtype)),
        steps_left_(int{has(ConvOperands::kResidual)} + int{has(ConvOperands::kBias)} +
                    int{operands.relu}) {}

  void describe(const PassNames& names) {
    const Descriptor& x = operand(ConvOperands::kX, g_.x);
    const Descriptor& w = operand(ConvOperands::kW, g_.w);
    const Descriptor& convolution =
        graph_.add(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
            .set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, data_type(compute_))
            .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE,
                 CUDNN_CROSS_CORRELATION)
            .set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, static_cast<int64_t>(g_.stride.size()))
            .set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, g_.padding)
            .set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, g_.padding)
            .set(CUDNN_ATTR_CONVOLUTION_DILATIONS, g_.dilation)
            .set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, g_.stride);
    advance();
    Descriptor& operation = graph_.add_operation(names.kind);
    operation.set(names.x, x)
        .set(names.w, w)
        .set(names.y, *value_)
        .set(names.convolution, convolution);
    set_factor(operation, names.alpha, 1);
    set_factor(operation, names.beta, 0);

    if (has(ConvOperands::kResidual))
      append(CUDNN_POINTWISE_ADD, &operand(ConvOperands::kResidual, g_.y), operands_.alpha);
    if (has(ConvOperands::kBias)) {
      Shape sizes(g_.y.size(), 1);
      sizes[1] = g_.y[1];
      append(CUDNN_POINTWISE_ADD, &operand(ConvOperands::kBias, sizes), 1);
    }
    if (operands_.relu) append(CUDNN_POINTWISE_RELU_FWD, nullptr, 1);
  }

 private:
  bool has(ConvOperands::Id id) const { return operands_.alignment[id] != 0; }

  const Descriptor& operand(ConvOperands::Id id, IntArrayRef sizes) {
    return graph_.tensor(id, g_.dtype, sizes, g_.strides_of(sizes), operands_.alignment[id]);
  }

  // Makes the tensor that the next operation writes. That is y for the last operation, and
  // otherwise a virtual tensor.
  void advance() {
    value_ = steps_left_ == 0
                 ? &operand(ConvOperands::kY, g_.y)
                 : &graph_.tensor(ConvOperands::kCount + steps_left_, compute_, g_.y,
                                  g_.strides_of(g_.y), kFullAlignment, Graph::kVirtual);
    --steps_left_;
  }

  void set_factor(Descriptor& operation, Descriptor::Name name, double factor) const {
    if (compute_ == kDouble) {
      operation.set(name, CUDNN_TYPE_DOUBLE, factor);
    } else {
      operation.set(name, CUDNN_TYPE_FLOAT, static_cast<float>(factor));
    }
  }

  void append(cudnnPointwiseMode_t mode, const Descriptor* other, double factor) {
    const Descriptor& before = *value_;
    Descriptor& pointwise =
        graph_.add(CUDNN_BACKEND_POINTWISE_DESCRIPTOR)
            .set(CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE, mode)
            .set(CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_TYPE_DATA_TYPE, data_type(compute_));
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
    if (mode == CUDNN_POINTWISE_RELU_FWD)
      pointwise.set(CUDNN_ATTR_POINTWISE_NAN_PROPAGATION, CUDNN_TYPE_NAN_PROPOGATION,
                    CUDNN_PROPAGATE_NAN);
#pragma GCC diagnostic pop
    advance();
    Descriptor& operation = graph_.add_operation(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR)
                                .set(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, pointwise)
                                .set(CUDNN_ATTR_OPERATION_POINTWISE_XDESC, before)
                                .set(CUDNN_ATTR_OPERATION_POINTWISE_YDESC, *value_);
    if (other == nullptr) return;
    operation.set(CUDNN_ATTR_OPERATION_POINTWISE_BDESC, *other);
    set_factor(operation, CUDNN_ATTR_OPERATION_POINTWISE_ALPHA1, 1);
    set_factor(operation, CUDNN_ATTR_OPERATION_POINTWISE_ALPHA2, factor);
  }

  Graph& graph_;
  const ConvGeometry& g_;
  const ConvOperands& operands_;
  ScalarType compute_;
  int steps_left_;
  const Descriptor* value_ = nullptr;
};

}  // namespace

void describe_convolution(Graph& graph, const ConvGeometry& geometry, ConvPass pass,
                          const ConvOperands& operands) {
  Builder(graph, geometry, operands).describe(kPassNames[static_cast<int>(pass)]);
}

bool run_convolution(const ConvProblem& problem, const ConvTensors& tensors) {
  const ConvGeometry& g = problem.geometry;
  const std::array<void*, ConvOperands::kCount> addresses{
      device_address(tensors.x), device_address(tensors.w), device_address(tensors.y),
      device_address(tensors.bias), device_address(tensors.residual)};
  const bool relu = tensors.activation == Activation::kRelu;
  TENON_ASSERT(relu || tensors.activation == Activation::kNone);
  ConvOperands operands{.alignment = {}, .alpha = tensors.alpha, .relu = relu};
  for (size_t id = 0; id < addresses.size(); ++id) {
    operands.alignment[id] =
        addresses[id] != nullptr ? alignment_of(addresses[id], kFullAlignment) : 0;
  }
  // An engine that compiles at run time takes a second for each shape, so a separate pass for the
  // epilogue is preferred to it.
  Request request{.key = {static_cast<int64_t>(problem.pass), g.channels_last ? 1 : 0,
                          std::bit_cast<int64_t>(tensors.alpha), relu ? 1 : 0},
                  .dtype = g.dtype,
                  .policy = problem.policy,
                  .may_compile = false};
  for (const Shape* part : {&g.x, &g.w, &g.y, &g.stride, &g.padding, &g.dilation})
    request.key.append(*part);
  request.key.append(operands.alignment);
  return run(request, addresses,
             [&](Graph& graph) { describe_convolution(graph, g, problem.pass, operands); });
}

}  // namespace tenon::cudnn

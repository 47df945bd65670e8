#include "cudnn/batch_norm.h"

namespace tenon::cudnn {
namespace {

enum class Role { kImage, kChannels, kNumber };

struct Operand {
  Descriptor::Name name;
  Role role;
  void* address;
};

const Descriptor& add_tensor(Graph& graph, const BatchNorm& problem, int64_t id, Role role) {
  Shape sizes(problem.sizes.size(), 1);
  switch (role) {
    case Role::kImage:
      return graph.tensor(id, problem.dtype, problem.sizes, problem.strides, kFullAlignment);
    case Role::kNumber:
      return graph.tensor(id, kDouble, sizes, sizes, kFullAlignment, Graph::kHost);
    case Role::kChannels: break;
  }
  sizes[1] = problem.sizes[1];
  const Shape strides = dense_strides(sizes, channels_last_order(sizes.size()));
  return graph.tensor(id, kFloat, sizes, strides, kFullAlignment);
}

// Runs a graph of one operation. Each tensor's id is its index in `operands`.
bool run_norm(const BatchNorm& problem, bool forward, ArrayRef<Operand> operands) {
  Request request{
      .key = {forward ? kNormGraph : kNormBackwardGraph, static_cast<int64_t>(operands.size())},
      .dtype = problem.dtype,
      .policy = {},
      .may_compile = true};
  request.key.append(problem.sizes);
  request.key.append(problem.strides);
  SmallVector<void*, 16> addresses;
  for (const Operand& operand : operands) addresses.push_back(operand.address);
  return run(request, addresses, [&](Graph& graph) {
    std::vector<const Descriptor*> tensors(operands.size());
    for (int64_t id = 0; id < std::ssize(operands); ++id)
      tensors[id] = &add_tensor(graph, problem, id, operands[id].role);
    Descriptor& operation =
        graph.add_operation(forward ? CUDNN_BACKEND_OPERATION_NORM_FORWARD_DESCRIPTOR
                                    : CUDNN_BACKEND_OPERATION_NORM_BACKWARD_DESCRIPTOR);
    operation.set(forward ? CUDNN_ATTR_OPERATION_NORM_FWD_MODE : CUDNN_ATTR_OPERATION_NORM_BWD_MODE,
                  CUDNN_TYPE_NORM_MODE, CUDNN_BATCH_NORM);
    if (forward)
      operation.set(CUDNN_ATTR_OPERATION_NORM_FWD_PHASE, CUDNN_TYPE_NORM_FWD_PHASE,
                    CUDNN_NORM_FWD_TRAINING);
    for (size_t id = 0; id < operands.size(); ++id) operation.set(operands[id].name, *tensors[id]);
  });
}

}  // namespace

bool run_batch_norm(const BatchNorm& problem, void* bias, void* y, void* running_mean,
                    void* running_var, double momentum, double eps) {
  alignas(kFullAlignment) double aligned_eps = eps;
  alignas(kFullAlignment) double aligned_momentum = momentum;
  SmallVector<Operand, 12> operands{
      {CUDNN_ATTR_OPERATION_NORM_FWD_XDESC, Role::kImage, problem.x},
      {CUDNN_ATTR_OPERATION_NORM_FWD_YDESC, Role::kImage, y},
      {CUDNN_ATTR_OPERATION_NORM_FWD_SCALE_DESC, Role::kChannels, problem.scale},
      {CUDNN_ATTR_OPERATION_NORM_FWD_BIAS_DESC, Role::kChannels, bias},
      {CUDNN_ATTR_OPERATION_NORM_FWD_MEAN_DESC, Role::kChannels, problem.mean},
      {CUDNN_ATTR_OPERATION_NORM_FWD_INV_VARIANCE_DESC, Role::kChannels, problem.invstd},
      {CUDNN_ATTR_OPERATION_NORM_FWD_EPSILON_DESC, Role::kNumber, &aligned_eps}};
  if (running_mean != nullptr) {
    operands.append(
        {{CUDNN_ATTR_OPERATION_NORM_FWD_EXP_AVG_FACTOR_DESC, Role::kNumber, &aligned_momentum},
         {CUDNN_ATTR_OPERATION_NORM_FWD_INPUT_RUNNING_MEAN_DESC, Role::kChannels, running_mean},
         {CUDNN_ATTR_OPERATION_NORM_FWD_INPUT_RUNNING_VAR_DESC, Role::kChannels, running_var},
         {CUDNN_ATTR_OPERATION_NORM_FWD_OUTPUT_RUNNING_MEAN_DESC, Role::kChannels, running_mean},
         {CUDNN_ATTR_OPERATION_NORM_FWD_OUTPUT_RUNNING_VAR_DESC, Role::kChannels, running_var}});
  }
  return run_norm(problem, /*forward=*/true, operands);
}

bool run_batch_norm_backward(const BatchNorm& problem, void* grad_y, void* grad_x, void* grad_scale,
                             void* grad_bias) {
  return run_norm(
      problem, /*forward=*/false,
      {{CUDNN_ATTR_OPERATION_NORM_BWD_XDESC, Role::kImage, problem.x},
       {CUDNN_ATTR_OPERATION_NORM_BWD_DYDESC, Role::kImage, grad_y},
       {CUDNN_ATTR_OPERATION_NORM_BWD_DXDESC, Role::kImage, grad_x},
       {CUDNN_ATTR_OPERATION_NORM_BWD_SCALE_DESC, Role::kChannels, problem.scale},
       {CUDNN_ATTR_OPERATION_NORM_BWD_MEAN_DESC, Role::kChannels, problem.mean},
       {CUDNN_ATTR_OPERATION_NORM_BWD_INV_VARIANCE_DESC, Role::kChannels, problem.invstd},
       {CUDNN_ATTR_OPERATION_NORM_BWD_DSCALE_DESC, Role::kChannels, grad_scale},
       {CUDNN_ATTR_OPERATION_NORM_BWD_DBIAS_DESC, Role::kChannels, grad_bias}});
}

}  // namespace tenon::cudnn

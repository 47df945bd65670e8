#include <tenon/functions.h>
#include <tenon/tensor_operators.h>

#include "core/dtypes.h"
#include "program/ir/decisions.h"
#include "program/passes/passes.h"
#include "program/passes/rewriter.h"

namespace tenon::program {
namespace {

// Returns one float64 value for each channel, which is `absent` if the argument is None. The result
// is undefined if the argument is not a constant.
Tensor per_channel(const Graph& graph, const Argument& argument, int64_t channels, double absent) {
  if (argument.is_none()) return full({channels}, absent, kDouble);
  const Tensor value = graph.constant_of(argument);
  return value.defined() && value.sizes() == IntArrayRef(channels) ? value.to(kCPU).to(kDouble)
                                                                   : Tensor();
}

// In inference, a batch norm gives (x - mean) * scale + shift. These have a value for each channel.
struct Affine {
  Tensor mean, scale, shift;
};

std::optional<Affine> affine_of(const Graph& graph, const Node& norm, int64_t channels) {
  const auto* eps = norm["eps"].value.get_if<Scalar>();
  if (eps == nullptr || norm["running_var"].is_none() || !norm["training"].is_number(0))
    return std::nullopt;
  const Tensor gain = per_channel(graph, norm["weight"], channels, 1);
  const Tensor shift = per_channel(graph, norm["bias"], channels, 0);
  const Tensor mean = per_channel(graph, norm["running_mean"], channels, 0);
  const Tensor variance = per_channel(graph, norm["running_var"], channels, 1);
  if (!std::ranges::all_of(std::array{gain, shift, mean, variance}, &Tensor::defined))
    return std::nullopt;
  return Affine{mean, gain * (variance + *eps).rsqrt(), shift};
}

void fold(Graph& graph, const Uses& uses, Node& convolution, Node& norm) {
  const Tensor weight = graph.constant_of(convolution["weight"]);
  if (!weight.defined() || weight.dim() < 3) return;
  const int64_t channels = weight.size(0);
  const Tensor bias = per_channel(graph, convolution["bias"], channels, 0);
  const std::optional<Affine> affine = affine_of(graph, norm, channels);
  if (!affine || !bias.defined()) return;

  const auto& [mean, scale, shift] = *affine;
  Shape column(weight.dim(), 1);
  column[0] = channels;
  const ScalarType dtype = weight.scalar_type();
  const Tensor scaled = weight * scale.view(column).to(dtype == kDouble ? kDouble : kFloat);
  const std::string name = graph[convolution["weight"].id].name;
  if (uses.only_reader(convolution["weight"].id) != Uses::kNone)
    release_constant(graph, convolution["weight"].id);
  convolution.arguments[1] = Argument::of(graph.add_constant(name, scaled.to(dtype), true));
  convolution.arguments[2] = Argument::of(
      graph.add_constant(name + "_bias", ((bias - mean) * scale + shift).to(dtype), true));
  convolution.results = norm.results;
  norm.remove();
}

// Resident weights may change, so each call folds the norm into them anew. That pays if the pass
// that it saves over the image is longer than two more launches and one over the weight.
std::optional<Argument> fold_at_each_call(Rewriter& rewriter, const Node& norm) {
  constexpr int64_t kLeastElements = 1 << 20;
  const Node* convolution = rewriter.producer(norm["input"], {Op::convolution});
  if (convolution == nullptr || rewriter.reads(norm["input"]) > 1 ||
      !(*convolution)["transposed"].is_number(0) || !norm["training"].is_number(0) ||
      norm["running_var"].is_none() || norm["running_mean"].is_none())
    return std::nullopt;
  const Tensor image = rewriter.meta(norm["input"]),
               weight = rewriter.meta((*convolution)["weight"]);
  if (!rewriter.graph[norm["running_var"].id].is_resident ||
      image.numel() < kLeastElements + weight.numel())
    return std::nullopt;
  const ScalarType dtype = weight.scalar_type();
  const auto wide = [&](const Argument& each) {
    return rewriter.emit_cast(each, compute_dtype(dtype));
  };
  Shape column(weight.dim(), 1);
  column[0] = weight.size(0);
  // Each of the two kernels computes the scale for itself.
  const auto scaled = [&](const Argument& values, IntArrayRef shape) {
    const auto per_channel = [&](const char* name) {
      return wide(rewriter.emit_reshape(norm[name], shape));
    };
    const Argument variance =
        rewriter.emit(Op::add_Scalar, {per_channel("running_var"), norm["eps"]});
    const Argument normal =
        rewriter.emit(Op::mul_Tensor, {values, rewriter.emit(Op::rsqrt, {variance})});
    return norm["weight"].is_none()
               ? normal
               : rewriter.emit(Op::mul_Tensor, {normal, per_channel("weight")});
  };
  std::vector<Argument> arguments = convolution->arguments;
  const Argument centered =
      arguments[2].is_none()
          ? rewriter.emit(Op::neg, {wide(norm["running_mean"])})
          : rewriter.emit(Op::sub_Tensor, {wide(arguments[2]), wide(norm["running_mean"])});
  const Argument bias = scaled(centered, column[0]);
  arguments[2] = rewriter.emit_cast(
      norm["bias"].is_none() ? bias : rewriter.emit(Op::add_Tensor, {bias, wide(norm["bias"])}),
      dtype);
  arguments[1] = rewriter.emit_cast(scaled(wide(arguments[1]), column), dtype);
  return rewriter.emit(Op::convolution, std::move(arguments));
}

}  // namespace

void fold_batch_norm(Graph& graph) {
  const Aliases aliases(graph);
  const Uses uses(graph);
  for (Node& node : graph.nodes) {
    if (!node.is(Op::convolution) || !node["transposed"].is_number(0) ||
        !aliases.has_value_semantics(node))
      continue;
    const int reader = uses.only_reader(node.result());
    if (reader == Uses::kNone) continue;
    Node& norm = graph.nodes[reader];
    if (norm.is(Op::batch_norm) && norm["input"].id == node.result() &&
        aliases.has_value_semantics(norm))
      fold(graph, uses, node, norm);
  }
  graph.compact();
}

void expand_batch_norm(Graph& graph, Device device) {
  Rewriter rewriter(graph, device);
  const std::vector<bool> feeds_decision = find_decision_inputs(graph, rewriter.aliases);
  rewriter.run([&](const Node& node) -> std::optional<Argument> {
    if (!node.is(Op::batch_norm) || feeds_decision[node.result()]) return std::nullopt;
    const Tensor input = rewriter.meta(node["input"]);
    const std::optional<Affine> affine = affine_of(graph, node, input.size(1));
    if (!affine) return fold_at_each_call(rewriter, node);
    Shape column(input.dim() - 1, 1);
    column[0] = input.size(1);
    const auto constant = [&](const Tensor& values) {
      return rewriter.emit_constant(values.view(column).to(compute_dtype(input.scalar_type())));
    };
    const Argument scaled = rewriter.emit(Op::mul_Tensor, {node["input"], constant(affine->scale)});
    const Argument offset = constant(affine->shift - affine->mean * affine->scale);
    return rewriter.emit_cast(rewriter.emit(Op::add_Tensor, {scaled, offset}), input.scalar_type());
  });
}

}  // namespace tenon::program

#include <tenon/functions.h>
#include <tenon/tensor_operators.h>

#include "program/ir/aliases.h"
#include "program/ir/uses.h"
#include "program/passes/passes.h"

namespace tenon::program {
namespace {

// Returns one float64 value for each channel, which is `absent` if the argument is None. The result
// is undefined if the argument is not a constant.
Tensor per_channel(const Graph& graph, const Argument& argument, int64_t channels, double absent) {
  if (argument.is_none()) return full({channels}, absent, kDouble);
  const Tensor value = graph.constant_of(argument);
  return value.defined() && value.sizes() == IntArrayRef(channels) ? value.to(kDouble) : Tensor();
}

void fold(Graph& graph, Node& convolution, Node& norm) {
  const Tensor weight = graph.constant_of(convolution["weight"]);
  const auto* eps = norm["eps"].value.get_if<Scalar>();
  if (!weight.defined() || weight.dim() < 3 || eps == nullptr || norm["running_var"].is_none())
    return;
  const int64_t channels = weight.size(0);
  const Tensor bias = per_channel(graph, convolution["bias"], channels, 0);
  const Tensor gain = per_channel(graph, norm["weight"], channels, 1);
  const Tensor shift = per_channel(graph, norm["bias"], channels, 0);
  const Tensor mean = per_channel(graph, norm["running_mean"], channels, 0);
  const Tensor variance = per_channel(graph, norm["running_var"], channels, 1);
  if (!std::ranges::all_of(std::array{bias, gain, shift, mean, variance}, &Tensor::defined)) return;

  const Tensor scale = gain * (variance + *eps).rsqrt();
  Shape column(weight.dim(), 1);
  column[0] = channels;
  const ScalarType dtype = weight.scalar_type();
  const Tensor scaled = weight * scale.view(column).to(dtype == kDouble ? kDouble : kFloat);
  const std::string name = graph[convolution["weight"].id].name;
  convolution.arguments[1] = Argument::of(graph.add_constant(name, scaled.to(dtype), true));
  convolution.arguments[2] = Argument::of(
      graph.add_constant(name + "_bias", ((bias - mean) * scale + shift).to(dtype), true));
  convolution.results = norm.results;
  norm.remove();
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
        norm["training"].is_number(0) && aliases.has_value_semantics(norm))
      fold(graph, node, norm);
  }
  graph.compact();
}

}  // namespace tenon::program

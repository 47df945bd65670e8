#include <map>
#include <utility>

#include "program/ir/aliases.h"
#include "program/passes/convolution_settings.h"
#include "program/passes/passes.h"

namespace tenon::program {
namespace {

constexpr int64_t kHeight = 2;  // The new dimension goes here, with a size of 1.

// Adds a variable that describes this one with the new dimension.
VariableId add_lifted(Graph& graph, VariableId id) {
  Variable lifted{.name = graph[id].name,
                  .dtype = graph[id].dtype,
                  .example = graph[id].example,
                  .dynamic = graph[id].dynamic};
  lifted.example.insert(kHeight, 1);
  lifted.dynamic.insert(lifted.dynamic.begin() + kHeight, false);
  return graph.add(std::move(lifted));
}

bool is_one_dimensional(const Graph& graph, const Node& node) {
  const auto settings = convolution_settings(node);
  const auto has_rank_3 = [&](VariableId id) {
    return id != kNoVariable && graph[id].example.size() == 3 && !graph[id].rank_varies;
  };
  return settings && graph.constant_of(node["weight"]).defined() && has_rank_3(node["weight"].id) &&
         has_rank_3(node["input"].id) && has_rank_3(node.result()) &&
         settings->stride.size() == 1 && settings->padding.size() == 1 &&
         settings->dilation.size() == 1;
}

}  // namespace

void lift_convolutions(Graph& graph) {
  const Aliases aliases(graph);
  const Argument height = Argument::literal(kHeight);
  std::map<VariableId, VariableId> weights;
  for (Node& node : std::exchange(graph.nodes, {})) {
    if (!is_one_dimensional(graph, node) || !aliases.has_value_semantics(node)) {
      graph.nodes.push_back(std::move(node));
      continue;
    }
    const VariableId weight = node["weight"].id, result = node.result();
    if (!weights.contains(weight))
      weights[weight] =
          graph.add_constant(graph[weight].name, graph[weight].constant.unsqueeze(kHeight), true);
    const VariableId input = add_lifted(graph, node["input"].id),
                     output = add_lifted(graph, result);
    const auto pair = [&](int64_t first, const char* name) {
      return Argument::integers(
          {first, node[name].as_integers().value_or(std::vector<int64_t>())[0]});
    };
    graph.nodes.push_back(make_node(Op::unsqueeze, {node["input"], height}, input, node.origin));
    graph.nodes.push_back(
        make_node(Op::convolution,
                  {Argument::of(input), Argument::of(weights[weight]), node["bias"],
                   pair(1, "stride"), pair(0, "padding"), pair(1, "dilation"), node["transposed"],
                   Argument::integers({0}), node["groups"]},
                  output, node.origin));
    graph.nodes.push_back(
        make_node(Op::squeeze_dim, {Argument::of(output), height}, result, node.origin));
  }
  graph.compact();
}

}  // namespace tenon::program

#include <tenon/functions.h>

#include <map>

#include "program/ir/aliases.h"
#include "program/ir/uses.h"
#include "program/passes/passes.h"

namespace tenon::program {
namespace {

// The merged result and each of its slices keep rows that kernels can read in whole vectors.
constexpr int64_t kAlignment = 8;

bool is_a_gate(const Graph& graph, const Uses& uses, const Node& activation) {
  const int reader = uses.only_reader(activation.result());
  return reader != Uses::kNone && graph.nodes[reader].is(Op::mul_Tensor);
}

// A weight that something else reads would be held twice, and a layer that an activation follows is
// better left to take that in its epilogue.
bool can_merge(const Graph& graph, const Uses& uses, const Node& node) {
  const Tensor weight = graph.constant_of(node["weight"]);
  const Tensor bias = graph.constant_of(node["bias"]);
  const int reader = uses.only_reader(node.result());
  return weight.defined() && weight.dim() == 2 && weight.size(0) % kAlignment == 0 &&
         uses.only_reader(node["weight"].id) != Uses::kNone &&
         (node["bias"].is_none() ||
          (bias.defined() && bias.sizes() == IntArrayRef(weight.size(0)))) &&
         reader != Uses::kNone && !graph.nodes[reader].is(Op::relu) &&
         (!graph.nodes[reader].is(Op::gelu) || is_a_gate(graph, uses, graph.nodes[reader]));
}

// Turns the layers into slices, and returns the node that they slice.
Node merge(Graph& graph, ArrayRef<Node*> layers) {
  const Node first = *layers[0];
  const VariableId whole = graph.add_like(first.result());
  std::vector<Tensor> weights, biases;
  bool biased = false;
  int64_t start = 0;
  for (Node* layer : layers) {
    const Tensor& weight = weights.emplace_back(graph.constant_of((*layer)["weight"]));
    const Tensor bias = graph.constant_of((*layer)["bias"]);
    biases.push_back(bias.defined() ? bias : weight.new_zeros({weight.size(0)}));
    biased |= bias.defined();
    release_constant(graph, (*layer)["weight"].id);
    *layer = make_node(Op::narrow,
                       {Argument::of(whole), Argument::literal(-1), Argument::literal(start),
                        Argument::literal(weight.size(0))},
                       layer->result(), layer->origin);
    start += weight.size(0);
  }
  graph[whole].example.back() = start;
  const std::string name = graph[first["weight"].id].name;
  return make_node(
      Op::linear,
      {first["input"], Argument::of(graph.add_constant(name, cat(weights), true)),
       biased ? Argument::of(graph.add_constant(name + "_bias", cat(biases), true)) : Argument()},
      whole, first.origin);
}

}  // namespace

void merge_projections(Graph& graph) {
  const Aliases aliases(graph);
  const Uses uses(graph);
  std::map<VariableId, std::vector<Node*>> layers;  // The key is their input.
  for (Node& node : graph.nodes) {
    if (node.is(Op::linear) && node.result() != kNoVariable && aliases.has_value_semantics(node) &&
        can_merge(graph, uses, node) && !graph[node.result()].example.empty())
      layers[node["input"].id].push_back(&node);
  }
  std::vector<Node> nodes;
  for (Node& node : graph.nodes) {
    const auto found = node.is(Op::linear) ? layers.find(node["input"].id) : layers.end();
    if (found != layers.end() && found->second.size() > 1 && found->second[0] == &node)
      nodes.push_back(merge(graph, found->second));
    nodes.push_back(node);
  }
  graph.nodes = std::move(nodes);
  graph.compact();
}

}  // namespace tenon::program

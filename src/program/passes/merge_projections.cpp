#include <tenon/context.h>
#include <tenon/functions.h>

#include <map>
#include <utility>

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

// Returns the rows of a weight that nothing else reads, which would then be held twice, or else 0.
int64_t rows_of(const Graph& graph, const Uses& uses, const Node& node) {
  if (const auto* linear = node.as<QuantizedLinear>())
    return linear->weight.use_count() == 1 ? linear->weight->rows : 0;
  const Tensor weight = graph.constant_of(node["weight"]);
  return weight.defined() && weight.dim() == 2 && uses.only_reader(node["weight"].id) != Uses::kNone
             ? weight.size(0)
             : 0;
}

// A layer that an activation follows is better left to take that in its epilogue.
bool can_merge(const Graph& graph, const Uses& uses, const Node& node) {
  const int64_t rows = rows_of(graph, uses, node);
  const Tensor bias = graph.constant_of(node["bias"]);
  const int reader = uses.only_reader(node.result());
  return rows > 0 && rows % kAlignment == 0 &&
         (node["bias"].is_none() || (bias.defined() && bias.sizes() == IntArrayRef(rows))) &&
         reader != Uses::kNone &&
         !graph.nodes[reader].is_any({Op::relu, Op::quantized_decomposed_quantize_per_tensor}) &&
         (!graph.nodes[reader].is(Op::gelu) || is_a_gate(graph, uses, graph.nodes[reader]));
}

bool are_stored_alike(const WeightPtr& a, const WeightPtr& b) {
  if (a == nullptr || b == nullptr) return a == b;
  return a->layout == b->layout && a->values.scalar_type() == b->values.scalar_type() &&
         a->is_grouped() == b->is_grouped() && a->group_size() == b->group_size() &&
         a->input == b->input;
}

// Turns the layers into slices, and returns the node that they slice.
Node merge(Graph& graph, ArrayRef<Node*> layers) {
  Node merged = *layers[0];
  const VariableId whole = merged.results[0].id = graph.add_like(merged.result());
  std::vector<Tensor> weights, scales, biases;
  bool biased = false;
  int64_t start = 0;
  for (Node* layer : layers) {
    const WeightPtr quantized = std::as_const(*layer).quantized_weight();
    const int64_t rows =
        weights
            .emplace_back(quantized != nullptr ? quantized->values
                                               : graph.constant_of((*layer)["weight"]))
            .size(0);
    const Tensor bias = graph.constant_of((*layer)["bias"]);
    biases.push_back(bias.defined() ? bias : zeros({rows}, graph[whole].dtype));
    biased |= bias.defined();
    if (quantized != nullptr) {
      scales.push_back(quantized->scales);
    } else {
      release_constant(graph, (*layer)["weight"].id);
    }
    *layer = make_node(Op::narrow,
                       {Argument::of(whole), Argument::literal(-1), Argument::literal(start),
                        Argument::literal(rows)},
                       layer->result(), layer->origin);
    start += rows;
  }
  graph[whole].example.back() = start;
  const std::string name = graph[scales.empty() ? merged["weight"].id : whole].name;
  if (WeightPtr* quantized = merged.quantized_weight()) {
    const QuantizedWeight& first = **quantized;
    *quantized = std::make_shared<QuantizedWeight>(
        QuantizedWeight{first.layout, start, first.depth, cat(weights), cat(scales), first.input});
    empty_host_cache();
  } else {
    merged.arguments[1] = Argument::of(graph.add_constant(name, cat(weights), true));
  }
  if (biased)
    merged.arguments[2] = Argument::of(graph.add_constant(name + "_bias", cat(biases), true));
  return merged;
}

}  // namespace

void merge_projections(Graph& graph) {
  const Aliases aliases(graph);
  const Uses uses(graph);
  std::map<VariableId, std::vector<Node*>> layers;  // The key is their input.
  for (Node& node : graph.nodes) {
    if (!node.is_linear() || node.result() == kNoVariable || !aliases.has_value_semantics(node) ||
        !can_merge(graph, uses, node) || graph[node.result()].example.empty())
      continue;
    std::vector<Node*>& others = layers[node["input"].id];
    if (others.empty() || are_stored_alike(std::as_const(*others[0]).quantized_weight(),
                                           std::as_const(node).quantized_weight()))
      others.push_back(&node);
  }
  std::vector<Node> nodes;
  for (Node& node : graph.nodes) {
    const auto found = node.is_linear() ? layers.find(node["input"].id) : layers.end();
    if (found != layers.end() && found->second.size() > 1 && found->second[0] == &node)
      nodes.push_back(merge(graph, found->second));
    nodes.push_back(node);
  }
  graph.nodes = std::move(nodes);
  graph.compact();
}

}  // namespace tenon::program

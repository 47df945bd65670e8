#include "program/shapes/specialize.h"

#include <tenon/functions.h>

#include "program/ir/interpreter.h"
#include "program/ir/layout.h"
#include "program/ir/substitutions.h"

namespace tenon::program {
namespace {

bool knows_all(const Graph& graph, ArrayRef<Argument> arguments) {
  return std::ranges::all_of(variables_in(arguments),
                             [&](VariableId id) { return !graph.described(id).isNone(); });
}

std::optional<Values> infer_from_metas(const Graph& graph, const Node& node) {
  if (!knows_all(graph, node.arguments)) return std::nullopt;
  return infer(node, [&](VariableId id) { return graph.described(id); });
}

// An argument that only lends its shape becomes a constant, so that the node can be folded.
void detach_shapes(Graph& graph, Node& node, Device device) {
  const auto may_vary = [&](VariableId id) { return graph[id].may_vary(); };
  if (graph.is_generic && std::ranges::any_of(variables_in(node.results), may_vary)) return;
  for (size_t i = 0; node.row() != nullptr && i < node.arguments.size(); ++i) {
    if (!node.row()->ignores_elements_of(i) || node.arguments[i].id == kNoVariable) continue;
    const Tensor model = graph[node.arguments[i].id].meta;
    const Tensor blank = empty({}, model.options().device(device)).expand(model.sizes());
    node.arguments[i].id = graph.add_constant("shape", blank, /*learned=*/false);
    graph[node.arguments[i].id].meta = model;
  }
}

}  // namespace

void specialize(Graph& graph, ArrayRef<Value> inputs, Device device) {
  Substitutions substitutions;
  const auto note = [&](VariableId id, const Value& value) {
    if (const auto* tensor = value.get_if<Tensor>()) {
      graph[id].meta = *tensor;
    } else if (graph.is_generic) {
      graph[id].number = value;
    } else {
      substitutions.set(id, Argument::literal(value));
    }
  };
  const auto is_number = [](const Value& value) { return value.get_if<Scalar>() != nullptr; };
  for (Variable& variable : graph.variables) {
    if (variable.constant.defined()) variable.meta = meta_like(variable.constant);
  }
  for (size_t i = 0; i < inputs.size(); ++i) note(graph.inputs[i], inputs[i]);
  for (Node& node : graph.nodes) {
    substitutions.apply(node.arguments);
    const std::optional<Values> results = infer_from_metas(graph, node);
    if (!results) continue;
    for_each_result(node.results, *results, note);
    // An assertion about sizes has just been checked. One about elements must wait for them.
    const bool is_done = results->empty() ? variables_in(node.arguments).empty()
                                          : std::ranges::all_of(*results, is_number);
    if (is_done && node.as<Control>() == nullptr && !graph.is_generic) {
      node.remove();
    } else {
      detach_shapes(graph, node, device);
    }
  }
  substitutions.apply(graph.outputs);
  graph.compact();
}

void infer_again(Graph& graph, const Node& node) {
  if (node.as<Region>() != nullptr) return;  // It gives its results the strides that they have.
  if (const std::optional<Values> results = infer_from_metas(graph, node)) {
    for_each_result(node.results, *results, [&](VariableId id, const Value& value) {
      if (graph[id].is_tensor) graph[id].meta = value.toTensor();
    });
  }
}

const Node* first_dynamic_node(const Graph& graph) {
  const auto found = std::ranges::find_if_not(
      graph.nodes, [&](const Node& node) { return knows_all(graph, node.results); });
  return found != graph.nodes.end() ? &*found : nullptr;
}

}  // namespace tenon::program

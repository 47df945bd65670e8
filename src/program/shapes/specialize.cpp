#include "program/shapes/specialize.h"

#include <tenon/functions.h>

#include "program/ir/interpreter.h"

namespace tenon::program {
namespace {

bool ignores_elements(const Node& node) {
  const std::string& name = node.operation->name;
  return node.operation->is_in_family("new_") || name == "zeros_like" || name == "ones_like" ||
         name == "full_like";
}

bool knows_all(const Graph& graph, ArrayRef<Argument> arguments) {
  return std::ranges::all_of(slots_in(arguments),
                             [&](Slot slot) { return graph[slot].meta.defined(); });
}

// Nothing if the node needs elements. If it has bad arguments instead, it will say so when it runs.
std::optional<Values> trace(const Graph& graph, const Node& node) {
  if (!knows_all(graph, node.arguments)) return std::nullopt;
  const Values arguments =
      resolve(node.arguments, kMeta, [&](Slot slot) { return Value(graph[slot].meta); });
  try {
    return run_node(node, arguments, kMeta);
  } catch (const Error&) {
    if (slots_in(node.arguments).empty() && slots_in(node.results).empty())
      throw;  // An assertion about sizes.
    return std::nullopt;
  }
}

}  // namespace

void specialize(Graph& graph, ArrayRef<Value> inputs, Device device) {
  Substitutions substitutions;
  const auto note = [&](Slot slot, const Value& value) {
    if (const auto* tensor = value.get_if<Tensor>()) {
      graph[slot].meta = *tensor;
    } else {
      substitutions.set(slot, Argument::literal(value));
    }
  };
  for (Variable& variable : graph.variables) {
    if (variable.constant.defined()) variable.meta = meta_like(variable.constant);
  }
  for (size_t i = 0; i < inputs.size(); ++i) note(graph.inputs[i], inputs[i]);
  for (Node& node : graph.nodes) {
    substitutions.apply(node.arguments);
    const std::optional<Values> results = trace(graph, node);
    if (!results) continue;
    for_each_result(node.results, *results, note);
    if (std::ranges::all_of(*results,
                            [](const Value& value) { return value.get_if<Scalar>() != nullptr; })) {
      if (!results->empty() || slots_in(node.arguments).empty()) node.operation = nullptr;
    } else if (ignores_elements(node) && node.arguments[0].slot != kNoSlot) {
      const Tensor model = graph[node.arguments[0].slot].meta;
      const Slot blank = graph.add_constant(
          "blank", empty({}, model.options().device(device)).expand(model.sizes()), false);
      graph[blank].meta = model;
      node.arguments[0].slot = blank;
    }
  }
  substitutions.apply(graph.outputs);
  graph.compact();
}

void retrace(Graph& graph, const Node& node) {
  if (const std::optional<Values> results = trace(graph, node))
    for_each_result(node.results, *results,
                    [&](Slot slot, const Value& value) { graph[slot].meta = value.toTensor(); });
}

bool is_static(const Graph& graph) {
  return std::ranges::all_of(graph.nodes,
                             [&](const Node& node) { return knows_all(graph, node.results); });
}

}  // namespace tenon::program

#include "program/ir/decisions.h"

namespace tenon::program {

bool is_decision(const Graph& graph, const Node& node) {
  return node.has(Tag::kDiscontinuous) || node.as<Control>() != nullptr ||
         std::ranges::any_of(variables_in(node.results), [&](VariableId id) {
           return !graph[id].is_floating() || elementSize(graph[id].dtype) == 1;
         });
}

std::vector<bool> find_decision_inputs(const Graph& graph, const Aliases& aliases) {
  std::vector<bool> marked(graph.variables.size()), set_marked(graph.variables.size());
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    const bool leads_to_one = std::ranges::any_of(variables_in(node->results),
                                                  [&](VariableId id) { return marked[id]; }) ||
                              std::ranges::any_of(written_by(*node), [&](VariableId id) {
                                return set_marked[aliases.set_of(id)];
                              });
    const auto* region = node->as<Region>();
    if (region != nullptr || node->has(Tag::kContraction)) continue;
    if (!leads_to_one && !is_decision(graph, *node)) continue;
    for (const VariableId id : node->operands()) marked[id] = set_marked[aliases.set_of(id)] = true;
  }
  return marked;
}

}  // namespace tenon::program

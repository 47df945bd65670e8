#include "program/ir/aliases.h"
#include "program/passes/passes.h"

namespace tenon::program {

void hoist_weight_work(Graph& graph) {
  int64_t room = 64 << 20;  // The results now live side by side, so their bytes are limited.
  const Aliases aliases(graph);
  std::vector<bool> is_of_weights(graph.variables.size());
  for (const VariableId id : graph.inputs) is_of_weights[id] = graph[id].is_resident;
  const auto is_early = [&](VariableId id) -> bool { return is_of_weights[id]; };
  const auto is_ready = [&](VariableId id) { return is_early(id) || graph[id].constant.defined(); };
  std::vector<Node> first, rest;
  for (Node& node : graph.nodes) {
    const std::vector<VariableId> read = variables_in(node.arguments),
                                  results = variables_in(node.results);
    bool moves = std::ranges::any_of(read, is_early) && std::ranges::all_of(read, is_ready) &&
                 aliases.has_value_semantics(node) && node.as<Control>() == nullptr &&
                 !node.has(Tag::kSideEffects) && !node.has(Tag::kRandom);
    int64_t bytes = 0;
    for (const VariableId id : results) {
      const Tensor& meta = graph[id].meta;
      moves = moves && meta.defined();
      if (moves && !aliases.has_input(id)) bytes += meta.numel() * meta.element_size();
    }
    moves = moves && bytes <= room;
    if (moves) room -= bytes;
    for (const VariableId id : results) is_of_weights[id] = moves;
    (moves ? first : rest).push_back(std::move(node));
  }
  std::ranges::move(rest, std::back_inserter(first));
  graph.nodes = std::move(first);
}

}  // namespace tenon::program

#include "program/ir/aliases.h"
#include "program/passes/passes.h"

namespace tenon::program {

void remove_dead_code(Graph& graph) {
  const Aliases aliases(graph);
  std::vector<bool> read(graph.variables.size()), set_read(graph.variables.size());
  const auto note = [&](ArrayRef<Argument> arguments) {
    for (const VariableId id : variables_in(arguments))
      read[id] = set_read[aliases.set_of(id)] = true;
  };
  const auto write_shows = [&](VariableId id) {
    return set_read[aliases.set_of(id)] || aliases.has_input(id) || aliases.has_constant(id);
  };
  note(graph.outputs);
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    const std::vector<VariableId> results = variables_in(node->results);
    // A plug-in's operator without results can only be there for its effects.
    const bool has_effects =
        node->has(Tag::kSideEffects) || (node->op() == Op::kNone && results.empty());
    if (has_effects || std::ranges::any_of(written_by(*node), write_shows) ||
        std::ranges::any_of(results, [&](VariableId id) { return read[id]; })) {
      note(node->arguments);
    } else {
      node->remove();
    }
  }
  graph.compact();
}

}  // namespace tenon::program

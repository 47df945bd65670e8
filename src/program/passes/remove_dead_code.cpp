#include "program/ir/aliases.h"
#include "program/passes/passes.h"

namespace tenon::program {

void remove_dead_code(Graph& graph) {
  const Aliases aliases(graph);
  std::vector<bool> read(graph.variables.size()), family_read(graph.variables.size());
  const auto note = [&](ArrayRef<Argument> arguments) {
    for (const Slot slot : slots_in(arguments))
      read[slot] = family_read[aliases.family(slot)] = true;
  };
  const auto write_shows = [&](Slot slot) {
    return family_read[aliases.family(slot)] || aliases.has_input(slot) ||
           aliases.has_constant(slot);
  };
  note(graph.outputs);
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    const std::vector<Slot> results = slots_in(node->results);
    // A node without results is an assertion, or a write.
    if (results.empty() || std::ranges::any_of(written_by(*node), write_shows) ||
        std::ranges::any_of(results, [&](Slot slot) { return read[slot]; })) {
      note(node->arguments);
    } else {
      node->operation = nullptr;
    }
  }
  graph.compact();
}

}  // namespace tenon::program

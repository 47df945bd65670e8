#include "program/aliases.h"
#include "program/interpreter.h"
#include "program/rewrite.h"

namespace tenon::program {
namespace {

bool is_random(const Node& node) {
  const Operation& operation = *node.operation;
  const auto drops = [&](const char* chance) {
    return operation.position_of(chance) && !node[chance].is_number(0);
  };
  return operation.position_of("generator") || operation.name.starts_with("rand") ||
         operation.name == "cond" || operation.name.find("dropout") != std::string::npos ||
         drops("dropout") || drops("dropout_p");
}

// Which nodes must run at each call. A family that is written is folded whole or not at all, and
// only if its writes are over before any such node reads it.
class Variability {
 public:
  explicit Variability(const Graph& graph)
      : aliases_(graph), varies_(graph.variables.size()), nodes_(graph.nodes.size()) {
    for (const Slot input : graph.inputs) mark(input);
    for (Slot slot = 0; slot < std::ssize(graph.variables); ++slot) {
      if (aliases_.is_written(slot) && aliases_.has_constant(slot)) mark(slot);
    }
    while (sweep(graph)) {
    }
  }

  bool varies(size_t node) const { return nodes_[node]; }

 private:
  Slot key(Slot slot) const { return aliases_.is_written(slot) ? aliases_.family(slot) : slot; }
  void mark(Slot slot) { varies_[key(slot)] = true; }

  // Returns whether it found more.
  bool sweep(const Graph& graph) {
    const auto varies = [&](Slot slot) { return varies_[key(slot)]; };
    std::vector<bool> read(graph.variables.size());  // By a node that varies.
    bool found = false;
    for (size_t index = 0; index < graph.nodes.size(); ++index) {
      const Node& node = graph.nodes[index];
      const std::vector<Slot> arguments = slots_in(node.arguments),
                              results = slots_in(node.results), written = written_by(node);
      if (!nodes_[index] && !is_random(node) && std::ranges::none_of(arguments, varies) &&
          std::ranges::none_of(results, varies) &&
          std::ranges::none_of(written, [&](Slot slot) { return read[key(slot)]; }))
        continue;
      found |= !nodes_[index];
      nodes_[index] = true;
      for (const Slot slot : arguments) read[key(slot)] = true;
      for (const Slot slot : results) mark(slot);
      for (const Slot slot : written) mark(slot);
    }
    return found;
  }

  Aliases aliases_;
  std::vector<bool> varies_, nodes_;
};

}  // namespace

void fold_constants(Graph& graph, Device device) {
  const Variability variability(graph);
  const Uses uses(graph);
  std::vector<bool> stays(graph.variables.size());
  Substitutions substitutions;
  for (int index = 0; index < std::ssize(graph.nodes); ++index) {
    Node& node = graph.nodes[index];
    substitutions.apply(node.arguments);
    const std::vector<Slot> read = slots_in(node.arguments);
    if (variability.varies(index)) {
      for (const Slot slot : read) stays[slot] = true;
      continue;
    }
    const Values arguments =
        resolve(node.arguments, device, [&](Slot slot) { return Value(graph[slot].constant); });
    substitutions.settle(graph, node.results, run_node(node, arguments, device),
                         std::ranges::any_of(read, [&](Slot slot) { return graph[slot].learned; }));
    node.operation = nullptr;
    for (const Slot slot : read) {
      if (!stays[slot] && uses.readers(slot).back() == index) graph[slot].constant.reset();
    }
  }
  substitutions.apply(graph.outputs);
  graph.compact();
}

}  // namespace tenon::program

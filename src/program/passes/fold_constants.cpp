#include <cmath>

#include "program/ir/aliases.h"
#include "program/ir/interpreter.h"
#include "program/passes/passes.h"

namespace tenon::program {
namespace {

bool may_be_random(const Node& node) {
  const Operation& operation = *node.operation;
  const auto drops = [&](const char* chance) {
    return operation.position_of(chance) && !node[chance].is_number(0);
  };
  return operation.is_from_plugin() || operation.position_of("generator") ||
         operation.name.starts_with("rand") || operation.name == "cond" ||
         operation.name.find("dropout") != std::string::npos || drops("dropout") ||
         drops("dropout_p");
}

constexpr double kFreeGrowth = 1 << 24;  // Elements.

// As the file describes it. Infinite if that depends on data.
double elements_of(const Variable& variable) {
  double count = 1;
  for (const int64_t size : variable.example) {
    if (size < 0) return HUGE_VAL;
    count *= static_cast<double>(size);
  }
  return count;
}

// Which nodes must run at each call. A family that is written is folded whole or not at all, and
// only if its writes are over before any such node reads it.
class Variability {
 public:
  Variability(const Graph& graph, bool only_small)
      : aliases_(graph), varies_(graph.variables.size()), nodes_(graph.nodes.size()) {
    for (const Slot input : graph.inputs) mark(input);
    for (Slot slot = 0; slot < std::ssize(graph.variables); ++slot) {
      if (aliases_.is_written(slot) && aliases_.has_constant(slot)) mark(slot);
    }
    while (sweep(graph)) {
    }
    if (only_small) mark_large(graph);
    while (only_small && sweep(graph)) {
    }
  }

  bool varies(size_t node) const { return nodes_[node]; }

 private:
  Slot key(Slot slot) const { return aliases_.is_written(slot) ? aliases_.family(slot) : slot; }
  void mark(Slot slot) { varies_[key(slot)] = true; }

  void mark_large(const Graph& graph) {
    double allowed = kFreeGrowth;
    for (const Variable& variable : graph.variables)
      allowed += variable.constant.defined() ? elements_of(variable) : 0;
    for (size_t index = 0; index < graph.nodes.size(); ++index) {
      if (nodes_[index]) continue;
      double largest = 1, made = 0;
      for (const Slot slot : slots_in(graph.nodes[index].arguments))
        largest = std::max(largest, elements_of(graph[slot]));
      for (const Slot slot : slots_in(graph.nodes[index].results)) made += elements_of(graph[slot]);
      nodes_[index] = !(made - largest <= allowed);
      if (!nodes_[index]) allowed -= std::max(made - largest, 0.0);
    }
  }

  // Returns whether it found more.
  bool sweep(const Graph& graph) {
    const auto varies = [&](Slot slot) { return varies_[key(slot)]; };
    std::vector<bool> read(graph.variables.size());  // By a node that varies.
    bool found = false;
    for (size_t index = 0; index < graph.nodes.size(); ++index) {
      const Node& node = graph.nodes[index];
      const std::vector<Slot> arguments = slots_in(node.arguments),
                              results = slots_in(node.results), written = written_by(node);
      if (!nodes_[index] && !may_be_random(node) && std::ranges::none_of(arguments, varies) &&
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

// What is small enough was decided from the file's word, so the file is held to it.
void check_sizes(const Graph& graph, const Node& node) {
  Values results;
  try {
    results = run_node(node,
                       resolve(node.arguments, kMeta,
                               [&](Slot slot) {
                                 return graph[slot].constant.defined()
                                            ? Value(meta_like(graph[slot].constant))
                                            : Value();
                               }),
                       kMeta);
  } catch (const Error&) {
    return;  // It needs elements, or else it will fail again.
  }
  for_each_result(node.results, results, [&](Slot slot, const Value& value) {
    const auto* tensor = value.get_if<Tensor>();
    TENON_CHECK(
        tensor == nullptr || static_cast<double>(tensor->numel()) <= elements_of(graph[slot]),
        "the graph is damaged ({} is larger than it says); export it again", graph[slot].name);
  });
}

void fold(Graph& graph, Device device, bool only_small) {
  const Variability variability(graph, only_small);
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
    if (only_small) check_sizes(graph, node);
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

}  // namespace

void fold_constants(Graph& graph, Device device) { fold(graph, device, /*only_small=*/false); }
void fold_small_constants(Graph& graph) { fold(graph, kCPU, /*only_small=*/true); }

}  // namespace tenon::program

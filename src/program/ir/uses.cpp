#include "program/ir/uses.h"

namespace tenon::program {

Uses::Uses(const Graph& graph)
    : end_(static_cast<int>(graph.nodes.size())),
      producers_(graph.variables.size(), kNone),
      readers_(graph.variables.size()) {
  for (int index = 0; index < end_; ++index) {
    const Node& node = graph.nodes[index];
    for (const VariableId id : variables_in(node.arguments)) readers_[id].push_back(index);
    for (const VariableId id : variables_in(node.results)) producers_[id] = index;
  }
  for (const VariableId id : variables_in(graph.outputs)) readers_[id].push_back(end_);
}

int Uses::only_reader(VariableId id) const {
  if (id == kNoVariable || readers_[id].size() != 1) return kNone;
  return readers_[id][0] < end_ ? readers_[id][0] : kNone;
}

bool Uses::reads_later_results(const Node& node) const {
  return std::ranges::any_of(variables_in(node.results), [&](VariableId id) {
    return id != node.result() && !readers_[id].empty();
  });
}

bool is_last_to_see_memory(const Graph& graph, const Uses& uses, int index) {
  for (;;) {
    const VariableId id = graph.nodes[index].arguments[0].id;
    const auto keeps_nothing = [&](int reader) {
      return reader == index || (reader < index && graph.nodes[reader].has(Tag::kFresh));
    };
    const int producer = uses.producer(id);
    if (producer == Uses::kNone || !std::ranges::all_of(uses.readers(id), keeps_nothing))
      return false;
    const Node& source = graph.nodes[producer];
    if (source.has(Tag::kFresh)) return true;
    if (!source.has(Tag::kView) || source.result() != id) return false;
    index = producer;
  }
}

}  // namespace tenon::program

#include "program/runtime/tail.h"

#include <set>

#include "program/ir/aliases.h"

namespace tenon::program {
namespace {

// Copying fewer bytes takes no longer than launching a kernel.
constexpr size_t kLeastBytes = size_t{16} << 20;
// The host launches each node of the tail at every call, so the tail must stay short.
constexpr size_t kMostNodes = 8;

size_t start_of_tail(const Graph& graph) {
  const Aliases aliases(graph);
  const auto is_large_output = [&](VariableId id) {
    return aliases.has_output(id) && graph[id].meta.defined() &&
           graph[id].meta.nbytes() >= kLeastBytes;
  };
  size_t start = graph.nodes.size() - std::min(graph.nodes.size(), kMostNodes);
  for (; start < graph.nodes.size(); ++start) {
    const Node& node = graph.nodes[start];
    if (!node.has(Tag::kView) && std::ranges::any_of(variables_in(node.results), is_large_output))
      break;
  }
  return start;
}

}  // namespace

SplitGraph split_tail(const Graph& graph) {
  const auto start = graph.nodes.begin() + static_cast<ptrdiff_t>(start_of_tail(graph));
  SplitGraph split{{graph.variables, graph.inputs, {graph.nodes.begin(), start}, {}},
                   {graph.variables, {}, {start, graph.nodes.end()}, graph.outputs}};
  split.head.is_generic = split.tail.is_generic = graph.is_generic;
  std::set<VariableId> known;
  const auto pass_on = [&](ArrayRef<Argument> arguments) {
    for (const VariableId id : variables_in(arguments)) {
      if (graph[id].constant.defined() || !known.insert(id).second) continue;
      split.head.outputs.push_back(Argument::of(id));
      split.tail.inputs.push_back(id);
    }
  };
  for (const Node& node : split.tail.nodes) {
    pass_on(node.arguments);
    for (const VariableId id : variables_in(node.results)) known.insert(id);
  }
  pass_on(graph.outputs);
  return split;
}

}  // namespace tenon::program

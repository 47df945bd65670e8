#include <utility>

#include "program/ir/aliases.h"
#include "program/passes/passes.h"

namespace tenon::program {

void pin_layouts(Graph& graph) {
  const Aliases aliases(graph);
  for (Node& node : std::exchange(graph.nodes, {})) {
    if (node.is_any({Op::view, Op::view_as}) && aliases.has_value_semantics(node))
      node.operation =
          Call{&detail::operator_row(node.is(Op::view) ? Op::reshape : Op::reshape_as)};
    // A result's strides follow those of the arguments, which are no longer PyTorch's. One that the
    // file shows with gaps got its strides explicitly.
    const bool inherits_strides = node.has(Tag::kFresh) && !variables_in(node.arguments).empty();
    std::vector<Node> pins;
    const auto pin = [&](Argument& result) {
      if (!inherits_strides || !aliases.is_pinned(result.id)) return;
      if (!graph[result.id].is_tensor || !graph[result.id].dense) return;
      const Argument unpinned = Argument::of(graph.add_like(result.id));
      pins.push_back({LayOut{graph[result.id].order}, {unpinned}, {result}, node.origin});
      result = unpinned;
    };
    for (Argument& result : node.results) {
      pin(result);
      for (Argument& item : result.items) pin(item);
    }
    graph.nodes.push_back(std::move(node));
    graph.nodes.insert(graph.nodes.end(), pins.begin(), pins.end());
  }
}

}  // namespace tenon::program

#include "program/ir/aliases.h"
#include "program/ir/builder.h"
#include "program/ir/uses.h"
#include "program/passes/passes.h"

namespace tenon::program {

void functionalize(Graph& graph) {
  const Aliases aliases(graph);
  const Uses uses(graph);
  for (int index = 0; index < std::ssize(graph.nodes); ++index) {
    Node& node = graph.nodes[index];
    if (node.op() == Op::kNone || node.row()->functional == node.op() ||
        node.result() == kNoVariable)
      continue;
    Node functional = node;
    functional.operation = Call{&detail::operator_row(node.row()->functional)};
    // The new result is dense and has a storage of its own, so the old one must be alike.
    const Variable& result = graph[node.result()];
    const bool is_known = !result.rank_varies && std::ranges::count(result.example, -1) == 0;
    if (functional.is_pointwise() && is_known && result.dense &&
        !aliases.has_strides_read(node.result()) && is_last_to_see_memory(graph, uses, index) &&
        keeps_dtype(graph, functional))
      node = std::move(functional);
  }
}

}  // namespace tenon::program

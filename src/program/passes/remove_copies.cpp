#include "program/ir/aliases.h"
#include "program/ir/substitutions.h"
#include "program/ir/uses.h"
#include "program/passes/passes.h"

namespace tenon::program {

void remove_copies(Graph& graph) {
  const Aliases aliases(graph);
  const Uses uses(graph);
  bypass(graph, [&](const Node& node) {
    if (!node.is_any({Op::clone, Op::contiguous, Op::lift_fresh_copy}) ||
        !aliases.has_value_semantics(node) || aliases.has_output(node.result()))
      return false;
    if (node.arguments.size() == 1 || node.arguments[1].is_none()) return true;
    // A copy into a given format may make later kernels faster. A reshape copies only if it must.
    const int reader = uses.only_reader(node.result());
    return reader != Uses::kNone && graph.nodes[reader].is(Op::reshape);
  });
}

}  // namespace tenon::program

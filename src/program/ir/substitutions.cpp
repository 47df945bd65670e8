#include "program/ir/substitutions.h"

namespace tenon::program {

void Substitutions::apply(std::vector<Argument>& arguments) const {
  for (Argument& argument : arguments) {
    if (argument.kind == Argument::kList) {
      apply(argument.items);
      argument = Argument::list(std::move(argument.items));
    } else if (const auto found = replacements_.find(argument.id); found != replacements_.end()) {
      argument = found->second;
    }
  }
}

void bypass(Graph& graph, FunctionRef<bool(const Node&)> is_identity) {
  Substitutions substitutions;
  for (Node& node : graph.nodes) {
    const bool goes = node.result() != kNoVariable && is_identity(node);
    substitutions.apply(node.arguments);
    if (!goes) continue;
    substitutions.set(node.result(), node.arguments[0]);
    node.remove();
  }
  substitutions.apply(graph.outputs);
  graph.compact();
}

}  // namespace tenon::program

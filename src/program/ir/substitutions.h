// Replacing the uses of variables, as a pass walks through a graph's nodes in order.
#pragma once

#include <map>

#include "program/ir/graph.h"

namespace tenon::program {

class Substitutions {
 public:
  void set(VariableId id, Argument replacement) { replacements_[id] = std::move(replacement); }
  void apply(std::vector<Argument>& arguments) const;

 private:
  std::map<VariableId, Argument> replacements_;
};

/// Removes each node for which `is_identity` holds. Its readers read its first argument instead.
void bypass(Graph& graph, FunctionRef<bool(const Node&)> is_identity);

}  // namespace tenon::program

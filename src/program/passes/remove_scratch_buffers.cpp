// Hugging Face's static cache has a counter in each layer, which a call sets before it reads it. As
// plain values, the layers' counters and all that follows from them are common subexpressions.
#include <map>

#include "program/ir/aliases.h"
#include "program/ir/builder.h"
#include "program/ir/substitutions.h"
#include "program/passes/passes.h"

namespace tenon::program {
namespace {

// Whether a node gives the buffer the value of a plain variable that can stand in for it.
bool overwrites(const Graph& graph, const Aliases& aliases, const Node& node) {
  if (!node.is_any({Op::copy_, Op::copy}) || node["src"].id == kNoVariable) return false;
  const Variable &buffer = graph[node["self"].id], &source = graph[node["src"].id];
  return source.dtype == buffer.dtype && source.example == buffer.example && !source.rank_varies &&
         !source.may_vary() && !aliases.is_pinned(node["src"].id);
}

// Returns the functional form of a pointwise update, if that gives the same dtype.
std::optional<Node> as_functional(const Graph& graph, Node node) {
  if (node.op() == Op::kNone || node.result() == kNoVariable) return std::nullopt;
  node.operation = Call{&detail::operator_row(node.row()->functional)};
  return node.is_pointwise() && keeps_dtype(graph, node) ? std::optional(node) : std::nullopt;
}

// Finds the written constants whose values from an earlier call nothing reads, and that nothing
// views.
std::vector<bool> find_scratch(const Graph& graph, const Aliases& aliases) {
  enum State { kUnread, kOverwritten, kNeeded };
  std::vector<State> states(graph.variables.size(), kUnread);
  std::vector<int> constants(graph.variables.size());
  for (VariableId id = 0; id < graph.variable_count(); ++id) {
    if (graph[id].constant.defined()) ++constants[aliases.set_of(id)];
  }
  for (const Node& node : graph.nodes) {
    const std::vector<VariableId> written = written_by(node);
    const bool sets = overwrites(graph, aliases, node);
    for (const VariableId id : variables_in(node.arguments)) {
      if (!aliases.is_written(id) || !aliases.has_constant(id)) continue;
      State& state = states[aliases.set_of(id)];
      if (sets && state != kNeeded) {
        if (node.is(Op::copy_)) state = kOverwritten;
        continue;
      }
      const bool only_updates_it =
          written == std::vector{id} && node.arguments[0].id == id && as_functional(graph, node);
      if (state == kUnread || !((node.has(Tag::kFresh) && written.empty()) || only_updates_it))
        state = kNeeded;
    }
  }
  std::vector<bool> scratch(graph.variables.size());
  for (VariableId id = 0; id < graph.variable_count(); ++id) {
    const VariableId set = aliases.set_of(id);
    scratch[id] = states[set] == kOverwritten && constants[set] == 1 && !aliases.has_output(id) &&
                  !aliases.has_input(id) && !aliases.has_strides_read(id);
  }
  return scratch;
}

}  // namespace

void remove_scratch_buffers(Graph& graph) {
  const Aliases aliases(graph);
  const std::vector<bool> scratch = find_scratch(graph, aliases);
  const auto is_scratch = [&](const Argument& argument) {
    return argument.id != kNoVariable && scratch[argument.id];
  };
  std::map<VariableId, std::vector<VariableId>> members;
  for (VariableId id = 0; id < graph.variable_count(); ++id) {
    if (scratch[id]) members[aliases.set_of(id)].push_back(id);
  }
  Substitutions substitutions;
  for (Node& node : graph.nodes) {
    const bool writes = !written_by(node).empty();
    if (node.arguments.empty() || !is_scratch(node.arguments[0]) ||
        !(writes || overwrites(graph, aliases, node))) {
      substitutions.apply(node.arguments);
      continue;
    }
    const VariableId set = aliases.set_of(node.arguments[0].id);
    std::optional<Node> update =
        overwrites(graph, aliases, node) ? std::nullopt : as_functional(graph, node);
    std::vector<Argument> value = update ? update->arguments : std::vector{node["src"]};
    substitutions.apply(value);
    if (update) {
      node = {update->operation, value, {Argument::of(graph.add_like(node.result()))}, node.origin};
      value = node.results;
    } else {
      if (node.result() != kNoVariable) substitutions.set(node.result(), value[0]);
      node.remove();
    }
    if (!writes) continue;
    for (const VariableId id : members[set]) substitutions.set(id, value[0]);
  }
  substitutions.apply(graph.outputs);
  graph.compact();
}

}  // namespace tenon::program

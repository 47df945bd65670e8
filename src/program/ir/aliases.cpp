#include "program/ir/aliases.h"

#include <map>
#include <numeric>
#include <set>

#include "core/tensor_impl.h"

namespace tenon::program {
namespace {

std::vector<VariableId> control_operands(const Node& node, const std::vector<bool>& wanted) {
  std::vector<VariableId> found;
  const std::vector<Argument>& operands = node.arguments[1].items;
  for (size_t i = 0; i < std::min(operands.size(), wanted.size()); ++i) {
    if (wanted[i] && operands[i].id != kNoVariable) found.push_back(operands[i].id);
  }
  return found;
}

bool updates_running_stats(const Node& node) {
  return node.has(Tag::kUpdatesRunningStats) &&
         !node[node.position_of("training") ? "training" : "use_input_stats"].is_number(0);
}

}  // namespace

std::vector<VariableId> written_by(const Node& node) {
  if (const auto* control = node.as<Control>()) return control_operands(node, control->writes);
  if (updates_running_stats(node)) return variables_in({node["running_mean"], node["running_var"]});
  std::vector<VariableId> written;
  if (const auto* region = node.as<Region>()) {
    for (const size_t position : region->written) written.push_back(node.arguments[position].id);
  }
  for (size_t i = 0; node.row() != nullptr && i < node.arguments.size(); ++i) {
    if (!node.row()->parameters[i].written) continue;
    for (const VariableId id : variables_in(node.arguments[i])) written.push_back(id);
  }
  return written;
}

std::vector<VariableId> strides_read_by(const Node& node) {
  if (const auto* control = node.as<Control>())
    return control_operands(node, control->reads_strides);
  return node.has(Tag::kReadsStrides) ? variables_in(node.arguments[0]) : std::vector<VariableId>();
}

Aliases::Aliases(const Graph& graph)
    : sets_(graph.variables.size()), traits_(graph.variables.size()) {
  std::iota(sets_.begin(), sets_.end(), 0);
  std::map<const Storage*, VariableId> storages;
  for (VariableId id = 0; id < graph.variable_count(); ++id) {
    if (graph[id].constant.defined())
      sets_[id] = storages.emplace(impl(graph[id].constant).storage, id).first->second;
  }
  for (const Node& node : graph.nodes) join(graph, node);
  for (VariableId id = 0; id < graph.variable_count(); ++id) sets_[id] = root(id);

  for (const auto& [storage, id] : storages) mark(id, kConstant);
  mark(graph.inputs, kInput);
  mark(variables_in(graph.outputs), kOutput);
  for (const Node& node : graph.nodes) {
    mark(written_by(node), kWritten);
    mark(strides_read_by(node), kStridesRead);
  }
  // A call refuses overlapping inputs of different dtypes.
  std::set<ScalarType> written_dtypes;
  for (const VariableId input : graph.inputs) {
    if (is_written(input)) written_dtypes.insert(graph[input].dtype);
  }
  for (const VariableId input : graph.inputs) {
    if (graph[input].is_tensor && written_dtypes.contains(graph[input].dtype) &&
        !(graph[input].is_resident && graph.has_disjoint_inputs))
      mark(input, kMayChange);
  }
}

void Aliases::mark(ArrayRef<VariableId> ids, Trait trait) {
  for (const VariableId id : ids) traits_[sets_[id]] |= trait;
}

VariableId Aliases::root(VariableId id) {
  while (sets_[id] != id) id = sets_[id] = sets_[sets_[id]];
  return id;
}

void Aliases::join(const Graph& graph, const Node& node) {
  if (node.has(Tag::kFresh)) return;
  // An in-place operator of Tenon's returns what it writes. An operation without tags may return
  // any of its arguments.
  std::vector<VariableId> members =
      node.op() != Op::kNone ? written_by(node) : std::vector<VariableId>();
  if (members.empty())
    members = node.has(Tag::kView) ? variables_in(node.arguments[0]) : variables_in(node.arguments);
  const size_t sources = members.size();
  for (const VariableId id : variables_in(node.results)) {
    if (graph[id].is_tensor) members.push_back(id);
  }
  if (sources == 0 || members.size() == sources) return;
  for (const VariableId id : members) {
    if (graph[id].is_tensor) sets_[root(id)] = root(members.back());
  }
}

bool Aliases::is_written_between(const Graph& graph, VariableId id, int first, int last) const {
  const auto is_in_set = [&](VariableId other) { return set_of(other) == set_of(id); };
  return std::any_of(
      graph.nodes.begin() + first + 1, graph.nodes.begin() + last,
      [&](const Node& node) { return std::ranges::any_of(written_by(node), is_in_set); });
}

bool Aliases::has_value_semantics(const Node& node) const {
  const auto pinned = [&](VariableId id) { return is_pinned(id); };
  return std::ranges::none_of(variables_in(node.arguments), pinned) &&
         std::ranges::none_of(variables_in(node.results), pinned);
}

Control make_control(Control control, std::vector<Graph> bodies) {
  // The body of an associative scan takes each sliced operand twice.
  const size_t repeated =
      control.kind == Control::kAssociativeScan ? control.sliced_dims.size() : 0;
  const size_t count = bodies[0].inputs.size();
  TENON_CHECK(bodies.back().inputs.size() == count &&
                  control.carried + control.sliced_dims.size() + repeated <= count,
              "the graph is damaged (a subgraph has the wrong number of inputs); export it again");
  control.writes = control.reads_strides = std::vector<bool>(count - repeated);
  control.bodies.clear();
  for (Graph& body : bodies) {
    const Aliases aliases(body);
    for (size_t i = 0; i < count; ++i) {
      const size_t operand = i < repeated ? i : i - repeated;
      if (aliases.is_written(body.inputs[i])) control.writes[operand] = true;
      if (aliases.has_strides_read(body.inputs[i])) control.reads_strides[operand] = true;
    }
    control.bodies.push_back(std::make_shared<Graph>(std::move(body)));
  }
  return control;
}

}  // namespace tenon::program

#include "program/ir/aliases.h"

#include <numeric>

#include "core/tensor_impl.h"

namespace tenon::program {
namespace {

// The schemas of the norms do not say that they update their running statistics.
bool updates_statistics(const Node& node) {
  return std::ranges::any_of(std::array{"training", "use_input_stats"}, [&](const char* flag) {
    return node.operation->position_of(flag) && !node[flag].is_number(0);
  });
}

bool reads_strides(const Node& node) {
  const std::string& name = node.operation->name;
  return node.operation->is_in_family("as_strided") || name == "sym_stride.int" ||
         name == "view.dtype" || name == "sym_storage_offset" || name == "sym_is_contiguous";
}

// A schema that marks its result as a view means one of its first argument.
bool views_first(const Operation& operation) {
  if (operation.aten == nullptr || operation.is_from_plugin()) return false;
  const std::string_view schema = operation.aten->info.schema;
  return schema.find("Tensor(a", schema.rfind("->")) != std::string_view::npos;
}

}  // namespace

std::vector<Slot> written_by(const Node& node) {
  std::vector<Slot> slots;
  const ArrayRef<native::Parameter> parameters = node.operation->parameters();
  for (size_t i = 0; i < parameters.size(); ++i) {
    if (parameters[i].written || (std::string_view(parameters[i].name).starts_with("running_") &&
                                  updates_statistics(node))) {
      for (const Slot slot : slots_in(node.arguments[i])) slots.push_back(slot);
    }
  }
  return slots;
}

Aliases::Aliases(const Graph& graph)
    : families_(graph.variables.size()), traits_(graph.variables.size()) {
  std::iota(families_.begin(), families_.end(), 0);
  std::map<const Storage*, Slot> storages;
  for (Slot slot = 0; slot < std::ssize(families_); ++slot) {
    if (graph[slot].constant.defined())
      families_[slot] = storages.emplace(impl(graph[slot].constant).storage, slot).first->second;
  }
  for (const Node& node : graph.nodes) join(graph, node);
  for (Slot slot = 0; slot < std::ssize(families_); ++slot) families_[slot] = root(slot);

  const auto mark = [&](ArrayRef<Slot> slots, Trait trait) {
    for (const Slot slot : slots) traits_[families_[slot]] |= trait;
  };
  for (const auto& [storage, slot] : storages) mark(slot, kConstant);
  mark(graph.inputs, kInput);
  mark(slots_in(graph.outputs), kOutput);
  for (const Node& node : graph.nodes) {
    mark(written_by(node), kWritten);
    if (reads_strides(node)) mark(slots_in(node.arguments[0]), kStridesRead);
  }
}

Slot Aliases::root(Slot slot) {
  while (families_[slot] != slot) slot = families_[slot] = families_[families_[slot]];
  return slot;
}

void Aliases::join(const Graph& graph, const Node& node) {
  if (node.operation->fresh) return;
  std::vector<Slot> members = written_by(node);
  if (members.empty())
    members = views_first(*node.operation) ? slots_in(node.arguments[0]) : slots_in(node.arguments);
  const size_t sources = members.size();
  for (const Slot slot : slots_in(node.results)) {
    if (graph[slot].is_tensor) members.push_back(slot);
  }
  if (sources == 0 || members.size() == sources) return;
  for (const Slot slot : members) {
    if (graph[slot].is_tensor) families_[root(slot)] = root(members.back());
  }
}

bool Aliases::is_free(const Node& node) const {
  const auto rigid = [&](Slot slot) { return is_rigid(slot); };
  return std::ranges::none_of(slots_in(node.arguments), rigid) &&
         std::ranges::none_of(slots_in(node.results), rigid);
}

}  // namespace tenon::program

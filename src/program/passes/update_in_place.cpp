// A decomposed graph computes a whole new cache, and copies it over the old one at its end.
#include <utility>

#include "core/shape.h"
#include "program/ir/aliases.h"
#include "program/ir/uses.h"
#include "program/passes/passes.h"
#include "program/shapes/specialize.h"

namespace tenon::program {
namespace {

// Returns the operator that does a node's work in place, or for a scatter the view that it fills.
std::optional<Op> in_place_form(const Node& node) {
  constexpr std::pair<Op, Op> kForms[] = {
      {Op::index_put, Op::index_put_},       {Op::index_copy, Op::index_copy_},
      {Op::index_add, Op::index_add_},       {Op::scatter_src, Op::scatter__src},
      {Op::slice_scatter, Op::slice_Tensor}, {Op::select_scatter, Op::select_int}};
  for (const auto& [functional, in_place] : kForms) {
    if (node.is(functional)) return in_place;
  }
  return std::nullopt;
}

// Returns the index of the node that computes what the `copy_` at `index` stores, if it may as well
// write its first argument.
int movable_update(const Graph& graph, const Aliases& aliases, const Uses& uses,
                   ArrayRef<std::vector<int>> set_readers, int index) {
  const Node& copy = graph.nodes[index];
  const int source = copy.is(Op::copy_) ? uses.producer(copy["src"].id) : Uses::kNone;
  if (source == Uses::kNone || !in_place_form(graph.nodes[source])) return Uses::kNone;
  const VariableId target = copy["self"].id, value = copy["src"].id;
  const Tensor &before = graph[target].meta, &after = graph[value].meta;
  const std::vector<int>& readers = set_readers[aliases.set_of(target)];
  const bool is_last_to_read =
      std::ranges::count_if(readers, [&](int reader) { return reader >= source; }) == 2;
  const bool suits = graph.nodes[source].arguments[0].id == target && is_last_to_read &&
                     (copy.result() == kNoVariable || uses.readers(copy.result()).empty()) &&
                     !aliases.is_pinned(value) &&
                     (graph.has_disjoint_inputs || !aliases.has_input(target)) &&
                     same_strides(before.sizes(), before.strides(), after.strides());
  return suits ? source : Uses::kNone;
}

}  // namespace

void update_in_place(Graph& graph) {
  if (first_dynamic_node(graph) != nullptr) return;
  const Aliases aliases(graph);
  const Uses uses(graph);
  std::vector<std::vector<int>> set_readers(graph.variables.size());
  for (int index = 0; index < std::ssize(graph.nodes); ++index) {
    for (const VariableId id : variables_in(graph.nodes[index].arguments))
      set_readers[aliases.set_of(id)].push_back(index);
  }
  std::vector<std::optional<Op>> forms(graph.nodes.size());
  for (int index = 0; index < std::ssize(graph.nodes); ++index) {
    const int source = movable_update(graph, aliases, uses, set_readers, index);
    if (source == Uses::kNone || forms[source]) continue;
    forms[source] = in_place_form(graph.nodes[source]);
    graph.nodes[index].remove();
  }
  auto next = forms.begin();
  for (Node& node : std::exchange(graph.nodes, {})) {
    const std::optional<Op> form = *next++;
    const auto emit = [&](Op op, std::vector<Argument> arguments, VariableId result) {
      infer_again(graph, graph.nodes.emplace_back(
                             make_node(op, std::move(arguments), result, node.origin)));
    };
    if (!form) {
      graph.nodes.push_back(std::move(node));
    } else if (!detail::operator_row(*form).has(Tag::kView)) {
      emit(*form, node.arguments, node.result());
    } else {
      const VariableId part = graph.add_like(node["src"].id);
      std::vector<Argument> view = node.arguments;
      view.erase(view.begin() + 1);
      emit(*form, view, part);
      emit(Op::copy_, {Argument::of(part), node["src"]}, kNoVariable);
      emit(Op::alias, {node["self"]}, node.result());
    }
  }
  graph.compact();
}

}  // namespace tenon::program

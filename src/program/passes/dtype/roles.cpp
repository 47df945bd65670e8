#include "program/passes/dtype/roles.h"

#include "core/dtypes.h"
#include "core/shape.h"
#include "program/passes/dtype/reactions.h"

namespace tenon::program {

Roles::Roles(const Graph& graph, const Aliases& aliases, const Uses& uses, DtypeChange change)
    : FactTable(graph, aliases),
      graph_(graph),
      aliases_(aliases),
      uses_(uses),
      change_(change),
      depths_(graph.variables.size()) {
  find_dependencies();
  find_demands();
  // A buffer that is not a layer's cache may accumulate, as a counter does.
  for (VariableId id = 0; id < graph.variable_count(); ++id)
    raise(id, &Role::sensitive, is_state(id) && !(*this)[id].feeds_layer);
  find_demands();
}

bool Roles::is_state(VariableId id) const {
  return graph_[id].constant.defined() && aliases_.is_written(id);
}

void Roles::find_dependencies() {
  for (VariableId id = 0; id < graph_.variable_count(); ++id) {
    raise(id, &Role::varies, is_state(id));
    raise(id, &Role::from_model, is_state(id) || graph_[id].learned);
  }
  raise(graph_.inputs, &Role::varies);
  raise(floating(graph_, graph_.inputs), &Role::from_model);
  until_stable([&] {
    for (const Node& node : graph_.nodes) {
      raise(floating_targets(graph_, node), &Role::from_model,
            node.quantized_weight() != nullptr ||
                any(floating(graph_, node.operands()), &Role::from_model));
      raise(variables_in(node.results), &Role::varies, any(node.operands(), &Role::varies));
    }
  });
  for (const Node& node : graph_.nodes) {
    int depth = 0;
    for (const VariableId id : node.operands()) depth = std::max(depth, depths_[id]);
    for (const VariableId id : variables_in(node.results))
      depths_[id] = depth + (node.has(Tag::kContraction) ? 1 : 0);
  }
}

bool Roles::is_skip_connection(const Node& node) const {
  if (!node.is_any({Op::add_Tensor, Op::add__Tensor}) || node.result() == kNoVariable) return false;
  const VariableId left = node.arguments[0].id, right = node.arguments[1].id;
  return left != kNoVariable && right != kNoVariable && (*this)[left].from_model &&
         (*this)[right].from_model && graph_[left].example == graph_[right].example &&
         depths_[left] != depths_[right];
}

bool Roles::is_in_residual_stream(const Node& node) const {
  const auto goes_deeper = [&](int reader) {
    return reader < std::ssize(graph_.nodes) && is_skip_connection(graph_.nodes[reader]) &&
           depths_[graph_.nodes[reader].result()] > depths_[node.result()];
  };
  return is_skip_connection(node) && std::ranges::any_of(uses_.readers(node.result()), goes_deeper);
}

bool Roles::is_fixed(const Node& node) const {
  if (node.is(Op::view_dtype) || node.as<Control>() != nullptr || graph_.is_complex(node))
    return true;
  // The factorisations, for example, have no 16-bit form.
  if (const native::Operator* row = node.row();
      row != nullptr && contains(row->dtypes, change_.from) && !contains(row->dtypes, change_.to))
    return true;
  if (node.is_any({Op::_softmax, Op::_log_softmax}) && !node["half_to_float"].is_number(0))
    return true;
  const std::vector<VariableId> operands = floating(graph_, node.operands());
  // With integer operands alone and no dtype, a floating result is float32 whatever we ask for.
  if (operands.empty()) return !node.position_of("dtype");
  if (node.is_any({Op::_to_copy, Op::copy, Op::copy_})) return false;
  // Statistics such as a norm's mean may be float32 beside a 16-bit result.
  const bool returns_statistics =
      change_.narrows() && !node.has(Tag::kSelects) && !node.has(Tag::kContraction) &&
      floating(graph_, variables_in(node.results)).size() > 1 && uses_.reads_later_results(node);
  const auto stays = [&](VariableId id) {
    return !change_.converts(graph_[id].dtype) && graph_[id].dtype != change_.to;
  };
  return returns_statistics || std::ranges::any_of(operands, stays) ||
         std::ranges::any_of(floating_targets(graph_, node), stays);
}

bool Roles::decides(const Node& node) const {
  return std::ranges::any_of(variables_in(node.results), [&](VariableId id) {
    return !graph_[id].is_floating() && !uses_.readers(id).empty();
  });
}

bool Roles::has_only_small_weights(const Node& layer) const {
  if (layer.as<QuantizedLinear>() != nullptr) return false;
  return std::ranges::all_of(floating(graph_, layer.operands()), [&](VariableId id) {
    const Shape& sizes = graph_[id].example;
    return (*this)[id].varies ||
           (std::ranges::count(sizes, -1) == 0 && product(sizes) <= kSmallWeight);
  });
}

bool Roles::is_part_of_a_formula(const Node& layer) const {
  return change_.loses_range() && any(floating_targets(graph_, layer), &Role::sensitive) &&
         has_only_small_weights(layer);
}

void Roles::find_demands() {
  until_stable([&] {
    for (auto node = graph_.nodes.rbegin(); node != graph_.nodes.rend(); ++node)
      pass_demands_back(*node);
  });
}

void Roles::pass_demands_back(const Node& node) {
  const Reaction reaction = reaction_of(graph_, node);
  std::vector<VariableId> operands = floating(graph_, node.operands());
  if (reaction == Reaction::kContraction) {
    if (const auto mask = attention_mask_position(node))
      std::erase(operands, node.arguments[*mask].id);
    std::erase(operands, gemm_addend(graph_, node));
    raise(operands, &Role::feeds_layer, !is_part_of_a_formula(node) && !is_fixed(node));
    return;
  }
  raise(operands, &Role::sensitive,
        reaction == Reaction::kSensitive || decides(node) || is_fixed(node));
  if (is_in_residual_stream(node)) return;
  const std::vector<VariableId> targets = floating_targets(graph_, node);
  raise(operands, &Role::sensitive, any(targets, &Role::sensitive));
  raise(operands, &Role::feeds_layer,
        reaction == Reaction::kSelects && any(targets, &Role::feeds_layer));
}

}  // namespace tenon::program

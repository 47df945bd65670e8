#include "program/passes/dtype/precision.h"

#include <tenon/functions.h>

#include <cmath>

#include "core/dtypes.h"
#include "program/passes/dtype/reactions.h"
#include "program/passes/dtype/roles.h"

namespace tenon::program {
namespace {

// Returns the largest magnitude among a constant's finite elements.
double magnitude_of(const Tensor& constant) {
  if (constant.numel() == 0) return 0;
  const auto [lowest, highest] = constant.aminmax();
  const double found = std::max(-lowest.item<double>(), highest.item<double>());
  return std::isfinite(found) ? found : constant.nan_to_num(0, 0, 0).abs().max().item<double>();
}

struct Storing {
  bool may_overflow = false;
  bool cannot_narrow = false;  // It is, or views, a constant that the new dtype cannot hold.
  bool keeps_dtype = false;
};

struct Decision {
  bool node_keeps_dtype;
  bool results_keep_dtype;
  bool results_may_overflow;
};

class Analysis {
 public:
  Analysis(const Graph& graph, const Aliases& aliases, DtypeChange change)
      : graph_(graph),
        aliases_(aliases),
        uses_(graph),
        change_(change),
        format_(dtype_range(change.to)),
        roles_(graph, aliases, uses_, change),
        stored_(graph, aliases) {}

  Precision run() {
    for (VariableId id = 0; change_.narrows() && id < graph_.variable_count(); ++id) {
      if (graph_[id].is_floating() && graph_[id].constant.defined()) decide_constant(id);
    }
    for (const VariableId id : floating(graph_, graph_.inputs)) {
      stored_.raise(id, &Storing::may_overflow, change_.loses_range());
      stored_.raise(id, &Storing::keeps_dtype, change_.narrows() && has_reason_to_keep(id));
    }
    Precision precision;
    stored_.until_stable([&] {
      precision.node_keeps_dtype.clear();
      for (const Node& node : graph_.nodes) precision.node_keeps_dtype.push_back(apply(node));
    });
    for (VariableId id = 0; id < graph_.variable_count(); ++id)
      precision.variable_keeps_dtype.push_back(stored_[id].keeps_dtype);
    return precision;
  }

 private:
  std::vector<VariableId> operands_of(const Node& node) const {
    return floating(graph_, node.operands());
  }
  bool results_are(const Node& node, bool Role::*role) const {
    return roles_.any(floating_targets(graph_, node), role);
  }

  // The square of a moderate number still fits in the new dtype.
  bool is_moderate(double magnitude) const {
    return magnitude == 0 || !std::isfinite(magnitude) ||
           (magnitude >= format_.smallest_normal && magnitude <= std::sqrt(format_.largest));
  }

  bool has_reason_to_keep(VariableId id) const {
    return roles_[id].sensitive || (stored_[id].may_overflow && !roles_[id].feeds_layer);
  }

  void decide_constant(VariableId id) {
    const Tensor& constant = graph_[id].constant;
    if (change_.loses_range()) {
      const double magnitude = magnitude_of(constant);
      const bool underflows = magnitude > 0 && magnitude < format_.smallest_normal;
      stored_.raise(id, &Storing::cannot_narrow, underflows || magnitude > format_.largest);
      stored_.raise(id, &Storing::may_overflow, !is_moderate(magnitude));
    }
    const bool is_affordable = roles_.is_state(id) || constant.numel() <= kSmallWeight;
    stored_.raise(id, &Storing::keeps_dtype,
                  !roles_[id].from_model || stored_[id].cannot_narrow ||
                      (is_affordable && has_reason_to_keep(id)));
  }

  // Whether a variable holds values that may not fit the new dtype.
  bool is_extreme(VariableId id) const {
    return id != kNoVariable && stored_[id].keeps_dtype && stored_[id].may_overflow;
  }

  bool has_extreme_operand(const Node& node) const {
    return std::ranges::any_of(operands_of(node), [&](VariableId id) { return is_extreme(id); });
  }

  bool has_extreme_literal(const Node& node) const {
    return change_.loses_range() &&
           has_literal(node, [&](double size) { return !is_moderate(size); });
  }

  bool is_softmax_result(VariableId id) const {
    for (int index = uses_.producer(id); index != Uses::kNone; index = uses_.producer(id)) {
      const Node& node = graph_.nodes[index];
      if (node.is_any({Op::softmax_int, Op::_softmax, Op::_safe_softmax})) return true;
      if (!node.has(Tag::kView) && !node.is(Op::clone)) return false;
      id = node.arguments[0].id;
    }
    return false;
  }

  // A product of two activations, such as attention's scores, is as large as a sum of squares.
  bool multiplies_activations(const Node& node) const {
    if (!node.is_any({Op::mm, Op::bmm, Op::matmul, Op::baddbmm, Op::addmm, Op::mv, Op::linear,
                      Op::einsum, Op::tensordot}))
      return false;
    const auto is_unbounded_factor = [&](VariableId id) {
      return roles_[id].varies && !is_softmax_result(id) && id != gemm_addend(graph_, node);
    };
    return std::ranges::count_if(operands_of(node), is_unbounded_factor) >= 2 &&
           roles_.has_only_small_weights(node);
  }

  Decision decide_layer(const Node& node) const {
    std::vector<VariableId> operands = operands_of(node);
    if (const auto mask = attention_mask_position(node))
      std::erase(operands, node.arguments[*mask].id);
    const bool overflows = stored_.any(operands, &Storing::cannot_narrow) ||
                           is_extreme(gemm_addend(graph_, node)) ||
                           (change_.loses_range() && multiplies_activations(node)) ||
                           (roles_.is_part_of_a_formula(node) && has_extreme_operand(node));
    return {overflows, overflows && !results_are(node, &Role::feeds_layer), overflows};
  }

  // Whether a node needs the file's dtype for its own sake, whatever becomes of its results.
  bool needs_precision(const Node& node, Reaction reaction) const {
    const std::vector<VariableId> operands = operands_of(node);
    const auto is_wide_activation = [&](VariableId id) {
      return stored_[id].keeps_dtype && roles_[id].varies;
    };
    // The casts around a pointwise operator fuse with it, so it need not round an operand first.
    if (node.is_pointwise() && std::ranges::any_of(operands, is_wide_activation)) return true;
    if (reaction != Reaction::kSensitive && !roles_.decides(node)) return false;
    if (stored_.any(operands, &Storing::keeps_dtype) || converts_integers(graph_, node))
      return true;
    // The operands are narrow already. A comparison would still round its number, and a composite
    // operator may round on its way.
    if (floating_targets(graph_, node).empty()) return has_inexact_literal(node);
    return reaction == Reaction::kSensitive && !is_elementwise(node);
  }

  Decision decide_arithmetic(const Node& node, Reaction reaction) const {
    // The numbers of a bounded operator, such as a norm's epsilon, do not reach its results.
    const bool extreme = has_extreme_operand(node) ||
                         (change_.loses_range() && converts_integers(graph_, node)) ||
                         (reaction != Reaction::kBounded && has_extreme_literal(node));
    if (roles_.is_in_residual_stream(node)) return {extreme, false, false};
    const bool has_wide_operand = stored_.any(operands_of(node), &Storing::keeps_dtype);
    const bool selects = reaction == Reaction::kSelects;
    const bool grows = !selects && reaction != Reaction::kBounded &&
                       (has_wide_operand || !roles_.is_skip_connection(node));
    const bool may_overflow = change_.loses_range() && (extreme || grows);
    // Selecting among narrow values rounds nothing, unless a number or an integer joins them.
    const bool is_exact = selects && !has_wide_operand && !converts_integers(graph_, node) &&
                          !has_inexact_literal(node);
    const bool results_keep = (results_are(node, &Role::sensitive) && !is_exact) ||
                              (may_overflow && !results_are(node, &Role::feeds_layer));
    // A selection may as well round its operands as its result.
    const bool commutes = selects && !has_extreme_literal(node);
    return {needs_precision(node, reaction) || (extreme && !commutes), results_keep, may_overflow};
  }

  Decision decide(const Node& node) const {
    const bool fixed = roles_.is_fixed(node);
    if (!change_.narrows()) return {fixed, false, false};
    const Reaction reaction = reaction_of(graph_, node);
    Decision decision =
        reaction == Reaction::kContraction ? decide_layer(node) : decide_arithmetic(node, reaction);
    if (!floating_targets(graph_, node).empty() && !results_are(node, &Role::from_model)) {
      decision.results_keep_dtype = true;
      decision.results_may_overflow |= change_.loses_range() && reaction == Reaction::kContraction;
    }
    if (fixed) {
      decision.results_may_overflow = change_.loses_range();
      decision.results_keep_dtype |=
          results_are(node, &Role::sensitive) ||
          (change_.loses_range() && !results_are(node, &Role::feeds_layer));
    }
    decision.node_keeps_dtype |= fixed || decision.results_keep_dtype;
    return decision;
  }

  // Returns the pinned tensors that a node may view or write, and so cannot take a cast of.
  std::vector<VariableId> shared_with(const Node& node) const {
    std::vector<VariableId> shared = written_by(node);
    for (const VariableId id : strides_read_by(node)) shared.push_back(id);
    if (!node.has(Tag::kFresh)) {
      for (const VariableId id : variables_in(node.results)) {
        if (aliases_.is_pinned(id)) shared.push_back(id);
      }
    }
    // The members of an alias set share their facts, so an integer view stands for its base too.
    return node.is(Op::view_dtype) || node.as<Control>() != nullptr || graph_.is_complex(node)
               ? shared
               : floating(graph_, shared);
  }

  // Records what follows from a node's decision. Returns whether the node keeps the file's dtypes.
  bool apply(const Node& node) {
    const Decision decision = decide(node);
    const std::vector<VariableId> shared = shared_with(node),
                                  targets = floating_targets(graph_, node);
    const bool keeps = decision.node_keeps_dtype || stored_.any(shared, &Storing::keeps_dtype);
    stored_.raise(shared, &Storing::keeps_dtype, keeps);
    stored_.raise(targets, &Storing::keeps_dtype, decision.results_keep_dtype);
    stored_.raise(targets, &Storing::may_overflow, decision.results_may_overflow);
    stored_.raise(targets, &Storing::cannot_narrow,
                  node.has(Tag::kView) && stored_.any(node.operands(), &Storing::cannot_narrow));
    return keeps;
  }

  const Graph& graph_;
  const Aliases& aliases_;
  const Uses uses_;
  const DtypeChange change_;
  const DtypeRange format_;
  const Roles roles_;
  FactTable<Storing> stored_;
};

}  // namespace

Precision decide_precision(const Graph& graph, const Aliases& aliases, DtypeChange change) {
  return Analysis(graph, aliases, change).run();
}

}  // namespace tenon::program

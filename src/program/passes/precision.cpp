#include "program/passes/precision.h"

#include <tenon/functions.h>

#include <cmath>
#include <map>

#include "core/dtypes.h"
#include "core/shape.h"
#include "program/ir/uses.h"

namespace tenon::program {
namespace {

// A weight of up to this many elements costs little to keep in the file's dtype.
constexpr int64_t kSmallWeight = 1 << 18;

// This says how a node reacts to rounded operands. The operator's tags have the definitions.
enum class Reaction { kSelects, kBounded, kWellConditioned, kContraction, kSensitive };

bool is_number(const Graph& graph, const Argument& argument) {
  return argument.id != kNoVariable ? !graph[argument.id].is_tensor
                                    : argument.value.get_if<Scalar>() != nullptr;
}

Reaction reaction_of(const Graph& graph, const Node& node) {
  if (node.has(Tag::kSelects)) return Reaction::kSelects;
  if (node.has(Tag::kBounded)) return Reaction::kBounded;
  if (node.is_any({Op::index_put, Op::index_put_}) && node["accumulate"].is_number(0))
    return Reaction::kSelects;
  if (node.has(Tag::kWellConditioned)) return Reaction::kWellConditioned;
  // Plug-ins get the new dtype, as layers do.
  if (node.has(Tag::kContraction) || (node.row() != nullptr && node.row()->is_from_plugin()))
    return Reaction::kContraction;
  const bool scales =
      node.is_any({Op::div_Tensor, Op::div_Scalar, Op::div__Tensor, Op::div__Scalar}) &&
      is_number(graph, node.arguments[1]);
  const bool is_polynomial = node.is(Op::pow_Tensor_Scalar) &&
                             (node["exponent"].is_number(2) || node["exponent"].is_number(3));
  return scales || is_polynomial ? Reaction::kWellConditioned : Reaction::kSensitive;
}

// Whether the node is a pointwise operator, in place or not.
bool is_elementwise(const Node& node) {
  return node.op() != Op::kNone && detail::operator_row(node.row()->functional).formula != nullptr;
}

// Whether `holds` is true for the magnitude of a number that joins the node's elements. Other
// integers are dimensions, sizes and the like.
bool has_literal(const Node& node, FunctionRef<bool(double)> holds) {
  for (size_t i = 0; i < node.arguments.size(); ++i) {
    const auto* number = node.arguments[i].value.get_if<Scalar>();
    const bool is_element = is_elementwise(node) || i == node.position_of("value") ||
                            i == node.position_of("fill_value");
    if (number != nullptr && (number->isFloatingPoint() || is_element) &&
        holds(std::abs(number->toDouble())))
      return true;
  }
  return false;
}

// Every floating dtype holds the whole numbers up to 256.
bool may_round(double size) { return size != std::floor(size) || (size > 256 && size != HUGE_VAL); }

// Returns the largest magnitude among a constant's finite elements.
double magnitude_of(const Tensor& constant) {
  if (constant.numel() == 0) return 0;
  const auto [lowest, highest] = constant.aminmax();
  const double found = std::max(-lowest.item<double>(), highest.item<double>());
  return std::isfinite(found) ? found : constant.nan_to_num(0, 0, 0).abs().max().item<double>();
}

class Analysis {
 public:
  Analysis(const Graph& graph, const Aliases& aliases, DtypeChange change)
      : graph_(graph),
        aliases_(aliases),
        uses_(graph),
        change_(change),
        result_{{}, std::vector<bool>(graph.nodes.size())},
        format_(float_format(change.to)),
        narrows_(!holds_exactly(change.to, change.from)),
        loses_range_(format_.smallest_normal > float_format(change.from).smallest_normal),
        facts_(graph.variables.size()) {}

  Precision run() && {
    find_dependencies();
    find_demands();
    // A buffer that is not a layer's cache may accumulate, as a counter does.
    for (VariableId id = 0; id < graph_.variable_count(); ++id)
      set(facts(id).sensitive, is_state(id) && !facts(id).feeds_layer);
    if (changed_) find_demands();
    for (VariableId id = 0; id < graph_.variable_count(); ++id) {
      if (is_floating(id) && uses_.producer(id) == Uses::kNone) decide_source(id);
    }
    do {
      changed_ = false;
      for (int index = 0; index < std::ssize(graph_.nodes); ++index) decide_node(index);
    } while (changed_);
    for (VariableId id = 0; id < graph_.variable_count(); ++id)
      result_.variable_keeps_dtype.push_back(facts(id).keeps_dtype);
    return std::move(result_);
  }

 private:
  struct Facts {
    bool from_model = false;  // It depends on a floating input, a parameter or a written buffer.
    bool varies = false;      // It depends on an input or a written buffer.
    int depth = 0;            // This many layers lie on the longest path to it.
    bool sensitive = false;
    bool feeds_layer = false;  // A layer reads it in the new dtype, so it must fit that anyway.
    bool may_overflow = false;
    bool cannot_narrow = false;  // It is a constant that the new dtype cannot hold.
    bool keeps_dtype = false;
  };

  // All members of a pinned alias set must have one dtype, so they share their facts.
  Facts& facts(VariableId id) { return facts_[aliases_.is_pinned(id) ? aliases_.set_of(id) : id]; }

  void set(bool& fact, bool holds = true) {
    changed_ |= holds && !fact;
    fact |= holds;
  }

  bool any(ArrayRef<VariableId> ids, bool Facts::*fact) {
    return std::ranges::any_of(ids, [&](VariableId id) { return facts(id).*fact; });
  }

  bool is_floating(VariableId id) const {
    return graph_[id].is_tensor && isFloatingType(graph_[id].dtype);
  }

  std::vector<VariableId> floating(std::vector<VariableId> ids) const {
    std::erase_if(ids, [&](VariableId id) { return !is_floating(id); });
    return ids;
  }

  // Returns the floating tensors that a node defines or writes.
  std::vector<VariableId> targets_of(const Node& node) const {
    std::vector<VariableId> targets = variables_in(node.results);
    for (const VariableId id : written_by(node)) targets.push_back(id);
    return floating(std::move(targets));
  }

  bool is_state(VariableId id) const {
    return graph_[id].constant.defined() && aliases_.is_written(id);
  }

  // Facts only ever become true, and they flow both ways through written memory.
  void find_demands() {
    do {
      changed_ = false;
      for (int index = std::ssize(graph_.nodes) - 1; index >= 0; --index) pass_demands_back(index);
    } while (changed_);
  }

  void find_dependencies() {
    for (VariableId id = 0; id < graph_.variable_count(); ++id) {
      set(facts(id).varies, is_state(id));
      set(facts(id).from_model, is_state(id) || graph_[id].learned);
    }
    for (const VariableId id : graph_.inputs) {
      set(facts(id).varies);
      set(facts(id).from_model, is_floating(id));
    }
    do {
      changed_ = false;
      for (const Node& node : graph_.nodes) {
        for (const VariableId id : targets_of(node))
          set(facts(id).from_model, any(floating(node.operands()), &Facts::from_model));
        for (const VariableId id : variables_in(node.results))
          set(facts(id).varies, any(node.operands(), &Facts::varies));
      }
    } while (changed_);
    for (const Node& node : graph_.nodes) {
      int depth = 0;
      for (const VariableId id : node.operands()) depth = std::max(depth, facts_[id].depth);
      for (const VariableId id : variables_in(node.results))
        facts_[id].depth = depth + (node.has(Tag::kContraction) ? 1 : 0);
    }
  }

  // A skip connection adds two activations of one shape, from different depths of the network.
  bool is_skip_connection(const Node& node) {
    if (!node.is_any({Op::add_Tensor, Op::add__Tensor})) return false;
    const VariableId left = node.arguments[0].id, right = node.arguments[1].id;
    return left != kNoVariable && right != kNoVariable && facts(left).from_model &&
           facts(right).from_model && graph_[left].example == graph_[right].example &&
           facts_[left].depth != facts_[right].depth;
  }

  // The residual stream is a run of skip connections, each of which adds a deeper activation. It
  // takes the new dtype like the layers' results, or it would widen all that lies between them.
  bool is_in_residual_stream(const Node& node) {
    if (!is_skip_connection(node) || node.result() == kNoVariable) return false;
    return std::ranges::any_of(uses_.readers(node.result()), [&](int reader) {
      if (reader == std::ssize(graph_.nodes) || !is_skip_connection(graph_.nodes[reader]))
        return false;
      const VariableId next = graph_.nodes[reader].result();
      return next != kNoVariable && facts_[next].depth > facts_[node.result()].depth;
    });
  }

  // Whether the node's dtypes cannot change, because of what it is or of its other dtypes.
  bool is_fixed(const Node& node) const {
    if (node.is(Op::view_dtype) || node.as<Cond>() != nullptr) return true;
    if (node.is_any({Op::_softmax, Op::_log_softmax}) && !node["half_to_float"].is_number(0))
      return true;
    const std::vector<VariableId> operands = floating(node.operands());
    // With integer operands alone and no dtype, the result is float32 whatever we ask for.
    if (operands.empty()) return !node.position_of("dtype");
    if (node.is_any({Op::_to_copy, Op::copy, Op::copy_})) return false;
    // Statistics such as a norm's mean may be float32 beside a 16-bit result.
    const bool returns_statistics = narrows_ && !node.has(Tag::kSelects) &&
                                    floating(variables_in(node.results)).size() > 1 &&
                                    uses_.reads_later_results(node);
    const auto stays = [&](VariableId id) {
      return !change_.converts(graph_[id].dtype) && graph_[id].dtype != change_.to;
    };
    return returns_statistics || std::ranges::any_of(operands, stays) ||
           std::ranges::any_of(targets_of(node), stays);
  }

  bool has_only_small_weights(const Node& node) {
    return std::ranges::all_of(floating(node.operands()), [&](VariableId id) {
      return facts(id).varies || (std::ranges::count(graph_[id].example, -1) == 0 &&
                                  product(graph_[id].example) <= kSmallWeight);
    });
  }

  // A small layer may be part of a formula, as when a convolution sums squares for a norm.
  bool is_part_of_a_formula(const Node& node) {
    return loses_range_ && any(targets_of(node), &Facts::sensitive) && has_only_small_weights(node);
  }

  // Whether an integer or a bool that the node returns is read, such as a comparison or an index.
  bool decides(const Node& node) const {
    return std::ranges::any_of(variables_in(node.results), [&](VariableId id) {
      return !is_floating(id) && !uses_.readers(id).empty();
    });
  }

  void pass_demands_back(int index) {
    const Node& node = graph_.nodes[index];
    const Reaction reaction = reaction_of(graph_, node);
    const std::vector<VariableId> targets = targets_of(node);
    bool sensitive = reaction == Reaction::kSensitive || decides(node) || is_fixed(node);
    bool feeds_layer = false;
    if (reaction == Reaction::kContraction) {
      sensitive = false;
      feeds_layer = !is_part_of_a_formula(node) && !is_fixed(node);
    } else if (!is_in_residual_stream(node)) {
      sensitive |= any(targets, &Facts::sensitive);
      feeds_layer = reaction == Reaction::kSelects && any(targets, &Facts::feeds_layer);
    }
    const std::optional<size_t> mask = attention_mask_position(node);
    for (const VariableId id : floating(node.operands())) {
      set(facts(id).sensitive, sensitive);
      set(facts(id).feeds_layer, feeds_layer && !(mask && node.arguments[*mask].id == id));
    }
  }

  // The square of a moderate number still fits in the new dtype.
  bool is_moderate(double magnitude) const {
    return magnitude == 0 || !std::isfinite(magnitude) ||
           (magnitude >= format_.smallest_normal && magnitude <= std::sqrt(format_.largest));
  }

  // Decides for an input or a constant.
  void decide_source(VariableId id) {
    if (!narrows_) return;
    Facts& own = facts(id);
    const Tensor& constant = graph_[id].constant;
    const bool is_input = std::ranges::count(graph_.inputs, id) > 0;
    if (!is_input && !constant.defined()) return;
    if (loses_range_) {
      const double magnitude = is_input ? 0 : magnitude_of(constant);
      set(own.cannot_narrow,
          magnitude > format_.largest || (magnitude > 0 && magnitude < format_.smallest_normal));
      set(own.may_overflow, is_input || !is_moderate(magnitude));
    }
    const bool has_reason = own.sensitive || (own.may_overflow && !own.feeds_layer);
    if (is_input || is_state(id)) {
      set(own.keeps_dtype, has_reason || own.cannot_narrow);
    } else {
      set(own.keeps_dtype,
          !own.from_model || own.cannot_narrow || (has_reason && constant.numel() <= kSmallWeight));
    }
  }

  // Whether the node turns integers into floats, which may be of any size.
  bool converts_integers(const Node& node) const {
    if (!is_elementwise(node) && !node.is_any({Op::_to_copy, Op::copy, Op::copy_, Op::cat}))
      return false;
    return std::ranges::any_of(node.operands(), [&](VariableId id) {
      return graph_[id].is_tensor && isIntegralType(graph_[id].dtype, /*include_bool=*/false);
    });
  }

  bool has_extreme_literal(const Node& node) const {
    return loses_range_ && has_literal(node, [&](double size) { return !is_moderate(size); });
  }

  // Whether a value that may not fit the new dtype enters the node.
  bool has_extreme_operand(const Node& node, Reaction reaction) {
    if (!loses_range_) return false;
    const bool literals_are_values =
        reaction != Reaction::kBounded && reaction != Reaction::kContraction;
    const auto is_extreme = [&](VariableId id) {
      return facts(id).keeps_dtype && facts(id).may_overflow;
    };
    return std::ranges::any_of(floating(node.operands()), is_extreme) ||
           (reaction != Reaction::kContraction && converts_integers(node)) ||
           (literals_are_values && has_extreme_literal(node));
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
  bool multiplies_activations(const Node& node) {
    if (!node.is_any({Op::mm, Op::bmm, Op::matmul, Op::baddbmm, Op::addmm, Op::mv, Op::linear,
                      Op::einsum, Op::tensordot}))
      return false;
    return std::ranges::count_if(
               floating(node.operands()),
               [&](VariableId id) { return facts(id).varies && !is_softmax_result(id); }) >= 2 &&
           has_only_small_weights(node);
  }

  struct Decision {
    bool node_keeps_dtype;
    bool results_keep_dtype;
    bool results_may_overflow;
  };

  Decision decide_layer(const Node& node) {
    const std::optional<size_t> mask = attention_mask_position(node);
    std::vector<VariableId> operands = floating(node.operands());
    if (mask) std::erase(operands, node.arguments[*mask].id);
    const bool overflows =
        any(operands, &Facts::cannot_narrow) || (loses_range_ && multiplies_activations(node)) ||
        (is_part_of_a_formula(node) && has_extreme_operand(node, Reaction::kContraction));
    return {overflows, overflows && !any(targets_of(node), &Facts::feeds_layer), overflows};
  }

  Decision decide_arithmetic(const Node& node, Reaction reaction) {
    const std::vector<VariableId> operands = floating(node.operands()), targets = targets_of(node);
    const bool has_wide_operand = any(operands, &Facts::keeps_dtype);
    const bool extreme = has_extreme_operand(node, reaction);
    if (is_in_residual_stream(node)) return {extreme, false, false};
    const bool grows =
        (reaction == Reaction::kWellConditioned || reaction == Reaction::kSensitive) &&
        !(is_skip_connection(node) && !has_wide_operand);
    const bool may_overflow = loses_range_ && (extreme || grows);
    // Selecting among narrow values rounds nothing, unless a number or an integer joins them.
    const bool is_exact = reaction == Reaction::kSelects && !has_wide_operand &&
                          !converts_integers(node) && !has_literal(node, &may_round);
    const bool results_keep = (any(targets, &Facts::sensitive) && !is_exact) ||
                              (may_overflow && !any(targets, &Facts::feeds_layer));
    // A sensitive operator must not get rounded operands. If they are narrow already, a pointwise
    // one computes in float32 anyway, but a composite may round on its way.
    const bool is_sensitive = reaction == Reaction::kSensitive || decides(node);
    const bool is_composite =
        reaction == Reaction::kSensitive && !targets.empty() && !is_elementwise(node);
    const bool compares_with_number = targets.empty() && has_literal(node, &may_round);
    const bool needs_precision =
        is_composite ||
        (is_sensitive && (has_wide_operand || compares_with_number || converts_integers(node)));
    // The casts around a pointwise operator fuse with it, so it need not round an operand first.
    const bool spares_rounding = is_elementwise(node) && node.has(Tag::kFresh) &&
                                 std::ranges::any_of(operands, [&](VariableId id) {
                                   return facts(id).keeps_dtype && facts(id).varies;
                                 });
    // A selection may as well round its operands as its result.
    const bool commutes = reaction == Reaction::kSelects && !has_extreme_literal(node);
    return {results_keep || needs_precision || spares_rounding || (extreme && !commutes),
            results_keep, may_overflow};
  }

  Decision decide(const Node& node) {
    const bool fixed = is_fixed(node);
    if (!narrows_) return {fixed, false, false};
    const Reaction reaction = reaction_of(graph_, node);
    Decision decision =
        reaction == Reaction::kContraction ? decide_layer(node) : decide_arithmetic(node, reaction);
    const std::vector<VariableId> targets = targets_of(node);
    if (!targets.empty() && !any(targets, &Facts::from_model)) {
      decision.results_keep_dtype = true;
      decision.results_may_overflow |= loses_range_ && reaction == Reaction::kContraction;
    }
    if (fixed) {
      decision.results_may_overflow = loses_range_;
      decision.results_keep_dtype |=
          any(targets, &Facts::sensitive) || (loses_range_ && !any(targets, &Facts::feeds_layer));
    }
    decision.node_keeps_dtype |= fixed || decision.results_keep_dtype;
    return decision;
  }

  // Returns the pinned tensors that the node may view or write, and so cannot take a cast of.
  std::vector<VariableId> shared_with(const Node& node) const {
    std::vector<VariableId> shared = floating(written_by(node));
    if (node.has(Tag::kFresh)) {
      for (const VariableId id : floating(strides_read_by(node))) shared.push_back(id);
      return shared;
    }
    for (const VariableId id : floating(variables_in(node.results))) {
      if (aliases_.is_pinned(id)) shared.push_back(id);
    }
    // A bit cast to integers has no floating result.
    if (node.is(Op::view_dtype) || node.as<Cond>() != nullptr) {
      for (const VariableId id : floating(node.operands())) {
        if (aliases_.is_pinned(id)) shared.push_back(id);
      }
    }
    return shared;
  }

  void decide_node(int index) {
    const Node& node = graph_.nodes[index];
    const Decision decision = decide(node);
    const std::vector<VariableId> shared = shared_with(node);
    const bool keeps = decision.node_keeps_dtype || any(shared, &Facts::keeps_dtype);
    result_.node_keeps_dtype[index] = keeps;
    for (const VariableId id : shared) set(facts(id).keeps_dtype, keeps);
    for (const VariableId id : targets_of(node)) {
      set(facts(id).keeps_dtype, decision.results_keep_dtype);
      set(facts(id).may_overflow, decision.results_may_overflow);
      set(facts(id).cannot_narrow,
          node.has(Tag::kView) && any(node.operands(), &Facts::cannot_narrow));
    }
  }

  const Graph& graph_;
  const Aliases& aliases_;
  const Uses uses_;
  const DtypeChange change_;
  Precision result_;
  const FloatFormat format_;
  const bool narrows_, loses_range_;
  std::vector<Facts> facts_;
  bool changed_ = false;
};

}  // namespace

// Widening also converts the dtypes in between, such as the float32 sections of a bfloat16 model.
bool DtypeChange::converts(ScalarType dtype) const {
  if (dtype == to || !isFloatingType(dtype)) return false;
  return dtype == from || (holds_exactly(dtype, from) && holds_exactly(to, dtype));
}

DtypeChange dtype_change(const Graph& graph, ScalarType to) {
  std::map<ScalarType, int64_t> counts;
  for (const Variable& variable : graph.variables) {
    if (variable.learned && variable.constant.defined() && isFloatingType(variable.dtype))
      counts[variable.dtype] += variable.constant.numel();
  }
  if (!counts.empty())
    return {
        std::ranges::max_element(counts, {}, [](const auto& count) { return count.second; })->first,
        to};
  for (const VariableId input : graph.inputs) {
    if (isFloatingType(graph[input].dtype)) return {graph[input].dtype, to};
  }
  return {to, to};
}

Precision decide_precision(const Graph& graph, const Aliases& aliases, DtypeChange change) {
  return Analysis(graph, aliases, change).run();
}

std::optional<size_t> attention_mask_position(const Node& node) {
  if (!node.has(Tag::kContraction)) return std::nullopt;
  const std::optional<size_t> mask = node.position_of("attn_mask");
  return mask ? mask : node.position_of("attn_bias");
}

}  // namespace tenon::program

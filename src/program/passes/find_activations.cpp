// Models spell GELU and SiLU in many ways, so a formula is recognised by its values. Only analytic
// operators may take part, and two short analytic formulas that agree at many points agree
// everywhere.
#include <tenon/functions.h>
#include <tenon/tensor_operators.h>

#include <map>

#include "program/ir/decisions.h"
#include "program/ir/interpreter.h"
#include "program/passes/passes.h"

namespace tenon::program {
namespace {

// Describes a variable that is a function of one other alone.
struct Curve {
  VariableId source;
  Tensor values;  // These are for the probe's points, in float64.
};

// Returns points of both signs, from 2^-8 to 2^12 in size.
Tensor probe_points() {
  const Tensor sizes = linspace(-8, 12, 81, kDouble).exp2();
  return cat({-sizes, sizes});
}

bool is_analytic(const Node& node) {
  if (node.is(Op::pow_Tensor_Scalar))
    return node["exponent"].is_number(2) || node["exponent"].is_number(3);
  return node.is_any({Op::mul_Tensor, Op::mul_Scalar, Op::div_Tensor, Op::div_Scalar,
                      Op::add_Tensor, Op::add_Scalar, Op::square, Op::tanh, Op::erf, Op::sigmoid});
}

class Finder {
 public:
  explicit Finder(Graph& graph)
      : graph_(graph), aliases_(graph), feeds_decision_(find_decision_inputs(graph, aliases_)) {}

  void visit(Node& node) {
    const std::optional<VariableId> source = source_of(node);
    if (!source) return;
    const auto values_of = [&](VariableId id) { return Value(curve_of(id).values); };
    const Tensor values =
        run_node(node, resolve(node.arguments, kCPU, values_of), kCPU)[0].toTensor();
    curves_[node.result()] = {*source, values};
    if (feeds_decision_[node.result()]) return;
    const Argument x = Argument::of(*source);
    const auto call = [&](Op op, std::vector<Argument> arguments) {
      return make_node(op, std::move(arguments), node.result(), node.origin);
    };
    if (agree(values, gelu_)) {
      replace(node, call(Op::gelu, {x}));
    } else if (agree(values, gelu_tanh_)) {
      replace(node, call(Op::gelu, {x, Argument::literal("tanh")}));
    } else if (agree(values, silu_)) {
      replace(node, call(Op::silu, {x}));
    }
  }

 private:
  // The tolerance admits constants that are written to the precision of float32.
  bool agree(const Tensor& a, const Tensor& b) const {
    return ((a - b) / points_).abs().le(1e-7).all().item().toBool();
  }

  void replace(Node& node, Node activation) {
    curves_.erase(node.result());
    node = std::move(activation);
  }

  Curve curve_of(VariableId id) const {
    const auto found = curves_.find(id);
    return found != curves_.end() ? found->second : Curve{id, points_};
  }

  // Returns the one variable that all of a node's operands are functions of.
  std::optional<VariableId> source_of(const Node& node) const {
    if (!is_analytic(node) || node.result() == kNoVariable || !aliases_.has_value_semantics(node) ||
        graph_.is_complex(node))
      return std::nullopt;
    const std::vector<VariableId> operands = variables_in(node.arguments);
    if (operands.empty()) return std::nullopt;
    const VariableId source = curve_of(operands[0]).source;
    const auto follows_it = [&](VariableId id) { return curve_of(id).source == source; };
    const bool suits = graph_[source].is_floating() && std::ranges::all_of(operands, follows_it);
    return suits ? std::optional(source) : std::nullopt;
  }

  Graph& graph_;
  const Aliases aliases_;
  const std::vector<bool> feeds_decision_;
  const Tensor points_ = probe_points();
  const Tensor gelu_ = gelu(points_), gelu_tanh_ = gelu(points_, "tanh"), silu_ = silu(points_);
  std::map<VariableId, Curve> curves_;
};

}  // namespace

void find_activations(Graph& graph) {
  Finder finder(graph);
  for (Node& node : graph.nodes) finder.visit(node);
}

}  // namespace tenon::program

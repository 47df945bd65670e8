// The pattern is this, with reshapes and casts anywhere:
//
//   scale = clamp(maximum(-minimum(amin(x), 0), maximum(amax(x), 0)) / divisor, eps)
//   values = clamp(round(x * (1 / scale)) + 0, lowest, highest)
//   result = _int_mm(values, weight) * scale
#include "program/passes/quantized/dynamic_products.h"

#include <tenon/functions.h>

#include "core/dtypes.h"
#include "core/shape.h"

namespace tenon::program {
namespace {

std::optional<double> number_of(const Argument& argument) {
  const auto* number = argument.value.get_if<Scalar>();
  return number != nullptr ? std::optional(number->toDouble()) : std::nullopt;
}

class Matcher {
 public:
  Matcher(const Graph& graph, const Uses& uses, const DequantizedWeights& weights)
      : graph_(graph), uses_(uses), weights_(weights) {}

  std::optional<DynamicProduct> match(const Node& scaling) const {
    const Node* const corrected = made_by(scaling["self"], Op::sub_Tensor);
    const Node* const sums =
        made_by(corrected != nullptr ? (*corrected)["self"] : scaling["self"], Op::_int_mm);
    if (sums == nullptr) return std::nullopt;
    std::optional<QuantizedWeight> weight =
        weights_.find((*sums)["mat2"], /*is_transposed=*/true, /*stays_in_bytes=*/true);
    if (!weight || weight->is_grouped() ||
        graph_[scaling.result()].example != graph_[sums->result()].example)
      return std::nullopt;
    const Argument values =
        corrected != nullptr ? before_shift(*sums, *corrected, weight->values) : (*sums)["self"];
    const Node* const clamp = made_by(values, Op::clamp);
    const Node* const shift = made_by(argument_of(clamp, 0), Op::add_Tensor);
    const Node* const rounding = made_by(
        argument_of(shift != nullptr && is_zero((*shift)["other"]) ? shift : clamp, 0), Op::round);
    const Node* const product = made_by(argument_of(rounding, 0), Op::mul_Tensor);
    if (product == nullptr) return std::nullopt;
    const Argument x = source_of((*product)["self"]), scale = source_of(scaling["other"]);
    const Node* const unit = made_by((*product)["other"], Op::mul_Tensor);
    const Node* const inverse = made_by(
        unit != nullptr && (*unit)["other"].is_number(1) ? (*unit)["self"] : (*product)["other"],
        Op::reciprocal);
    const Node* const floor = made_by(scale, Op::clamp);
    const Node* const ratio = made_by(argument_of(floor, 0), Op::div_Tensor);
    if (inverse == nullptr || ratio == nullptr || x.id == kNoVariable ||
        source_of((*inverse)["self"]).id != scale.id || !(*floor)["max"].is_none() ||
        !is_magnitude((*ratio)["self"], x, weight->depth) ||
        !has_rows((*product)["self"], weight->depth) || !has_rows((*product)["other"], 1) ||
        !has_rows(scaling["other"], 1))
      return std::nullopt;
    const auto divisor = number_of((*ratio)["other"]), eps = number_of((*floor)["min"]),
               lowest = number_of((*clamp)["min"]), highest = number_of((*clamp)["max"]);
    if (!divisor || !eps || !lowest || !highest || *lowest < INT8_MIN || *highest > INT8_MAX)
      return std::nullopt;
    weight->input = {kChar, *divisor, *eps, *lowest, *highest};
    return DynamicProduct{x, *weight};
  }

 private:
  static Argument argument_of(const Node* node, size_t position) {
    return node != nullptr ? node->arguments[position] : Argument();
  }

  const Node* producer(const Argument& argument) const {
    const int index = uses_.producer(argument.id);
    return index != Uses::kNone ? &graph_.nodes[index] : nullptr;
  }

  // Looks through reshapes, and through casts that leave floating numbers as they are.
  Argument source_of(Argument argument) const {
    while (const Node* node = producer(argument)) {
      const bool is_cast = node->is(Op::_to_copy);
      if (!is_cast && !node->is_any({Op::reshape, Op::unsqueeze, Op::clone})) break;
      const ScalarType from = graph_[node->arguments[0].id].dtype, to = graph_[argument.id].dtype;
      if (is_cast && isFloatingType(from) && isFloatingType(to) && !holds_exactly(to, from)) break;
      argument = node->arguments[0];
    }
    return argument;
  }

  const Node* made_by(const Argument& argument, Op op) const {
    const Node* node = producer(source_of(argument));
    return node != nullptr && node->is(op) ? node : nullptr;
  }

  bool has_rows(const Argument& argument, int64_t length) const {
    return argument.id != kNoVariable && !graph_[argument.id].example.empty() &&
           graph_[argument.id].example.back() == length && !graph_[argument.id].dynamic.back();
  }

  bool is_zero(const Argument& argument) const {
    const Node* const filled = made_by(argument, Op::full_like);
    return argument.is_number(0) || made_by(argument, Op::zeros_like) != nullptr ||
           (filled != nullptr && (*filled)["fill_value"].is_number(0));
  }

  // Whether an argument is `bound`(`extreme`(x, -1), 0).
  bool is_end_of_range(const Argument& argument, Op bound, Op extreme, const Argument& x,
                       int64_t depth) const {
    const Node* const bounded = made_by(argument, bound);
    const Node* const reduction = made_by(argument_of(bounded, 0), extreme);
    if (reduction == nullptr || !is_zero((*bounded)["other"]) ||
        !has_rows((*reduction)["self"], depth))
      return false;
    const auto dims = (*reduction)["dim"].as_integers();
    const int64_t last = std::ssize(graph_[(*reduction)["self"].id].example) - 1;
    return source_of((*reduction)["self"]).id == x.id &&
           (dims == std::vector{last} || dims == std::vector<int64_t>{-1});
  }

  bool is_magnitude(const Argument& argument, const Argument& x, int64_t depth) const {
    const Node* const larger = made_by(argument, Op::maximum);
    return is_end_of_range(argument_of(made_by(argument_of(larger, 0), Op::neg), 0), Op::minimum,
                           Op::amin, x, depth) &&
           is_end_of_range(argument_of(larger, 1), Op::maximum, Op::amax, x, depth);
  }

  // For some CPUs, torchao adds 128 to the values, and subtracts what that adds to the sums.
  Argument before_shift(const Node& sums, const Node& correction, const Tensor& weight) const {
    const Node* const shift = made_by(sums["self"], Op::add_Tensor);
    const Value subtracted = weights_.value_of(correction["other"]);
    const bool cancels = shift != nullptr && (*shift)["other"].is_number(0x80) &&
                         (*shift)["alpha"].is_number(1) && correction["alpha"].is_number(1) &&
                         subtracted.get_if<Tensor>() != nullptr &&
                         subtracted.toTensor().flatten().to(kLong).equal(weight.sum(1).mul(0x80));
    return cancels ? (*shift)["self"] : Argument();
  }

  const Graph& graph_;
  const Uses& uses_;
  const DequantizedWeights& weights_;
};

}  // namespace

std::optional<DynamicProduct> find_dynamic_product(const Graph& graph, const Uses& uses,
                                                   const DequantizedWeights& weights,
                                                   const Node& node) {
  return node.is(Op::mul_Tensor) ? Matcher(graph, uses, weights).match(node) : std::nullopt;
}

}  // namespace tenon::program

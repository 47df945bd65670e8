#include "program/passes/dtype/reactions.h"

#include <cmath>

#include "program/ir/aliases.h"

namespace tenon::program {
namespace {

bool is_number(const Graph& graph, const Argument& argument) {
  return argument.id != kNoVariable ? !graph[argument.id].is_tensor
                                    : argument.value.get_if<Scalar>() != nullptr;
}

}  // namespace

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

bool is_elementwise(const Node& node) {
  return node.op() != Op::kNone && detail::operator_row(node.row()->functional).formula != nullptr;
}

bool has_literal(const Node& node, FunctionRef<bool(double)> holds) {
  for (size_t i = 0; i < node.arguments.size(); ++i) {
    const auto* number = node.arguments[i].value.get_if<Scalar>();
    if (number == nullptr || number->isComplex()) continue;
    // Other integers are dimensions, sizes and the like.
    const bool is_element = number->isFloatingPoint() || is_elementwise(node) ||
                            i == node.position_of("value") || i == node.position_of("fill_value");
    if (is_element && holds(std::abs(number->toDouble()))) return true;
  }
  return false;
}

bool has_inexact_literal(const Node& node) {
  // Every floating dtype holds the whole numbers up to 256, and infinity.
  return has_literal(node, [](double size) {
    return size != std::floor(size) || (size > 256 && size != HUGE_VAL);
  });
}

bool converts_integers(const Graph& graph, const Node& node) {
  if (!is_elementwise(node) && !node.is_any({Op::_to_copy, Op::copy, Op::copy_, Op::cat}))
    return false;
  return std::ranges::any_of(node.operands(), [&](VariableId id) {
    return graph[id].is_tensor && isIntegralType(graph[id].dtype, /*include_bool=*/false);
  });
}

std::optional<size_t> attention_mask_position(const Node& node) {
  if (!node.has(Tag::kContraction)) return std::nullopt;
  const std::optional<size_t> mask = node.position_of("attn_mask");
  return mask ? mask : node.position_of("attn_bias");
}

VariableId gemm_addend(const Graph& graph, const Node& node) {
  VariableId addend = kNoVariable;
  if (node.is_any({Op::addmm, Op::baddbmm, Op::addbmm, Op::addmv})) addend = node["self"].id;
  if (node.is_linear()) addend = node["bias"].id;
  return addend != kNoVariable && !graph[addend].learned ? addend : kNoVariable;
}

std::vector<VariableId> floating(const Graph& graph, std::vector<VariableId> ids) {
  std::erase_if(ids, [&](VariableId id) { return !graph[id].is_floating(); });
  return ids;
}

std::vector<VariableId> floating_targets(const Graph& graph, const Node& node) {
  std::vector<VariableId> targets = variables_in(node.results);
  for (const VariableId id : written_by(node)) targets.push_back(id);
  return floating(graph, std::move(targets));
}

}  // namespace tenon::program

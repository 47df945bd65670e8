#include "program/passes/rewriter.h"

#include <utility>

#include "program/ir/layout.h"
#include "program/ir/substitutions.h"
#include "program/shapes/specialize.h"

namespace tenon::program {

Rewriter::Rewriter(Graph& graph, Device device)
    : graph(graph),
      aliases(graph),
      device_(device),
      uses_(graph),
      first_new_(graph.variable_count()) {}

void Rewriter::run(Rule rule) {
  if (first_dynamic_node(graph) != nullptr) return;
  Substitutions substitutions;
  bool changed = false;
  for (Node& node : std::exchange(graph.nodes, {})) {
    substitutions.apply(node.arguments);
    if (changed) infer_again(graph, node);  // A replacement may have other strides.
    const bool suits = node.op() != Op::kNone && node.results.size() == 1 &&
                       node.result() != kNoVariable && graph[node.result()].is_tensor &&
                       graph[node.result()].meta.numel() > 0 &&
                       !graph.reads_varying_numbers(node) && aliases.has_value_semantics(node);
    current_ = &node;
    if (const std::optional<Argument> replacement = suits ? rule(node) : std::nullopt) {
      if (replacement->id >= first_new_)
        graph[replacement->id].dynamic = graph[node.result()].dynamic;
      substitutions.set(node.result(), *replacement);
      changed = true;
      continue;
    }
    const Node& kept = nodes_.emplace_back(std::move(node));
    if (suits) producers_[kept.result()] = &kept;
  }
  substitutions.apply(graph.outputs);
  std::ranges::move(nodes_, std::back_inserter(graph.nodes));
  graph.compact();
}

const Node* Rewriter::producer(const Argument& argument, std::initializer_list<Op> ops) const {
  const auto found = producers_.find(argument.id);
  const bool suits = found != producers_.end() && (ops.size() == 0 || found->second->is_any(ops));
  return suits ? found->second : nullptr;
}

size_t Rewriter::reads(const Argument& argument) const {
  const bool is_old = argument.id != kNoVariable && argument.id < first_new_;
  return is_old ? uses_.readers(argument.id).size() : 0;
}

Tensor Rewriter::meta(const Argument& argument) const {
  return argument.id != kNoVariable ? graph[argument.id].meta : Tensor();
}

std::optional<double> Rewriter::number(const Argument& argument) const {
  if (const auto* scalar = argument.value.get_if<Scalar>();
      scalar != nullptr && !scalar->isComplex())
    return scalar->toDouble();
  const Tensor constant = constant_of(argument);
  if (!constant.defined() || constant.dim() > 0 || constant.is_complex()) return std::nullopt;
  return constant.item().toDouble();
}

Argument Rewriter::emit(Op op, std::vector<Argument> arguments) {
  const VariableId id = graph.add({.name = graph[current_->result()].name});
  const Node& node = nodes_.emplace_back(make_node(op, std::move(arguments), id, current_->origin));
  infer_again(graph, node);
  graph[id].dtype = graph[id].meta.scalar_type();
  graph[id].example = graph[id].meta.sizes();
  producers_[id] = &node;
  return Argument::of(id);
}

Argument Rewriter::emit_reshape(const Argument& argument, IntArrayRef sizes) {
  if (meta(argument).sizes() == sizes) return argument;
  return emit(Op::reshape, {argument, Argument::integers(sizes)});
}

Argument Rewriter::emit_cast(const Argument& argument, ScalarType dtype) {
  if (meta(argument).scalar_type() == dtype) return argument;
  return emit(Op::_to_copy, {argument, Argument::literal(dtype)});
}

Argument Rewriter::emit_constant(const Tensor& value) {
  const VariableId id =
      graph.add_constant(graph[current_->result()].name, value.to(device_), /*learned=*/false);
  graph[id].meta = meta_like(graph[id].constant);
  return Argument::of(id);
}

Tensor distinct_elements(const Tensor& constant) {
  Tensor distinct = constant;
  for (int64_t dim = 0; dim < constant.dim(); ++dim) {
    if (constant.stride(dim) == 0 && constant.size(dim) > 1) distinct = distinct.narrow(dim, 0, 1);
  }
  return distinct.to(kCPU);
}

}  // namespace tenon::program

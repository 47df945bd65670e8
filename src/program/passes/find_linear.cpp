#include <map>

#include "program/ir/aliases.h"
#include "program/ir/uses.h"
#include "program/passes/passes.h"

namespace tenon::program {
namespace {

// Returns the variable that a batch of matrices repeats. A large batch has not been folded.
VariableId repeated_in(const Graph& graph, const Uses& uses, VariableId id) {
  const int index = uses.producer(id);
  if (index == Uses::kNone || !graph.nodes[index].is_any({Op::expand, Op::reshape})) return id;
  const VariableId source = graph.nodes[index].arguments[0].id;
  const IntArrayRef before = graph[source].example, after = graph[id].example;
  const bool keeps_matrices =
      before.size() >= 2 && after.size() == 3 && before.slice(before.size() - 2) == after.slice(1);
  return keeps_matrices ? repeated_in(graph, uses, source) : id;
}

// Returns the weight that a constant is the transpose of, or else an undefined tensor.
Tensor weight_of(Tensor matrix) {
  if (!matrix.defined() || matrix.numel() == 0 || !matrix.is_floating_point()) return {};
  if (matrix.dim() == 3 && (matrix.size(0) == 1 || matrix.stride(0) == 0)) matrix = matrix[0];
  return matrix.dim() == 2 && matrix.t().is_contiguous() ? matrix.t() : Tensor();
}

// Returns the resident weight that a node transposes to make `matrix`, if there is one.
VariableId resident_weight_of(const Graph& graph, const Uses& uses, VariableId matrix) {
  const int index = uses.producer(matrix);
  if (index == Uses::kNone || !graph.nodes[index].is(Op::t)) return kNoVariable;
  const VariableId id = graph.nodes[index].arguments[0].id;
  return graph[id].is_resident && graph[id].is_floating() && graph[id].example.size() == 2
             ? id
             : kNoVariable;
}

bool only_adds_a_bias(const Graph& graph, const Node& product, int64_t outputs) {
  const VariableId bias = product["self"].id;
  return bias != kNoVariable && (graph[bias].constant.defined() || graph[bias].is_resident) &&
         graph[bias].example == Shape{outputs} && product["beta"].is_number(1) &&
         product["alpha"].is_number(1);
}

}  // namespace

void find_linear(Graph& graph) {
  const Aliases aliases(graph);
  const Uses uses(graph);
  std::map<VariableId, VariableId> transposes;
  for (Node& node : graph.nodes) {
    if (!node.is_any({Op::mm, Op::addmm, Op::bmm}) || !aliases.has_value_semantics(node)) continue;
    const VariableId matrix = repeated_in(graph, uses, node["mat2"].id);
    const Tensor weight = weight_of(graph[matrix].constant);
    const VariableId resident = resident_weight_of(graph, uses, matrix);
    if (!weight.defined() && resident == kNoVariable) continue;
    const bool is_biased = node.is(Op::addmm);
    if (is_biased &&
        !only_adds_a_bias(graph, node,
                          weight.defined() ? weight.size(0) : graph[resident].example[0]))
      continue;
    if (!transposes.contains(matrix))
      transposes[matrix] =
          weight.defined() ? graph.add_constant(graph[matrix].name, weight, graph[matrix].learned)
                           : resident;
    node = make_node(Op::linear,
                     {node[is_biased ? "mat1" : "self"], Argument::of(transposes[matrix]),
                      is_biased ? node["self"] : Argument()},
                     node.result(), node.origin);
  }
  graph.compact();
}

}  // namespace tenon::program

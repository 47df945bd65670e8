#include <bit>
#include <map>

#include "program/ir/aliases.h"
#include "program/ir/substitutions.h"
#include "program/passes/passes.h"

namespace tenon::program {
namespace {

template <class T>
bool hold_the_same(const Value& a, const Value& b) {
  return a.get_if<T>() != nullptr && b.get_if<T>() != nullptr && *a.get_if<T>() == *b.get_if<T>();
}

// Numbers must have one type and the same bits, so 1 differs from 1.0, and 0.0 from -0.0.
bool are_same_numbers(const Scalar& a, const Scalar& b) {
  if (a.type() != b.type()) return false;
  if (a.isIntegral(/*include_bool=*/true)) return a.toUInt64() == b.toUInt64();
  using Bits = std::array<int64_t, 2>;
  return std::bit_cast<Bits>(a.toComplexDouble()) == std::bit_cast<Bits>(b.toComplexDouble());
}

bool are_same_values(const Value& a, const Value& b) {
  if (a.get_if<Scalar>() != nullptr && b.get_if<Scalar>() != nullptr)
    return are_same_numbers(a.toScalar(), b.toScalar());
  if (a.get_if<Value::List>() != nullptr && b.get_if<Value::List>() != nullptr)
    return std::ranges::equal(a.toList(), b.toList(), are_same_values);
  return (a.isNone() && b.isNone()) || hold_the_same<std::string>(a, b) ||
         hold_the_same<ScalarType>(a, b) || hold_the_same<Device>(a, b) ||
         hold_the_same<MemoryFormat>(a, b) || hold_the_same<Layout>(a, b);
}

bool are_same(const Argument& a, const Argument& b) {
  return a.kind == b.kind && a.id == b.id && are_same_values(a.value, b.value) &&
         std::ranges::equal(a.items, b.items, are_same);
}

bool is_pure(const Node& node) {
  return (node.op() != Op::kNone || node.as<SizeArithmetic>() != nullptr) &&
         node.results.size() == 1 && node.result() != kNoVariable && !node.has(Tag::kRandom) &&
         !node.has(Tag::kSideEffects);
}

}  // namespace

void share_subexpressions(Graph& graph) {
  const Aliases aliases(graph);
  std::map<std::pair<std::string, std::vector<VariableId>>, std::vector<const Node*>> earlier;
  Substitutions substitutions;
  for (Node& node : graph.nodes) {
    substitutions.apply(node.arguments);
    if (!is_pure(node) || !aliases.has_value_semantics(node)) continue;
    std::vector<const Node*>& similar = earlier[{node.name(), variables_in(node.arguments)}];
    const auto found = std::ranges::find_if(similar, [&](const Node* other) {
      return std::ranges::equal(other->arguments, node.arguments, are_same);
    });
    // Two outputs must not come to share memory.
    if (found == similar.end() || aliases.has_output(node.result())) {
      similar.push_back(&node);
    } else {
      substitutions.set(node.result(), (*found)->results[0]);
      node.remove();
    }
  }
  substitutions.apply(graph.outputs);
  graph.compact();
}

}  // namespace tenon::program

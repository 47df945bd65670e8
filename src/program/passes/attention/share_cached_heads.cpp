#include "program/ir/aliases.h"
#include "program/ir/uses.h"
#include "program/passes/passes.h"

namespace tenon::program {
namespace {

// Follows [B, G, S, D] -> [B, G, 1, S, D] -> [B, G, R, S, D] -> [B, G * R, S, D] backwards from an
// operand of the attention at `index`. Returns the first if that is a cache, which has not changed.
VariableId cache_behind(const Graph& graph, const Aliases& aliases, const Uses& uses, int index,
                        VariableId operand) {
  const auto before = [&](VariableId id, Op op) {
    const int producer = uses.producer(id);
    return producer != Uses::kNone && graph.nodes[producer].is(op)
               ? graph.nodes[producer].arguments[0].id
               : kNoVariable;
  };
  const VariableId repeated = before(operand, Op::reshape), spread = before(repeated, Op::expand),
                   cache = before(spread, Op::unsqueeze);
  if (cache == kNoVariable || !aliases.is_written(cache) ||
      !graph.nodes[uses.producer(spread)]["dim"].is_number(2) ||
      aliases.is_written_between(graph, cache, uses.producer(operand), index))
    return kNoVariable;
  const Shape &stored = graph[cache].example, &all = graph[operand].example;
  if (stored.size() != 4 || all.size() != 4 || stored[1] <= 0 || graph[cache].dynamic[1] ||
      graph[operand].dynamic[1])
    return kNoVariable;
  const int64_t repeats = all[1] / stored[1];
  const bool fits =
      graph[repeated].example == Shape{stored[0], stored[1], repeats, stored[2], stored[3]} &&
      all == Shape{stored[0], stored[1] * repeats, stored[2], stored[3]};
  return fits ? cache : kNoVariable;
}

}  // namespace

void share_cached_heads(Graph& graph) {
  const Aliases aliases(graph);
  const Uses uses(graph);
  for (int index = 0; index < std::ssize(graph.nodes); ++index) {
    Node& node = graph.nodes[index];
    if (!node.is(Op::scaled_dot_product_attention)) continue;
    const VariableId key = cache_behind(graph, aliases, uses, index, node["key"].id);
    const VariableId value = cache_behind(graph, aliases, uses, index, node["value"].id);
    const Shape& queries = graph[node["query"].id].example;
    if (key == kNoVariable || value == kNoVariable || queries.size() != 4 ||
        queries[1] != graph[node["key"].id].example[1] ||
        queries[1] != graph[node["value"].id].example[1])
      continue;
    node.arguments[1].id = key;
    node.arguments[2].id = value;
    node.arguments.back() = Argument::literal(true);  // This is enable_gqa.
  }
}

}  // namespace tenon::program

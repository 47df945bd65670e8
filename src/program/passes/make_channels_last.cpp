#include <map>

#include "program/ir/aliases.h"
#include "program/ir/uses.h"
#include "program/passes/convolution_settings.h"
#include "program/passes/passes.h"

namespace tenon::program {
namespace {

// A resident weight may change, so each call lays it out again just before its convolution.
void arrange_resident_weights(Graph& graph, const Aliases& aliases) {
  std::vector<Node> nodes;
  for (Node& node : graph.nodes) {
    const VariableId weight = convolution_settings(node) ? node["weight"].id : kNoVariable;
    if (weight != kNoVariable && graph[weight].is_resident && graph[weight].order.size() == 4 &&
        aliases.has_value_semantics(node)) {
      const VariableId arranged = graph.add_like(weight);
      graph[arranged].order = {1, 3, 2, 0};
      nodes.push_back(make_node(
          Op::contiguous, {Argument::of(weight), Argument::literal(MemoryFormat::ChannelsLast)},
          arranged, node.origin));
      node.arguments[1].id = arranged;
    }
    nodes.push_back(std::move(node));
  }
  graph.nodes = std::move(nodes);
}

}  // namespace

void make_channels_last(Graph& graph, Device device) {
  const Aliases aliases(graph);
  const Uses uses(graph);
  std::vector<bool> changed(graph.nodes.size() + 1);
  std::map<VariableId, VariableId> arranged;
  for (size_t index = 0; index < graph.nodes.size(); ++index) {
    Node& node = graph.nodes[index];
    const auto layer = convolution_settings(node);
    // Such a weight is channels-last already.
    const int expansion = layer ? uses.producer(node["weight"].id) : Uses::kNone;
    changed[index] = expansion != Uses::kNone && graph.nodes[expansion].as<Dequantize>() != nullptr;
    const Tensor weight = layer ? graph.constant_of(node["weight"]) : Tensor();
    if (!layer || !weight.defined() || weight.dim() != 4 || aliases.is_pinned(node["weight"].id))
      continue;
    const VariableId old = node["weight"].id;
    if (!arranged.contains(old))
      arranged[old] = graph.add_constant(graph[old].name,
                                         fused::channels_last_weight(*layer, weight, device), true);
    node.arguments[1].id = arranged[old];
    if (uses.readers(old).size() == 1) release_constant(graph, old);
    changed[index] = true;
  }
  // An input is copied in at each call, and that copy may as well lay it out.
  for (const VariableId input : graph.inputs) {
    if (graph[input].order.size() == 4 && !aliases.is_pinned(input) &&
        std::ranges::any_of(uses.readers(input), [&](int reader) { return changed[reader]; }))
      graph[input].order = {1, 3, 2, 0};
  }
  arrange_resident_weights(graph, aliases);
  graph.compact();
}

}  // namespace tenon::program

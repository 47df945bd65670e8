#include "program/ir/aliases.h"
#include "program/passes/layers.h"
#include "program/passes/passes.h"

namespace tenon::program {

void make_channels_last(Graph& graph, Device device) {
  const Aliases aliases(graph);
  const Uses uses(graph);
  std::vector<bool> changed(graph.nodes.size() + 1);
  std::map<Slot, Slot> arranged;
  for (size_t index = 0; index < graph.nodes.size(); ++index) {
    Node& node = graph.nodes[index];
    const std::optional<detail::ConvolutionLayer> layer = convolution_layer(node);
    const Tensor weight = layer ? graph.constant_of(node["weight"]) : Tensor();
    if (!layer || !weight.defined() || weight.dim() != 4 || aliases.is_rigid(node["weight"].slot))
      continue;
    const Slot old = node["weight"].slot;
    if (!arranged.contains(old))
      arranged[old] = graph.add_constant(graph[old].name,
                                         detail::arranged_weight(*layer, weight, device), true);
    node.arguments[1].slot = arranged[old];
    changed[index] = true;
  }
  // An input is copied in at each call, and that copy may as well lay it out.
  for (const Slot input : graph.inputs) {
    if (graph[input].order.size() == 4 && !aliases.is_rigid(input) &&
        std::ranges::any_of(uses.readers(input), [&](int reader) { return changed[reader]; }))
      graph[input].order = {1, 3, 2, 0};
  }
  graph.compact();
}

}  // namespace tenon::program

#include "program/fusion/fusion.h"

#include "core/dtypes.h"
#include "program/ir/decisions.h"

namespace tenon::program {

Fuser::Fuser(Graph& graph, Device device, const Switches& switches)
    : graph(graph),
      device(device),
      switches(switches),
      aliases(graph),
      uses(graph),
      feeds_decision_(find_decision_inputs(graph, aliases)) {}

bool Fuser::can_join(const Node& node) const {
  return (node.row() != nullptr || node.as<Cast>() != nullptr || node.is_linear()) &&
         node.results.size() == 1 && meta(node.results[0]).defined() && meta(node).numel() > 0 &&
         !graph.reads_varying_numbers(node) && aliases.has_value_semantics(node) &&
         !graph.is_complex(node);
}

bool Fuser::may_skip_rounding(const Node& node, const Node& reader) const {
  const ScalarType dtype = meta(node).scalar_type();
  if (!feeds_decision_[node.result()] || !isFloatingType(dtype)) return true;
  // Kernels hold 16-bit values in float32.
  if (compute_dtype(dtype) != dtype) return false;
  // A GPU's compiler would contract a product and a sum into one FMA, which rounds once.
  const bool may_contract = node.is_pointwise() && !node.has(Tag::kSelects) &&
                            !is_decision(graph, node) && !is_decision(graph, reader);
  return device.is_cpu() || !may_contract;
}

Node* Fuser::follower(const Node& node) const {
  const int index = uses.only_reader(node.result());
  if (index == Uses::kNone || !can_join(graph.nodes[index])) return nullptr;
  Node& reader = graph.nodes[index];
  // Rounding before or after a selection, such as a ReLU, gives the same value.
  return reader.has(Tag::kSelects) || may_skip_rounding(node, reader) ? &reader : nullptr;
}

Node& Fuser::replace(ArrayRef<Node*> parts, fused::KernelPtr kernel,
                     std::vector<Argument> arguments) {
  Region region{std::move(kernel), {}};
  for (Node* part : parts) {
    region.parts.push_back(part->name());
    part->remove();
  }
  return *parts.back() = {std::move(region), std::move(arguments), parts.back()->results,
                          parts[0]->origin};
}

void fuse(Graph& graph, Device device, const Switches& switches) {
  if (switches[kQuantized]) fuse_integer_layers(graph, device, switches);
  {
    const Fuser fuser(graph, device, switches);
    for (Node& node : graph.nodes) {
      if (switches[kConvolutions]) fuse_convolution(fuser, node);
      if (switches[kProducts]) fuse_gemm(fuser, node);
    }
  }
  graph.compact();
  fuse_chains(Fuser(graph, device, switches));
  graph.compact();
  if (switches[kSimplifyAttention]) fuse_attention(graph);
}

}  // namespace tenon::program

#include <tenon/context.h>

#include <map>

#include "native/fused/quantized.h"
#include "program/passes/passes.h"

namespace tenon::program {
namespace {

bool are_equal(const Tensor& a, const Tensor& b) {
  return a.scalar_type() == b.scalar_type() && a.equal(b);
}

WeightPtr borrowed(const Graph* lender, const QuantizedWeight& own) {
  for (const Node& node : lender != nullptr ? ArrayRef<Node>(lender->nodes) : ArrayRef<Node>()) {
    WeightPtr lent = node.quantized_weight();
    if (lent != nullptr && lent->layout == own.layout && lent->input == own.input &&
        are_equal(lent->scales, own.scales) && are_equal(lent->values, own.values))
      return lent;
  }
  return nullptr;
}

}  // namespace

void place_quantized_weights(Graph& graph, Device device, const Graph* lender, bool copies) {
  std::map<const QuantizedWeight*, std::vector<Node*>> readers;
  for (Node& node : graph.nodes) {
    if (const WeightPtr* weight = node.quantized_weight()) readers[weight->get()].push_back(&node);
  }
  for (const auto& [weight, nodes] : readers) {
    QuantizedWeight own = *weight;
    own.values = own.values.to(TensorOptions(device), /*non_blocking=*/false, copies);
    own.scales = fused::scales_for(own, device, graph[nodes.back()->result()].dtype).clone();
    own.packed = std::make_shared<PackedWeight>();
    WeightPtr placed = borrowed(lender, own);
    if (placed == nullptr) placed = std::make_shared<QuantizedWeight>(std::move(own));
    for (Node* node : nodes) *node->quantized_weight() = placed;
    empty_host_cache();
  }
}

}  // namespace tenon::program

#include "program/fusion/segment.h"

#include <utility>

#include "native/fused/kernel.h"

namespace tenon::program {
namespace {

// The operator is already one call to the best back end.
void label_attention(const Segmenter& segmenter, Node& node) {
  if (!node.is("scaled_dot_product_attention") || !segmenter.can_join(node)) return;
  Operation operation = *node.operation;
  operation.kind = "attention";
  operation.backend = detail::attention_backend(segmenter.meta(node["query"]),
                                                segmenter.meta(node["key"]), segmenter.device);
  node.operation = std::make_shared<Operation>(std::move(operation));
}

}  // namespace

bool Segmenter::can_join(const Node& node) const {
  return node.operation != nullptr && node.operation->aten != nullptr && node.results.size() == 1 &&
         meta(node.results[0]).defined() && meta(node).numel() > 0 && aliases.is_free(node);
}

Node* Segmenter::follower(const Node& node) const {
  const int reader = uses.only_reader(node.result());
  return reader != Uses::kNone && can_join(graph.nodes[reader]) ? &graph.nodes[reader] : nullptr;
}

Node& Segmenter::replace(ArrayRef<Node*> parts, Operation operation,
                         std::vector<Argument> arguments) {
  operation.name = std::string(operation.kind) + " region";
  operation.fresh = true;
  for (Node* part : parts) operation.parts.push_back(std::exchange(part->operation, nullptr)->name);
  return *parts.back() = {std::make_shared<Operation>(std::move(operation)), std::move(arguments),
                          parts.back()->results, parts[0]->origin};
}

Tensor tensor_or_none(const Value& value) { return value.isNone() ? Tensor() : value.toTensor(); }

void segment(Graph& graph, Device device, const Switches& switches) {
  {
    const Segmenter segmenter(graph, device, switches);
    for (Node& node : graph.nodes) {
      if (switches[kConvolutions]) segment_convolution(segmenter, node);
      if (switches[kProducts]) segment_product(segmenter, node);
      label_attention(segmenter, node);
    }
  }
  graph.compact();
  segment_chains(Segmenter(graph, device, switches));
  graph.compact();
}

}  // namespace tenon::program

// Quantising a model as it loads.
#include <map>

#include "core/dtypes.h"
#include "native/fused/quantized.h"
#include "program/ir/aliases.h"
#include "program/ir/uses.h"
#include "program/passes/passes.h"
#include "program/passes/quantized/layers.h"

namespace tenon::program {
namespace {

// A smaller weight would save too little to be worth the rounding.
constexpr int64_t kLeastElements = 1 << 12;

// Holds a matrix with a row for each output, and the nodes that read it.
struct Candidate {
  Tensor matrix;
  std::vector<Node*> layers = {}, lookups = {};
};

QuantizedWeight quantized(const Candidate& candidate, Quantization quantization) {
  const int64_t depth = candidate.matrix.size(1);
  // A table of embeddings loses too much in 4 bits.
  if (quantization == Quantization::kInt4 && depth % 32 == 0 && candidate.lookups.empty())
    return fused::quantized_by_groups(candidate.matrix, depth % 64 == 0 ? 64 : 32);
  if (quantization != Quantization::kFloat8)
    return fused::quantized_by_rows(candidate.matrix, kChar);
  QuantizedWeight weight = fused::quantized_by_rows(candidate.matrix, kFloat8_e4m3fn);
  const double largest = largest_finite(kFloat8_e4m3fn);
  weight.input = {kFloat8_e4m3fn, largest, dtype_range(kFloat).smallest_normal,
                  -largest,       largest, fused::kFewRows + 1};
  return weight;
}

std::vector<Candidate> find_candidates(Graph& graph) {
  const Aliases aliases(graph);
  std::vector<Candidate> candidates;
  // Tied weights are different variables over the same memory.
  std::map<std::array<int64_t, 5>, size_t> places;
  for (Node& node : graph.nodes) {
    const std::optional<LinearLayer> layer = linear_layer_of(graph, node);
    if ((!layer && !node.is(Op::embedding)) || !aliases.has_value_semantics(node)) continue;
    const Argument& weight = layer ? layer->weight : node["weight"];
    Tensor matrix = graph.constant_of(weight);
    if (!matrix.defined() || !graph[weight.id].learned || matrix.dim() != 2 ||
        matrix.numel() < kLeastElements || !contains(kFloatingDtypes, matrix.scalar_type()))
      continue;
    if (layer && layer->is_transposed) matrix = matrix.t();
    const auto [place, is_new] =
        places.try_emplace({reinterpret_cast<intptr_t>(matrix.data_ptr()), matrix.size(0),
                            matrix.size(1), matrix.stride(0), matrix.stride(1)},
                           candidates.size());
    if (is_new) candidates.push_back({matrix});
    (layer ? candidates[place->second].layers : candidates[place->second].lookups).push_back(&node);
  }
  std::erase_if(candidates, [](const Candidate& candidate) { return candidate.layers.empty(); });
  return candidates;
}

}  // namespace

void quantize_weights(Graph& graph, Quantization quantization) {
  const Uses uses(graph);
  std::vector<size_t> reads(graph.variables.size());
  std::vector<Candidate> candidates = find_candidates(graph);
  // The largest weight is read while the fewest results exist.
  std::ranges::stable_sort(candidates, std::greater(),
                           [](const Candidate& candidate) { return candidate.matrix.numel(); });
  for (Candidate& candidate : candidates) {
    const auto weight = std::make_shared<const QuantizedWeight>(quantized(candidate, quantization));
    candidate.matrix.reset();
    const auto release = [&](VariableId id) {
      if (++reads[id] == uses.readers(id).size()) release_constant(graph, id);
    };
    for (Node* node : candidate.lookups) {
      release((*node)["weight"].id);
      make_lookup(graph, *node, weight);
    }
    for (Node* node : candidate.layers) {
      const LinearLayer layer = linear_layer_of(graph, *node).value_or(LinearLayer());
      release(layer.weight.id);
      make_linear(*node, weight, layer.input, layer.bias);
    }
  }
  graph.compact();
}

}  // namespace tenon::program

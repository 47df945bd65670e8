// What the passes that make quantised layers share.
#pragma once

#include "program/ir/graph.h"

namespace tenon::program {

/// Describes a node that computes input * weight^T + bias, or input * weight + bias if
/// `is_transposed`.
struct LinearLayer {
  Argument input, weight, bias;
  bool is_transposed;
};

inline std::optional<LinearLayer> linear_layer_of(const Graph& graph, const Node& node) {
  std::optional<LinearLayer> layer;
  if (node.is(Op::linear)) layer = {node["input"], node["weight"], node["bias"], false};
  if (node.is_any({Op::mm, Op::matmul})) layer = {node.arguments[0], node.arguments[1], {}, true};
  if (node.is(Op::addmm) && node["beta"].is_number(1) && node["alpha"].is_number(1))
    layer = {node["mat1"], node["mat2"], node["self"], true};
  if (!layer || layer->weight.id == kNoVariable || node.result() == kNoVariable ||
      !graph[node.result()].is_floating())
    return std::nullopt;
  const Shape& sizes = graph[layer->weight.id].example;
  const bool suits = sizes.size() == 2 &&
                     (layer->bias.is_none() || (layer->bias.id != kNoVariable &&
                                                graph[layer->bias.id].example ==
                                                    Shape{sizes[layer->is_transposed ? 1 : 0]}));
  return suits ? layer : std::nullopt;
}

inline void make_linear(Node& node, WeightPtr weight, const Argument& input, const Argument& bias) {
  node = {QuantizedLinear{std::move(weight)}, {input, {}, bias}, node.results, node.origin};
}

/// Replaces an `embedding`.
inline void make_lookup(const Graph& graph, Node& node, WeightPtr weight) {
  node = {Dequantize{std::move(weight), {}},
          {node["indices"], Argument::literal(graph[node.result()].dtype)},
          node.results,
          node.origin};
}

}  // namespace tenon::program

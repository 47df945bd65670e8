// The settings of nodes that regions are built around.
#pragma once

#include "native/fused/kernel.h"
#include "program/ir/graph.h"

namespace tenon::program {

/// Of a convolution that is not transposed, and whose settings are literals.
inline std::optional<detail::ConvolutionLayer> convolution_layer(const Node& node) {
  if (!node.is("convolution") || !node["transposed"].is_number(0)) return std::nullopt;
  const auto stride = node["stride"].as_integers(), padding = node["padding"].as_integers();
  const auto dilation = node["dilation"].as_integers(), groups = node["groups"].as_integers();
  if (!stride || !padding || !dilation || !groups || groups->size() != 1) return std::nullopt;
  return detail::ConvolutionLayer{*stride, *padding, *dilation, groups->front()};
}

}  // namespace tenon::program

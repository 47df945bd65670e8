// Reading a convolution node's settings, for the passes that build on them.
#pragma once

#include "program/ir/graph.h"

namespace tenon::program {

/// Returns nothing unless the node is a convolution that is not transposed, with literal settings.
inline std::optional<fused::ConvolutionSettings> convolution_settings(const Node& node) {
  if (!node.is(Op::convolution) || !node["transposed"].is_number(0)) return std::nullopt;
  const auto stride = node["stride"].as_integers(), padding = node["padding"].as_integers();
  const auto dilation = node["dilation"].as_integers(), groups = node["groups"].as_integers();
  if (!stride || !padding || !dilation || !groups || groups->size() != 1) return std::nullopt;
  return fused::ConvolutionSettings{*stride, *padding, *dilation, groups->front()};
}

}  // namespace tenon::program

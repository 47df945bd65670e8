// Convolution graphs.
#pragma once

#include "cudnn/plan.h"

namespace tenon::cudnn {

/// Holds what a convolution's graph depends on besides its geometry and its pass.
struct ConvOperands {
  enum Id { kX, kW, kY, kBias, kResidual, kCount };

  std::array<int64_t, kCount> alignment;  ///< Each is in bytes, or 0 for an absent operand.
  double alpha = 1;
  bool relu = false;
};

void describe_convolution(Graph& graph, const ConvGeometry& geometry, ConvPass pass,
                          const ConvOperands& operands);

/// Returns false if cuDNN has no engine for the problem.
bool run_convolution(const ConvProblem& problem, const ConvTensors& tensors);

}  // namespace tenon::cudnn

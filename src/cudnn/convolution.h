// Convolution graphs.
#pragma once

#include "cudnn/plan.h"

namespace tenon::cudnn {

/// What a convolution's graph depends on besides its geometry and pass.
struct ConvOperands {
  enum Id { kX, kW, kY, kBias, kResidual, kCount };

  std::array<int64_t, kCount> alignment;  ///< In bytes; 0 for an operand that is absent.
  double alpha = 1;
  bool relu = false;
};

void describe_convolution(Graph& graph, const ConvGeometry& geometry, ConvPass pass,
                          const ConvOperands& operands);

bool run_convolution(const ConvProblem& problem, const ConvTensors& tensors);

}  // namespace tenon::cudnn

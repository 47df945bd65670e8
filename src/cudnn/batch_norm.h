// Batch norm graphs, for training. The functions return false if cuDNN has no engine.
#pragma once

#include "cudnn/plan.h"

namespace tenon::cudnn {

/// Every address must be a multiple of kFullAlignment. The tensors with a value for each channel
/// are dense float32.
struct BatchNorm {
  Shape sizes;
  Shape strides;
  ScalarType dtype;
  void *x, *scale, *mean, *invstd;
};

/// The running statistics may both be null.
bool run_batch_norm(const BatchNorm& problem, void* bias, void* y, void* running_mean,
                    void* running_var, double momentum, double eps);

bool run_batch_norm_backward(const BatchNorm& problem, void* grad_y, void* grad_x, void* grad_scale,
                             void* grad_bias);

}  // namespace tenon::cudnn

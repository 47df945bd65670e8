// Clipping gradients, and viewing parameters as one vector.
#pragma once

#include <tenon/tensor.h>

namespace tenon::nn::utils {

/// Scales the gradients so that their joint norm is at most `max_norm`, and returns the norm that
/// they had. It does not wait for a GPU, so a cuda::Graph can capture it.
TENON_API Tensor clip_grads_by_norm_(TensorList parameters, double max_norm, double norm_type = 2);
/// Does the same, and waits for the norm.
TENON_API double clip_grad_norm_(TensorList parameters, double max_norm, double norm_type = 2,
                                 bool error_if_nonfinite = false);
TENON_API void clip_grad_value_(TensorList parameters, double limit);

TENON_API Tensor parameters_to_vector(TensorList parameters);
TENON_API void vector_to_parameters(const Tensor& vector, TensorList parameters);

}  // namespace tenon::nn::utils

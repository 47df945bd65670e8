// Recurrent layers through cuDNN's v8 calls. See the try_cudnn_* functions of
// engines/cudnn_wrappers.h.
#pragma once

#include "core/problems/recurrent.h"

namespace tenon::cudnn {

std::vector<int64_t> weight_offsets(const RecurrentLayers& layers);

bool run_recurrent(const RecurrentRun& run, Tensor* reserve);
bool run_recurrent_backward(const RecurrentRun& run, const RecurrentGradients& gradients,
                            const Tensor& reserve);

Tensor make_dropout_state(double dropout, int64_t seed, Device device);

}  // namespace tenon::cudnn

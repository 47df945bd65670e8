// The CTC loss through cuDNN's v8 call.
#pragma once

#include <tenon/tensor.h>

namespace tenon::cudnn {

/// Computes the losses and their gradient, for tensors as native::CtcTensors describes them. The
/// blank label is 0. Returns false if cuDNN lacks the case.
bool run_ctc(const Tensor& log_probs, const Tensor& labels, const Tensor& input_lengths,
             const Tensor& target_lengths, int64_t longest_target, bool deterministic,
             const Tensor& losses, const Tensor& gradient);

}  // namespace tenon::cudnn

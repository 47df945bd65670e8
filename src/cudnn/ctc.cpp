#include "cudnn/ctc.h"

#include "core/backend.h"
#include "cuda/runtime.h"
#include "cudnn/legacy.h"

namespace tenon::cudnn {

bool run_ctc(const Tensor& log_probs, const Tensor& labels, const Tensor& input_lengths,
             const Tensor& target_lengths, int64_t longest_target, bool deterministic,
             const Tensor& losses, const Tensor& gradient) {
  const auto loss = create(cudnnCreateCTCLossDescriptor, cudnnDestroyCTCLossDescriptor);
  const auto frames = describe(log_probs.sizes(), kFloat);
  const cudnnCTCLossAlgo_t algorithm =
      deterministic ? CUDNN_CTC_LOSS_ALGO_DETERMINISTIC : CUDNN_CTC_LOSS_ALGO_NON_DETERMINISTIC;
  size_t bytes = 0;
  if (!supported(cudnnSetCTCLossDescriptor_v9(loss.get(), CUDNN_DATA_FLOAT,
                                              CUDNN_LOSS_NORMALIZATION_SOFTMAX,
                                              CUDNN_CTC_ZERO_OOB_GRADIENTS, narrow(longest_target)),
                 "cudnnSetCTCLossDescriptor_v9") ||
      !supported(cudnnGetCTCLossWorkspaceSize_v8(current_handle(), algorithm, loss.get(),
                                                 frames.get(), frames.get(), &bytes),
                 "cudnnGetCTCLossWorkspaceSize_v8")) {
    return false;
  }
  const cuda::Scratch work(static_cast<int64_t>(bytes));
  const auto integers = [](const Tensor& tensor) {
    return static_cast<const int*>(device_address(tensor));
  };
  const bool done = supported(
      cudnnCTCLoss_v8(current_handle(), algorithm, loss.get(), frames.get(),
                      device_address(log_probs), integers(labels), integers(target_lengths),
                      integers(input_lengths), device_address(losses), frames.get(),
                      device_address(gradient), bytes, work.data()),
      "cudnnCTCLoss_v8");
  return note_backend_if(done, Backend::kCudnn);
}

}  // namespace tenon::cudnn

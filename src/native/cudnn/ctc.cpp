// The CTC loss through cuDNN.
#include "Config.h"
#include "native/engines/cudnn_wrappers.h"

#if !TENON_CUDNN_ENABLED()

namespace tenon::native {

bool try_cudnn_ctc(const CtcTensors&, int64_t, bool) { return false; }

}  // namespace tenon::native

#else

#include "cudnn/ctc.h"

namespace tenon::native {

bool try_cudnn_ctc(const CtcTensors& t, int64_t longest_target, bool deterministic) {
  constexpr int64_t kLongestTarget = 255;
  if (t.log_probs.scalar_type() != kFloat || t.log_probs.numel() > INT32_MAX ||
      longest_target > kLongestTarget)
    return false;
  // cuDNN is always told the longest possible target, because with a shorter one its kernel writes
  // past the end of its shared memory.
  return cudnn::run_ctc(t.log_probs, t.labels, t.input_lengths, t.target_lengths, kLongestTarget,
                        deterministic, t.losses, t.gradient);
}

}  // namespace tenon::native

#endif

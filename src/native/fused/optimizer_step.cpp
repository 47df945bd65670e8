#include "native/fused/optimizer_step.h"

#include "autograd/recording.h"
#include "core/overlap.h"
#include "cuda/runtime.h"
#include "native/engines/optimizer_kernels.h"

namespace tenon::detail::fused {

void run_step(const OptimizerStep& step) {
  const UpdatedTensor& first = step.tensors[0];
  const DeviceGuard guard(first.value.device());
  std::vector<kernel::UpdatedArrays> arrays;
  arrays.reserve(step.tensors.size());
  for (const auto& [value, grad, states, counter] : step.tensors) {
    check_not_read_only(value, "a parameter");
    autograd::note_write(value);
    arrays.push_back(
        {device_address(value),
         device_address(grad),
         {device_address(states[0]), device_address(states[1]), device_address(states[2])},
         static_cast<int32_t*>(device_address(counter)),
         value.numel()});
  }
  int mask = 0;
  for (int i = 0; i < kernel::kMostStates; ++i) mask |= first.states[i].defined() ? 1 << i : 0;
  if (first.value.is_meta()) return;
  (first.value.is_cpu() ? native::update_parameters_cpu : native::update_parameters_cuda)(
      {step.rule, mask, first.value.scalar_type(), step.settings,
       static_cast<const double*>(device_address(step.rate)), arrays});
}

bool is_capturing() { return cuda::is_available() && cuda::capturing(); }

}  // namespace tenon::detail::fused

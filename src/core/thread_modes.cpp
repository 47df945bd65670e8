#include "core/thread_modes.h"

#include <utility>

#include "core/dtypes.h"

namespace tenon {

constinit std::atomic<bool> autocast_was_used = false;

ThreadModes& thread_modes() {
  static constinit thread_local ThreadModes modes;
  return modes;
}

void check_not_hiding_gradient() {
  const ThreadModes& modes = thread_modes();
  if (modes.records && modes.recorded_calls > 0)
    fail_internally(
        "the gradient of this case is missing; detach the arguments, or use NoGradGuard");
}

bool GradMode::is_enabled() { return thread_modes().records; }
void GradMode::set_enabled(bool enabled) { thread_modes().records = enabled; }

InferenceMode::InferenceMode(bool enabled)
    : grad_mode_(!enabled), previous_(std::exchange(thread_modes().is_inference, enabled)) {}
InferenceMode::~InferenceMode() { thread_modes().is_inference = previous_; }
bool InferenceMode::is_enabled() { return thread_modes().is_inference; }

namespace autocast {

bool is_autocast_enabled(DeviceType device) {
  return thread_modes().autocast_on(device).is_enabled;
}

void set_autocast_enabled(DeviceType device, bool enabled) {
  if (enabled) autocast_was_used.store(true, std::memory_order_relaxed);
  thread_modes().autocast_on(device).is_enabled = enabled;
}

ScalarType get_autocast_dtype(DeviceType device) {
  return thread_modes().autocast_on(device).dtype;
}

void set_autocast_dtype(DeviceType device, ScalarType dtype) {
  TENON_CHECK(is_16_bit_float(dtype), "autocast: expected float16 or bfloat16, got {}", dtype);
  thread_modes().autocast_on(device).dtype = dtype;
}

Guard::Guard(DeviceType device, ScalarType dtype, bool enabled)
    : device_(device),
      previous_dtype_(get_autocast_dtype(device)),
      was_enabled_(is_autocast_enabled(device)) {
  set_autocast_dtype(device, dtype);
  set_autocast_enabled(device, enabled);
}

Guard::~Guard() { thread_modes().autocast_on(device_) = {was_enabled_, previous_dtype_}; }

}  // namespace autocast
}  // namespace tenon

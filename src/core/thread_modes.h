// What decides how a thread's operator calls behave: GradMode, autocast, and the calls in progress.
#pragma once

#include <tenon/grad_mode.h>

#include <atomic>
#include <utility>

namespace tenon {

struct ThreadModes {
  struct Autocast {
    bool is_enabled;
    ScalarType dtype;
  };

  Autocast& autocast_on(DeviceType device) {
    return device == kCUDA ? cuda_autocast : cpu_autocast;
  }

  bool records = true;  ///< This is GradMode.
  bool is_inference = false;
  int recorded_calls = 0;  ///< This many operator calls on tracked tensors are in progress.
  Autocast cpu_autocast = {false, kBFloat16}, cuda_autocast = {false, kHalf};
  bool is_autocast_paused = false;  ///< An operator is in progress, whose inner calls are not cast.
};

ThreadModes& thread_modes();

/// Becomes true when any thread first enables autocast. Until then no call needs to look at its
/// thread's modes, which costs more in a shared library.
extern constinit std::atomic<bool> autocast_was_used;

/// A composite that differentiates through its calls must not read a tensor that requires a
/// gradient in any other way. The engines call this for such a tensor, and it throws if need be.
void check_not_hiding_gradient();

}  // namespace tenon

// Changing a thread's device for a scope.
//
// cudaSetDevice() creates a context on the device that it selects, which takes hundreds of
// megabytes. A thread starts on GPU 0, so going back with that call would occupy GPU 0 in a process
// that only uses another. These functions use the driver's stack of contexts instead, which the
// runtime follows, and so leave the thread exactly as it was.
#pragma once

#include <tenon/device.h>

#include "cuda/status.h"

namespace tenon::cuda {

/// Returns the current device, as current_device() does, but never throws.
DeviceIndex selected_device() noexcept;

/// Makes the primary context of a device current. If it succeeds, pop_context() must follow.
cudaError_t push_context(DeviceIndex device) noexcept;
void pop_context() noexcept;

/// Gives the thread a CUDA context if `device` is its current device, as cuBLASLt and cuDNN expect.
void bind_context(DeviceIndex device);

/// Returns a device for calls that need any context. That is the current device, unless only
/// another one has a context.
DeviceIndex device_with_context() noexcept;

/// Does what a DeviceGuard does but never throws, which suits clean-up code.
class CleanupGuard {
 public:
  explicit CleanupGuard(DeviceIndex device) noexcept;
  CleanupGuard(const CleanupGuard&) = delete;
  CleanupGuard& operator=(const CleanupGuard&) = delete;
  ~CleanupGuard() {
    if (switched_) pop_context();
  }

 private:
  bool switched_;
};

}  // namespace tenon::cuda

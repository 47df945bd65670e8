// What an engine needs before it runs a kernel on a tensor, on whichever device that is.
#pragma once

#include "core/tensor_impl.h"

namespace tenon {

// These are the only calls from the core to CUDA, and they are made only for a GPU. src/cuda
// defines them, as stubs in a build without CUDA.
namespace cuda {

/// Makes a device current. Returns whether that changed anything, and leave_device() must then
/// follow.
bool enter_device(DeviceIndex device);
void leave_device() noexcept;

/// Tells the allocator that the current stream uses this memory.
void note_use(const Memory& memory);

}  // namespace cuda

/// Makes a device current for a scope. It does nothing for the CPU and the meta device.
class DeviceGuard {
 public:
  explicit DeviceGuard(Device device)
      : switched_(device.is_cuda() && cuda::enter_device(device.index())) {}
  DeviceGuard(const DeviceGuard&) = delete;
  DeviceGuard& operator=(const DeviceGuard&) = delete;
  ~DeviceGuard() {
    if (switched_) cuda::leave_device();
  }

 private:
  bool switched_;
};

/// Returns the address to hand to a kernel, or null for an undefined tensor. Work on a GPU must get
/// its addresses here, or the memory could be reused while that work still runs.
inline void* device_address(const Tensor& tensor) {
  if (!tensor.defined()) return nullptr;
  const TensorImpl& fields = impl(tensor);
  fields.note_direct_use();
  if (fields.device.is_cuda()) cuda::note_use(fields.storage->memory);
  return fields.data();
}

}  // namespace tenon

#include "cuda/context.h"

#include <cuda.h>

#include <array>
#include <atomic>

#include "core/os/shared_library.h"
#include "cuda/runtime.h"

namespace tenon::cuda {
namespace {

// Tenon is not linked with the driver, so that it loads on machines that have none.
struct Driver {
  template <class Function>
  Function* find(const char* name) const {
    return reinterpret_cast<Function*>(find_symbol(library, name));
  }

  LoadedLibrary library = load_shared_library("libcuda.so.1");
  decltype(&cuDeviceGet) get_device = find<decltype(cuDeviceGet)>("cuDeviceGet");
  decltype(&cuDevicePrimaryCtxRetain) retain =
      find<decltype(cuDevicePrimaryCtxRetain)>("cuDevicePrimaryCtxRetain");
  decltype(&cuDevicePrimaryCtxGetState) get_state =
      find<decltype(cuDevicePrimaryCtxGetState)>("cuDevicePrimaryCtxGetState");
  decltype(&cuCtxPushCurrent) push = find<decltype(cuCtxPushCurrent)>("cuCtxPushCurrent_v2");
  decltype(&cuCtxPopCurrent) pop = find<decltype(cuCtxPopCurrent)>("cuCtxPopCurrent_v2");
};

// The runtime must have found a GPU, which means that it has loaded and initialised the driver.
const Driver& driver() {
  static const auto* const instance = new Driver;  // Static destructors may still free tensors.
  return *instance;
}

constinit thread_local int pushed_contexts = 0;

// Each context is retained once, for the rest of the process.
CUresult find_primary_context(DeviceIndex device, CUcontext& context) {
  static constinit std::array<std::atomic<CUcontext>, kMaxDevices> known = {};
  context = known[device];
  if (context != nullptr) return CUDA_SUCCESS;
  CUdevice handle = 0;
  CUresult status = driver().get_device(&handle, device);
  if (status == CUDA_SUCCESS) status = driver().retain(&context, handle);
  if (status == CUDA_SUCCESS) known[device] = context;
  return status;
}

bool has_context(int device) {
  CUdevice handle = 0;
  unsigned flags = 0;
  int active = 0;
  return driver().get_device(&handle, device) == CUDA_SUCCESS &&
         driver().get_state(handle, &flags, &active) == CUDA_SUCCESS && active != 0;
}

}  // namespace

DeviceIndex selected_device() noexcept {
  int device = 0;
  if (device_count() > 1) ignore(cudaGetDevice(&device));
  return static_cast<DeviceIndex>(device);
}

cudaError_t push_context(DeviceIndex device) noexcept {
  CUcontext context = nullptr;
  CUresult status = find_primary_context(device, context);
  if (status == CUDA_SUCCESS) status = driver().push(context);
  if (status == CUDA_SUCCESS) ++pushed_contexts;
  return static_cast<cudaError_t>(status);  // The driver and the runtime number their errors alike.
}

void pop_context() noexcept {
  CUcontext popped = nullptr;
  driver().pop(&popped);
  --pushed_contexts;
}

void bind_context(DeviceIndex device) {
  static constinit thread_local bool bound = false;
  if (bound || pushed_contexts > 0 || device != current_device()) return;
  set_device(device);
  bound = true;
}

DeviceIndex device_with_context() noexcept {
  const DeviceIndex current = selected_device();
  if (device_count() > 1 && !has_context(current)) {
    for (int device = 0; device < device_count(); ++device) {
      if (has_context(device)) return static_cast<DeviceIndex>(device);
    }
  }
  return current;
}

CleanupGuard::CleanupGuard(DeviceIndex device) noexcept
    : switched_(device != selected_device() && push_context(device) == cudaSuccess) {}

bool enter_device(DeviceIndex device) {
  const DeviceIndex current = current_device();
  if (device < 0 || device == current) return false;
  check(push_context(resolve(device)), "selecting the device");
  return true;
}

void leave_device() noexcept { pop_context(); }

}  // namespace tenon::cuda

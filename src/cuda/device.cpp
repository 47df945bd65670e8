// Finding, describing and selecting GPUs.
#include <mutex>

#include "core/os/process.h"
#include "cuda/captures.h"
#include "cuda/fault.h"
#include "cuda/runtime.h"
#include "cuda/status.h"
#include "cuda/stream.h"

namespace tenon::cuda {
namespace {

constinit std::atomic<bool> forked = false;

struct Discovery {
  int count = 0;
  cudaError_t status = cudaSuccess;
};

const Discovery& discovery() {
  static const Discovery found = [] {
    call_in_forked_child([] { forked = true; });
    Discovery result;
    result.status = cudaGetDeviceCount(&result.count);
    ignore(result.status);
    result.count = result.status == cudaSuccess ? std::min(result.count, kMaxDevices) : 0;
    return result;
  }();
  return found;
}

void check_usable() {
  TENON_CHECK(discovery().count > 0, "no usable GPU: {}", cudaGetErrorString(discovery().status));
  TENON_CHECK(!forked, "CUDA cannot be used in a process forked from one that had started it");
}

}  // namespace

void throw_status(cudaError_t status, const char* call) {
  ignore(status);
  if (status == cudaErrorMemoryAllocation)
    throw OutOfMemoryError(fmt::format("{} ran out of device memory", call));
  fail("{} failed with {}: {}", call, cudaGetErrorName(status), cudaGetErrorString(status));
}

bool forked_after_start() noexcept { return forked; }

int device_count() { return forked ? 0 : discovery().count; }

bool is_available() { return device_count() > 0; }

DeviceIndex current_device() {
  check_usable();
  int device = 0;
  if (discovery().count > 1) check(cudaGetDevice(&device), "cudaGetDevice");
  return static_cast<DeviceIndex>(device);
}

DeviceIndex resolve(DeviceIndex device) {
  if (device < 0) return current_device();
  check_usable();
  TENON_CHECK(device < discovery().count, "expected a device index below {}, got cuda:{}",
              discovery().count, int{device});
  return device;
}

void set_device(DeviceIndex device) { check(cudaSetDevice(resolve(device)), "cudaSetDevice"); }

void synchronize(DeviceIndex device) {
  const DeviceGuard guard(Device(kCUDA, resolve(device)));
  check_not_capturing("wait for the device");
  {
    const NoCaptures no_captures;
    check(cudaDeviceSynchronize(), "cudaDeviceSynchronize");
  }
  throw_faults_on(current_device());
}

const DeviceProperties& properties(DeviceIndex device) {
  static constinit std::array<std::once_flag, kMaxDevices> once;
  static constinit std::array<const DeviceProperties*, kMaxDevices> known = {};
  device = resolve(device);
  std::call_once(once[device], [&] {
    cudaDeviceProp read{};
    check(cudaGetDeviceProperties(&read, device), "cudaGetDeviceProperties");
    int driver_version = 0;
    check(cudaDriverGetVersion(&driver_version), "cudaDriverGetVersion");
    known[device] = new DeviceProperties{
        .name = read.name,
        .architecture = read.major * 10 + read.minor,
        .multiprocessors = read.multiProcessorCount,
        .l2_bytes = read.l2CacheSize,
        .shared_bytes_per_block = static_cast<int64_t>(read.sharedMemPerBlockOptin),
        .has_memory_pools = read.memoryPoolsSupported != 0,
        .driver_version = driver_version};
  });
  return *known[device];
}

std::string runtime_version() {
  int version = CUDART_VERSION;  // Without a driver, some runtimes do not answer.
  if (int loaded = 0; cudaRuntimeGetVersion(&loaded) == cudaSuccess) version = loaded;
  return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

}  // namespace tenon::cuda

#include "cudnn/handle.h"

#include "cuda/stream.h"
#include "cudnn/version.h"

namespace tenon::cudnn {
namespace {

// A thread that ends leaves its handles to the next. None is destroyed, which is unsafe at exit.
struct Spares {
  std::mutex mutex;
  std::array<std::vector<cudnnHandle_t>, cuda::kMaxDevices> handles;
};

Spares& spares() {
  static auto* const instance = new Spares;
  return *instance;
}

struct Leases {
  struct Lease {
    cudnnHandle_t handle = nullptr;
    cudaStream_t stream = nullptr;
  };

  ~Leases() {
    const std::lock_guard lock(spares().mutex);
    for (size_t device = 0; device < held.size(); ++device) {
      if (held[device].handle != nullptr) spares().handles[device].push_back(held[device].handle);
    }
  }

  std::array<Lease, cuda::kMaxDevices> held;
};

cudnnHandle_t take_handle(DeviceIndex device) {
  check_loaded_library();
  const std::lock_guard lock(spares().mutex);  // Also keeps two creations from overlapping.
  std::vector<cudnnHandle_t>& idle = spares().handles[device];
  if (idle.empty()) {
    cudnnHandle_t created = nullptr;
    check(cudnnCreate(&created), "cudnnCreate");
    return created;
  }
  cudnnHandle_t handle = idle.back();
  idle.pop_back();
  return handle;
}

}  // namespace

void check(cudnnStatus_t status, const char* call) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  cuda::throw_if_out_of_memory(call);
  char reason[512] = {};
  cudnnGetLastErrorString(reason, sizeof(reason));
  fail("{} failed with {} in cuDNN {}: {}", call, cudnnGetErrorString(status), loaded_version(),
       reason);
}

cudnnHandle_t current_handle() {
  thread_local Leases leases;
  const cuda::StreamState& stream = cuda::current_stream();
  Leases::Lease& lease = leases.held[stream.device];
  const bool fresh = lease.handle == nullptr;
  if (fresh) lease.handle = take_handle(stream.device);
  if (fresh || lease.stream != stream.native) {
    check(cudnnSetStream(lease.handle, stream.native), "cudnnSetStream");
    lease.stream = stream.native;
  }
  return lease.handle;
}

cudnnDataType_t data_type(ScalarType dtype) {
  switch (dtype) {
    case kBool: return CUDNN_DATA_BOOLEAN;
    case kInt: return CUDNN_DATA_INT32;
    case kLong: return CUDNN_DATA_INT64;
    case kHalf: return CUDNN_DATA_HALF;
    case kBFloat16: return CUDNN_DATA_BFLOAT16;
    case kFloat: return CUDNN_DATA_FLOAT;
    case kDouble: return CUDNN_DATA_DOUBLE;
    case kByte:
    case kChar:
    case kShort: break;
  }
  fail("cuDNN has no {}", dtype);
}

}  // namespace tenon::cudnn

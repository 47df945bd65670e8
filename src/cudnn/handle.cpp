#include "cudnn/handle.h"

#include "cuda/stream.h"
#include "cudnn/version.h"

namespace tenon::cudnn {
namespace {

// A thread that ends leaves its handles to the next. No handle is destroyed, since that is unsafe
// at exit.
struct IdleHandles {
  std::mutex mutex;
  std::array<std::vector<cudnnHandle_t>, cuda::kMaxDevices> handles;
};

IdleHandles& idle_handles() {
  static auto* const instance = new IdleHandles;
  return *instance;
}

struct ThreadHandles {
  struct Entry {
    cudnnHandle_t handle = nullptr;
    cudaStream_t stream = nullptr;
  };

  ~ThreadHandles() {
    const std::lock_guard lock(idle_handles().mutex);
    for (size_t device = 0; device < held.size(); ++device) {
      if (held[device].handle != nullptr)
        idle_handles().handles[device].push_back(held[device].handle);
    }
  }

  std::array<Entry, cuda::kMaxDevices> held;
};

cudnnHandle_t take_handle(DeviceIndex device) {
  check_loaded_library();
  // The lock also keeps two calls of cudnnCreate() from overlapping.
  const std::lock_guard lock(idle_handles().mutex);
  std::vector<cudnnHandle_t>& idle = idle_handles().handles[device];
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
  thread_local ThreadHandles handles;
  const cuda::StreamState& stream = cuda::current_stream();
  ThreadHandles::Entry& entry = handles.held[stream.device];
  const bool fresh = entry.handle == nullptr;
  if (fresh) entry.handle = take_handle(stream.device);
  if (fresh || entry.stream != stream.native) {
    check(cudnnSetStream(entry.handle, stream.native), "cudnnSetStream");
    entry.stream = stream.native;
  }
  return entry.handle;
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
    case kComplexFloat:
    case kComplexDouble:
    case kUInt16:
    case kUInt32:
    case kUInt64:
    case kFloat8_e4m3fn:
    case kFloat8_e5m2:
    case kByte:
    case kChar:
    case kShort: break;
  }
  fail("cuDNN has no {}", dtype);
}

}  // namespace tenon::cudnn

// These definitions take the place of the runtime's when the program is linked. The program also
// has the driver's soname, so that Tenon finds the driver's functions here.
#include "mock_cuda.h"

#include <cstdlib>
#include <cstring>
#include <map>

#pragma GCC visibility push(default)
#include <cuda.h>
#include <cuda_runtime_api.h>
#pragma GCC visibility pop

using namespace tenon::test::mock;

Machine& tenon::test::mock::machine() {
  static auto* const instance = new Machine;
  return *instance;
}

namespace {

// Contexts, streams, events and pools are all addresses in this array, which tell their device.
char handles[kCount][1024];

template <class Handle>
Handle handle_on(int device, int number = 0) {
  return reinterpret_cast<Handle>(&handles[device][number]);
}

int device_of(const void* handle) {
  return static_cast<int>((static_cast<const char*>(handle) - handles[0]) / sizeof(handles[0]));
}

thread_local std::vector<int> context_stack = {kFirst};
int streams_created = 0;
std::map<const void*, size_t> allowed_dynamic_bytes;

// As in the real runtime, nearly every call creates a context on the current device.
int use_current_device() {
  machine().contexts.insert(context_stack.back());
  return context_stack.back();
}

cudaError_t succeed() {
  use_current_device();
  return cudaSuccess;
}

cudaError_t use(cudaStream_t stream) {
  const int device = use_current_device();
  return stream == nullptr || device_of(stream) == device ? cudaSuccess
                                                          : cudaErrorInvalidResourceHandle;
}

cudaError_t allocate(void** data, size_t bytes) {
  if (bytes > size_t{1} << 30) return cudaErrorMemoryAllocation;
  *data = std::aligned_alloc(256, (bytes + 255) / 256 * 256);
  machine().allocations.insert(*data);
  return succeed();
}

cudaError_t release(void* data) {
  machine().allocations.erase(data);
  std::free(data);
  return succeed();
}

}  // namespace

void* tenon::test::mock::new_stream(int device) {
  return handle_on<void*>(device, ++streams_created);
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  *device = ordinal;
  return CUDA_SUCCESS;
}
CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  machine().contexts.insert(device);
  *context = handle_on<CUcontext>(device);
  return CUDA_SUCCESS;
}
CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned*, int* active) {
  *active = static_cast<int>(machine().contexts.count(device));
  return CUDA_SUCCESS;
}
CUresult cuCtxPushCurrent(CUcontext context) {
  context_stack.push_back(device_of(context));
  return CUDA_SUCCESS;
}
CUresult cuCtxPopCurrent(CUcontext*) {
  context_stack.pop_back();
  return CUDA_SUCCESS;
}

cudaError_t cudaGetLastError() { return cudaSuccess; }
cudaError_t cudaDriverGetVersion(int* version) {
  *version = kDriverVersion;
  return cudaSuccess;
}
cudaError_t cudaGetDeviceCount(int* count) {
  *count = kCount;
  return cudaSuccess;
}
cudaError_t cudaGetDevice(int* device) {
  *device = context_stack.back();
  return cudaSuccess;
}
cudaError_t cudaSetDevice(int device) {
  context_stack.back() = device;
  return succeed();
}
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  properties->major = device == kPascal ? 6 : 9;
  properties->multiProcessorCount = 132;
  properties->sharedMemPerBlockOptin = kSharedBytesPerBlock;
  properties->memoryPoolsSupported = device == kNoPoolsOrPeers ? 0 : 1;
  return cudaSuccess;
}
cudaError_t cudaDeviceSynchronize() {
  ++machine().device_waits;
  return succeed();
}
cudaError_t cudaDeviceCanAccessPeer(int* possible, int device, int owner) {
  *possible = device != kNoPoolsOrPeers && owner != kNoPoolsOrPeers ? 1 : 0;
  return cudaSuccess;
}
cudaError_t cudaDeviceEnablePeerAccess(int owner, unsigned) {
  machine().peer_access.emplace(use_current_device(), owner);
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned) {
  *stream = static_cast<cudaStream_t>(new_stream(use_current_device()));
  return cudaSuccess;
}
cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  ++machine().stream_waits;
  return use(stream);
}
cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  if (machine().external_stream_is_capturing) *status = cudaStreamCaptureStatusActive;
  return use(stream);
}
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t, unsigned) { return use(stream); }
cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned) {
  *event = handle_on<cudaEvent_t>(use_current_device());
  return cudaSuccess;
}
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  machine().recorded_streams.push_back(stream);
  return device_of(event) == use_current_device() ? use(stream) : cudaErrorInvalidResourceHandle;
}
cudaError_t cudaEventDestroy(cudaEvent_t) { return succeed(); }

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* wanted) {
  if (wanted->location.id == kNoPoolsOrPeers) return cudaErrorNotSupported;
  *pool = handle_on<cudaMemPool_t>(wanted->location.id);
  return succeed();
}
cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t, cudaMemPoolAttr, void*) { return succeed(); }
cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t, cudaMemPoolAttr, void*) { return succeed(); }
cudaError_t cudaMemPoolTrimTo(cudaMemPool_t, size_t) { return succeed(); }
cudaError_t cudaMemPoolSetAccess(cudaMemPool_t pool, const cudaMemAccessDesc* access, size_t) {
  machine().pool_access.emplace(access->location.id, device_of(pool));
  return succeed();
}
cudaError_t cudaMallocFromPoolAsync(void** data, size_t bytes, cudaMemPool_t, cudaStream_t) {
  return allocate(data, bytes);
}
cudaError_t cudaFreeAsync(void* data, cudaStream_t) {
  return use_current_device() == kNoPoolsOrPeers ? cudaErrorNotSupported : release(data);
}
cudaError_t cudaMalloc(void** data, size_t bytes) { return allocate(data, bytes); }
cudaError_t cudaFree(void* data) { return release(data); }
cudaError_t cudaHostAlloc(void** data, size_t bytes, unsigned) { return allocate(data, bytes); }
cudaError_t cudaFreeHost(void* data) { return release(data); }
cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  *free = *total = size_t{1} << 30;
  return succeed();
}
cudaError_t cudaMemcpyAsync(void* target, const void* source, size_t bytes, cudaMemcpyKind,
                            cudaStream_t stream) {
  std::memcpy(target, source, bytes);
  return use(stream);
}
cudaError_t cudaMemcpyPeerAsync(void* target, int, const void* source, int, size_t bytes,
                                cudaStream_t stream) {
  return cudaMemcpyAsync(target, source, bytes, cudaMemcpyDefault, stream);
}

cudaError_t cudaLibraryLoadData(cudaLibrary_t* library, const void* code, cudaJitOption*, void**,
                                unsigned, cudaLibraryOption*, void**, unsigned) {
  *library = static_cast<cudaLibrary_t>(const_cast<void*>(code));
  return succeed();
}
cudaError_t cudaLibraryGetKernel(cudaKernel_t* kernel, cudaLibrary_t library, const char*) {
  *kernel = reinterpret_cast<cudaKernel_t>(library);
  return succeed();
}
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void*) {
  attributes->sharedSizeBytes = machine().static_shared_bytes;
  return succeed();
}
cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute, int bytes) {
  if (machine().static_shared_bytes + bytes > kSharedBytesPerBlock) return cudaErrorInvalidValue;
  allowed_dynamic_bytes[kernel] = bytes;
  return succeed();
}
cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* kernel, void**) {
  if (machine().static_shared_bytes + config->dynamicSmemBytes > 48 << 10 &&
      config->dynamicSmemBytes > allowed_dynamic_bytes[kernel])
    return cudaErrorInvalidValue;
  ++(config->numAttrs > 0 ? machine().dependent_launches : machine().plain_launches);
  return use(config->stream);
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode) {
  return use(stream);
}
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t*) { return use(stream); }
cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t, unsigned long long) {
  *executable = handle_on<cudaGraphExec_t>(use_current_device());
  return cudaSuccess;
}
cudaError_t cudaGraphLaunch(cudaGraphExec_t, cudaStream_t stream) { return use(stream); }
cudaError_t cudaGraphDestroy(cudaGraph_t) { return succeed(); }
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t) { return succeed(); }

// What the rest of the library needs from CUDA. This header names no CUDA type, and absent.cpp has
// stubs for it.
#pragma once

#include <tenon/cuda.h>

#include <memory>

#include "core/device_access.h"
#include "core/generator.h"

namespace tenon::cuda {

struct DeviceProperties {
  std::string name;
  int architecture;  ///< It is 90 for sm_90.
  int multiprocessors;
  int64_t l2_bytes;
  int64_t shared_bytes_per_block;  ///< A kernel can opt in to this much.
  bool has_memory_pools;
  int driver_version;  ///< It is 12030 for a driver of CUDA 12.3.
};

/// Returns the properties of a device, by default the current one.
const DeviceProperties& properties(DeviceIndex device = -1);

/// Returns the index of a device, where -1 stands for the current one. Throws if it does not exist.
DeviceIndex resolve(DeviceIndex device);

/// Returns a version such as "13.0", or an empty string in a build without CUDA.
std::string runtime_version();

/// Returns device memory for use on that device's current stream. Throws OutOfMemoryError.
Memory allocate(int64_t bytes, DeviceIndex device);
/// Returns page-locked host memory.
Memory allocate_pinned(int64_t bytes);

/// Owns temporary device memory for one call on the current stream.
class Scratch {
 public:
  explicit Scratch(int64_t bytes) : storage_(bytes > 0 ? allocate(bytes, -1) : Memory{}, false) {}
  void* data() const { return storage_.memory.data; }
  const Memory& memory() const { return storage_.memory; }

 private:
  Storage storage_;
};

/// Copies between the host and a device, or two devices, on the current stream. The tensors are
/// dense, and have the same dtype, sizes and strides.
void copy_bytes(const Tensor& target, const Tensor& source, bool non_blocking);

/// Returns where a kernel reports bad data if this thread queues it on the current stream of
/// `device`. The result is for the GPU to read, and points to the address of a fault record: see
/// fault.h.
int64_t* const* fault_slot(DeviceIndex device);

/// If another thread produced a GPU tensor and has a pending report, throws that report. Call it
/// after the wait that brings the tensor to the host, so that a result keeps its error when it
/// passes between threads.
void throw_faults_of_producer(const Tensor& tensor);

/// Whether this thread is recording a Graph.
bool capturing();

/// If this thread is recording a Graph, keeps `owner` alive for as long as that graph lives.
void keep_for_graph(const std::shared_ptr<const void>& owner);

/// Locates the Philox counters that a captured kernel uses. Each replay puts the generator's state
/// at the device address `base`, and the kernel adds `offset` to it.
struct CapturedCounters {
  const PhiloxState* base;
  uint64_t offset;
};
CapturedCounters reserve_captured_counters(const Generator& generator, uint64_t counters);

}  // namespace tenon::cuda

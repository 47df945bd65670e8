// What the rest of the library needs from CUDA. Names no CUDA type, and has stubs in absent.cpp.
#pragma once

#include <tenon/cuda.h>

#include <memory>

#include "core/generator.h"
#include "core/tensor_impl.h"

namespace tenon::cuda {

struct DeviceProperties {
  std::string name;
  int architecture;  ///< 90 for sm_90.
  int multiprocessors;
  int64_t l2_bytes;
  int64_t shared_bytes_per_block;  ///< The most that a kernel can opt in to.
  bool has_memory_pools;
  int driver_version;  ///< 12030 for a driver of CUDA 12.3.
};

/// Of the current device by default.
const DeviceProperties& properties(DeviceIndex device = -1);

/// The index of an existing device; -1 is the current one.
DeviceIndex resolve(DeviceIndex device);

/// "13.0", or nothing without CUDA.
std::string runtime_version();

/// Makes a device current for a scope. Does nothing for the CPU and the meta device.
class DeviceGuard {
 public:
  explicit DeviceGuard(Device device) {
    if (device.is_cuda()) enter(device.index());
  }
  DeviceGuard(const DeviceGuard&) = delete;
  DeviceGuard& operator=(const DeviceGuard&) = delete;
  ~DeviceGuard() {
    if (switched_) leave();
  }

 private:
  void enter(DeviceIndex device);
  void leave() noexcept;

  bool switched_ = false;
};

/// Device memory for use on that device's current stream. Throws OutOfMemoryError.
Memory allocate(int64_t bytes, DeviceIndex device);
/// Page-locked host memory.
Memory allocate_pinned(int64_t bytes);

/// Tells the allocator that the current stream uses this memory.
void note_use(const Memory& memory);

/// The address to hand to a kernel, on any device; null for an undefined tensor. Work on a GPU
/// must get its addresses here, or the memory could be reused under it.
inline void* address(const Tensor& tensor) {
  if (!tensor.defined()) return nullptr;
  const TensorImpl& fields = impl(tensor);
  if (fields.device.is_cuda()) note_use(fields.storage->memory);
  return fields.data();
}

/// Device memory for one call on the current stream.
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

/// Where a kernel that this thread queues on the current stream of `device` reports bad data. The
/// result is for the GPU to read, and points to the address of a fault record: see fault.h.
int64_t* const* fault_slot(DeviceIndex device);

/// Throws a report of the thread that made a GPU's tensor, if that is another. Call it after the
/// wait that brings the tensor to the host, so that a result which is handed over keeps its error.
void throw_faults_of_producer(const Tensor& tensor);

/// Whether this thread is recording a Graph.
bool capturing();

/// If this thread is recording a Graph, `owner` lives as long as that does.
void keep_for_graph(const std::shared_ptr<const void>& owner);

/// Reserves Philox counters in a capture. Each replay puts the generator's state at the device
/// address `base`, and the kernel adds `offset` to it.
struct CapturedCounters {
  const PhiloxState* base;
  uint64_t offset;
};
CapturedCounters reserve_captured_counters(const Generator& generator, uint64_t counters);

}  // namespace tenon::cuda

// Turning the CUDA runtime's statuses into errors.
#pragma once

#include <cuda_runtime_api.h>

#include <string>

namespace tenon::cuda {

[[noreturn]] void throw_status(cudaError_t status, const char* call);

/// Throws OutOfMemoryError after CUDA or a vendor's library found no memory for `what`. It first
/// empties Tenon's pool, so that the next call may succeed.
[[noreturn]] void throw_out_of_memory(const std::string& what);

/// Calls throw_out_of_memory() if the device is nearly full. Call it after a vendor's library has
/// failed, since those report a lack of memory as many kinds of failure.
void throw_if_out_of_memory(const char* what);

inline void check(cudaError_t status, const char* call) {
  if (status != cudaSuccess) [[unlikely]] {
    throw_status(status, call);
  }
}

/// Clears an error instead of throwing it. Clean-up code uses it, since that cannot throw and may
/// run after the runtime has unloaded.
inline void ignore(cudaError_t status) noexcept {
  if (status != cudaSuccess) static_cast<void>(cudaGetLastError());
}

inline constexpr int kMaxDevices = 64;

/// Whether this process is a child of one that had started CUDA, which it then cannot use.
bool forked_after_start() noexcept;

}  // namespace tenon::cuda

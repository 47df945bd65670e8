// Turning the CUDA runtime's statuses into errors.
#pragma once

#include <cuda_runtime_api.h>

#include <string>

namespace tenon::cuda {

[[noreturn]] void throw_status(cudaError_t status, const char* call);

/// For when CUDA or a vendor's library finds no memory for `what`. Empties our pool, so that the
/// next call may.
[[noreturn]] void throw_out_of_memory(const std::string& what);

/// Vendors report a lack of memory as many kinds of failure, so after one this looks at what is
/// left.
void throw_if_out_of_memory(const char* what);

inline void check(cudaError_t status, const char* call) {
  if (status != cudaSuccess) [[unlikely]] {
    throw_status(status, call);
  }
}

/// For clean-up, which cannot throw and may run after the runtime has unloaded.
inline void ignore(cudaError_t status) noexcept {
  if (status != cudaSuccess) static_cast<void>(cudaGetLastError());
}

inline constexpr int kMaxDevices = 64;

/// Whether this process is a child of one that had started CUDA, which it then cannot use.
bool forked_after_start() noexcept;

}  // namespace tenon::cuda

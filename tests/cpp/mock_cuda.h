// A mock of CUDA's runtime and driver, with several kinds of GPU. Device memory is host memory,
// copies happen at once, and kernels and graphs do nothing. It serves one thread at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <set>
#include <utility>
#include <vector>

namespace tenon::test::mock {

/// The devices. All are H100s but for what their names say.
enum Gpu : int8_t { kFirst, kSecond, kThird, kNoPoolsOrPeers, kPascal, kCount };

inline constexpr int kDriverVersion = 13000;
inline constexpr int kSharedBytesPerBlock = 227 << 10;

struct Machine {
  size_t static_shared_bytes = 0;  ///< Of every kernel.
  bool external_stream_is_capturing = false;

  std::set<int> contexts;  ///< The devices on which a context has been created.
  std::set<std::pair<int, int>> peer_access, pool_access;  ///< The device that may reach another.
  int device_waits = 0, stream_waits = 0, dependent_launches = 0, plain_launches = 0;
  std::set<void*> allocations;
  std::vector<void*> recorded_streams;  ///< Those on which an event has been recorded.
};

Machine& machine();

/// A cudaStream_t, as another library would create it.
void* new_stream(int device);

}  // namespace tenon::test::mock

// A mock of CUDA's runtime and driver, with several kinds of GPU. Device memory is host memory,
// copies happen at once, and kernels and graphs do nothing. It serves one thread at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <set>
#include <utility>
#include <vector>

namespace tenon::test::mock {

/// These are the devices. Each is an H100, except for what its name says.
enum Gpu : int8_t { kFirst, kSecond, kThird, kNoPoolsOrPeers, kPascal, kCount };

inline constexpr int kDriverVersion = 13000;
inline constexpr int kSharedBytesPerBlock = 227 << 10;

struct Machine {
  size_t static_shared_bytes = 0;  ///< Every kernel reports this much.
  bool external_stream_is_capturing = false;

  std::set<int> contexts;  ///< A context has been created on these devices.
  /// Each pair is a device, and another whose memory it may access.
  std::set<std::pair<int, int>> peer_access, pool_access;
  int device_waits = 0, stream_waits = 0, dependent_launches = 0, plain_launches = 0;
  std::set<void*> allocations;
  std::vector<void*> recorded_streams;  ///< An event has been recorded on these streams.
};

Machine& machine();

/// Returns a cudaStream_t, as another library would create it.
void* new_stream(int device);

}  // namespace tenon::test::mock

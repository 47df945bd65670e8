// Stream-ordered device memory.
//
// A block belongs to the stream that it was allocated on. When it is freed, that stream first
// waits for every other one that used the block, so whatever it runs next may reuse the memory.
// Blocks come from a CUDA pool of our own; small ones stop in a cache on their stream on the way
// back, which saves the 1.5 us of a pool's allocation and free. On a device without memory pools
// they come from cudaMalloc() and all stay in those caches, as cudaFree() waits for the device.
//
// A block that unknown streams have used is retired instead, until the next wait for the device
// that the allocator makes.
#pragma once

#include <unordered_set>

#include "core/storage.h"
#include "cuda/fault.h"
#include "cuda/stream.h"

namespace tenon::cuda {

struct Block {
  void* data;
  int64_t bytes;
  StreamState* home;
  std::atomic<int> references = 1;  ///< A storage, and the graphs that touch it.
  std::atomic<StreamState*> last_visitor = nullptr;
  std::vector<StreamState*> visitors = {};  ///< Other streams that used it. Under home's mutex.
  std::atomic<bool> used_on_any_stream = false;
  uint64_t maker = kNoThread;  ///< The thread that allocated it, unless that was in a capture.
};

/// Null unless the memory is from allocate().
Block* block_of(const Memory& memory);

/// Lets the current device, `peer`, read and write what Tenon allocates on `owner`, if CUDA agrees.
void share_allocations(DeviceIndex owner, DeviceIndex peer);

/// The blocks that a captured graph reads or writes, kept from reuse while it lives.
class GraphMemory {
 public:
  GraphMemory() = default;
  GraphMemory(const GraphMemory&) = delete;
  GraphMemory& operator=(const GraphMemory&) = delete;
  ~GraphMemory();

  /// A block with a reference for the caller. Reuses one that was freed earlier in the capture.
  Block* allocate(int64_t bytes, DeviceIndex device);
  /// Memory that no operator of the capture has used or will be given, for writing before a replay.
  void* reserve(int64_t bytes, DeviceIndex device);
  void hold(Block& block);
  void note_replay(StreamState& stream);

 private:
  std::unordered_set<Block*> held_;
  std::vector<Block*> allocated_;
  std::unordered_set<StreamState*> replayed_on_;
};

GraphMemory& memory_of(detail::GraphState& graph);

}  // namespace tenon::cuda

// Stream-ordered device memory.
//
// A block belongs to the stream that it was allocated on. When it is freed, that stream first
// waits for every other one that used the block, so whatever it runs next may reuse the memory.
// Blocks come from a CUDA pool of our own; small ones stop in a cache on their stream on the way
// back, which saves the 1.5 us of a pool's allocation and free. On a device without memory pools
// they come from cudaMalloc() and all stay in those caches, as cudaFree() waits for the device.
//
// A block that unknown streams have used is deferred instead, until the next wait for the device
// that the allocator makes.
#pragma once

#include "core/storage.h"
#include "cuda/fault.h"
#include "cuda/stream.h"

namespace tenon::cuda {

struct Block {
  void* data;
  int64_t bytes;
  StreamState* home;
  std::atomic<int> references = 1;  ///< A storage, and the graphs that touch it.
  std::atomic<StreamState*> last_other_stream = nullptr;
  std::vector<StreamState*> other_streams =
      {};  ///< Other streams that used it. Under home's mutex.
  std::atomic<bool> used_on_any_stream = false;
  uint64_t producer = kNoThread;  ///< The thread that allocated it, unless that was in a capture.
};

/// Null unless the memory is from allocate().
Block* block_of(const Memory& memory);

/// Lets the current device, `peer`, read and write what Tenon allocates on `owner`, if CUDA agrees.
void share_allocations(DeviceIndex owner, DeviceIndex peer);

/// Returns the size of the block that a request for `bytes` gets.
int64_t size_class(int64_t bytes, DeviceIndex device);

/// Returns a block that is valid on every stream, as a graph may be replayed on any of them.
Block* take_block_for_graph(int64_t bytes, DeviceIndex device);

/// Notes that `stream` uses the block, so that the block is not reused before that work is done.
void add_other_stream(Block& block, StreamState& stream);

/// Drops a reference to the Block that `context` points to, and frees it after the last one.
void release_block(void* context) noexcept;

}  // namespace tenon::cuda

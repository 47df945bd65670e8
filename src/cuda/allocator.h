// Stream-ordered device memory.
//
// A block belongs to the stream that it was allocated on, its home. When it is freed, that stream
// first waits for every other stream that used the block, so whatever it runs next may reuse the
// memory. Blocks come from a CUDA memory pool of Tenon's own. A freed small block stays in a cache
// on its stream, which saves the 1.5 us that the pool takes to allocate and free. On a device
// without memory pools, blocks come from cudaMalloc() and all stay in those caches, since
// cudaFree() waits for the device.
//
// If unknown streams have used a block, freeing it is deferred until the allocator next waits for
// the device.
#pragma once

#include "core/storage.h"
#include "cuda/fault.h"
#include "cuda/stream.h"

namespace tenon::cuda {

struct Block {
  void* data;
  int64_t bytes;
  StreamState* home;
  std::atomic<int> references = 1;  ///< Its storage holds one, as does each graph that uses it.
  std::atomic<StreamState*> last_other_stream = nullptr;
  std::vector<StreamState*> other_streams =
      {};  ///< These streams have used it too. The home stream's mutex guards the list.
  std::atomic<bool> used_on_any_stream = false;
  uint64_t producer = kNoThread;  ///< This thread allocated it, unless that was in a capture.
};

/// Returns the block behind `memory`, or null if that did not come from allocate().
Block* block_of(const Memory& memory);

/// Lets `peer`, which must be the current device, read and write what Tenon allocates on `owner`.
/// It does nothing if CUDA refuses.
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

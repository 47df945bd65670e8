#include "cuda/graph_memory.h"

namespace tenon::cuda {

Block* GraphMemory::allocate(int64_t bytes, DeviceIndex device) {
  Block* best = nullptr;
  for (Block* block : allocated_) {
    const bool fits = block->bytes >= bytes && block->bytes / 4 <= bytes && block->references == 1;
    if (fits && (best == nullptr || block->bytes < best->bytes)) best = block;
  }
  if (best != nullptr) {
    ++best->references;
    return best;
  }
  Block* block = take_block_for_graph(bytes, device);
  allocated_.push_back(block);
  hold(*block);
  return block;
}

void* GraphMemory::reserve(int64_t bytes, DeviceIndex device) {
  Block* block = take_block_for_graph(size_class(bytes, device), device);
  held_.insert(block);  // The graph takes over the block's one reference.
  return block->data;
}

void GraphMemory::hold(Block& block) {
  if (held_.insert(&block).second) ++block.references;
}

void GraphMemory::note_replay(StreamState& stream) {
  if (!replayed_on_.insert(&stream).second) return;
  for (Block* block : held_) add_other_stream(*block, stream);
}

GraphMemory::~GraphMemory() {
  for (Block* block : held_) release_block(block);
}

}  // namespace tenon::cuda

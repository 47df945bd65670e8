// The device memory of a captured CUDA graph.
#pragma once

#include <unordered_set>

#include "cuda/allocator.h"

namespace tenon::cuda {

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

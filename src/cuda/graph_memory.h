// The device memory of a captured CUDA graph.
#pragma once

#include <unordered_set>

#include "cuda/allocator.h"

namespace tenon::cuda {

/// Holds the blocks that a captured graph reads or writes, and keeps them from reuse while it
/// lives.
class GraphMemory {
 public:
  GraphMemory() = default;
  GraphMemory(const GraphMemory&) = delete;
  GraphMemory& operator=(const GraphMemory&) = delete;
  ~GraphMemory();

  /// Returns a block with a reference for the caller. It reuses one that was freed earlier in the
  /// capture, if one fits.
  Block* allocate(int64_t bytes, DeviceIndex device);
  /// Returns memory that is never given to an operator of the capture, so it may be written before
  /// a replay.
  void* reserve(int64_t bytes, DeviceIndex device);
  /// Keeps a block that was allocated outside the capture alive.
  void hold(Block& block);
  /// Notes that `stream` uses all the graph's blocks.
  void note_replay(StreamState& stream);

 private:
  std::unordered_set<Block*> held_;
  std::vector<Block*> allocated_;
  std::unordered_set<StreamState*> replayed_on_;
};

GraphMemory& memory_of(detail::GraphState& graph);

}  // namespace tenon::cuda

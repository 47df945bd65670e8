// Static memory planning: the results of a specialised graph's regions share one block.
#pragma once

#include "program/ir/graph.h"

namespace tenon::program {

class MemoryPlan {
 public:
  MemoryPlan() = default;
  /// Results whose live ranges do not overlap share memory. One that an output may view is left
  /// out, and so is all of a generic graph.
  explicit MemoryPlan(const Graph& graph);

  /// Allocates the block, and returns a view of it for each variable that has a buffer.
  std::vector<Tensor> allocate(const Graph& graph, Device device) const;

 private:
  static constexpr int64_t kUnplaced = -1;

  struct Buffer {
    VariableId id;
    int64_t bytes;
    int last;  ///< This node ends its live range.
    int64_t offset = kUnplaced;
  };

  std::vector<Buffer> buffers_;
  int64_t bytes_ = 0;
};

}  // namespace tenon::program

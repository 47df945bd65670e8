// Places in one block of memory for the results of a specialised graph's regions.
#pragma once

#include "program/ir/graph.h"

namespace tenon::program {

class MemoryPlan {
 public:
  MemoryPlan() = default;
  /// Results whose lives do not overlap share memory. What an output may view gets no place.
  explicit MemoryPlan(const Graph& graph);

  /// Allocates the block. Returns its views, by variable.
  std::vector<Tensor> allocate(const Graph& graph, Device device) const;

 private:
  static constexpr int64_t kUnplaced = -1;

  struct Place {
    Slot slot;
    int64_t bytes;
    int last;  ///< The node that ends its life.
    int64_t offset = kUnplaced;
  };

  std::vector<Place> places_;
  int64_t bytes_ = 0;
};

}  // namespace tenon::program

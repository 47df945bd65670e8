// Which variables may share memory, and which of that memory the graph writes.
#pragma once

#include "program/ir/graph.h"

namespace tenon::program {

/// The variables that a node writes to.
std::vector<Slot> written_by(const Node& node);

/// Sorts variables into families. Two of different families never share memory, whatever the sizes
/// and the strides.
class Aliases {
 public:
  explicit Aliases(const Graph& graph);

  /// One of its members.
  Slot family(Slot slot) const { return families_[slot]; }
  bool is_written(Slot slot) const { return has(slot, kWritten); }
  /// Whether its strides, and whether it is a view or a copy, can change the results.
  bool is_rigid(Slot slot) const { return has(slot, kWritten | kStridesRead); }
  bool has_input(Slot slot) const { return has(slot, kInput); }
  bool has_constant(Slot slot) const { return has(slot, kConstant); }
  bool has_output(Slot slot) const { return has(slot, kOutput); }

  /// Whether none of a node's variables is rigid, so that it can move, change or go.
  bool is_free(const Node& node) const;

 private:
  enum Trait { kWritten = 1, kStridesRead = 2, kInput = 4, kConstant = 8, kOutput = 16 };

  /// Variables added since have none.
  bool has(Slot slot, int traits) const {
    return slot >= 0 && slot < std::ssize(families_) && (traits_[families_[slot]] & traits) != 0;
  }
  Slot root(Slot slot);
  void join(const Graph& graph, const Node& node);

  std::vector<Slot> families_;
  std::vector<int> traits_;
};

}  // namespace tenon::program

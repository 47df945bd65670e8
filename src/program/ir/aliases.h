// Alias analysis: which variables may share memory, and which of that memory the graph writes.
#pragma once

#include "program/ir/graph.h"

namespace tenon::program {

/// Returns the variables that a node writes to.
std::vector<VariableId> written_by(const Node& node);
/// Returns the variables whose strides or storage a node reads.
std::vector<VariableId> strides_read_by(const Node& node);

/// Sorts variables into alias sets. Two variables of different sets never share memory, whatever
/// their sizes and strides, except that a caller may pass inputs that overlap.
///
/// A set is *pinned* if its memory is written or its strides are read. Its strides, and whether a
/// variable is a view or a copy, then decide results, so passes must keep PyTorch's layout and the
/// order of the nodes. All other variables are plain values.
class Aliases {
 public:
  explicit Aliases(const Graph& graph);

  /// Returns the member that represents the variable's alias set.
  VariableId set_of(VariableId id) const { return sets_[id]; }
  bool is_written(VariableId id) const { return has(id, kWritten); }
  bool has_strides_read(VariableId id) const { return has(id, kStridesRead); }
  bool is_pinned(VariableId id) const { return has(id, kWritten | kStridesRead | kMayChange); }
  bool has_input(VariableId id) const { return has(id, kInput); }
  bool has_constant(VariableId id) const { return has(id, kConstant); }
  bool has_output(VariableId id) const { return has(id, kOutput); }

  /// Whether a node strictly between those at two indices writes the variable's set.
  bool is_written_between(const Graph& graph, VariableId id, int first, int last) const;

  /// Whether none of a node's variables is pinned, so that a pass may move, change or drop it.
  bool has_value_semantics(const Node& node) const;

 private:
  enum Trait {
    kWritten = 1,
    kStridesRead = 2,
    kMayChange = 4,  ///< The set has an input that could overlap another, which is written.
    kInput = 8,
    kConstant = 16,
    kOutput = 32,
  };

  /// A variable that was added after the analysis has no traits.
  bool has(VariableId id, int traits) const {
    return id >= 0 && id < std::ssize(sets_) && (traits_[sets_[id]] & traits) != 0;
  }
  void mark(ArrayRef<VariableId> ids, Trait trait);
  VariableId root(VariableId id);
  void join(const Graph& graph, const Node& node);

  std::vector<VariableId> sets_;
  std::vector<int> traits_;
};

/// Gives `control` its bodies, and notes what they do to their inputs.
Control make_control(Control control, std::vector<Graph> bodies);

}  // namespace tenon::program

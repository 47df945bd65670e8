// The role of each value in a network: what it depends on, and what its readers need of it.
#pragma once

#include <utility>

#include "program/ir/aliases.h"
#include "program/ir/uses.h"
#include "program/passes/dtype/dtype_change.h"

namespace tenon::program {

/// A weight of up to this many elements costs little to keep in the file's dtype.
inline constexpr int64_t kSmallWeight = 1 << 18;

/// Holds a Facts, which is a struct of flags, for each variable. The members of a pinned alias set
/// must have one dtype, so they share theirs.
template <class Facts>
class FactTable {
 public:
  FactTable(const Graph& graph, const Aliases& aliases)
      : aliases_(aliases), facts_(graph.variables.size()) {}

  const Facts& operator[](VariableId id) const { return facts_[key(id)]; }
  bool any(ArrayRef<VariableId> ids, bool Facts::*flag) const {
    return std::ranges::any_of(ids, [&](VariableId id) { return facts_[key(id)].*flag; });
  }

  /// A flag only ever becomes true.
  void raise(ArrayRef<VariableId> ids, bool Facts::*flag, bool holds = true) {
    for (const VariableId id : holds ? ids : ArrayRef<VariableId>())
      changed_ |= !std::exchange(facts_[key(id)].*flag, true);
  }

  /// Repeats `sweep` until it raises no flag, since facts flow both ways through written memory.
  void until_stable(FunctionRef<void()> sweep) {
    do {
      changed_ = false;
      sweep();
    } while (changed_);
  }

 private:
  VariableId key(VariableId id) const { return aliases_.is_pinned(id) ? aliases_.set_of(id) : id; }

  const Aliases& aliases_;
  std::vector<Facts> facts_;
  bool changed_ = false;
};

struct Role {
  bool from_model = false;   ///< It depends on a floating input, a parameter or a written buffer.
  bool varies = false;       ///< It depends on an input or a written buffer.
  bool sensitive = false;    ///< precision.h defines this.
  bool feeds_layer = false;  ///< A layer reads it in the new dtype, so it must fit that anyway.
};

class Roles : public FactTable<Role> {
 public:
  Roles(const Graph& graph, const Aliases& aliases, const Uses& uses, DtypeChange change);

  /// Whether the variable is a buffer that calls update.
  bool is_state(VariableId id) const;
  /// Whether the node's dtypes cannot change, because of what it is or of its other dtypes.
  bool is_fixed(const Node& node) const;
  /// Whether an integer or a bool that the node returns is read, such as a comparison or an index.
  bool decides(const Node& node) const;

  /// A skip connection adds two activations of one shape, from different depths of the network.
  bool is_skip_connection(const Node& node) const;
  /// The residual stream is a run of skip connections, each of which adds a deeper activation. It
  /// takes the new dtype as the layers' results do, or it would widen all that lies between them.
  bool is_in_residual_stream(const Node& node) const;

  bool has_only_small_weights(const Node& layer) const;
  /// A small layer may be part of a formula, as when a convolution sums squares for a norm.
  bool is_part_of_a_formula(const Node& layer) const;

 private:
  void find_dependencies();
  void find_demands();
  void pass_demands_back(const Node& node);

  const Graph& graph_;
  const Aliases& aliases_;
  const Uses& uses_;
  const DtypeChange change_;
  std::vector<int> depths_;  ///< This many layers lie on the longest path to each variable.
};

}  // namespace tenon::program

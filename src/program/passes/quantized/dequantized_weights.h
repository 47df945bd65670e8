// Recognising a constant that a graph dequantises, by what its nodes compute.
#pragma once

#include "program/ir/aliases.h"
#include "program/ir/uses.h"

namespace tenon::program {

/// Reads a graph whose constants are not yet folded.
class DequantizedWeights {
 public:
  DequantizedWeights(const Graph& graph, const Aliases& aliases, const Uses& uses)
      : graph_(graph), aliases_(aliases), uses_(uses) {}

  /// Returns the weight that an argument holds, if that is a constant of bytes after views, casts,
  /// and scales and offsets for its rows or their groups. The rows are its first dimension, or if
  /// `is_transposed` its second. A weight of at most 16 different values is packed, unless it
  /// `stays_in_bytes`.
  std::optional<QuantizedWeight> find(const Argument& argument, bool is_transposed,
                                      bool stays_in_bytes) const;

  /// Computes an argument that only constants decide. It is None for any other.
  Value value_of(const Argument& argument, int depth = 0) const;

 private:
  struct Affine;
  std::optional<Affine> affine_of(const Argument& argument, bool transposes_storage,
                                  int depth = 0) const;
  bool apply(Affine& affine, const Node& node, size_t position) const;

  const Graph& graph_;
  const Aliases& aliases_;
  const Uses& uses_;
};

}  // namespace tenon::program

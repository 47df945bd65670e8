// The nested arguments of a model's `forward`, by which guards name the inputs, and its results.
#pragma once

#include <tenon/program.h>

#include "program/pt2/records.h"
#include "program/shapes/size_expression.h"

namespace tenon::program {

/// Mirrors the pytree that PyTorch flattens into the graph's user inputs.
class InputTree {
 public:
  /// `module` is the file's `graph_module`.
  explicit InputTree(const Json& module);

  /// Returns the position among the flattened arguments of the one that a path names, such as
  /// `L['batch'].ids`. Arguments that the export fixed have positions too.
  std::optional<size_t> find(ArrayRef<PathKey> path) const;

 private:
  struct Branch {
    std::optional<size_t> leaf;
    std::vector<std::optional<PathKey>> keys;  ///< A child of an unknown container has no key.
    std::vector<Branch> children;
  };

  Branch read(const Json& spec, const Json& namedtuples);
  static const Branch* descend(const Branch* branch, ArrayRef<PathKey> path);
  const Branch* argument_named(const PathKey& name) const;

  Branch arguments_;  ///< Its keys are the names of the arguments.
  size_t leaves_ = 0;
};

/// Returns a flat tuple unless the file describes a nesting of `count` outputs.
OutputTree read_output_tree(const Json& module, size_t count);

}  // namespace tenon::program

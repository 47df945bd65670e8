// Comparing the values inside two runs of one model.
#pragma once

#include <tenon/program.h>

#include "program/ir/graph.h"

namespace tenon::program {

/// Passes keep the file's name for each value that survives them, so names match the runs' values.
/// A pass also lends that name to the steps that lead to the value, so the last one counts.
class Comparison {
 public:
  /// These take a node that has just run, with the values of its graph's variables. All the
  /// reference's nodes come first.
  void add_reference(const Graph& graph, const Node& node, const Values& values);
  void add(const Graph& graph, const Node& node, const Values& values, const RegionInfo& region);

  const std::vector<RegionError>& errors() const { return errors_; }

 private:
  std::map<std::string, Tensor> expected_;  ///< They are on the CPU.
  std::vector<std::string> names_;          ///< Each error is that of the value with this name.
  std::vector<RegionError> errors_;
};

}  // namespace tenon::program

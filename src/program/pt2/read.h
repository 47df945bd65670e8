// From a .pt2 file to a graph.
#pragma once

#include <tenon/program.h>

#include "program/ir/graph.h"
#include "program/shapes/guards.h"

namespace tenon::program {

struct Model {
  /// Its constants are on the CPU. An update of a buffer or an input is a node that writes it.
  Graph graph;
  Guards guards;
  ProgramInfo info;                      ///< Without inputs, outputs or regions.
  std::vector<int64_t> example_numbers;  ///< For each input; of those that are integers.
};

Model read_model(const std::string& path);

}  // namespace tenon::program

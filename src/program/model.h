// A model as a file gives it: a graph, the guards on its inputs, and the examples of its export.
#pragma once

#include <tenon/program.h>

#include "program/ir/graph.h"
#include "program/shapes/guards.h"

namespace tenon::program {

/// Describes one input as it was at export.
struct ExampleInput {
  ScalarType dtype;
  Shape order = {}, strides = {};
  int64_t offset = 0;
  int64_t number = 0;  ///< This is the value of an input that is an integer.
};

struct Model {
  /// The constants are on the CPU. An update of a buffer or an input is a node that writes it.
  Graph graph;
  Guards guards;
  std::vector<ExampleInput> examples;
  OutputTree output_tree;
  /// run_decompositions() made the graph. It has no in-place operators, and updates come last.
  bool decomposed = false;
  bool lacks_operators = false;  ///< Some of `info.unsupported` are operators.
  ProgramInfo info;              ///< The inputs, the outputs and the regions are still missing.
};

}  // namespace tenon::program

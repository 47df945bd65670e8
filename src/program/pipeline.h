// The order of the passes. If TENON_VERIFY_GRAPHS is set, the verifier runs after each.
#pragma once

#include <tenon/program.h>

#include "program/ir/graph.h"
#include "program/shapes/layout_check.h"
#include "program/switches.h"

namespace tenon::program {

/// Throws if the options name an optimisation that does not exist.
Switches switches_of(const ProgramOptions& options);

struct WeightPlan {
  const Graph* lender = nullptr;  ///< Weights that this graph has too are taken from it.
  Quantization quantization = Quantization::kNone;
  bool leaves_the_file = false;  ///< The weights are mapped, and must not stay so.
};

/// Runs the passes that hold for inputs of every size, and moves the constants to the device. This
/// happens once, as a file loads, so all plans share the weights. Returns the check that calls
/// must pass.
LayoutCheck prepare(Graph& graph, Device device, std::optional<ScalarType> dtype,
                    const Switches& switches, const WeightPlan& weights);

/// Specialises a prepared graph for meta tensors and integers, and fuses it. For a generic graph,
/// those are only examples.
Graph compile(Graph graph, ArrayRef<Value> inputs, Device device, const Switches& switches);

}  // namespace tenon::program

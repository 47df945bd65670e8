// From a model as it was read to one on its device, for inputs of every size.
#pragma once

#include "program/pt2/read.h"
#include "program/switches.h"

namespace tenon::program {

/// Throws if the options name an optimisation that there is not.
Switches switches_of(const ProgramOptions& options);

/// Runs the passes that are switched on, and moves the constants to the device.
void prepare(Graph& graph, Device device, std::optional<ScalarType> dtype,
             const Switches& switches);

/// Of the graph's inputs and outputs.
void describe_signature(const Graph& graph, ProgramInfo& info);

}  // namespace tenon::program

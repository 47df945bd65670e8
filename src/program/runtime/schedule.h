// A compiled graph, with all that running it needs besides memory.
#pragma once

#include "program/ir/interpreter.h"
#include "program/runtime/memory_plan.h"
#include "program/runtime/tail.h"
#include "program/switches.h"

namespace tenon::program {

/// Returns why a specialised graph cannot be replayed as a CUDA graph. It is empty if it can.
std::string replay_obstacle(const Graph& graph, Device device, const Switches& switches);

/// The plans for all sizes share the schedule of a generic graph.
struct Schedule {
  Schedule(Graph compiled, Device device, const Switches& switches);
  Schedule(const Schedule&) = delete;
  Schedule& operator=(const Schedule&) = delete;

  const Graph graph;
  const Device device;
  const SplitGraph split;  ///< Only its head is captured.
  const Interpreter whole, head, tail;
  const MemoryPlan memory;
  /// These say for each output whether the graph's own nodes, or the tail's, allocate it.
  const std::vector<bool> fresh_outputs, fresh_after_replay;
  const std::string obstacle;
};

}  // namespace tenon::program

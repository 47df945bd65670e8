// A model made ready for inputs of one set of sizes.
#pragma once

#include <tenon/cuda.h>
#include <tenon/program.h>

#include <atomic>
#include <mutex>

#include "program/ir/interpreter.h"
#include "program/runtime/memory_plan.h"
#include "program/switches.h"

namespace tenon::program {

/// `inputs` has meta tensors, laid out as their variables say, and integers.
Graph compile(Graph graph, ArrayRef<Value> inputs, Device device, const Switches& switches);

RegionInfo describe(const Node& node);

class Plan {
 public:
  /// Is given the outputs, and for each whether it is the receiver's to keep.
  using Receiver = FunctionRef<void(const Values&, const std::vector<bool>&)>;

  /// Takes a graph from compile().
  Plan(Graph graph, Device device, const Switches& switches);

  /// Undefined unless it is a tensor whose shape the inputs' sizes decide.
  Tensor meta_of_output(size_t index) const;

  /// For many threads at once. The inputs have the plan's sizes.
  void run(TensorList inputs, Receiver receive, const Interpreter::Watcher* watcher);

 private:
  /// The memory of one call at a time.
  struct Workspace {
    std::vector<Tensor> places;
    std::optional<cuda::Stream> stream;  ///< The last that used it.
    std::optional<cuda::Graph> recording;
    Values inputs, outputs;  ///< Of the recording.
  };

  std::unique_ptr<Workspace> take_workspace();
  Values stage(TensorList inputs, bool copies) const;
  void record(Workspace& workspace, TensorList inputs);
  void update(TensorList inputs, const Values& staged) const;

  const Interpreter interpreter_;
  const Device device_;
  const MemoryPlan memory_;
  std::vector<bool> written_inputs_, fresh_outputs_;
  std::atomic<bool> can_record_, has_run_ = false;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Workspace>> idle_;
};

}  // namespace tenon::program

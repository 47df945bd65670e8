// A plan: a model made ready for inputs of one set of sizes.
#pragma once

#include <tenon/cuda.h>

#include <atomic>

#include "core/os/fork_safe_mutex.h"
#include "program/ir/interpreter.h"
#include "program/runtime/memory_plan.h"
#include "program/runtime/staging.h"
#include "program/runtime/tail.h"
#include "program/switches.h"

namespace tenon::program {

/// Returns why a specialised graph cannot be replayed as a CUDA graph. It is empty if it can.
std::string replay_obstacle(const Graph& graph, Device device, const Switches& switches);

class Plan {
 public:
  /// Is given the outputs, and for each whether it is the receiver's to keep.
  using Receiver = FunctionRef<void(const Values&, const std::vector<bool>&)>;

  /// The graph has been compiled for the layouts of `staging`.
  Plan(Graph graph, Staging staging, Device device, const Switches& switches);

  /// Returns an undefined tensor unless the output is a tensor whose shape the inputs decide.
  Tensor meta_of_output(size_t index) const;

  /// Compiles the GPU's kernels side by side, which the first call would do one by one.
  void rehearse();

  /// Many threads may call this at once, with inputs that have the plan's key.
  void run(TensorList inputs, Receiver receive, const Interpreter::Watcher* watcher);

  /// Adds to replay_obstacle() what the last attempt at a capture found.
  std::string why_not_replayed();

 private:
  /// Holds the memory of one call at a time.
  struct Workspace {
    std::vector<Tensor> buffers;
    std::optional<cuda::Stream> stream;  ///< This stream used it last.
    std::optional<cuda::Graph> captured;
    Values inputs, outputs;  ///< The captured graph reads and writes these.
  };

  std::unique_ptr<Workspace> take_workspace();
  std::optional<std::string> try_capture(Workspace& workspace);
  void note_capture(const std::string& obstacle, int64_t next_attempt);

  const Graph graph_;
  const Interpreter interpreter_;
  const SplitGraph split_;  ///< Only its head is captured.
  const Interpreter tail_;
  const Staging staging_;
  const Device device_;
  const MemoryPlan memory_;
  const std::vector<bool> fresh_outputs_, fresh_after_replay_;
  std::atomic<int64_t> calls_ = 0;      ///< This counts the calls that have succeeded.
  std::atomic<int64_t> capture_after_;  ///< A capture is tried once `calls_` has reached this.
  ForkSafeMutex mutex_;
  std::string obstacle_;
  std::vector<std::unique_ptr<Workspace>> idle_;
};

}  // namespace tenon::program

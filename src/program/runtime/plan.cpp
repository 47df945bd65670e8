#include "program/runtime/plan.h"

#include "program/ir/aliases.h"
#include "program/shapes/specialize.h"

namespace tenon::program {
namespace {

constexpr int64_t kNever = INT64_MAX;

// Says for each output whether the graph's own nodes allocate it.
std::vector<bool> find_fresh_outputs(const Graph& graph) {
  const Aliases aliases(graph);
  std::vector<bool> fresh;
  for (const Argument& output : graph.outputs)
    fresh.push_back(!aliases.has_input(output.id) && !aliases.has_constant(output.id));
  return fresh;
}

}  // namespace

std::string replay_obstacle(const Graph& graph, Device device, const Switches& switches) {
  if (const Node* node = first_dynamic_node(graph))
    return location_of(*node) + " needs the values of elements on the host";
  for (const Node& node : graph.nodes) {
    if (node.has(Tag::kSynchronizes)) return location_of(node) + " waits for the device";
  }
  if (!switches[kReplay]) return "the optimisation `replay` is disabled";
  return device.is_cuda() ? "" : "only a GPU replays";
}

Plan::Plan(Graph graph, Staging staging, Device device, const Switches& switches)
    : graph_(std::move(graph)),
      interpreter_(graph_),
      split_(device.is_cuda() ? split_tail(graph_) : SplitGraph()),
      tail_(split_.tail),
      staging_(std::move(staging)),
      device_(device),
      memory_(switches[kMemoryPlan] ? MemoryPlan(graph_) : MemoryPlan()),
      fresh_outputs_(find_fresh_outputs(graph_)),
      fresh_after_replay_(find_fresh_outputs(split_.tail)),
      obstacle_(replay_obstacle(graph_, device, switches)) {
  // Sizes that come once are not worth a capture, and a first run lets cuDNN time its engines.
  capture_after_ = obstacle_.empty() ? 1 : kNever;
  // Any stream may read the constants that were just folded.
  if (device.is_cuda()) cuda::Stream::current().synchronize();
}

Tensor Plan::meta_of_output(size_t index) const {
  const VariableId id = graph_.outputs[index].id;
  return id != kNoVariable ? graph_[id].meta : Tensor();
}

std::string Plan::why_not_replayed() {
  const std::lock_guard lock(mutex_);
  return obstacle_;
}

std::unique_ptr<Plan::Workspace> Plan::take_workspace() {
  std::optional<cuda::Stream> stream;
  if (device_.is_cuda()) stream = cuda::Stream::current();
  std::unique_ptr<Workspace> workspace;
  {
    const std::lock_guard lock(mutex_);
    // A workspace that another stream still uses is left to it, so that the two can overlap.
    auto found = std::ranges::find(idle_, stream, [](const auto& idle) { return idle->stream; });
    if (found == idle_.end())
      found = std::ranges::find_if(
          idle_, [](const auto& idle) { return idle->stream && idle->stream->query(); });
    if (found != idle_.end()) {
      workspace = std::move(*found);
      idle_.erase(found);
    }
  }
  if (workspace == nullptr) {
    workspace = std::make_unique<Workspace>();
    workspace->buffers = memory_.allocate(graph_, device_);
  }
  workspace->stream = stream;
  return workspace;
}

void Plan::note_capture(const std::string& obstacle, int64_t next_attempt) {
  const std::lock_guard lock(mutex_);
  obstacle_ = obstacle;
  capture_after_ = next_attempt;
}

// Returns the message of an error that is not for lack of memory. Its cause is the capture only if
// the nodes then run without one.
std::optional<std::string> Plan::try_capture(Workspace& workspace) {
  try {
    Values inputs = staging_.allocate(device_), outputs;
    cuda::Graph captured;
    const Interpreter head(split_.head);
    captured.capture([&] { outputs = head.run(inputs, device_, workspace.buffers); });
    workspace.inputs = std::move(inputs);
    workspace.outputs = std::move(outputs);
    workspace.captured = std::move(captured);
    note_capture("", 1);
    return std::nullopt;
  } catch (const OutOfMemoryError& error) {
    // The shortage may pass. The waits double, so that a lasting one costs few attempts.
    note_capture(error.what(), 2 * calls_);
    return std::nullopt;
  } catch (const detail::InternalError&) {
    throw;
  } catch (const Error& error) {
    return error.what();
  }
}

void Plan::rehearse() {
  const auto is_foreign = [](const Node& node) {
    return node.row() != nullptr && node.op() == Op::kNone;
  };
  if (!why_not_replayed().empty() || std::ranges::any_of(graph_.nodes, is_foreign)) return;
  try {
    const Values inputs = staging_.allocate(device_);
    fused::rehearse([&] { interpreter_.run(inputs, device_); });
  } catch (const detail::InternalError&) {
    throw;
  } catch (const Error&) {
    return;  // If the capture was not the cause, the call meets the error too.
  }
}

void Plan::run(TensorList inputs, Receiver receive, const Interpreter::Watcher* watcher) {
  // A graph that the caller captures must own the memory that it touches.
  const bool caller_captures = fused::is_capturing(device_);
  std::unique_ptr<Workspace> workspace =
      caller_captures ? std::make_unique<Workspace>() : take_workspace();
  const bool may_replay = !caller_captures && watcher == nullptr;
  std::optional<std::string> capture_error;
  if (may_replay && !workspace->captured && calls_ >= capture_after_)
    capture_error = try_capture(*workspace);
  if (std::optional<cuda::Graph>& captured = workspace->captured; may_replay && captured) {
    staging_.copy_in(inputs, workspace->inputs);
    captured->replay();
    const Values outputs = tail_.run(workspace->outputs, device_, workspace->buffers);
    staging_.copy_back(inputs, workspace->inputs);
    receive(outputs, fresh_after_replay_);
  } else {
    const Values staged = staging_.stage(inputs);
    const Values outputs = interpreter_.run(staged, device_, workspace->buffers, watcher);
    if (capture_error) note_capture(*capture_error, kNever);
    staging_.copy_back(inputs, staged);
    receive(outputs, fresh_outputs_);
  }
  ++calls_;
  if (caller_captures) return;
  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(workspace));
}

}  // namespace tenon::program

#include "program/runtime/plan.h"

#include <utility>

#include "core/varying_sizes.h"

namespace tenon::program {
namespace {

constexpr int64_t kNever = INT64_MAX;
// A session keeps at most this many captures that are bound to its caller's tensors.
constexpr int64_t kMostBound = 8;

}  // namespace

// Sizes that come once are not worth a capture, and a first run lets cuDNN time its engines.
Plan::Plan(std::shared_ptr<const Schedule> schedule, Staging staging)
    : schedule_(std::move(schedule)),
      staging_(std::move(staging)),
      device_(schedule_->device),
      capture_after_(schedule_->obstacle.empty() ? 1 : kNever),
      obstacle_(schedule_->obstacle) {}

std::vector<Tensor> Plan::metas_of_outputs() {
  if (const std::lock_guard lock(mutex_); output_metas_) return *output_metas_;
  const Graph& graph = schedule_->graph;
  const Values outputs =
      graph.is_generic
          ? schedule_->whole.run(staging_.allocate(kMeta), kMeta)
          : resolve(graph.outputs, kMeta, [&](VariableId id) { return graph.described(id); });
  std::vector<Tensor> metas;
  for (const Value& output : outputs)
    metas.push_back(output.get_if<Tensor>() != nullptr ? output.toTensor() : Tensor());
  const std::lock_guard lock(mutex_);
  return output_metas_.emplace(metas);
}

std::string Plan::why_not_replayed() {
  const std::lock_guard lock(mutex_);
  return obstacle_;
}

std::unique_ptr<Plan::Workspace> Plan::take_workspace(const std::shared_ptr<const Session>& session,
                                                      CacheKey addresses) {
  std::optional<cuda::Stream> stream;
  if (device_.is_cuda()) stream = cuda::Stream::current();
  std::unique_ptr<Workspace> workspace;
  // Destroying workspaces is slow, so these outlive the lock.
  std::vector<std::unique_ptr<Workspace>> stale;
  {
    const std::lock_guard lock(mutex_);
    // Inputs are bound only once their addresses repeat, as each binding costs a capture.
    if (!addresses.empty() && seen_addresses_.find(addresses) == nullptr)
      seen_addresses_.insert(std::exchange(addresses, {}), true);
    int64_t bound = 0;
    for (auto idle = idle_.rbegin(); idle != idle_.rend(); ++idle) {
      const bool is_bound = (*idle)->session.lock() == session && !(*idle)->addresses.empty();
      if ((*idle)->session.expired() || (is_bound && ++bound > kMostBound))
        stale.push_back(std::move(*idle));
    }
    std::erase(idle_, nullptr);
    const auto find_idle = [&](FunctionRef<bool(const Workspace&)> is_free) {
      return std::ranges::find_if(idle_, [&](const auto& idle) {
        return (!device_.is_cuda() || idle->session.lock() == session) &&
               idle->addresses == addresses && is_free(*idle);
      });
    };
    // A workspace that another stream still uses is left to it, so that the two can overlap.
    auto found = find_idle([&](const Workspace& idle) { return idle.stream == stream; });
    if (found == idle_.end())
      found = find_idle([](const Workspace& idle) { return idle.stream && idle.stream->query(); });
    if (found != idle_.end()) {
      workspace = std::move(*found);
      idle_.erase(found);
    }
  }
  if (workspace == nullptr) {
    workspace = std::make_unique<Workspace>();
    workspace->addresses = addresses;
    workspace->buffers = schedule_->memory.allocate(schedule_->graph, device_);
  }
  workspace->session = session;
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
std::optional<std::string> Plan::try_capture(Workspace& workspace, TensorList given) {
  try {
    Values inputs = staging_.allocate(device_, workspace.addresses.empty() ? TensorList() : given),
           outputs;
    cuda::Graph captured;
    captured.capture([&] { outputs = schedule_->head.run(inputs, device_, workspace.buffers); });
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
    return node.row() != nullptr && node.row()->is_from_plugin();
  };
  if (!why_not_replayed().empty() || std::ranges::any_of(schedule_->graph.nodes, is_foreign))
    return;
  try {
    const detail::VaryingSizes scope(schedule_->graph.is_generic);
    const Values inputs = staging_.allocate(device_);
    const std::vector<Tensor> buffers = schedule_->memory.allocate(schedule_->graph, device_);
    fused::rehearse([&] { schedule_->whole.run(inputs, device_, buffers); });
  } catch (const detail::InternalError&) {
    throw;
  } catch (const Error&) {
    return;  // If the capture was not the cause, the call meets the error too.
  }
}

void Plan::run(const std::shared_ptr<const Session>& session, TensorList inputs, Receiver receive,
               const Interpreter::Watcher* watcher) {
  const detail::VaryingSizes scope(schedule_->graph.is_generic);
  // A graph that the caller captures must own the memory that it touches.
  const bool caller_captures = fused::is_capturing(device_);
  const bool may_replay = !caller_captures && watcher == nullptr && capture_after_ != kNever;
  std::unique_ptr<Workspace> workspace =
      caller_captures
          ? std::make_unique<Workspace>()
          : take_workspace(session, may_replay ? staging_.bindable_addresses(inputs) : CacheKey());
  workspace->buffers.resize(schedule_->graph.variables.size());
  for (const auto& [id, buffer] : session->buffers()) workspace->buffers[id] = buffer;
  std::optional<std::string> capture_error;
  // A capture that is not bound to resident weights would copy them at every call.
  const bool awaits_binding = workspace->addresses.empty() && staging_.has_resident_inputs();
  if (may_replay && !workspace->captured && calls_ >= capture_after_ && !awaits_binding)
    capture_error = try_capture(*workspace, inputs);
  if (std::optional<cuda::Graph>& captured = workspace->captured; may_replay && captured) {
    staging_.copy_in(inputs, workspace->inputs);
    captured->replay();
    const Values outputs = schedule_->tail.run(workspace->outputs, device_, workspace->buffers);
    staging_.copy_back(inputs, workspace->inputs);
    receive(outputs, schedule_->fresh_after_replay);
  } else {
    const Values staged = staging_.stage(inputs);
    const Values outputs = schedule_->whole.run(staged, device_, workspace->buffers, watcher);
    if (capture_error) note_capture(*capture_error, kNever);
    staging_.copy_back(inputs, staged);
    receive(outputs, schedule_->fresh_outputs);
  }
  ++calls_;
  if (caller_captures) return;
  for (const auto& [id, buffer] : session->buffers()) workspace->buffers[id].reset();
  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(workspace));
}

}  // namespace tenon::program

#include "program/runtime/plan.h"

#include <tenon/functions.h>

#include "native/fused/kernel.h"
#include "program/fusion/segment.h"
#include "program/passes/passes.h"
#include "program/shapes/specialize.h"

namespace tenon::program {

Graph compile(Graph graph, ArrayRef<Value> inputs, Device device, const Switches& switches) {
  specialize(graph, inputs, device);
  if (switches[kDeadCode]) remove_dead_code(graph);
  if (switches[kConstants]) fold_constants(graph, device);
  if (switches[kViews]) compose_views(graph);
  segment(graph, device, switches);
  return graph;
}

RegionInfo describe(const Node& node) {
  const Operation& operation = *node.operation;
  return {operation.kind, operation.backend,
          operation.parts.empty() ? std::vector{operation.name} : operation.parts, node.origin};
}

Plan::Plan(Graph graph, Device device, const Switches& switches)
    : interpreter_(std::move(graph)),
      device_(device),
      memory_(switches[kMemoryPlan] ? MemoryPlan(interpreter_.graph()) : MemoryPlan()),
      can_record_(switches[kReplay] && device.is_cuda() && is_static(interpreter_.graph())) {
  const Aliases aliases(interpreter_.graph());
  for (const Slot input : interpreter_.graph().inputs)
    written_inputs_.push_back(aliases.is_written(input));
  for (const Argument& output : interpreter_.graph().outputs)
    fresh_outputs_.push_back(!aliases.has_input(output.slot) && !aliases.has_constant(output.slot));
  if (device.is_cuda())
    cuda::Stream::current().synchronize();  // Any stream may read what was folded.
}

Tensor Plan::meta_of_output(size_t index) const {
  const Slot slot = interpreter_.graph().outputs[index].slot;
  return slot != kNoSlot ? interpreter_.graph()[slot].meta : Tensor();
}

std::unique_ptr<Plan::Workspace> Plan::take_workspace() {
  std::optional<cuda::Stream> stream;
  if (device_.is_cuda()) stream = cuda::Stream::current();
  std::unique_ptr<Workspace> workspace;
  {
    const std::lock_guard lock(mutex_);
    // One that another stream still uses is left to it, so that the two can overlap.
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
    workspace->places = memory_.allocate(interpreter_.graph(), device_);
  }
  workspace->stream = stream;
  return workspace;
}

// The inputs on the device, in the dtypes and layouts that the graph was specialised for.
Values Plan::stage(TensorList inputs, bool copies) const {
  const Graph& graph = interpreter_.graph();
  Values staged(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Variable& variable = graph[graph.inputs[i]];
    if (!variable.is_tensor) continue;
    if (!copies && inputs[i].device() == device_ && inputs[i].scalar_type() == variable.dtype) {
      staged[i] = laid_out(inputs[i].alias(), variable.order);
    } else {
      staged[i] = empty_in_order(inputs[i].sizes(), variable.order,
                                 TensorOptions(variable.dtype).device(device_))
                      .copy_(inputs[i]);
    }
  }
  return staged;
}

void Plan::update(TensorList inputs, const Values& staged) const {
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (written_inputs_[i] && staged[i].toTensor().data_ptr() != inputs[i].data_ptr())
      inputs[i].copy_(staged[i].toTensor());
  }
}

void Plan::record(Workspace& workspace, TensorList inputs) {
  workspace.inputs = stage(inputs, /*copies=*/true);
  try {
    cuda::Graph recording;
    recording.capture(
        [&] { workspace.outputs = interpreter_.run(workspace.inputs, device_, workspace.places); });
    workspace.recording = std::move(recording);
  } catch (const Error&) {
    can_record_ = false;  // Some operator waits for the device, or the memory is short.
    workspace.inputs.clear();
  }
}

void Plan::run(TensorList inputs, Receiver receive, const Interpreter::Watcher* watcher) {
  // A graph that the caller records must own the memory that it touches.
  const bool captured = detail::is_capturing(device_);
  std::unique_ptr<Workspace> workspace =
      captured ? std::make_unique<Workspace>() : take_workspace();
  // Sizes that come once are not worth recording, and a first run lets cuDNN time its engines.
  const bool replays = !captured && watcher == nullptr && has_run_;
  if (replays && can_record_ && !workspace->recording) record(*workspace, inputs);
  if (std::optional<cuda::Graph>& recording = workspace->recording; replays && recording) {
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!workspace->inputs[i].isNone()) workspace->inputs[i].toTensor().copy_(inputs[i]);
    }
    recording->replay();
    update(inputs, workspace->inputs);
    receive(workspace->outputs, std::vector<bool>(fresh_outputs_.size()));
  } else {
    const Values staged = stage(inputs, /*copies=*/false);
    const Values outputs = interpreter_.run(staged, device_, workspace->places, watcher);
    update(inputs, staged);
    receive(outputs, fresh_outputs_);
    has_run_ = true;
  }
  if (captured) return;
  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(workspace));
}

}  // namespace tenon::program

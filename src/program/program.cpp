// Program: finding a call's plan, taking turns at the buffers, and handing over the results.
#include <fmt/format.h>
#include <tenon/functions.h>

#include <chrono>

#include "program/ir/aliases.h"
#include "program/ir/layout.h"
#include "program/ir/print.h"
#include "program/loaded_model.h"
#include "program/runtime/plan_cache.h"
#include "program/runtime/regions.h"
#include "program/runtime/results.h"

namespace tenon {

using namespace program;

struct Program::State {
  /// Holds the storage of buffers that calls update, and its first contents on the CPU.
  struct Buffer {
    Tensor storage, initial;
  };

  State(const std::string& path, const ProgramOptions& options)
      : model(path, options, /*prints_graph=*/false), plans(options.cached_shapes) {
    try {
      model.check_supported();
    } catch (const Error& error) {
      fail("cannot load {}: {}", path, error.what());
    }
    const auto guard = enter(model.device());
    const Graph& graph = model.graph();
    const Aliases aliases(graph);
    for (VariableId id = 0; id < graph.variable_count(); ++id) {
      if (!graph[id].constant.defined() || !aliases.is_written(id)) continue;
      const Tensor storage = whole_storage(graph[id].constant);
      if (std::ranges::none_of(
              buffers, [&](const Buffer& known) { return known.storage.is_alias_of(storage); }))
        buffers.push_back({storage, storage.to(TensorOptions(kCPU), false, /*copy=*/true)});
    }
  }

  std::shared_ptr<Plan> plan_for(TensorList inputs) {
    const CacheKey key = model.key_of(inputs);
    if (std::shared_ptr<Plan> plan = plans.find(key)) return plan;
    TENON_CHECK(!fused::is_capturing(model.device()),
                "cannot plan for new input shapes while a graph is being captured; run the "
                "program once before");
    return plans.find_or_build(key, [&] {
      LoadedModel::Compiled compiled = model.compile_for(inputs);
      auto plan = std::make_shared<Plan>(std::move(compiled.graph), std::move(compiled.staging),
                                         model.device(), model.switches());
      if (!has_rehearsed.exchange(true)) plan->rehearse();
      return plan;
    });
  }

  // Calls that update the buffers take turns, on the host and on the device.
  void take_turn(FunctionRef<void()> work) {
    if (buffers.empty()) return work();
    if (model.device().is_cpu()) {
      const std::lock_guard lock(host_turn);
      return work();
    }
    const std::lock_guard lock(device_turn);
    if (!fused::is_capturing(model.device())) {
      if (last_stream) cuda::Stream::current().wait(*last_stream);
      last_stream = cuda::Stream::current();
    }
    work();
  }

  // `check` sees the plan before any buffer changes.
  void run(
      TensorList inputs, Plan::Receiver receive, const Interpreter::Watcher* watcher = nullptr,
      FunctionRef<void(const Plan&)> check = [](const Plan&) {}) {
    const auto guard = enter(model.device());
    const std::shared_ptr<Plan> plan = plan_for(inputs);
    check(*plan);
    take_turn([&] { plan->run(inputs, receive, watcher); });
  }

  const LoadedModel model;
  PlanCache plans;
  std::atomic<bool> has_rehearsed = false;  // Later plans find most of their kernels compiled.
  std::vector<Buffer> buffers;
  // A fork waits for a call on the CPU, so the child's buffers are whole. It cannot use a GPU.
  ForkSafeMutex host_turn{ForkSafeMutex::kOuter};
  std::mutex device_turn;
  std::optional<cuda::Stream> last_stream;
};

Program Program::load(const std::string& path, const ProgramOptions& options) {
  return Program(std::make_shared<State>(path, options));
}

ProgramInfo Program::inspect(const std::string& path, const ProgramOptions& options) {
  const LoadedModel model(path, options, /*prints_graph=*/true);
  ProgramInfo info = model.info();
  if (!info.unsupported.empty()) return info;
  const auto guard = enter(model.device());
  const Graph graph = model.compile_for(model.example_inputs()).graph;
  info.graph_as_planned = to_text(graph);
  info.why_not_replayed = replay_obstacle(graph, model.device(), model.switches());
  info.regions = describe_by_probing(graph, model.device());
  return info;
}

std::vector<std::string> Program::optimizations() {
  return {kOptimizationNames.begin(), kOptimizationNames.end()};
}

const std::vector<TensorInfo>& Program::inputs() const { return state_->model.info().inputs; }
const std::vector<TensorInfo>& Program::outputs() const { return state_->model.info().outputs; }
Device Program::device() const { return state_->model.device(); }

std::vector<Tensor> Program::run(TensorList inputs) const {
  std::vector<Tensor> results;
  state_->run(inputs, [&](const Values& outputs, const std::vector<bool>& fresh) {
    results = own_results(outputs, fresh, state_->model.output_orders());
  });
  return results;
}

std::vector<Tensor> Program::run_named(const std::map<std::string, Tensor>& inputs) const {
  const std::vector<std::string> names = state_->model.input_names();
  const auto listed = [&] { return fmt::to_string(fmt::join(names, ", ")); };
  for (const auto& [name, tensor] : inputs)
    TENON_CHECK(std::ranges::count(names, name) > 0,
                "there is no input named {}; the inputs are {}", name, listed());
  std::vector<Tensor> ordered;
  for (const std::string& name : names) {
    TENON_CHECK(inputs.contains(name), "the input {} is missing; the inputs are {}", name,
                listed());
    ordered.push_back(inputs.at(name));
  }
  return run(ordered);
}

void Program::run_into(TensorList inputs, TensorList outputs) const {
  TENON_CHECK(outputs.size() == this->outputs().size(), "expected {} outputs, got {}",
              this->outputs().size(), outputs.size());
  state_->run(
      inputs,
      [&](const Values& results, const std::vector<bool>&) { copy_results(results, outputs); },
      nullptr, [&](const Plan& plan) { check_targets(plan, outputs); });
}

std::vector<RegionInfo> Program::profile(TensorList inputs) const {
  std::vector<RegionInfo> regions;
  const auto time = [&](const Node& node, FunctionRef<void()> work) {
    std::optional<cuda::Timer> timer;
    if (device().is_cuda()) timer.emplace();
    const auto start = std::chrono::steady_clock::now();
    RegionInfo region = run_and_describe(node, device(), work);
    const std::chrono::duration<double> on_host = std::chrono::steady_clock::now() - start;
    region.seconds = timer ? timer->elapsed_seconds() : on_host.count();
    regions.push_back(std::move(region));
  };
  const Interpreter::Watcher watcher(time);
  state_->run(
      inputs, [](const Values&, const std::vector<bool>&) {}, &watcher);
  return regions;
}

std::string Program::why_not_replayed(TensorList inputs) const {
  const auto guard = enter(device());
  return state_->plan_for(inputs)->why_not_replayed();
}

void Program::reset() const {
  const auto guard = enter(device());
  state_->take_turn([&] {
    for (const State::Buffer& buffer : state_->buffers) buffer.storage.copy_(buffer.initial);
  });
}

}  // namespace tenon

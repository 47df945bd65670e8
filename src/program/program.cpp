// Program: finding a call's plan, and handing over the results.
#include <fmt/format.h>
#include <tenon/extension.h>
#include <tenon/functions.h>

#include <chrono>

#include "program/ir/print.h"
#include "program/loaded_model.h"
#include "program/runtime/comparison.h"
#include "program/runtime/plan_cache.h"
#include "program/runtime/regions.h"
#include "program/runtime/results.h"

namespace tenon {

using namespace program;

namespace {

// Holds what all the sessions of one program share.
class Shared {
 public:
  Shared(const Source& source, const ProgramOptions& options, WeightAccess access,
         const LoadedModel* lender, Quantization quantization)
      : model(source, options, access, lender, quantization), plans_(options.cached_shapes) {
    try {
      model.check_supported();
    } catch (const Error& error) {
      fail("cannot load {}: {}", source.name, error.what());
    }
    const auto guard = enter(model.device());
    buffers = find_buffers(model.graph());
  }

  std::shared_ptr<Plan> plan_for(TensorList inputs) {
    const CacheKey key = model.key_of(inputs);
    if (std::shared_ptr<Plan> plan = plans_.find(key)) return plan;
    TENON_CHECK(!fused::is_capturing(model.device()),
                "cannot plan for new input shapes while a graph is being captured; run the "
                "program once before");
    return plans_.find_or_build(key, [&] {
      Staging staging = model.stage(inputs);
      std::shared_ptr<const Schedule> schedule = generic_schedule();
      if (schedule == nullptr) schedule = schedule_of(model.compile_for(staging));
      auto plan = std::make_shared<Plan>(std::move(schedule), std::move(staging));
      if (!has_rehearsed_.exchange(true)) plan->rehearse();
      return plan;
    });
  }

  const LoadedModel model;
  std::vector<BufferInfo> buffers;

 private:
  std::shared_ptr<const Schedule> schedule_of(Graph graph) const {
    return std::make_shared<Schedule>(std::move(graph), model.device(), model.switches());
  }

  // Returns null if each shape has its own. Threads that race each compile it, outside the lock.
  std::shared_ptr<const Schedule> generic_schedule() {
    if (const std::lock_guard lock(mutex_); generic_) return *generic_;
    std::optional<Graph> graph = model.compile_for_all_sizes();
    const std::shared_ptr<const Schedule> made = graph ? schedule_of(*std::move(graph)) : nullptr;
    const std::lock_guard lock(mutex_);
    return generic_ ? *generic_ : generic_.emplace(made);
  }

  PlanCache plans_;
  ForkSafeMutex mutex_;
  std::optional<std::shared_ptr<const Schedule>> generic_;
  std::atomic<bool> has_rehearsed_ = false;  // Later plans find most of their kernels compiled.
};

}  // namespace

struct Program::State {
  template <class Buffers>
  State(std::shared_ptr<Shared> given, const Buffers& source, bool is_a_session)
      : shared(std::move(given)), model(shared->model), is_a_session(is_a_session) {
    const auto guard = enter(model.device());
    session = std::make_shared<Session>(model.graph(), shared->buffers, model.device(), source);
  }

  static Program load(const Source& source, const ProgramOptions& options,
                      const WeightOptions& weights, Quantization quantization) {
    const LoadedModel* lender =
        weights.share_with != nullptr ? &weights.share_with->state_->model : nullptr;
    auto shared = std::make_shared<Shared>(source, options,
                                           weights.map ? WeightAccess::kMap : WeightAccess::kRead,
                                           lender, quantization);
    return Program(
        std::make_shared<State>(std::move(shared), Session::kFirst, /*is_a_session=*/false));
  }

  // `check` sees the plan before any buffer changes.
  void run(
      TensorList inputs, Plan::Receiver receive, const Interpreter::Watcher* watcher = nullptr,
      FunctionRef<void(Plan&)> check = [](Plan&) {}) const {
    const NoGradGuard no_grad;
    const autocast::Guard on_cpu(kCPU, kBFloat16, false), on_gpu(kCUDA, kHalf, false);
    const auto guard = enter(model.device());
    const std::shared_ptr<Plan> plan = shared->plan_for(inputs);
    check(*plan);
    session->take_turn([&] { plan->run(session, inputs, receive, watcher); });
  }

  const std::shared_ptr<Shared> shared;
  const LoadedModel& model;
  const bool is_a_session;
  std::shared_ptr<const Session> session;
};

Program Program::load(const std::string& path, const ProgramOptions& options) {
  return load(path, options, {});
}

Program Program::load(const std::string& path, const ProgramOptions& options,
                      const WeightOptions& weights) {
  return load(path, options, weights, Quantization::kNone);
}

Program Program::load(const std::string& path, const ProgramOptions& options,
                      const WeightOptions& weights, Quantization quantization) {
  return State::load({path}, options, weights, quantization);
}

Program Program::load_from_memory(const void* data, size_t size, const ProgramOptions& options,
                                  const WeightOptions& weights, Quantization quantization) {
  TENON_CHECK(data != nullptr || size == 0, "expected a model's bytes, got a null pointer");
  TENON_CHECK(!weights.map, "only a file's weights can be mapped");
  return State::load(
      {"the model in memory", std::string_view(static_cast<const char*>(data), size)}, options,
      weights, quantization);
}

Program detail::TracedGraph::load(Device device) const {
  return Program::State::load({.name = "the traced graph", .traced = this}, {.device = device}, {},
                              Quantization::kNone);
}

Program Program::session() const {
  return Program(std::make_shared<State>(state_->shared, Session::kFurther, /*is_a_session=*/true));
}

Program Program::session(const Program& other) const {
  return Program(
      std::make_shared<State>(state_->shared, *other.state_->session, /*is_a_session=*/true));
}

ProgramInfo Program::inspect(const std::string& path, const ProgramOptions& options) {
  return inspect(path, options, Quantization::kNone);
}

ProgramInfo Program::inspect(const std::string& path, const ProgramOptions& options,
                             Quantization quantization) {
  const LoadedModel model({path}, options, WeightAccess::kSkip, /*lender=*/nullptr, quantization);
  ProgramInfo info = model.info();
  if (!info.unsupported.empty()) return info;
  const auto guard = enter(model.device());
  std::optional<Graph> generic = model.compile_for_all_sizes();
  const Graph graph =
      generic ? *std::move(generic) : model.compile_for(model.stage(model.example_inputs()));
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
const OutputTree& Program::output_tree() const { return state_->model.output_tree(); }
Device Program::device() const { return state_->model.device(); }

std::vector<Tensor> Program::run(TensorList inputs) const {
  std::vector<Tensor> results;
  state_->run(inputs, [&](const Values& outputs, const std::vector<bool>& fresh) {
    results = own_results(
        outputs, fresh, state_->model.output_orders(),
        state_->is_a_session ? state_->model.written_among(inputs) : std::vector<Tensor>());
  });
  extension::mark_without_gradient("Program::run", results, inputs);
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
      nullptr, [&](Plan& plan) { check_targets(plan.metas_of_outputs(), outputs); });
}

std::vector<RegionInfo> Program::profile(TensorList inputs) const {
  std::vector<RegionInfo> regions;
  const auto time = [&](const Node& node, FunctionRef<void()> work, const Graph&, const Values&) {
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

std::vector<RegionError> Program::compare(const Program& reference, TensorList inputs) const {
  const auto watch = [&](const Program& program, Interpreter::Watcher watcher) {
    std::vector<Tensor> copies;
    for (const Tensor& input : inputs) copies.push_back(input.defined() ? input.clone() : input);
    program.session().state_->run(
        copies, [](const Values&, const std::vector<bool>&) {}, &watcher);
  };
  Comparison comparison;
  watch(reference, [&](const Node& node, auto work, const Graph& graph, const Values& values) {
    work();
    comparison.add_reference(graph, node, values);
  });
  watch(*this, [&](const Node& node, auto work, const Graph& graph, const Values& values) {
    comparison.add(graph, node, values, run_and_describe(node, device(), work));
  });
  return comparison.errors();
}

std::string Program::why_not_replayed(TensorList inputs) const {
  const auto guard = enter(device());
  return state_->shared->plan_for(inputs)->why_not_replayed();
}

void Program::reset() const {
  const auto guard = enter(device());
  state_->session->reset();
}

}  // namespace tenon

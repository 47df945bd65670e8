// Program: checking a call, finding its plan, and handing over the results.
#include <fmt/format.h>
#include <tenon/context.h>
#include <tenon/functions.h>

#include <chrono>

#include "core/lru_cache.h"
#include "native/fused/kernel.h"
#include "program/ir/aliases.h"
#include "program/pipeline.h"
#include "program/runtime/plan.h"

namespace tenon {

using namespace program;

namespace {

std::string joined(const std::vector<std::string>& names) {
  return fmt::to_string(fmt::join(names, ", "));
}

// Puts the file's name before the message of what `work` throws.
auto with_path(const std::string& path, const auto& work) {
  try {
    return work();
  } catch (const OutOfMemoryError&) {
    throw;
  } catch (const std::bad_alloc&) {
    empty_host_cache();
    throw OutOfMemoryError("cannot load " + path + ": out of host memory");
  } catch (const std::exception& error) {
    fail("cannot load {}: {}", path, error.what());
  }
}

// Makes the program's device current, with the stream that is current there.
std::optional<cuda::StreamGuard> enter(Device device) {
  if (!device.is_cuda()) return std::nullopt;
  return std::optional<cuda::StreamGuard>(std::in_place, cuda::Stream::current(device.index()));
}

Device device_of(const ProgramOptions& options) {
  TENON_CHECK(!options.device.is_meta(), "expected the device cpu or cuda, got meta");
  TENON_CHECK(!options.dtype || isFloatingType(*options.dtype), "expected a floating dtype, got {}",
              *options.dtype);
  TENON_CHECK(options.cached_shapes > 0, "expected cached_shapes of at least 1");
  return empty({0}, options.device).device();
}

Tensor as_tensor(const Value& output) {
  if (const auto* number = output.get_if<Scalar>()) return scalar_tensor(*number, number->type());
  return output.get_if<Tensor>() != nullptr ? output.toTensor() : Tensor();
}

}  // namespace

struct Program::State {
  struct Buffer {
    Tensor value, initial;  // The second is on the CPU.
  };

  State(const std::string& path, const ProgramOptions& options)
      : device(device_of(options)),
        switches(switches_of(options)),
        model(with_path(path, [&] { return read_model(path); })),
        plans(options.cached_shapes) {
    const auto guard = enter(device);
    Graph& graph = model.graph;
    for (const Slot input : graph.inputs) file_dtypes.push_back(graph[input].dtype);
    // Passes rename the outputs, but their layouts are to be the file's.
    for (const Argument& output : graph.outputs)
      output_orders.push_back(output.slot != kNoSlot ? graph[output.slot].order : Shape());
    if (model.info.unsupported.empty())
      with_path(path, [&] { prepare(graph, device, options.dtype, switches); });
    describe_signature(graph, model.info);
    const Aliases aliases(graph);
    for (Slot slot = 0; slot < std::ssize(graph.variables); ++slot) {
      const Tensor& value = graph[slot].constant;
      if (value.defined() && aliases.is_written(slot))
        buffers.push_back({value, value.to(TensorOptions(kCPU), false, /*copy=*/true)});
    }
  }

  std::vector<std::string> input_names() const {
    std::vector<std::string> names;
    for (const TensorInfo& input : model.info.inputs) names.push_back(input.name);
    return names;
  }

  // The sizes of all the inputs, or for an integer its value.
  std::vector<int64_t> sizes_of(TensorList inputs) const {
    TENON_CHECK(inputs.size() == file_dtypes.size(), "expected {} inputs ({}), got {}",
                file_dtypes.size(), joined(input_names()), inputs.size());
    std::vector<int64_t> sizes;
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Variable& expected = model.graph[model.graph.inputs[i]];
      const Tensor& given = inputs[i];
      TENON_CHECK(given.defined() && !given.is_meta(),
                  "expected the input {} to be a tensor with elements", expected.name);
      TENON_CHECK(given.scalar_type() == expected.dtype || given.scalar_type() == file_dtypes[i],
                  "expected the input {} of dtype {}, got {}; convert it first", expected.name,
                  expected.dtype, given.scalar_type());
      TENON_CHECK(given.dim() == std::ssize(expected.example),
                  "expected the input {} to have {} dimensions, like {}, got shape {}",
                  expected.name, expected.example.size(), expected.example, given.sizes());
      sizes.insert(sizes.end(), given.sizes().begin(), given.sizes().end());
      if (!expected.is_tensor) sizes.push_back(given.item<int64_t>());
    }
    return sizes;
  }

  Graph compile_for(IntArrayRef sizes) const {
    Bindings bindings;
    Values inputs;
    for (const Slot slot : model.graph.inputs) {
      const Variable& input = model.graph[slot];
      const IntArrayRef own = sizes.slice(0, input.is_tensor ? input.example.size() : 1);
      sizes = sizes.slice(own.size());
      for (int64_t dim = 0; dim < std::ssize(own); ++dim)
        bindings[input.is_tensor ? size_name(input.name, dim) : input.name] = own[dim];
      inputs.push_back(
          input.is_tensor
              ? Value(empty_in_order(own, input.order, TensorOptions(input.dtype).device(kMeta)))
              : Value(own[0]));
    }
    model.guards.check(std::move(bindings));
    return compile(model.graph, inputs, device, switches);
  }

  std::shared_ptr<Plan> plan_for(TensorList inputs) {
    const std::vector<int64_t> sizes = sizes_of(inputs);
    // A recording holds the kernels that these switches chose.
    CacheKey key{IntArrayRef(sizes)};
    const Context& context = globalContext();
    for (const bool flag :
         {context.userEnabledMkldnn(), context.userEnabledCuDNN(), context.benchmarkCuDNN(),
          context.deterministicCuDNN(), context.allowTF32CuDNN(), context.allowTF32CuBLAS(),
          context.deterministicAlgorithms()})
      key.push_back(flag ? 1 : 0);
    const std::lock_guard lock(plans_mutex);
    return plans.get(key, [&] {
      TENON_CHECK(!detail::is_capturing(device),
                  "cannot plan for new input shapes while a graph is being captured; run the "
                  "program once before");
      return std::make_shared<Plan>(compile_for(sizes), device, switches);
    });
  }

  // Calls that update the buffers take turns, on the host and on the device.
  std::unique_lock<std::mutex> take_turn() {
    if (buffers.empty()) return {};
    std::unique_lock lock(buffers_mutex);
    if (device.is_cuda() && !detail::is_capturing(device)) {
      if (buffers_stream) cuda::Stream::current().wait(*buffers_stream);
      buffers_stream = cuda::Stream::current();
    }
    return lock;
  }

  // `check` sees the plan before any buffer changes.
  void run(
      TensorList inputs, Plan::Receiver receive, const Interpreter::Watcher* watcher = nullptr,
      FunctionRef<void(const Plan&)> check = [](const Plan&) {}) {
    const auto guard = enter(device);
    const std::shared_ptr<Plan> plan = plan_for(inputs);
    check(*plan);
    const std::unique_lock turn = take_turn();
    plan->run(inputs, receive, watcher);
  }

  const Device device;
  const Switches switches;

  Model model;
  std::vector<ScalarType> file_dtypes;
  std::vector<Shape> output_orders;
  std::mutex plans_mutex;
  LruCache<std::shared_ptr<Plan>> plans;
  std::vector<Buffer> buffers;
  std::mutex buffers_mutex;
  std::optional<cuda::Stream> buffers_stream;
};

Program Program::load(const std::string& path, const ProgramOptions& options) {
  auto state = std::make_shared<State>(path, options);
  const std::vector<std::string>& unsupported = state->model.info.unsupported;
  TENON_CHECK(unsupported.empty(),
              "cannot load {}: Tenon lacks {}; run_decompositions() before saving may replace them "
              "with operators that it has, and a plug-in can add custom ones",
              path, joined(unsupported));
  return Program(std::move(state));
}

ProgramInfo Program::inspect(const std::string& path, const ProgramOptions& options) {
  const State state(path, options);
  ProgramInfo info = state.model.info;
  if (!info.unsupported.empty()) return info;
  std::vector<int64_t> sizes;
  for (size_t i = 0; i < info.inputs.size(); ++i) {
    sizes.insert(sizes.end(), info.inputs[i].example.begin(), info.inputs[i].example.end());
    if (!state.model.graph[state.model.graph.inputs[i]].is_tensor)
      sizes.push_back(state.model.example_numbers[i]);
  }
  const auto guard = enter(state.device);
  const Graph graph = state.compile_for(sizes);
  for (const Node& node : graph.nodes) info.regions.push_back(describe(node));
  return info;
}

std::vector<std::string> Program::optimizations() {
  return {kOptimizationNames.begin(), kOptimizationNames.end()};
}

const std::vector<TensorInfo>& Program::inputs() const { return state_->model.info.inputs; }
const std::vector<TensorInfo>& Program::outputs() const { return state_->model.info.outputs; }
Device Program::device() const { return state_->device; }

std::vector<Tensor> Program::run(TensorList inputs) const {
  std::vector<Tensor> results;
  state_->run(inputs, [&](const Values& outputs, const std::vector<bool>& fresh) {
    for (size_t i = 0; i < outputs.size(); ++i) {
      const Tensor value = as_tensor(outputs[i]);
      const Shape& order = state_->output_orders[i];
      results.push_back(!value.defined() ? value
                        : fresh[i]
                            ? laid_out(value, order)
                            : empty_in_order(value.sizes(), order, value.options()).copy_(value));
    }
  });
  return results;
}

std::vector<Tensor> Program::run_named(const std::map<std::string, Tensor>& inputs) const {
  const std::vector<std::string> names = state_->input_names();
  for (const auto& [name, tensor] : inputs)
    TENON_CHECK(std::ranges::count(names, name) > 0,
                "there is no input named {}; the inputs are {}", name, joined(names));
  std::vector<Tensor> ordered;
  for (const std::string& name : names) {
    TENON_CHECK(inputs.contains(name), "the input {} is missing; the inputs are {}", name,
                joined(names));
    ordered.push_back(inputs.at(name));
  }
  return run(ordered);
}

void Program::run_into(TensorList inputs, TensorList outputs) const {
  TENON_CHECK(outputs.size() == this->outputs().size(), "expected {} outputs, got {}",
              this->outputs().size(), outputs.size());
  const auto check = [&](size_t i, const Tensor& result) {
    TENON_CHECK(
        !result.defined() || (outputs[i].defined() && outputs[i].sizes() == result.sizes() &&
                              outputs[i].scalar_type() == result.scalar_type()),
        "expected output {} to be {} of shape {}", i, result.scalar_type(), result.sizes());
  };
  const auto check_known_shapes = [&](const Plan& plan) {
    for (size_t i = 0; i < outputs.size(); ++i) check(i, plan.meta_of_output(i));
  };
  const auto receive = [&](const Values& results, const std::vector<bool>&) {
    for (size_t i = 0; i < results.size(); ++i) check(i, as_tensor(results[i]));
    for (size_t i = 0; i < results.size(); ++i) {
      if (const Tensor result = as_tensor(results[i]); result.defined()) outputs[i].copy_(result);
    }
  };
  state_->run(inputs, receive, nullptr, check_known_shapes);
}

std::vector<RegionInfo> Program::profile(TensorList inputs) const {
  std::vector<RegionInfo> regions;
  const auto time = [&](const Node& node, FunctionRef<void()> work) {
    std::optional<cuda::Timer> timer;
    if (device().is_cuda()) timer.emplace();
    const auto start = std::chrono::steady_clock::now();
    work();
    const std::chrono::duration<double> on_host = std::chrono::steady_clock::now() - start;
    const double seconds = timer ? timer->elapsed_seconds() : on_host.count();
    regions.emplace_back(describe(node)).seconds = seconds;
  };
  const Interpreter::Watcher watcher(time);
  state_->run(
      inputs, [](const Values&, const std::vector<bool>&) {}, &watcher);
  return regions;
}

void Program::reset() const {
  const auto guard = enter(device());
  const std::unique_lock turn = state_->take_turn();
  for (const State::Buffer& buffer : state_->buffers) buffer.value.copy_(buffer.initial);
}

}  // namespace tenon

#include "models.h"

#include <fmt/format.h>
#include <sys/resource.h>
#include <tenon/tenon.h>

#include <CLI/CLI.hpp>
#include <chrono>
#include <fstream>
#include <nlohmann/json.hpp>

namespace {

using tenon::Program;
using tenon::RegionInfo;
using tenon::Tensor;
using tenon::TensorInfo;
using Clock = std::chrono::steady_clock;

std::optional<tenon::ScalarType> dtype_named(const std::string& name) {
  for (const tenon::ScalarType dtype : tenon::scalar_types()) {
    if (name == tenon::dtype_name(dtype)) return dtype;
  }
  return std::nullopt;
}

std::vector<std::string> floating_dtype_names() {
  std::vector<std::string> names;
  for (const tenon::ScalarType dtype : tenon::scalar_types()) {
    if (tenon::isFloatingType(dtype)) names.emplace_back(tenon::dtype_name(dtype));
  }
  return names;
}

struct Request {
  tenon::ProgramOptions options() const { return {device, dtype_named(dtype), disable}; }

  std::string model, device = "cpu", dtype, inputs, outputs, trace;
  std::vector<std::string> disable;
  bool timed_engines = false, prints_graph = false;
  std::optional<bool> tf32;
  double seconds = 1;
};

std::string described(const TensorInfo& tensor) {
  if (!tensor.dtype) return tensor.name + ": None";
  std::vector<std::string> sizes;
  for (size_t dim = 0; dim < tensor.example.size(); ++dim) {
    const int64_t size = tensor.example[dim];
    sizes.push_back(!tensor.dynamic[dim] ? std::to_string(size)
                    : size < 0           ? "dynamic"
                                         : fmt::format("dynamic ({})", size));
  }
  return fmt::format("{}: {} [{}]", tensor.name, tenon::dtype_name(*tensor.dtype),
                     fmt::join(sizes, ", "));
}

std::string described(const RegionInfo& region) {
  return fmt::format("{:<11} {:<8} {}{}", region.kind, region.backend,
                     fmt::join(region.operators, " + "),
                     region.origin.empty() ? "" : "  in " + region.origin);
}

std::string described(const std::string& text) { return text; }

void print_section(const std::string& title, const auto& items) {
  if (!items.empty()) fmt::print("{}:\n", title);
  for (const auto& item : items) fmt::print("  {}\n", described(item));
}

void inspect(const Request& request) {
  const tenon::ProgramInfo info = Program::inspect(request.model, request.options());
  double elements = 0;
  for (const TensorInfo& weight : info.weights)
    elements +=
        std::accumulate(weight.example.begin(), weight.example.end(), 1.0, std::multiplies());
  fmt::print("Exported by PyTorch {}\n", info.torch_version);
  print_section("Inputs", info.inputs);
  print_section("Outputs", info.outputs);
  print_section(fmt::format("Weights ({} tensors, {:.0f} elements)", info.weights.size(), elements),
                info.weights);
  print_section(fmt::format("Regions ({})", info.regions.size()), info.regions);
  if (!info.why_not_replayed.empty()) fmt::print("Not replayed: {}\n", info.why_not_replayed);
  if (request.prints_graph) {
    fmt::print("Graph as read:\n{}", info.graph_as_read);
    if (!info.graph_as_planned.empty())
      fmt::print("Graph after the passes:\n{}", info.graph_as_planned);
  }
  print_section("Unsupported", info.unsupported);
  if (!info.unsupported.empty())
    throw tenon::Error("the model cannot run, as Tenon lacks what is listed as unsupported");
}

Program load(const Request& request, bool usual_tf32) {
  tenon::globalContext().setBenchmarkCuDNN(request.timed_engines);
  tenon::globalContext().setAllowTF32CuDNN(request.tf32.value_or(usual_tf32));
  return Program::load(request.model, request.options());
}

void run(const Request& request) {
  const auto inputs = request.inputs.empty() ? std::map<std::string, Tensor>()
                                             : tenon::load_safetensors(request.inputs);
  const std::vector<Tensor> results = load(request, /*usual_tf32=*/false).run_named(inputs);
  std::map<std::string, Tensor> outputs;
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i].defined()) outputs.emplace(std::to_string(i), results[i]);
  }
  tenon::save_safetensors(request.outputs, outputs);
}

// Integers are ones, which suit token ids and masks alike.
std::map<std::string, Tensor> example_inputs(const Program& program) {
  std::map<std::string, Tensor> inputs;
  for (const TensorInfo& input : program.inputs()) {
    const auto options = tenon::device(program.device()).dtype(input.dtype);
    inputs[input.name] = tenon::isFloatingType(input.dtype.value_or(tenon::kLong))
                             ? tenon::randn(input.example, options)
                             : tenon::ones(input.example, options);
  }
  return inputs;
}

// In the Trace Event format, with the regions end to end.
void write_trace(const std::string& path, const std::vector<RegionInfo>& regions) {
  nlohmann::json events = nlohmann::json::array();
  double start = 0;
  for (const RegionInfo& region : regions) {
    events.push_back({{"name", fmt::to_string(fmt::join(region.operators, " + "))},
                      {"cat", region.kind},
                      {"ph", "X"},
                      {"pid", 1},
                      {"tid", 1},
                      {"ts", start},
                      {"dur", 1e6 * region.seconds},
                      {"args", {{"backend", region.backend}, {"module", region.origin}}}});
    start += 1e6 * region.seconds;
  }
  std::ofstream file(path);
  file << nlohmann::json{{"traceEvents", events}} << std::endl;
  if (!file)
    throw tenon::Error("cannot write " + path + ": " + std::generic_category().message(errno));
}

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

void bench(const Request& request) {
  const Clock::time_point began = Clock::now();
  const Program program = load(request, /*usual_tf32=*/true);
  const double loading = seconds_since(began);
  const auto named = request.inputs.empty()
                         ? example_inputs(program)
                         : tenon::load_safetensors(request.inputs, program.device());
  const auto time = [&](size_t calls) {
    const Clock::time_point start = Clock::now();
    for (size_t call = 0; call < calls; ++call) program.run_named(named);
    if (program.device().is_cuda()) tenon::cuda::synchronize(program.device().index());
    return seconds_since(start) / static_cast<double>(calls);
  };
  const double first = time(1);
  time(2);
  std::vector<double> times;
  for (const auto start = Clock::now();
       times.size() < 3 || seconds_since(start) < request.seconds / 2;)
    times.push_back(time(1));
  std::ranges::sort(times);
  const double queued = time(times.size());
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  fmt::print("Load:       {:.3f} s, and {:.3f} s for the first call\n", loading, first);
  fmt::print("Latency:    {:.3f} ms at the median of {} calls, {:.3f} ms at the 90th percentile\n",
             1e3 * times[times.size() / 2], times.size(), 1e3 * times[times.size() * 9 / 10]);
  fmt::print("Throughput: {:.1f} calls/s, back to back\n", 1 / queued);
  fmt::print("Memory:     {:.0f} MB on the host at most",
             static_cast<double>(usage.ru_maxrss) * 1024 / 1e6);
  if (program.device().is_cuda())
    fmt::print(", {:.0f} MB reserved on the GPU",
               static_cast<double>(tenon::cuda::memory_reserved(program.device().index())) / 1e6);
  fmt::print("\n");

  std::vector<Tensor> inputs;
  for (const TensorInfo& input : program.inputs()) inputs.push_back(named.at(input.name));
  const std::string obstacle = program.why_not_replayed(inputs);
  fmt::print("Replayed:   {}\n", obstacle.empty() ? "yes" : "no, as " + obstacle);
  std::vector<RegionInfo> regions = program.profile(inputs);
  if (!request.trace.empty()) write_trace(request.trace, regions);
  std::ranges::sort(regions, std::greater(), &RegionInfo::seconds);
  regions.resize(std::min<size_t>(regions.size(), 10));
  fmt::print("Costliest regions, each run alone:\n");
  for (const RegionInfo& region : regions)
    fmt::print("  {:9.3f} ms  {}\n", 1e3 * region.seconds, described(region));
}

}  // namespace

void add_plugin_option(CLI::App& command) {
  const auto load = [](const std::vector<std::string>& paths) {
    for (const std::string& path : paths) tenon::load_library(path);
  };
  command
      .add_option_function<std::vector<std::string>>(
          "--plugin", load, "A library of further operators. May be repeated.")
      ->allow_extra_args(false);
}

void add_model_commands(CLI::App& app) {
  const auto request = std::make_shared<Request>();
  const auto add = [&](const char* name, const char* summary, void (*action)(const Request&)) {
    CLI::App* command = app.add_subcommand(name, summary);
    command->add_option("model", request->model, "A file from torch.export.save.")->required();
    command->add_option("--device", request->device, "cpu, cuda or cuda:N.")->capture_default_str();
    command->add_option("--dtype", request->dtype, "The default is the file's.")
        ->check(CLI::IsMember(floating_dtype_names()));
    command->add_option("--disable", request->disable, "Optimisations to leave out.")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->check(CLI::IsMember(Program::optimizations()));
    add_plugin_option(*command);
    command->callback([request, action] { action(*request); });
    return command;
  };
  add("inspect", "Show a model's inputs, outputs, weights and regions, or what it lacks.", inspect)
      ->add_flag("--graph", request->prints_graph, "Print the graph before and after the passes.");
  CLI::App* runner = add("run", "Run a model on the tensors of a file.", run);
  runner
      ->add_option("--outputs", request->outputs,
                   "The .safetensors file to write. Its tensors are named 0, 1...")
      ->required();
  CLI::App* timer = add("bench", "Time a model, on random inputs unless some are given.", bench);
  timer->add_option("--seconds", request->seconds, "The time to spend.")->capture_default_str();
  timer->add_option("--trace", request->trace, "A JSON file to write, which Perfetto opens.");
  for (CLI::App* command : {runner, timer}) {
    command->add_option("--inputs", request->inputs,
                        "A .safetensors file with each input by name.");
    command->add_flag("--cudnn-benchmark", request->timed_engines,
                      "Time cuDNN's engines, and take the fastest.");
    command->add_flag("--tf32,!--no-tf32", request->tf32,
                      "Whether float32 convolutions on a GPU may use TF32. By default bench lets "
                      "them, and run does not.");
  }
}

// tenon-bench: times workloads. docs/performance.md gives the method.
#include <benchmark/benchmark.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <chrono>
#include <iostream>
#include <map>
#include <thread>
#include <utility>

#include "workloads.h"

namespace tenon::bench {
namespace {

const std::map<std::string, ScalarType> kDtypes = {
    {"bfloat16", kBFloat16}, {"float16", kHalf}, {"float32", kFloat}, {"float64", kDouble}};

// A GPU at its power limit runs slower, so no timing may inherit the load of the one before.
constexpr std::chrono::milliseconds kRest{100};

struct Case {
  const Workload* workload;
  Sizes sizes;
  TensorOptions options;
};

struct Measurement {
  double seconds;
  double bytes;  // This counts one read of each input and one write of each output.
  double operations;
};

double median_of_rounds(double least_seconds, const auto& round) {
  constexpr size_t kLeastRounds = 5;
  std::vector<double> times;
  for (double total = 0; times.size() < kLeastRounds || total < least_seconds;
       total += times.back())
    times.push_back(round());
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

Measurement measure(const Case& one, double least_seconds) {
  const Workload& workload = *one.workload;
  std::array<Tensors, 4> sets;  // The calls take these in turn, so that no cache holds them.
  for (Tensors& set : sets) set = workload.make_inputs(one.sizes, one.options);
  Measurement result{};
  for (const Tensors& tensors : {sets[0], workload.run(sets[0])}) {
    for (const Tensor& tensor : tensors) result.bytes += static_cast<double>(tensor.nbytes());
  }
  if (workload.operations != nullptr)
    result.operations = workload.operations(sets[0]) * static_cast<double>(sets[0][0].numel());

  const bool cpu = one.options.device().is_cpu();
  const size_t calls = cpu ? sets.size() : 2 * sets.size();
  const auto call_all = [&] {
    for (size_t call = 0; call < calls; ++call) workload.run(sets[call % sets.size()]);
  };
  std::optional<cuda::Graph> graph;  // It keeps the host's cost out of the time.
  if (!cpu) graph.emplace().capture(call_all);
  const auto round = [&] {
    if (cpu) {
      const auto start = std::chrono::steady_clock::now();
      call_all();
      return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    }
    graph->replay();  // The GPU is then busy while the timed replay is queued.
    cuda::Timer timer;
    graph->replay();
    return timer.elapsed_seconds();
  };
  if (!cpu) {
    cuda::synchronize();
    std::this_thread::sleep_for(kRest);
  }
  result.seconds = median_of_rounds(least_seconds, round) / static_cast<double>(calls);
  return result;
}

// Returns the roofline time, which is the least that the device's copy bandwidth and GEMM rate
// allow.
double floor_seconds(const Measurement& work, TensorOptions options) {
  static const Workload copy{"copy",
                             {8192, 8192},
                             [](const Tensor& x) { return Tensors{x}; },
                             [](const Tensors& x) { return Tensors{x[0].clone()}; }};
  static std::map<std::string, Measurement> ceilings;
  const auto ceiling = [&](const Workload& workload, TensorOptions with) {
    const std::string key = workload.name + with.device().str() + with.dtype().name();
    if (!ceilings.contains(key))
      ceilings[key] = measure({&workload, workload.sizes_on(with.device()), with}, 0.02);
    return ceilings[key];
  };
  const Measurement moved = ceiling(copy, options.dtype(kFloat));
  const double moving = work.bytes / moved.bytes * moved.seconds;
  if (work.operations == 0) return moving;
  const std::vector<Workload> all = workloads();
  const Measurement multiplied =
      ceiling(*std::ranges::find(all, "matmul", &Workload::name), options);
  return std::max(moving, work.operations / multiplied.operations * multiplied.seconds);
}

std::string name_of(const Case& one) {
  const auto dtype = std::ranges::find_if(
      kDtypes, [&](const auto& entry) { return one.options.dtype() == entry.second; });
  std::string name = one.workload->name + "/" + one.options.device().str() + "/" + dtype->first;
  char separator = '/';
  for (const int64_t size : one.sizes) name += std::exchange(separator, 'x') + std::to_string(size);
  return name;
}

void add(const Case& one, double least_seconds, bool& failed) {
  const auto report = [=, &failed](benchmark::State& state) {
    try {
      const Measurement result = measure(one, least_seconds);
      state.counters["GB/s"] = result.bytes / result.seconds / 1e9;
      if (result.operations > 0)
        state.counters["TFLOP/s"] = result.operations / result.seconds / 1e12;
      state.counters["%floor"] = 100 * floor_seconds(result, one.options) / result.seconds;
      while (state.KeepRunning()) state.SetIterationTime(result.seconds);
    } catch (const Error& error) {
      std::cerr << "tenon-bench: " << error.what() << '\n';
      state.SkipWithError(error.what());
      failed = true;
    }
  };
  benchmark::RegisterBenchmark(name_of(one).c_str(), report)
      ->Unit(benchmark::kMicrosecond)
      ->UseManualTime()
      ->Iterations(1);
}

// Google Benchmark's own table has columns that say nothing here.
class Table : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context&) override {
    std::printf("%-56s %10s %8s %8s %8s\n", "workload", "us", "GB/s", "TFLOP/s", "% floor");
    return true;
  }

  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      std::printf("%-56s ", run.run_name.function_name.c_str());
      if (!run.counters.contains("%floor")) {
        std::printf("failed\n");
        continue;
      }
      std::printf("%10.1f %8.0f ", run.GetAdjustedRealTime(), run.counters.at("GB/s").value);
      run.counters.contains("TFLOP/s") ? std::printf("%8.2f", run.counters.at("TFLOP/s").value)
                                       : std::printf("%8s", "");
      std::printf(" %8.0f\n", run.counters.at("%floor").value);
    }
    std::fflush(stdout);
  }
};

int run(int argc, char** argv) {
  const std::vector<Workload> all = workloads();
  std::vector<std::string> known, names;
  for (const Workload& workload : all) known.push_back(workload.name);
  std::string device_name = cuda::is_available() ? "cuda" : "cpu";
  std::string dtype;
  Sizes sizes;
  bool awkward = false, json = false, without_cudnn = false, without_onednn = false;
  double least_seconds = 0.05;
  CLI::App app("Times Tenon's operators. Google Benchmark's --benchmark_* flags work too.",
               "tenon-bench");
  app.add_option("workloads", names, "The default is all.")->check(CLI::IsMember(known));
  app.add_option("--device", device_name, "cpu or cuda.")->capture_default_str();
  app.add_option("--dtype", dtype, "The default is the workload's.")->check(CLI::IsMember(kDtypes));
  auto* size_option = app.add_option("--size", sizes, "Of the first input, such as 2048x1000.")
                          ->delimiter('x')
                          ->allow_extra_args(false)
                          ->check(CLI::PositiveNumber);
  app.add_flag("--awkward", awkward, "Take smaller, odd sizes.")->excludes(size_option);
  app.add_flag("--no-cudnn", without_cudnn, "Use the native kernels.");
  app.add_flag("--no-onednn", without_onednn, "Use the native kernels and BLAS.");
  app.add_option("--seconds", least_seconds, "The least time to spend on each.")
      ->capture_default_str();
  app.add_flag("--json", json, "Print JSON.");
  // Google Benchmark takes its flags out, but would answer --help itself.
  if (std::none_of(argv, argv + argc, [](std::string_view word) { return word == "--help"; }))
    benchmark::Initialize(&argc, argv);
  CLI11_PARSE(app, argc, argv);

  globalContext().setBenchmarkCuDNN(true);
  globalContext().setUserEnabledCuDNN(!without_cudnn);
  globalContext().setUserEnabledMkldnn(!without_onednn);
  const Device device(device_name);
  if (device.is_meta()) throw Error("expected --device to be cpu or cuda, got meta");
  bool failed = false;
  for (const Workload& workload : all) {
    if (!names.empty() && std::ranges::find(names, workload.name) == names.end()) continue;
    if (!sizes.empty() && sizes.size() != workload.sizes.size())
      throw Error("expected a --size of " + std::to_string(workload.sizes.size()) +
                  " numbers for " + workload.name);
    const ScalarType usual = device.is_cpu() ? kFloat : workload.dtype;
    add({&workload,
         !sizes.empty() ? sizes
         : awkward      ? workload.awkward()
                        : workload.sizes_on(device),
         TensorOptions(device).dtype(dtype.empty() ? usual : kDtypes.at(dtype))},
        least_seconds, failed);
  }
  Table table;
  benchmark::JSONReporter as_json;
  const size_t count = benchmark::RunSpecifiedBenchmarks(
      json ? static_cast<benchmark::BenchmarkReporter*>(&as_json) : &table);
  return count == 0 || failed ? 1 : 0;
}

}  // namespace
}  // namespace tenon::bench

int main(int argc, char** argv) try {
  return tenon::bench::run(argc, argv);
} catch (const std::exception& error) {
  std::cerr << "tenon-bench: " << error.what() << '\n';
  return 1;
}

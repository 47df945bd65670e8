// tenon-bench: times each workload on each device. docs/performance.md gives the method.
#include <benchmark/benchmark.h>

#include <array>
#include <utility>

#include "workloads.h"

namespace tenon::bench {
namespace {

constexpr int kInputSets = 4;  // Taken in turn, so that no cache holds them.
using InputSets = std::array<Tensors, kInputSets>;

void time_on_cpu(benchmark::State& state, const Workload& workload, const InputSets& sets) {
  size_t next = 0;
  for ([[maybe_unused]] auto iteration : state) workload.run(sets[next++ % kInputSets]);
}

// A graph keeps the host's cost out of the time.
void time_on_gpu(benchmark::State& state, const Workload& workload, const InputSets& sets) {
  constexpr int kCalls = 4 * kInputSets;
  cuda::Graph graph;
  graph.capture([&] {
    for (int call = 0; call < kCalls; ++call) workload.run(sets[call % kInputSets]);
  });
  graph.replay();
  while (state.KeepRunningBatch(kCalls)) {
    cuda::Timer timer;
    graph.replay();
    state.SetIterationTime(timer.elapsed_seconds());
  }
}

void measure(benchmark::State& state, const Workload& workload, Device device) try {
  InputSets sets;
  for (Tensors& set : sets) set = workload.make_inputs(device);
  double bytes = 0;  // Each input read once, and each output written once.
  for (const Tensors& tensors : {sets[0], workload.run(sets[0])}) {
    for (const Tensor& tensor : tensors) bytes += static_cast<double>(tensor.nbytes());
  }
  (device.is_cpu() ? time_on_cpu : time_on_gpu)(state, workload, sets);
  state.counters["bytes"] = {bytes, benchmark::Counter::kIsIterationInvariantRate};
  if (workload.operations == nullptr) return;
  state.counters["flop"] = {workload.operations(sets[0]) * static_cast<double>(sets[0][0].numel()),
                            benchmark::Counter::kIsIterationInvariantRate};
} catch (const Error& error) {
  state.SkipWithError(error.what());
}

void add(const Workload& workload, Device device) {
  std::string name = workload.name + "/" + device.str() +
                     (workload.dtype_on(device) == kFloat ? "/float32" : "/bfloat16");
  char separator = '/';
  for (const int64_t size : workload.sizes_on(device))
    name += std::exchange(separator, 'x') + std::to_string(size);
  auto* added = benchmark::RegisterBenchmark(name.c_str(), measure, workload, device)
                    ->Unit(benchmark::kMicrosecond);
  device.is_cpu() ? added->UseRealTime() : added->UseManualTime();
}

}  // namespace
}  // namespace tenon::bench

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 1;
  tenon::globalContext().setBenchmarkCuDNN(true);
  for (const tenon::bench::Workload& workload : tenon::bench::workloads()) {
    tenon::bench::add(workload, tenon::kCPU);
    if (tenon::cuda::is_available()) tenon::bench::add(workload, tenon::kCUDA);
  }
  return benchmark::RunSpecifiedBenchmarks() > 0 ? 0 : 1;
}

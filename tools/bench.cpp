#include "bench.h"

#include <fmt/format.h>
#include <sys/resource.h>
#include <tenon/tenon.h>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <nlohmann/json.hpp>

#include "inspect.h"

namespace {

using tenon::Program;
using tenon::RegionInfo;
using tenon::Tensor;
using tenon::TensorInfo;
using Clock = std::chrono::steady_clock;

// Writes the Trace Event format, in which each region starts when the previous one ends.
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
  file << nlohmann::json{{"traceEvents", events}} << '\n' << std::flush;
  if (!file)
    throw tenon::Error("cannot write " + path + ": " + std::generic_category().message(errno));
}

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

}  // namespace

void bench(const Request& request) {
  const Clock::time_point began = Clock::now();
  const Program program = request.load(/*default_tf32=*/true);
  const double loading = seconds_since(began);
  const auto named = request.given_or_random_inputs(program);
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

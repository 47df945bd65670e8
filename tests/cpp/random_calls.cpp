// Every operator, called with random arguments, gives a result or a tenon::Error. The calls run in
// child processes, so that one run reports every operator that crashes or hangs.
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <atomic>
#include <iostream>

#include "environment.h"
#include "random_arguments.h"

namespace tenon::test {
namespace {

constexpr int kMostJobs = 64;
constexpr unsigned kPatience = 120;  // One call may take this many seconds.

struct Options {
  int64_t calls = 50'000;
  uint64_t seed = 0;
  int jobs = 2;
  std::string device = "cpu", only;
};

struct Shared {
  std::atomic<size_t> next_operator, calls, results, operators_with_results;
  char in_progress[kMostJobs][2048];
};

// Reads every element, unless there are very many.
void touch(const Value& value) {
  if (const auto* list = value.get_if<Value::List>()) std::ranges::for_each(*list, touch);
  const auto* tensor = value.get_if<Tensor>();
  if (tensor != nullptr && !tensor->is_meta() && tensor->numel() < 1 << 20)
    (tensor->scalar_type() == kBool ? tensor->view(kByte) : *tensor).clone();
}

// Makes the call, and returns its error message, which is empty if it succeeded.
std::string attempt(std::string_view name, const Keywords& arguments, Device device) {
  std::string message;
  try {
    std::ranges::for_each(call(name, {}, arguments), touch);
  } catch (const Error& error) {
    message = error.what();
  }
  try {
    if (device.is_cuda()) cuda::synchronize();
  } catch (const Error& error) {
    message = error.what();
  }
  for (const char* fault : {"internal error", "failed with cudaError", "NVRTC_ERROR"}) {
    if (message.find(fault) != std::string::npos) throw std::logic_error(message);
  }
  return message;
}

[[noreturn]] void work(const Options& options, const std::vector<OperatorInfo>& chosen,
                       Shared& shared, int job) {
  const Device device(options.device);
  // A limit on memory makes a size of 2^31 fail at once.
  const rlim_t limit = process_bytes("VmData") + (rlim_t{3} << 29);
  const rlimit memory{limit, limit};
  if (device.is_cpu()) setrlimit(RLIMIT_DATA, &memory);
  set_num_threads(1);
  set_host_cache_limit(0);
  for (size_t index = 0; (index = shared.next_operator++) < chosen.size();) {
    const std::string name(chosen[index].name);
    RandomArguments arguments(chosen[index].schema, std::hash<std::string>()(name) + options.seed,
                              device);
    size_t results = 0;
    for (int64_t count = 0; count * std::ssize(chosen) < options.calls; ++count) {
      std::snprintf(shared.in_progress[job], sizeof(shared.in_progress[job]), "%s %s", name.c_str(),
                    arguments.describe().c_str());
      alarm(kPatience);
      const std::string error = attempt(name, arguments.make(), device);
      results += error.empty() ? 1 : 0;
      ++shared.calls;
      arguments.advance(error);
    }
    shared.results += results;
    shared.operators_with_results += results > 0 ? 1 : 0;
  }
  std::exit(0);
}

int run(const Options& options) {
  std::vector<OperatorInfo> chosen = operators();
  std::erase_if(chosen,
                [&](const OperatorInfo& each) { return !each.name.starts_with(options.only); });
  auto& shared = *new (mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE,
                            MAP_SHARED | MAP_ANONYMOUS, -1, 0)) Shared{};
  std::map<pid_t, int> jobs;
  const auto start = [&](int job) {
    const pid_t child = fork();
    if (child == 0) work(options, chosen, shared, job);
    jobs[child] = job;
  };
  for (int job = 0; job < options.jobs; ++job) start(job);
  int failures = 0;
  for (int status = 0, child = 0; (child = wait(&status)) > 0;) {
    if (status == 0) continue;
    ++failures;
    const bool hung = WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM;
    std::cerr << (hung ? "HUNG: " : "CRASHED: ") + std::string(shared.in_progress[jobs[child]]) +
                     '\n';
    if (shared.next_operator < chosen.size()) start(jobs[child]);
  }
  std::cout << shared.calls << " calls gave " << shared.results << " results, from "
            << shared.operators_with_results << " of " << chosen.size() << " overloads, and "
            << failures << " failures\n";
  // Most operators must give some result, since errors alone would not exercise the kernels.
  return failures == 0 && 2 * shared.operators_with_results > chosen.size() ? 0 : 1;
}

}  // namespace
}  // namespace tenon::test

int main(int argc, char** argv) {
  tenon::test::Options options;
  CLI::App app("Calls every operator with random arguments.");
  app.add_option("--calls", options.calls, "In all.")->capture_default_str();
  app.add_option("--seed", options.seed);
  app.add_option("--jobs", options.jobs)->check(CLI::Range(1, tenon::test::kMostJobs));
  app.add_option("--device", options.device)->capture_default_str();
  app.add_option("--only", options.only, "The start of the operators' names.");
  CLI11_PARSE(app, argc, argv);
  return tenon::test::run(options);
}

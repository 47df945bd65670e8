#include "core/parallel.h"

#include <omp.h>
#include <tenon/context.h>

#include <atomic>

#include "core/check.h"
#include "core/os/cpu_quota.h"
#include "core/os/process.h"

namespace tenon {
namespace {

constinit std::atomic<int> chosen_threads = 0;

// OpenMP's threads do not survive a fork, and a region in the child would wait for them for ever.
constinit std::atomic<bool> forked = false;

}  // namespace

int get_num_threads() {
  static const int initial = [] {
    call_in_forked_child([] { forked = true; });
    const int threads = omp_get_max_threads();
    return std::getenv("OMP_NUM_THREADS") != nullptr
               ? threads
               : std::min(threads, cpu_quota().value_or(threads));
  }();
  if (forked) return 1;
  const int chosen = chosen_threads;
  return chosen > 0 ? chosen : initial;
}

void set_num_threads(int count) {
  TENON_CHECK(count > 0, "set_num_threads: expected a positive count, got {}", count);
  chosen_threads = count;
}

void parallel_for(int64_t count, int64_t grain, FunctionRef<void(int64_t, int64_t)> work) {
  if (count <= 0) return;
  const int64_t parts = count < 2 * grain ? 1 : std::min<int64_t>(get_num_threads(), count / grain);
  if (parts == 1 || omp_in_parallel() != 0) return work(0, count);

  std::exception_ptr failure;
  std::atomic_flag failed;
  const auto start = [&](int64_t part) {
    return count / parts * part + std::min(part, count % parts);
  };
  // The team keeps one size, because OpenMP ends and starts threads when it changes.
#pragma omp parallel for num_threads(get_num_threads()) schedule(static, 1)
  for (int64_t part = 0; part < parts; ++part) {
    try {
      work(start(part), start(part + 1));
    } catch (...) {
      if (!failed.test_and_set()) failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

ThreadLimit::ThreadLimit() : previous_(omp_get_max_threads()) {
  omp_set_num_threads(omp_in_parallel() != 0 ? 1 : get_num_threads());
}

ThreadLimit::~ThreadLimit() { omp_set_num_threads(previous_); }

}  // namespace tenon

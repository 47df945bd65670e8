// Splitting a range over the CPU's threads.
#pragma once

#include <cstdint>

#include "core/function_ref.h"

namespace tenon {

/// A thread is worth waking for this many simple element operations.
inline constexpr int64_t kGrain = 32768;

/// Returns the fewest items that are worth a thread, when each costs `cost` element operations.
constexpr int64_t grain_for(int64_t cost) { return cost >= kGrain ? 1 : kGrain / (cost + 1) + 1; }

/// Calls `work(begin, end)` on disjoint parts of [0, count), each of about `grain` items or more.
/// Small or nested work stays on the caller's thread. An exception from a part is rethrown.
void parallel_for(int64_t count, int64_t grain, FunctionRef<void(int64_t, int64_t)> work);

/// Limits the OpenMP regions that this thread starts, including those of BLAS, to get_num_threads()
/// threads for a scope.
class ThreadLimit {
 public:
  ThreadLimit();
  ThreadLimit(const ThreadLimit&) = delete;
  ThreadLimit& operator=(const ThreadLimit&) = delete;
  ~ThreadLimit();

 private:
  int previous_;
};

}  // namespace tenon

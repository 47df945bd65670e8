// The plans of one program, by the sizes of their inputs.
#pragma once

#include "core/lru_cache.h"
#include "core/os/fork_safe_mutex.h"
#include "program/runtime/plan.h"

namespace tenon::program {

/// Many threads may use it at once. A thread that builds a plan holds up only those that need the
/// same one.
class PlanCache {
 public:
  explicit PlanCache(size_t capacity) : plans_(capacity) {}

  /// Returns null if there is no plan for the key.
  std::shared_ptr<Plan> find(const CacheKey& key);
  /// Returns the plan for the key, from `build` unless another thread has built it meanwhile.
  std::shared_ptr<Plan> find_or_build(const CacheKey& key,
                                      FunctionRef<std::shared_ptr<Plan>()> build);

 private:
  std::shared_ptr<std::mutex> builder_lock(const CacheKey& key);

  ForkSafeMutex mutex_;
  LruCache<std::shared_ptr<Plan>> plans_;
  /// The thread that builds a plan holds the lock for its key.
  std::unordered_map<CacheKey, std::weak_ptr<std::mutex>, CacheKeyHash> building_;
  int process_ = 0;  ///< The threads behind `building_` live in this process.
};

}  // namespace tenon::program

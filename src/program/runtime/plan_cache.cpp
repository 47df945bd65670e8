#include "program/runtime/plan_cache.h"

#include <utility>

#include "core/os/process.h"

namespace tenon::program {

std::shared_ptr<Plan> PlanCache::find(const CacheKey& key) {
  const std::lock_guard lock(mutex_);
  const std::shared_ptr<Plan>* found = plans_.find(key);
  return found != nullptr ? *found : nullptr;
}

std::shared_ptr<std::mutex> PlanCache::builder_lock(const CacheKey& key) {
  const std::lock_guard lock(mutex_);
  // A forked child has none of its parent's other threads, so it must not wait for them.
  if (std::exchange(process_, process_id()) != process_id()) building_.clear();
  std::erase_if(building_, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<std::mutex> found = building_[key].lock();
  if (found == nullptr) building_[key] = found = std::make_shared<std::mutex>();
  return found;
}

std::shared_ptr<Plan> PlanCache::find_or_build(const CacheKey& key,
                                               FunctionRef<std::shared_ptr<Plan>()> build) {
  const std::shared_ptr<std::mutex> builder = builder_lock(key);
  const std::lock_guard building(*builder);
  if (std::shared_ptr<Plan> plan = find(key)) return plan;
  std::shared_ptr<Plan> plan = build();
  std::optional<std::shared_ptr<Plan>> evicted;  // Destroying it is slow, so it outlives the lock.
  const std::lock_guard lock(mutex_);
  evicted = plans_.insert(key, plan);
  return plan;
}

}  // namespace tenon::program

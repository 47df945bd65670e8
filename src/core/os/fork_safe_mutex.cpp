#include "core/os/fork_safe_mutex.h"

#include <pthread.h>

#include <array>
#include <unordered_set>

namespace tenon {
namespace {

// Holds the mutexes of one level that exist.
struct Registry {
  std::mutex mutex;
  std::unordered_set<ForkSafeMutex*> members;
};

void lock_all();
void unlock_all();

// The registries are in the order of locking, with the outer level first.
std::array<Registry, 2>& registries() {
  static auto* const instance = [] {
    pthread_atfork(lock_all, unlock_all, unlock_all);
    return new std::array<Registry, 2>;
  }();
  return *instance;
}

void lock_all() {
  for (Registry& registry : registries()) {
    registry.mutex.lock();
    for (ForkSafeMutex* member : registry.members) member->lock();
  }
}

void unlock_all() {
  for (Registry& registry : registries()) {
    for (ForkSafeMutex* member : registry.members) member->unlock();
    registry.mutex.unlock();
  }
}

}  // namespace

ForkSafeMutex::ForkSafeMutex(Level level) : level_(level) {
  Registry& registry = registries()[level_];
  const std::lock_guard lock(registry.mutex);
  registry.members.insert(this);
}

ForkSafeMutex::~ForkSafeMutex() {
  Registry& registry = registries()[level_];
  const std::lock_guard lock(registry.mutex);
  registry.members.erase(this);
}

}  // namespace tenon

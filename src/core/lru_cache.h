// A bounded cache for plans and kernels.
#pragma once

#include <bit>
#include <list>
#include <unordered_map>

#include "core/small_vector.h"

namespace tenon {

/// Everything that a cached value depends on, as numbers.
using CacheKey = SmallVector<int64_t, 64>;

struct CacheKeyHash {
  size_t operator()(const CacheKey& key) const {
    uint64_t hash = key.size();
    for (const int64_t word : key) hash = (std::rotl(hash, 23) ^ word) * 0x9e3779b97f4a7c15U;
    return hash;
  }
};

/// Drops the value that was used longest ago. For one thread.
template <class Value>
class LruCache {
 public:
  explicit LruCache(size_t capacity) : capacity_(capacity) {}

  /// The value for `key`, from `make()` if it is absent. It stays valid until the next call.
  template <class Make>
  Value& get(const CacheKey& key, Make&& make) {
    if (const auto found = entries_.find(key); found != entries_.end()) {
      recent_.splice(recent_.begin(), recent_, found->second.place);
      return found->second.value;
    }
    const auto added = entries_.emplace(key, Entry{make(), {}}).first;
    recent_.push_front(&added->first);
    added->second.place = recent_.begin();
    if (entries_.size() > capacity_) {
      entries_.erase(entries_.find(*recent_.back()));
      recent_.pop_back();
    }
    return added->second.value;
  }

 private:
  struct Entry {
    Value value;
    std::list<const CacheKey*>::iterator place;
  };

  size_t capacity_;
  std::unordered_map<CacheKey, Entry, CacheKeyHash> entries_;
  std::list<const CacheKey*> recent_;
};

}  // namespace tenon

// A bounded cache for plans and kernels.
#pragma once

#include <bit>
#include <list>
#include <optional>
#include <unordered_map>

#include "core/small_vector.h"

namespace tenon {

/// A key holds everything that a cached value depends on, as numbers.
using CacheKey = SmallVector<int64_t, 64>;

struct CacheKeyHash {
  size_t operator()(const CacheKey& key) const {
    uint64_t hash = key.size();
    for (const int64_t word : key) hash = (std::rotl(hash, 23) ^ word) * 0x9e3779b97f4a7c15U;
    return hash;
  }
};

/// When it is full, this cache evicts the least recently used value. It is not thread-safe.
template <class Value>
class LruCache {
 public:
  explicit LruCache(size_t capacity) : capacity_(capacity) {}

  /// Returns the value for `key`, or null. It stays valid until the next insertion.
  Value* find(const CacheKey& key) {
    const auto found = entries_.find(key);
    if (found == entries_.end()) return nullptr;
    recent_.splice(recent_.begin(), recent_, found->second.position);
    return &found->second.value;
  }

  /// Adds the value for a key that is absent. Returns the value that this evicts, if any.
  std::optional<Value> insert(const CacheKey& key, Value value) {
    const auto added = entries_.emplace(key, Entry{std::move(value), {}}).first;
    recent_.push_front(&added->first);
    added->second.position = recent_.begin();
    if (entries_.size() <= capacity_) return std::nullopt;
    auto oldest = entries_.extract(*recent_.back());
    recent_.pop_back();
    return std::move(oldest.mapped().value);
  }

  /// Returns the value for `key`, from `make()` if it is absent.
  template <class Make>
  Value& get(const CacheKey& key, Make&& make) {
    if (Value* found = find(key)) return *found;
    insert(key, make());
    return *find(key);
  }

 private:
  struct Entry {
    Value value;
    std::list<const CacheKey*>::iterator position;
  };

  size_t capacity_;
  std::unordered_map<CacheKey, Entry, CacheKeyHash> entries_;
  std::list<const CacheKey*> recent_;
};

}  // namespace tenon

// A dictionary that keeps the order in which its items came.
#pragma once

#include <tenon/error.h>

#include <map>
#include <vector>

namespace tenon {

template <class Key, class Value>
class OrderedDict {
 public:
  class Item {
   public:
    Item(Key key, Value value) : pair_(std::move(key), std::move(value)) {}

    const Key& key() const { return pair_.first; }
    Value& value() { return pair_.second; }
    const Value& value() const { return pair_.second; }
    Value& operator*() { return value(); }
    const Value& operator*() const { return value(); }
    Value* operator->() { return &value(); }
    const Value* operator->() const { return &value(); }
    const std::pair<Key, Value>& pair() const { return pair_; }

   private:
    std::pair<Key, Value> pair_;
  };

  OrderedDict() = default;
  OrderedDict(std::initializer_list<Item> items) {
    for (const Item& item : items) insert(item.key(), item.value());
  }

  /// Throws if the key is taken.
  Value& insert(Key key, Value value) {
    if (!positions_.emplace(key, items_.size()).second)
      throw Error(named(key) + " is already defined");
    return *items_.emplace_back(std::move(key), std::move(value));
  }
  void erase(const Key& key) {
    const size_t position = position_of(key);
    positions_.erase(key);
    items_.erase(items_.begin() + position);
    for (auto& [other, place] : positions_) place -= place > position ? 1 : 0;
  }
  void clear() { *this = {}; }

  bool contains(const Key& key) const { return positions_.contains(key); }
  /// These return null for a missing key.
  Value* find(const Key& key) { return contains(key) ? &(*this)[key] : nullptr; }
  const Value* find(const Key& key) const { return contains(key) ? &(*this)[key] : nullptr; }
  /// These throw for one.
  Value& operator[](const Key& key) { return *items_[position_of(key)]; }
  const Value& operator[](const Key& key) const { return *items_[position_of(key)]; }
  Item& operator[](size_t index) { return items_.at(index); }
  const Item& operator[](size_t index) const { return items_.at(index); }

  size_t size() const { return items_.size(); }
  bool is_empty() const { return items_.empty(); }
  auto begin() { return items_.begin(); }
  auto end() { return items_.end(); }
  auto begin() const { return items_.begin(); }
  auto end() const { return items_.end(); }
  const Item& front() const { return items_.front(); }
  const Item& back() const { return items_.back(); }
  const std::vector<Item>& items() const { return items_; }
  std::vector<Key> keys() const { return listed<Key>(&Item::key); }
  std::vector<Value> values() const { return listed<Value>(&Item::value); }
  std::vector<std::pair<Key, Value>> pairs() const {
    return listed<std::pair<Key, Value>>(&Item::pair);
  }

 private:
  static std::string named(const Key& key) {
    if constexpr (std::is_convertible_v<Key, std::string>)
      return "the name '" + std::string(key) + "'";
    return "the key";
  }

  size_t position_of(const Key& key) const {
    const auto found = positions_.find(key);
    if (found == positions_.end()) throw Error(named(key) + " is not defined");
    return found->second;
  }

  template <class T>
  std::vector<T> listed(const T& (Item::*part)() const) const {
    std::vector<T> parts;
    parts.reserve(size());
    for (const Item& item : items_) parts.push_back((item.*part)());
    return parts;
  }

  std::vector<Item> items_;
  std::map<Key, size_t> positions_;
};

}  // namespace tenon

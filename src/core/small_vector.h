// A vector that keeps its first few elements inline, so that shapes cost no allocation.
#pragma once

#include <tenon/array_ref.h>

#include <algorithm>
#include <cstring>

#include "core/os/compiler.h"

namespace tenon {

template <class T, size_t kInline>
class SmallVector {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  using value_type = T;

  SmallVector() {}  // NOLINT(modernize-use-equals-default): `{}` must not zero the inline space.
  explicit SmallVector(size_t count, T value) { resize(count, value); }
  SmallVector(ArrayRef<T> values) { append(values); }
  SmallVector(std::initializer_list<T> values) { append(values); }
  SmallVector(const SmallVector& other) { append(other); }
  SmallVector& operator=(const SmallVector& other) {
    if (this != &other) {
      size_ = 0;
      append(other);
    }
    return *this;
  }
  ~SmallVector() { delete[] heap_; }

  operator ArrayRef<T>() const { return {data(), size_}; }
  friend bool operator==(const SmallVector& left, const SmallVector& right) {
    return ArrayRef<T>(left).equals(right);
  }

  T* data() { return heap_ != nullptr ? heap_ : inline_.items; }
  const T* data() const { return heap_ != nullptr ? heap_ : inline_.items; }
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* begin() { return data(); }
  T* end() { return data() + size_; }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size_; }
  T& operator[](size_t index) { return data()[index]; }
  const T& operator[](size_t index) const { return data()[index]; }
  T& back() { return data()[size_ - 1]; }
  const T& back() const { return data()[size_ - 1]; }

  void push_back(T value) {
    reserve(size_ + 1);
    data()[size_++] = value;
  }
  void pop_back() { --size_; }
  /// `values` must not be a part of this vector.
  void append(ArrayRef<T> values) {
    reserve(size_ + values.size());
    T* next = end();
    for (const T& value : values) *next++ = value;
    size_ += values.size();
  }
  void resize(size_t count, T value = {}) {
    reserve(count);
    for (size_t i = size_; i < count; ++i) data()[i] = value;
    size_ = count;
  }
  void insert(size_t index, T value) {
    push_back(value);
    std::copy_backward(begin() + index, end() - 1, end());
    data()[index] = value;
  }
  void erase(size_t index) {
    std::copy(begin() + index + 1, end(), begin() + index);
    --size_;
  }

 private:
  void reserve(size_t count) {
    if (count > capacity_) [[unlikely]] {
      grow(count);
    }
  }
  TENON_NOINLINE void grow(size_t count) {
    T* larger = new T[2 * count];
    std::copy(begin(), end(), larger);
    delete[] heap_;
    heap_ = larger;
    capacity_ = 2 * count;
  }

  union Inline {
    Inline() {}  // NOLINT(modernize-use-equals-default): leaves the items unconstructed.
    T items[kInline];
  };

  T* heap_ = nullptr;
  size_t size_ = 0;
  size_t capacity_ = kInline;
  Inline inline_;
};

/// Holds sizes, strides or a list of dimensions.
using Shape = SmallVector<int64_t, 6>;

}  // namespace tenon

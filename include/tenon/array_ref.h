// Borrowed lists, for sizes, dimensions and tensors.
#pragma once

#include <tenon/export.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <optional>
#include <vector>

namespace tenon {

/// Refers to consecutive values that the caller owns. It is meant for parameters: do not keep it
/// beyond the life of those values.
template <class T>
class ArrayRef {
 public:
  using value_type = T;
  using iterator = const T*;
  using const_iterator = const T*;

  constexpr ArrayRef() = default;
  constexpr ArrayRef(const T& only) : data_(&only), size_(1) {}
  constexpr ArrayRef(const T* data, size_t size) : data_(data), size_(size) {}
  constexpr ArrayRef(const T* first, const T* last) : data_(first), size_(last - first) {}
  constexpr ArrayRef(const std::initializer_list<T>& list) : ArrayRef(list.begin(), list.size()) {}
  ArrayRef(const std::vector<T>& list) : ArrayRef(list.data(), list.size()) {}
  template <size_t kSize>
  constexpr ArrayRef(const std::array<T, kSize>& list) : ArrayRef(list.data(), kSize) {}
  template <size_t kSize>
  constexpr ArrayRef(const T (&list)[kSize]) : ArrayRef(list, kSize) {}

  constexpr const T* data() const { return data_; }
  constexpr size_t size() const { return size_; }
  constexpr bool empty() const { return size_ == 0; }
  constexpr const T* begin() const { return data_; }
  constexpr const T* end() const { return data_ + size_; }
  constexpr const T& front() const { return data_[0]; }
  constexpr const T& back() const { return data_[size_ - 1]; }
  constexpr const T& operator[](size_t index) const { return data_[index]; }
  /// These return a part of the list, without checking its bounds.
  constexpr ArrayRef slice(size_t first, size_t count) const { return {data_ + first, count}; }
  constexpr ArrayRef slice(size_t first) const { return slice(first, size_ - first); }
  /// Returns a copy that owns its values.
  std::vector<T> vec() const { return std::vector<T>(begin(), end()); }

  constexpr bool equals(ArrayRef other) const {
    if (size_ != other.size_) return false;
    for (size_t i = 0; i < size_; ++i) {
      if (data_[i] != other.data_[i]) return false;
    }
    return true;
  }
  friend constexpr bool operator==(ArrayRef left, ArrayRef right) { return left.equals(right); }

 private:
  const T* data_ = nullptr;
  size_t size_ = 0;
};

/// Holds an ArrayRef or nothing. Unlike a plain std::optional, it converts from a single value or a
/// braced list.
template <class T>
class OptionalArrayRef : public std::optional<ArrayRef<T>> {
  using Base = std::optional<ArrayRef<T>>;

 public:
  constexpr OptionalArrayRef() = default;
  constexpr OptionalArrayRef(std::nullopt_t) {}
  constexpr OptionalArrayRef(const Base& list) : Base(list) {}
  constexpr OptionalArrayRef(const T& only) : Base(ArrayRef<T>(only)) {}
  constexpr OptionalArrayRef(const std::initializer_list<T>& list) : Base(ArrayRef<T>(list)) {}
  template <class List>
  requires(std::is_class_v<List>&& std::is_convertible_v<const List&, ArrayRef<T>>)  //
      constexpr OptionalArrayRef(const List& list)
      : Base(ArrayRef<T>(list)) {}
};

using IntArrayRef = ArrayRef<int64_t>;
using OptionalIntArrayRef = OptionalArrayRef<int64_t>;

/// Prints the list in the form "[2, 3]".
template <class Traits, class T>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& stream,
                                             ArrayRef<T> list) {
  stream << '[';
  for (size_t i = 0; i < list.size(); ++i) stream << (i == 0 ? "" : ", ") << list[i];
  return stream << ']';
}

}  // namespace tenon

// The argument of torch::tensor().
#pragma once

#include <tenon/from_memory.h>

namespace tenon::compatibility {

/// Is a number, a vector of numbers, or a list in braces of more such lists.
class TENON_API NestedList {
 public:
  NestedList() : sizes_{0} {}
  template <class T>
  requires std::is_convertible_v<T, Scalar> NestedList(T number) : numbers_{Scalar(number)} {}
  template <class T>
  NestedList(ArrayRef<T> numbers)
      : sizes_{static_cast<int64_t>(numbers.size())}, numbers_(numbers.begin(), numbers.end()) {}
  template <class T>
  NestedList(const std::vector<T>& numbers) : sizes_{static_cast<int64_t>(numbers.size())} {
    for (const T number : numbers) numbers_.emplace_back(number);
  }
  /// Throws unless the items have one shape.
  NestedList(std::initializer_list<NestedList> items);

  Tensor to_tensor(TensorOptions options) const;

 private:
  std::vector<int64_t> sizes_;
  std::vector<Scalar> numbers_;
};

}  // namespace tenon::compatibility

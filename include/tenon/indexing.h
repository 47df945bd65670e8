// The items of Tensor::index and Tensor::index_put_, which index as Python does:
// `x.index({None, Ellipsis, Slice(1, None, 2), 0, mask})`.
#pragma once

#include <tenon/tensor.h>

namespace tenon::indexing {

/// Stands for a new dimension of size 1, or for an open end of a Slice.
inline constexpr std::nullopt_t None = std::nullopt;

struct EllipsisIndexType {};
/// Stands for all the dimensions that the other items leave. The string "..." does the same.
inline constexpr EllipsisIndexType Ellipsis;

/// Stands for Python's `start:stop:step`.
class Slice {
 public:
  Slice(std::optional<int64_t> start = None, std::optional<int64_t> stop = None,
        std::optional<int64_t> step = None)
      : start_(start.value_or(0)), stop_(stop.value_or(INT64_MAX)), step_(step.value_or(1)) {}

  int64_t start() const { return start_; }
  int64_t stop() const { return stop_; }
  int64_t step() const { return step_; }

 private:
  int64_t start_, stop_, step_;
};

/// Holds one item of an index: None, Ellipsis, an integer, a bool, a Slice or a tensor.
class TENON_API TensorIndex {
 public:
  TensorIndex(std::nullopt_t) : kind_(kNone) {}
  TensorIndex(EllipsisIndexType) : kind_(kEllipsis) {}
  /// Throws unless the string is "...".
  TensorIndex(const char* ellipsis);
  template <class T>
  requires std::is_integral_v<T> TensorIndex(T value)
      : kind_(std::is_same_v<T, bool> ? kBoolean : kInteger),
        integer_(static_cast<int64_t>(value)) {}
  TensorIndex(Slice slice) : kind_(kSlice), slice_(slice) {}
  TensorIndex(Tensor tensor) : kind_(kTensor), tensor_(std::move(tensor)) {}

  bool is_none() const { return kind_ == kNone; }
  bool is_ellipsis() const { return kind_ == kEllipsis; }
  bool is_integer() const { return kind_ == kInteger; }
  bool is_boolean() const { return kind_ == kBoolean; }
  bool is_slice() const { return kind_ == kSlice; }
  bool is_tensor() const { return kind_ == kTensor; }
  int64_t integer() const { return integer_; }
  bool boolean() const { return integer_ != 0; }
  const Slice& slice() const { return slice_; }
  const Tensor& tensor() const { return tensor_; }

 private:
  enum { kNone, kEllipsis, kInteger, kBoolean, kSlice, kTensor } kind_;
  int64_t integer_ = 0;
  Slice slice_;
  Tensor tensor_;
};

}  // namespace tenon::indexing

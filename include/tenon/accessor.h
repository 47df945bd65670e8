// Element access to a CPU tensor of known dtype and rank.
#pragma once

#include <tenon/array_ref.h>

namespace tenon {

/// Gives access to elements as `accessor[i][j]`, without checking the indices. It borrows from the
/// tensor that made it, so that tensor must outlive it.
template <class T, size_t kRank>
class TensorAccessor {
 public:
  TensorAccessor(T* data, const int64_t* sizes, const int64_t* strides)
      : data_(data), sizes_(sizes), strides_(strides) {}

  decltype(auto) operator[](int64_t index) const {
    if constexpr (kRank == 1) {
      return data_[index * strides_[0]];
    } else {
      return TensorAccessor<T, kRank - 1>(data_ + index * strides_[0], sizes_ + 1, strides_ + 1);
    }
  }

  T* data() const { return data_; }
  int64_t size(int64_t dim) const { return sizes_[dim]; }
  int64_t stride(int64_t dim) const { return strides_[dim]; }
  IntArrayRef sizes() const { return {sizes_, kRank}; }
  IntArrayRef strides() const { return {strides_, kRank}; }

 private:
  T* data_;
  const int64_t* sizes_;
  const int64_t* strides_;
};

}  // namespace tenon

// Element access to a tensor of known dtype and rank.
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

template <class T>
struct DefaultPtrTraits {
  using PtrType = T*;
};
template <class T>
struct RestrictPtrTraits {
  using PtrType = T* __restrict__;
};

#ifdef __CUDACC__
#define TENON_HOST_DEVICE __host__ __device__
#else
#define TENON_HOST_DEVICE
#endif

/// Does what a TensorAccessor does, on the tensor's device. It holds copies of the sizes and
/// strides.
template <class T, size_t kRank, template <class> class Traits = DefaultPtrTraits,
          class Index = int64_t>
class GenericPackedTensorAccessor {
 public:
  template <class Given>
  TENON_HOST_DEVICE GenericPackedTensorAccessor(T* data, const Given* sizes, const Given* strides)
      : data_(data) {
    for (size_t dim = 0; dim < kRank; ++dim) {
      sizes_[dim] = static_cast<Index>(sizes[dim]);
      strides_[dim] = static_cast<Index>(strides[dim]);
    }
  }

  TENON_HOST_DEVICE decltype(auto) operator[](Index index) const {
    if constexpr (kRank == 1) {
      return data_[index * strides_[0]];
    } else {
      return GenericPackedTensorAccessor<T, kRank - 1, Traits, Index>(data_ + index * strides_[0],
                                                                      sizes_ + 1, strides_ + 1);
    }
  }

  TENON_HOST_DEVICE T* data() const { return data_; }
  TENON_HOST_DEVICE Index size(Index dim) const { return sizes_[dim]; }
  TENON_HOST_DEVICE Index stride(Index dim) const { return strides_[dim]; }

 private:
  typename Traits<T>::PtrType data_;
  Index sizes_[kRank], strides_[kRank];
};

template <class T, size_t kRank, template <class> class Traits = DefaultPtrTraits>
using PackedTensorAccessor32 = GenericPackedTensorAccessor<T, kRank, Traits, int32_t>;
template <class T, size_t kRank, template <class> class Traits = DefaultPtrTraits>
using PackedTensorAccessor64 = GenericPackedTensorAccessor<T, kRank, Traits, int64_t>;

}  // namespace tenon

// The tensor: a counted handle to a strided view of some memory.
#pragma once

#include <tenon/accessor.h>
#include <tenon/array_ref.h>
#include <tenon/error.h>
#include <tenon/generator.h>
#include <tenon/scalar.h>
#include <tenon/tensor_options.h>

#include <string_view>
#include <tuple>

namespace tenon {

namespace detail {
struct TensorImpl;
}

namespace indexing {
class TensorIndex;
}

class Tensor;
using TensorList = ArrayRef<Tensor>;
using std::nullopt;

/// Copies share the elements, the sizes and the strides, and `const` protects none of them.
/// A default-constructed tensor is undefined: all but defined() and printing throw.
class TENON_API Tensor {
 public:
  constexpr Tensor() = default;
  Tensor(const Tensor& other);
  Tensor(Tensor&& other) noexcept : impl_(other.impl_) { other.impl_ = nullptr; }
  ~Tensor() {
    if (impl_ != nullptr) reset();
  }

  /// Assigning to a variable rebinds the handle.
  Tensor& operator=(const Tensor& other) &;
  Tensor& operator=(Tensor&& other) & noexcept;
  /// Assigning to a temporary, as in `x[0] = y`, writes its elements.
  Tensor& operator=(const Tensor& other) &&;
  Tensor& operator=(const Scalar& value) &&;

  bool defined() const { return impl_ != nullptr; }
  /// Makes this handle undefined.
  void reset() noexcept;
  bool is_same(const Tensor& other) const { return impl_ == other.impl_; }
  /// Whether both are views of one allocation.
  bool is_alias_of(const Tensor& other) const;
  /// Whether this is a view of memory from from_read_only_blob(), which operators refuse to write.
  bool is_read_only() const;

  int64_t dim() const;
  int64_t ndimension() const { return dim(); }
  int64_t numel() const;
  IntArrayRef sizes() const;
  /// In elements.
  IntArrayRef strides() const;
  /// A negative `dim` counts from the end, here and in every operator.
  int64_t size(int64_t dim) const;
  int64_t stride(int64_t dim) const;
  int64_t storage_offset() const;
  bool is_contiguous(MemoryFormat format = MemoryFormat::Contiguous) const;
  /// Whether the elements fill a block of memory, in any order of dimensions.
  bool is_non_overlapping_and_dense() const;
  /// The format whose order of dimensions the strides follow.
  MemoryFormat suggest_memory_format() const;

  ScalarType scalar_type() const;
  TypeMeta dtype() const { return TypeMeta(scalar_type()); }
  bool is_floating_point() const;
  /// Whether the dtype can hold a negative number.
  bool is_signed() const;
  /// Returns the number of bytes in one element.
  size_t itemsize() const;
  int64_t element_size() const { return static_cast<int64_t>(itemsize()); }
  size_t nbytes() const { return static_cast<size_t>(numel()) * itemsize(); }

  Device device() const;
  bool is_cpu() const { return device().is_cpu(); }
  bool is_cuda() const { return device().is_cuda(); }
  bool is_meta() const { return device().is_meta(); }
  int64_t get_device() const { return device().index(); }
  Layout layout() const { return kStrided; }
  TensorOptions options() const { return TensorOptions(scalar_type()).device(device()); }

  /// The address of the first element, on the tensor's device.
  void* data_ptr() const;
  /// Throws unless T is the dtype's element type.
  template <class T>
  T* data_ptr() const {
    return static_cast<T*>(checked_data(CppTypeToScalarType<T>::value));
  }
  template <class T = void>
  T* mutable_data_ptr() const {
    if constexpr (std::is_void_v<T>) {
      return data_ptr();
    } else {
      return data_ptr<T>();
    }
  }
  template <class T = void>
  const T* const_data_ptr() const {
    return mutable_data_ptr<T>();
  }

  /// Throws unless this is a CPU tensor of that element type and rank.
  template <class T, size_t kRank>
  TensorAccessor<T, kRank> accessor() const& {
    check_accessor(kRank);
    return {data_ptr<T>(), sizes().data(), strides().data()};
  }
  template <class T, size_t kRank>
  TensorAccessor<T, kRank> accessor() && = delete;

  /// The only element. Waits for a GPU.
  template <class T>
  T item() const {
    return item().to<T>();
  }

  Tensor operator[](int64_t index) const { return select(0, index); }

  /// Python's x[...], with the items of indexing.h. A view, unless a tensor is among them.
  Tensor index(ArrayRef<indexing::TensorIndex> indices) const;
  Tensor index(const std::initializer_list<indexing::TensorIndex>& indices) const {
    return index(ArrayRef<indexing::TensorIndex>(indices));
  }
  /// Python's x[...] = values.
  Tensor& index_put_(ArrayRef<indexing::TensorIndex> indices, const Tensor& values) const;
  Tensor& index_put_(ArrayRef<indexing::TensorIndex> indices, const Scalar& value) const;
  Tensor& index_put_(const std::initializer_list<indexing::TensorIndex>& indices,
                     const Tensor& values) const {
    return index_put_(ArrayRef<indexing::TensorIndex>(indices), values);
  }
  Tensor& index_put_(const std::initializer_list<indexing::TensorIndex>& indices,
                     const Scalar& value) const {
    return index_put_(ArrayRef<indexing::TensorIndex>(indices), value);
  }

  Tensor cpu() const { return to(TensorOptions(kCPU)); }
  Tensor cuda() const { return to(TensorOptions(kCUDA)); }
  Tensor toType(ScalarType dtype) const { return to(dtype); }
  Tensor to(TypeMeta dtype, bool non_blocking = false, bool copy = false) const {
    return to(dtype.toScalarType(), non_blocking, copy);
  }

#include <tenon/tensor_methods.inc>

 private:
  friend struct detail::TensorImpl;
  void* checked_data(ScalarType expected) const;
  void check_accessor(size_t rank) const;

  detail::TensorImpl* impl_ = nullptr;
};

/// Prints the elements, the dtype and the sizes, in ATen's format.
TENON_API std::ostream& operator<<(std::ostream& stream, const Tensor& tensor);

}  // namespace tenon

// The tensor, which is a reference-counted handle to a strided view of some memory.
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

namespace autograd {

/// Is the step of the backward pass that belongs to one call.
class TENON_API Node {
 public:
  virtual ~Node() = default;
  /// Returns a name such as "MulBackward".
  virtual std::string name() const = 0;
};

}  // namespace autograd

class Tensor;
using TensorList = ArrayRef<Tensor>;
using std::nullopt;

/// Copies of a Tensor share the elements, the sizes and the strides, and `const` protects none of
/// them. A default-constructed tensor is undefined. It can be copied, printed and asked defined(),
/// but reading its properties or its elements throws.
class TENON_API Tensor {
 public:
  // A default member initialiser would rule out the default arguments of this type below.
  constexpr Tensor() noexcept : impl_(nullptr) {}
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
  /// Whether both handles refer to the same tensor, as copies of one handle do.
  bool is_same(const Tensor& other) const { return impl_ == other.impl_; }
  /// Whether both are views of one allocation.
  bool is_alias_of(const Tensor& other) const;
  /// Whether this is a view of memory from from_read_only_blob(), which operators refuse to write.
  bool is_read_only() const;

  int64_t dim() const;
  int64_t ndimension() const { return dim(); }
  int64_t numel() const;
  IntArrayRef sizes() const;
  /// The strides count elements, not bytes.
  IntArrayRef strides() const;
  /// A negative `dim` counts from the end, here and in every operator.
  int64_t size(int64_t dim) const;
  int64_t stride(int64_t dim) const;
  /// Returns the distance, in elements, from the start of the allocation to the first element.
  int64_t storage_offset() const;
  bool is_contiguous(MemoryFormat format = MemoryFormat::Contiguous) const;
  /// Whether the elements fill a block of memory, in any order of dimensions.
  bool is_non_overlapping_and_dense() const;
  /// Returns the format whose order of dimensions the strides follow.
  MemoryFormat suggest_memory_format() const;

  ScalarType scalar_type() const;
  TypeMeta dtype() const { return TypeMeta(scalar_type()); }
  bool is_floating_point() const;
  bool is_complex() const { return isComplexType(scalar_type()); }
  /// Whether this view shows the conjugates of what its memory holds, as the result of conj() does.
  /// Operators take that into account. Before you read data_ptr(), call resolve_conj().
  bool is_conj() const;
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
  bool is_sparse() const { return false; }
  Layout layout() const { return kStrided; }
  TensorOptions options() const { return TensorOptions(scalar_type()).device(device()); }

  /// Returns the address of the first element, which is on the tensor's device.
  void* data_ptr() const;
  /// Returns the same address with a type. Throws unless T is the dtype's element type.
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

  /// Returns an accessor to the elements. Throws unless this is a CPU tensor of that element type
  /// and rank.
  template <class T, size_t kRank>
  TensorAccessor<T, kRank> accessor() const& {
    check_accessor(kRank);
    return {data_ptr<T>(), sizes().data(), strides().data()};
  }
  template <class T, size_t kRank>
  TensorAccessor<T, kRank> accessor() && = delete;

  /// These return an accessor that holds its own sizes and strides, so a CUDA kernel can take it.
  template <class T, size_t kRank, template <class> class Traits = DefaultPtrTraits>
  PackedTensorAccessor64<T, kRank, Traits> packed_accessor64() const& {
    check_packed_accessor(kRank, INT64_MAX);
    return {data_ptr<std::remove_const_t<T>>(), sizes().data(), strides().data()};
  }
  template <class T, size_t kRank, template <class> class Traits = DefaultPtrTraits>
  PackedTensorAccessor32<T, kRank, Traits> packed_accessor32() const& {
    check_packed_accessor(kRank, INT32_MAX);
    return {data_ptr<std::remove_const_t<T>>(), sizes().data(), strides().data()};
  }

  /// Returns the only element, after waiting for the GPU if it is on one. Throws if the tensor has
  /// another number of elements, or if the value does not fit in T.
  template <class T>
  T item() const {
    return item().to<T>();
  }

  /// Returns a view of one slice along the first dimension.
  Tensor operator[](int64_t index) const { return select(0, index); }

  /// Does what Python's `x[...]` does, with the items of indexing.h. The result is a view unless
  /// one of the items is a tensor or a bool.
  Tensor index(ArrayRef<indexing::TensorIndex> indices) const;
  Tensor index(const std::initializer_list<indexing::TensorIndex>& indices) const {
    return index(ArrayRef<indexing::TensorIndex>(indices));
  }
  /// These do what Python's `x[...] = values` does.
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

  /// Whether operators record what they compute from this tensor, for backward().
  bool requires_grad() const;
  /// Sets that for a floating or complex leaf.
  const Tensor& requires_grad_(bool requires_grad = true) const;
  const Tensor& set_requires_grad(bool requires_grad) const {
    return requires_grad_(requires_grad);
  }
  /// Whether no recorded call made this tensor.
  bool is_leaf() const;
  /// Returns the node of that call, or null for a leaf. It lives as long as the tensor keeps it.
  const autograd::Node* grad_fn() const;
  /// Returns the sum of the gradients that backward() has found for this leaf, if there are any.
  const Tensor& grad() const;
  Tensor& mutable_grad() const;
  /// Calls autograd::backward() of autograd.h for this tensor.
  void backward(const Tensor& gradient = {}, std::optional<bool> retain_graph = nullopt,
                bool create_graph = false, std::optional<TensorList> inputs = nullopt) const;
  /// Makes backward() fill the grad() of a tensor that is no leaf.
  void retain_grad() const;
  bool retains_grad() const;
  /// Calls `hook(gradient)` whenever this tensor's gradient is found. If the hook returns a tensor,
  /// that takes the gradient's place. Returns a number for remove_hook().
  template <class Hook>
  unsigned register_hook(Hook hook) const {
    const auto call = [](void* erased, const Tensor& gradient) {
      Hook& held = *static_cast<Hook*>(erased);
      if constexpr (std::is_void_v<decltype(held(gradient))>) {
        held(gradient);
        return Tensor();
      } else {
        return Tensor(held(gradient));
      }
    };
    return add_hook(new Hook(std::move(hook)), call,
                    [](void* erased) { delete static_cast<Hook*>(erased); });
  }
  void remove_hook(unsigned id) const;
  Tensor data() const { return detach(); }
  /// Makes every copy of this handle view the elements of `data`, and keeps its place in the graph.
  void set_data(const Tensor& data) const;
  /// Returns a number that grows whenever an operator writes this tensor's memory.
  int64_t _version() const;

#include <tenon/tensor_methods.inc>

 private:
  friend struct detail::TensorImpl;
  void* checked_data(ScalarType expected) const;
  void check_accessor(size_t rank) const;
  void check_packed_accessor(size_t rank, int64_t largest_index) const;
  unsigned add_hook(void* hook, Tensor (*call)(void*, const Tensor&), void (*destroy)(void*)) const;

  detail::TensorImpl* impl_;  // NOLINT(modernize-use-default-member-init)
};

/// Prints the elements, the dtype and the sizes, in ATen's format.
TENON_API std::ostream& operator<<(std::ostream& stream, const Tensor& tensor);

}  // namespace tenon

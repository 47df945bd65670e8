// Tensors that view or copy the caller's memory.
#pragma once

#include <tenon/tensor.h>

namespace tenon {

/// Returns a view of memory that the caller owns, which must be aligned to the element size.
/// Without `strides` the view is contiguous. When the last tensor that uses the memory is
/// destroyed, it calls `release(context)` if that is not null. If this function throws, `release`
/// is not called.
TENON_API Tensor from_blob(void* data, IntArrayRef sizes, OptionalIntArrayRef strides,
                           void (*release)(void* context), void* context, TensorOptions options);

inline Tensor from_blob(void* data, IntArrayRef sizes, TensorOptions options = {}) {
  return from_blob(data, sizes, std::nullopt, nullptr, nullptr, options);
}

inline Tensor from_blob(void* data, IntArrayRef sizes, IntArrayRef strides,
                        TensorOptions options = {}) {
  return from_blob(data, sizes, strides, nullptr, nullptr, options);
}

/// In these forms, the last tensor that uses the memory calls `deleter(data)`.
template <class Deleter>
requires std::is_invocable_v<Deleter&, void*> Tensor from_blob(void* data, IntArrayRef sizes,
                                                               OptionalIntArrayRef strides,
                                                               Deleter deleter,
                                                               TensorOptions options = {}) {
  struct Owner {
    Deleter deleter;
    void* data;
  };
  auto* owner = new Owner{std::move(deleter), data};
  const auto release = [](void* context) {
    auto* last = static_cast<Owner*>(context);
    last->deleter(last->data);
    delete last;
  };
  try {
    return from_blob(data, sizes, strides, release, owner, options);
  } catch (...) {
    delete owner;
    throw;
  }
}

template <class Deleter>
requires std::is_invocable_v<Deleter&, void*> Tensor from_blob(void* data, IntArrayRef sizes,
                                                               Deleter deleter,
                                                               TensorOptions options = {}) {
  return from_blob(data, sizes, std::nullopt, std::move(deleter), options);
}

/// Does what from_blob() does, for memory that must not be written. An operator throws if it would
/// write the tensor or a view of it. A clone of it is writable.
TENON_API Tensor from_read_only_blob(const void* data, IntArrayRef sizes,
                                     OptionalIntArrayRef strides, void (*release)(void* context),
                                     void* context, TensorOptions options);

/// Returns the `context` that from_blob() was given for the tensor's memory, if it was also given
/// this `release`, and otherwise null. It lets a binding recognise views of the memory that it has
/// borrowed.
TENON_API void* blob_context(const Tensor& tensor, void (*release)(void* context));

/// Returns a 1-d copy of `values`. Unless the options say otherwise, its dtype is that of T.
template <class T>
Tensor tensor(ArrayRef<T> values, TensorOptions options = {}) {
  const Tensor view = from_blob(const_cast<T*>(values.data()), static_cast<int64_t>(values.size()),
                                CppTypeToScalarType<T>::value);
  return view.to(options, /*non_blocking=*/false, /*copy=*/true);
}

template <class T>
Tensor tensor(std::initializer_list<T> values, TensorOptions options = {}) {
  return tensor(ArrayRef<T>(values), options);
}

template <class T>
Tensor tensor(const std::vector<T>& values, TensorOptions options = {}) {
  return tensor(ArrayRef<T>(values), options);
}

template <class T>
requires std::is_arithmetic_v<T> Tensor tensor(T value, TensorOptions options = {}) {
  return tensor(ArrayRef<T>(value), options);
}

}  // namespace tenon

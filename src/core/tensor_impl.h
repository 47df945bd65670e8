// What a Tensor points to, and making one over given memory.
#pragma once

#include <tenon/tensor.h>

#include "core/dtypes.h"
#include "core/shape.h"
#include "core/storage.h"
#include "core/thread_modes.h"

namespace tenon {

struct detail::TensorImpl {
  TensorImpl(Storage* shared, ScalarType dtype, Device device);
  TensorImpl(const TensorImpl&) = delete;
  TensorImpl& operator=(const TensorImpl&) = delete;
  ~TensorImpl();

  static TensorImpl& of(const Tensor& tensor) {
    TENON_CHECK(tensor.impl_ != nullptr, "expected a tensor, got an undefined one");
    return *tensor.impl_;
  }
  /// Returns the first handle to a new TensorImpl, which owns it from then on.
  static Tensor adopt(TensorImpl* impl) {
    Tensor tensor;
    tensor.impl_ = impl;
    return tensor;
  }

  /// Whether a tensor, which may be undefined, may require a gradient.
  static bool is_tracked(const Tensor& tensor) {
    const TensorImpl* fields = tensor.impl_;
    return fields != nullptr && (fields->requires_grad || fields->storage->has_write_log());
  }

  /// An engine calls this before it takes the elements without an operator.
  void note_direct_use() const {
    if (requires_grad) [[unlikely]]
      check_not_hiding_gradient();
  }

  /// Sets the sizes, strides and offset, without checking that the storage holds those elements.
  void set_geometry(IntArrayRef new_sizes, IntArrayRef new_strides, int64_t new_offset);

  char* data() const {
    auto* base = static_cast<char*>(storage->memory.data);
    return base == nullptr ? nullptr : base + offset * elementSize(dtype);
  }

  std::atomic<int32_t> references = 1;
  ScalarType dtype;
  Device device;
  bool contiguous = true;
  bool wrapped_number = false;    ///< The tensor promotes like a Scalar.
  bool wrapped_unsigned = false;  ///< The int64 holds the bits of a number of 2^63 or more.
  bool conjugated = false;        ///< The elements are the conjugates of those in memory.
  bool requires_grad = false;
  bool is_saved = false;  ///< Autograd holds it for a backward pass.
  uint32_t family = 0;    ///< Views of one storage share their history only within a family.
  Storage* storage;
  int64_t offset = 0;
  int64_t numel = 0;
  Shape sizes;
  Shape strides;
  uint64_t version;               ///< The history has taken in the storage's writes up to this one.
  Attachment* history = nullptr;  ///< The tensor owns it.
};

using detail::TensorImpl;

/// Returns a tensor's fields, which saves a function call for each. Throws if it is undefined.
inline TensorImpl& impl(const Tensor& tensor) { return TensorImpl::of(tensor); }

/// Returns the first element of a tensor on the CPU.
inline Scalar read_scalar(const Tensor& tensor) {
  const TensorImpl& fields = impl(tensor);
  const Scalar value = read_scalar(fields.data(), fields.dtype);
  if (fields.conjugated) return conjugate(value);
  return fields.wrapped_unsigned ? Scalar(static_cast<uint64_t>(value.toLong())) : value;
}

/// Whether each row of the last dimension is dense, and starts at a multiple of 16 bytes.
inline bool has_aligned_rows(const Tensor& tensor) {
  const TensorImpl& fields = impl(tensor);
  int64_t steps = fields.sizes.back();
  for (size_t dim = 0; dim + 1 < fields.sizes.size(); ++dim)
    steps |= fields.sizes[dim] > 1 ? fields.strides[dim] : 0;
  return fields.strides.back() == 1 && steps * tensor.element_size() % 16 == 0 &&
         alignment_of(fields.data(), 16) == 16;
}

/// Returns a tensor that owns `memory`, which must hold its elements.
Tensor make_tensor(Memory memory, bool borrowed, IntArrayRef sizes, IntArrayRef strides,
                   ScalarType dtype, Device device);

/// Returns another view of the storage of `base`, without checks. `offset` counts elements from the
/// start of the storage.
Tensor make_view(const Tensor& base, IntArrayRef sizes, IntArrayRef strides, int64_t offset);
inline Tensor make_view(const Tensor& base, IntArrayRef sizes, IntArrayRef strides) {
  return make_view(base, sizes, strides, impl(base).offset);
}

}  // namespace tenon

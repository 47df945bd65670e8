// All that autograd keeps of a tensor whose elements it does not need.
#pragma once

#include "core/tensor_impl.h"

namespace tenon::autograd {

/// Has the accessors of a Tensor, so a formula reads either in the same way.
class Metadata {
 public:
  Metadata() = default;
  explicit Metadata(const Tensor& tensor) : Metadata(impl(tensor)) {}

  IntArrayRef sizes() const { return sizes_; }
  IntArrayRef strides() const { return strides_; }
  int64_t size(int64_t dim) const { return sizes_[wrap_dim(dim, this->dim())]; }
  int64_t dim() const { return std::ssize(sizes_); }
  int64_t numel() const { return product(sizes_); }
  int64_t storage_offset() const { return offset_; }
  ScalarType scalar_type() const { return dtype_; }
  Device device() const { return device_; }
  TensorOptions options() const { return TensorOptions(dtype_).device(device_); }
  bool is_complex() const { return isComplexType(dtype_); }
  bool is_conj() const { return is_conj_; }

  /// Describes another view of the same memory.
  Metadata with_geometry(IntArrayRef sizes, IntArrayRef strides, int64_t offset) const {
    Metadata view = *this;
    view.sizes_ = sizes;
    view.strides_ = strides;
    view.offset_ = offset;
    return view;
  }

  friend bool operator==(const Metadata&, const Metadata&) = default;

 private:
  explicit Metadata(const TensorImpl& fields)
      : sizes_(fields.sizes),
        strides_(fields.strides),
        offset_(fields.offset),
        dtype_(fields.dtype),
        device_(fields.device),
        is_conj_(fields.conjugated) {}

  Shape sizes_, strides_;
  int64_t offset_ = 0;
  ScalarType dtype_ = kFloat;
  Device device_ = kCPU;
  bool is_conj_ = false;
};

}  // namespace tenon::autograd

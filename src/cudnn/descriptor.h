// An owner for one of the graph API's descriptors.
#pragma once

#include <memory>
#include <optional>

#include "cudnn/handle.h"

namespace tenon::cudnn {

class Descriptor {
 public:
  using Name = cudnnBackendAttributeName_t;

  explicit Descriptor(cudnnBackendDescriptorType_t kind);

  cudnnBackendDescriptor_t native() const { return native_.get(); }

  Descriptor& set(Name name, cudnnBackendAttributeType_t type, size_t count, const void* values);
  template <class T>
  Descriptor& set(Name name, cudnnBackendAttributeType_t type, T value) {
    return set(name, type, 1, &value);
  }
  Descriptor& set(Name name, IntArrayRef values) {
    return set(name, CUDNN_TYPE_INT64, values.size(), values.data());
  }
  /// Finalizes the children. If cuDNN refuses one, this descriptor counts as refused too.
  Descriptor& set_children(Name name, ArrayRef<const Descriptor*> children);
  Descriptor& set(Name name, const Descriptor& child) { return set_children(name, {&child}); }

  /// Returns false if cuDNN refuses the attributes, which is how it says that it does not support
  /// them.
  bool try_finalize() const;

  /// Reads up to `capacity` values, and returns how many there are.
  int64_t get(Name name, cudnnBackendAttributeType_t type, size_t capacity, void* values) const;

 private:
  struct Destroy {
    void operator()(cudnnBackendDescriptor_t native) const noexcept {
      cudnnBackendDestroyDescriptor(native);
    }
  };
  std::unique_ptr<std::remove_pointer_t<cudnnBackendDescriptor_t>, Destroy> native_;
  mutable std::optional<bool> accepted_;  // It is empty until the descriptor is finalized.
};

}  // namespace tenon::cudnn

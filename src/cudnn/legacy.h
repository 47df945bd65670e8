// Descriptors for the calls outside the graph API.
#pragma once

#include <memory>

#include "cudnn/handle.h"

namespace tenon::cudnn {

template <class Handle>
using Owner = std::unique_ptr<std::remove_pointer_t<Handle>, cudnnStatus_t (*)(Handle)>;

template <class Handle>
Owner<Handle> create(cudnnStatus_t (*make)(Handle*), cudnnStatus_t (*destroy)(Handle)) {
  current_handle();  // This checks the library before cuDNN loads its sub-libraries.
  Handle created = nullptr;
  check(make(&created), "creating a descriptor");
  return {created, destroy};
}

/// Converts a size to int. The wrappers in native/cudnn have checked that it fits.
inline int narrow(int64_t size) { return static_cast<int>(size); }

/// Returns the descriptor of a contiguous tensor with at least 3 dimensions.
inline Owner<cudnnTensorDescriptor_t> describe(IntArrayRef sizes, ScalarType dtype) {
  Owner<cudnnTensorDescriptor_t> owner =
      create(cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor);
  int dims[CUDNN_DIM_MAX];
  int strides[CUDNN_DIM_MAX];
  int stride = 1;
  for (int dim = narrow(std::ssize(sizes)) - 1; dim >= 0; --dim) {
    dims[dim] = narrow(sizes[dim]);
    strides[dim] = stride;
    stride *= dims[dim];
  }
  check(cudnnSetTensorNdDescriptor(owner.get(), data_type(dtype), narrow(std::ssize(sizes)), dims,
                                   strides),
        "cudnnSetTensorNdDescriptor");
  return owner;
}

/// Does what check() does, except that it returns false for a "not supported" status.
inline bool supported(cudnnStatus_t status, const char* call) {
  if (CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_NOT_SUPPORTED) return false;
  check(status, call);
  return true;
}

}  // namespace tenon::cudnn

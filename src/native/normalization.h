// What the norms share.
#pragma once

#include "native/tensor_spec.h"

namespace tenon::native {

struct NamedTensor {
  const char* name;
  const Tensor& tensor;
};

/// Checks that those defined have this shape and one dtype, which it returns: that of `input`, or
/// float32 beside a 16-bit float.
inline ScalarType check_parameters(const Tensor& input, IntArrayRef shape, std::initializer_list<NamedTensor> parameters) {
  std::optional<ScalarType> dtype;
  for (const auto& [name, tensor] : parameters) {
    if (!tensor.defined()) continue;
    TENON_CHECK(tensor.sizes() == shape, "expected {} of shape {} for an input of shape {}, got {}", name, shape, input.sizes(), tensor.sizes());
    const DtypeSet allowed = dtype ? dtype_set(*dtype) : dtype_set(input.scalar_type(), compute_dtype(input.scalar_type()));
    TENON_CHECK(contains(allowed, tensor.scalar_type()), "expected {} of dtype {}, got {}", name, dtype_names(allowed), tensor.dtype());
    dtype = tensor.scalar_type();
  }
  return dtype.value_or(input.scalar_type());
}

/// The dtype in which ATen returns a mean or an inverse deviation.
inline ScalarType statistics_dtype(const Tensor& input, ScalarType parameters) {
  return input.is_cuda() ? compute_dtype(input.scalar_type()) : parameters;
}

}  // namespace tenon::native

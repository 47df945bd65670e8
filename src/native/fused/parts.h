// What the fused kernels share.
#pragma once

#include "native/engines/rows.h"
#include "native/fused/kernel.h"

namespace tenon::detail::fused {

inline Tensor tensor_or_none(const Value& value) {
  return value.isNone() ? Tensor() : value.toTensor();
}

/// Returns the sizes after a reshape to `wanted`, which is a list or None.
Shape reshaped(const Shape& sizes, const Value& wanted);

/// Describes a norm of contiguous tensors for the rows engine.
native::Rows rows_of(const NormSettings& norm, const Tensor& input, const Tensor& out);

/// Tenon's own kernels do this work on both devices.
class OwnKernel : public Kernel {
 public:
  Backend own_backend(Device device) const override {
    return device.is_cuda() ? Backend::kNvrtc : Backend::kHighway;
  }
};

}  // namespace tenon::detail::fused

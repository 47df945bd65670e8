// Matrix products of tensors with any strides, on either device.
#pragma once

#include "core/problems/gemm.h"
#include "core/tensor_impl.h"

namespace tenon::native {

struct ProductOptions {
  Scalar alpha = 1;
  Scalar beta = 0;
  Tensor bias = {};  ///< One value for each column, in the dtype of out.
  Activation activation = Activation::kNone;
  Tensor addend = {};  ///< With the sizes, strides and dtype of out, and in its place beside beta.
  PackedWeight* packed = nullptr;  ///< Of b, if that is constant.
};

/// out = activation(alpha * a * b + beta * out + bias), for matrices or equal batches of them.
/// `out` is not empty, and has dense rows. It may be float32 when a and b are 16-bit floats.
void multiply_into(const Tensor& out, const Tensor& a, const Tensor& b,
                   const ProductOptions& options = {});

/// multiply_into() hands complex matrices to this.
void multiply_complex_into(const Tensor& out, const Tensor& a, const Tensor& b,
                           const ProductOptions& options);

}  // namespace tenon::native

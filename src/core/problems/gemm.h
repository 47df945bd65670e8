// A batched matrix product (GEMM) in the terms that BLAS libraries take.
#pragma once

#include <tenon/scalar_type.h>

namespace tenon {

/// Describes a batch of row-major matrices, or of column-major ones if `transposed` is set.
struct Matrix {
  void* data;
  int64_t leading;  ///< This is the stride between rows, or between columns if transposed.
  int64_t batch_stride;
  bool transposed;
};

/// A Gemm takes neither of the last two.
enum class Activation { kNone, kRelu, kGeluTanh, kGelu, kSilu, kHardswish };

struct PackedWeight;

/// Describes d = activation(alpha * a * b + beta * d + bias), where a is [m, k] and b is [k, n]. No
/// size is zero. The matrix d is not transposed, and is not read if beta is 0.
struct Gemm {
  int64_t batch, m, n, k;
  Matrix a, b, d;
  ScalarType dtype;
  /// This is the dtype of d and the bias. It equals `dtype`, or may be float32 if that is a 16-bit
  /// float.
  ScalarType result_dtype;
  double alpha, beta;
  const void* bias;  ///< It points to n dense elements, or is null.
  Activation activation;
  const void* addend;    ///< Unless it is null, beta scales it instead of d. It has d's layout.
  PackedWeight* packed;  ///< If b is constant, a back end may keep its packed form here.
};

}  // namespace tenon

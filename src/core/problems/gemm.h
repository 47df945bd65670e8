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

/// Holds what a product of float8 matrices has besides. The scales are float32.
struct Float8Scales {
  ScalarType b_dtype;
  const void *of_a, *of_b;
  bool
      are_vectors;  ///< There is one for each row of a and each column of b, instead of one in all.
  bool fast_accumulation;  ///< The tensor cores may keep their sums in fewer bits than float32's.
};

/// Describes d = activation(alpha * a * b + beta * d + bias), where a is [m, k] and b is [k, n]. No
/// size is zero. The matrix d is not transposed, and is not read if beta is 0.
struct Gemm {
  int64_t batch, m, n, k;
  Matrix a, b, d;
  ScalarType dtype;
  /// This is the dtype of d and the bias. It equals `dtype`, or may be float32 if that is a 16-bit
  /// float. A GPU also multiplies int8 to int32, and float8 to a wider float.
  ScalarType result_dtype;
  double alpha, beta;
  const void* bias;  ///< It points to n dense elements, or is null.
  Activation activation;
  const void* addend;    ///< Unless it is null, beta scales it instead of d. It has d's layout.
  PackedWeight* packed;  ///< If b is constant, a back end may keep its packed form here.
  const Float8Scales* float8 = nullptr;
};

}  // namespace tenon

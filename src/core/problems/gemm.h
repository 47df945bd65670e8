// A batched matrix product in the terms that BLAS libraries take.
#pragma once

#include <tenon/scalar_type.h>

namespace tenon {

/// A batch of matrices whose rows, or if `transposed` whose columns, are dense.
struct Matrix {
  void* data;
  int64_t leading;  ///< Elements from one dense line to the next.
  int64_t batch_stride;
  bool transposed;
};

enum class Activation { kNone, kRelu, kGeluTanh, kGelu };

struct PackedWeight;

/// d = activation(alpha * a * b + beta * d + bias), with a of [m, k] and b of [k, n]. No size is
/// zero, d is not transposed, and it is not read if beta is 0.
struct Gemm {
  int64_t batch, m, n, k;
  Matrix a, b, d;
  ScalarType dtype;
  ScalarType result_dtype;  ///< Of d and bias: `dtype`, or float32 for the 16-bit types.
  double alpha, beta;
  const void* bias;  ///< n dense elements, or null.
  Activation activation;
  const void* addend;    ///< Laid out as d, and read in its place; or null.
  PackedWeight* packed;  ///< Of b, if that is constant; or null.
};

}  // namespace tenon

// What the factorisations and the solvers share.
#pragma once

#include <tenon/functions.h>

#include "native/declarations.h"
#include "native/dispatch/entry.h"
#include "native/engines/solvers.h"

namespace tenon::native {

using solvers::first_true;
using TensorPair = std::tuple<Tensor, Tensor>;
using TensorTriple = std::tuple<Tensor, Tensor, Tensor>;

void check_matrices(const char* name, const Tensor& matrices);
void check_square(const char* name, const Tensor& matrices);
/// Checks the system a x = b, or x a = b, and returns the shape of x.
Shape solution_shape(const Tensor& a, const Tensor& b, bool left);
/// Whether `b` holds one vector, or one for each matrix, rather than matrices.
bool holds_vectors(const Tensor& a, const Tensor& b);

/// Returns the sizes of the batch, followed by `last`.
Shape batch_with(const Tensor& matrices, IntArrayRef last = {});

/// Returns an uninitialised tensor of column-major matrices, as LAPACK and ATen have them.
Tensor new_matrices(const Tensor& like, IntArrayRef shape);
inline Tensor column_major_copy(const Tensor& matrices, IntArrayRef shape) {
  return new_matrices(matrices, shape).copy_(matrices);
}
inline Tensor column_major_copy(const Tensor& matrices) {
  return column_major_copy(matrices, matrices.sizes());
}
/// Returns column-major identity matrices.
Tensor new_identities(const Tensor& like, IntArrayRef shape);
inline Tensor new_info(const Tensor& matrices) {
  return matrices.new_zeros(batch_with(matrices), kInt);
}

/// Whether the kernels of portable/small_matrices.h take these square matrices.
bool are_small(const Tensor& matrices);
/// Merges the batch, which precedes the last `rank` dimensions. An undefined tensor stays so.
Tensor flat_batch(const Tensor& tensor, int64_t rank);

/// These are the meanings of a nonzero `info`.
enum class Failure { kSingular, kZeroPivot, kIndefinite, kNotFinite };
/// Throws, naming the first matrix that failed. It waits for a GPU.
void check_info(const Tensor& info, Failure failure);
/// LAPACK's iterations may stop the process, or never end, on anything else.
void check_finite(const Tensor& matrices);

}  // namespace tenon::native

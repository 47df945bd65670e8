// Factorisations and solvers for batches of matrices, on either device.
//
// The matrices are column-major, the vectors dense, and the pivots and `info` int32. A batch that
// is written can be viewed as one dimension, and one that is only read may broadcast. Nothing
// happens for meta tensors or an empty first tensor. lapack.h has the routines that only the host
// runs.
#pragma once

#include <tenon/tensor.h>

namespace tenon::native::solvers {

// These overwrite `a` with its factors. `info` starts at 0, and k > 0 says that step k failed.
void factor_lu(const Tensor& a, const Tensor& pivots, const Tensor& info);
/// The other triangle of `a` holds zeros, before and after.
void factor_cholesky(const Tensor& a, bool upper, const Tensor& info);
void factor_qr(const Tensor& a, const Tensor& tau);

/// Overwrites the reflectors in `a` with the first columns of their product Q.
void form_q(const Tensor& a, const Tensor& tau);
/// Multiplies `c` by Q or by its adjoint.
void apply_q(const Tensor& c, const Tensor& reflectors, const Tensor& tau, bool left, bool adjoint);

struct Triangle {
  bool upper;
  bool unit = false;  ///< The diagonal counts as ones.
};
/// Overwrites `b` with the x of a x = b, or of x a = b. Here `a` may have any layout.
void solve_triangular(const Tensor& b, const Tensor& a, Triangle triangle, bool left = true);

// These need finite elements, destroy `a`, and throw if they do not converge.

/// With `has_vectors`, the eigenvectors replace `a`.
void decompose_hermitian(const Tensor& a, bool upper, bool has_vectors, const Tensor& values);
/// The shapes of `u` and `vh` say whether they are full. Both may be undefined.
void decompose_singular(const Tensor& a, const Tensor& u, const Tensor& values, const Tensor& vh);

/// Returns the place of each row's first true flag, counted from 1, or 0 if it has none.
Tensor first_true(const Tensor& flags);

}  // namespace tenon::native::solvers

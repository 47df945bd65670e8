// Factorisations and solvers for batches of matrices, through LAPACK.
//
// The matrices are column-major, the vectors dense, and the pivots and `info` int32. A batch may
// have any strides, and one that is only read may broadcast. Tensors on a GPU pass through the
// host. Nothing happens for meta tensors or an empty first tensor.
#pragma once

#include <tenon/tensor.h>

namespace tenon::native::lapack {

// These overwrite `a` with its factors. An `info` of k > 0 says that step k failed.
void factor_lu(const Tensor& a, const Tensor& pivots, const Tensor& info);
void factor_cholesky(const Tensor& a, bool upper, const Tensor& info);
void factor_ldl(const Tensor& a, bool hermitian, const Tensor& pivots, const Tensor& info);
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
void solve_ldl(const Tensor& b, const Tensor& factors, const Tensor& pivots, bool hermitian);

// The rest need finite elements, destroy `a`, and throw if they do not converge.

/// With `has_vectors`, the eigenvectors replace `a`.
void decompose_hermitian(const Tensor& a, bool upper, bool has_vectors, const Tensor& values);
/// The results are complex. The `vectors` may be undefined.
void decompose_general(const Tensor& a, const Tensor& values, const Tensor& vectors);
/// The shapes of `u` and `vh` say whether they are full. Both may be undefined.
void decompose_singular(const Tensor& a, const Tensor& u, const Tensor& values, const Tensor& vh);
/// `b` has max(m, n) rows, whose first n become the least solution. If `values` is defined, the
/// method is an SVD, and otherwise a pivoted QR.
void solve_least_squares(const Tensor& a, const Tensor& b, double rcond, const Tensor& rank,
                         const Tensor& values);

}  // namespace tenon::native::lapack

// Factorisations and solvers through LAPACK. Tensors on a GPU pass through the host. The tensors
// are as solvers.h describes them, and functions of the same name mean the same.
#pragma once

#include "native/engines/solvers.h"

namespace tenon::native::lapack {

void factor_lu(const Tensor& a, const Tensor& pivots, const Tensor& info);
void factor_cholesky(const Tensor& a, bool upper, const Tensor& info);
void factor_qr(const Tensor& a, const Tensor& tau);
void form_q(const Tensor& a, const Tensor& tau);
void apply_q(const Tensor& c, const Tensor& reflectors, const Tensor& tau, bool left, bool adjoint);
void solve_triangular(const Tensor& b, const Tensor& a, solvers::Triangle triangle, bool left);

void factor_ldl(const Tensor& a, bool hermitian, const Tensor& pivots, const Tensor& info);
void solve_ldl(const Tensor& b, const Tensor& factors, const Tensor& pivots, bool hermitian);

// The rest need finite elements, destroy `a`, and throw if they do not converge.

void decompose_hermitian(const Tensor& a, bool upper, bool has_vectors, const Tensor& values);
void decompose_singular(const Tensor& a, const Tensor& u, const Tensor& values, const Tensor& vh);
/// The results are complex. The `vectors` may be undefined.
void decompose_general(const Tensor& a, const Tensor& values, const Tensor& vectors);
/// `b` has max(m, n) rows, whose first n become the least solution. If `values` is defined, the
/// method is an SVD, and otherwise a pivoted QR.
void solve_least_squares(const Tensor& a, const Tensor& b, double rcond, const Tensor& rank,
                         const Tensor& values);

}  // namespace tenon::native::lapack

// Tenon's own factorisations on a GPU, for batches of matrices with up to about 1,000 rows.
//
// The tensors have one dimension of batch, lie on the current device, and are not empty. The
// functions mean what those of solvers.h do.
#pragma once

#include "native/engines/solvers.h"

namespace tenon::native {

/// Whether a column of `a` fits in a warp's registers. Only solve_triangular_cuda() has no limit.
inline bool fits_batched_solvers(const Tensor& a) { return a.size(-2) * a.element_size() <= 4096; }

void factor_lu_cuda(const Tensor& a, const Tensor& pivots, const Tensor& info);
/// It reads and writes the lower triangle, and takes either layout.
void factor_cholesky_cuda(const Tensor& a, const Tensor& info);
void factor_qr_cuda(const Tensor& a, const Tensor& tau);

// These multiply or solve from the left, and `c` and `b` may have either layout.
void apply_q_cuda(const Tensor& c, const Tensor& reflectors, const Tensor& tau, bool adjoint);
void solve_triangular_cuda(const Tensor& b, const Tensor& a, solvers::Triangle triangle);

}  // namespace tenon::native

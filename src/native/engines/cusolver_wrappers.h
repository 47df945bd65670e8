// The functions of solvers.h through cuSOLVER, for tensors with one dimension of batch on the
// current device. In a build without cuSOLVER, they throw.
#pragma once

#include <tenon/tensor.h>

#include <string>

namespace tenon::native {

void factor_lu_cusolver(const Tensor& a, const Tensor& pivots, const Tensor& info);
void factor_cholesky_cusolver(const Tensor& a, bool upper, const Tensor& info);
void factor_qr_cusolver(const Tensor& a, const Tensor& tau);
void form_q_cusolver(const Tensor& a, const Tensor& tau);
void apply_q_cusolver(const Tensor& c, const Tensor& reflectors, const Tensor& tau, bool left,
                      bool adjoint);

// These return false, and leave `a` as it was, if the iteration does not converge.

bool try_decompose_hermitian_cusolver(const Tensor& a, bool upper, bool has_vectors,
                                      const Tensor& values);
bool try_decompose_singular_cusolver(const Tensor& a, const Tensor& u, const Tensor& values,
                                     const Tensor& vh);

/// Both are empty if the library is not built or cannot be loaded.
std::pair<std::string, std::string> cusolver_version_and_path();

}  // namespace tenon::native

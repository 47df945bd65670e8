// Factorisations through cuSOLVER, on the current device and stream.
//
// The tensors have one dimension of batch. The matrices are column-major, and the other tensors
// are contiguous. The functions mean what those of engines/solvers.h do.
#pragma once

#include <tenon/tensor.h>

#include <string>

namespace tenon::cusolver {

void factor_lu(const Tensor& a, const Tensor& pivots, const Tensor& info);
void factor_cholesky(const Tensor& a, bool upper, const Tensor& info);
void factor_qr(const Tensor& a, const Tensor& tau);
void form_q(const Tensor& a, const Tensor& tau);
void apply_q(const Tensor& c, const Tensor& reflectors, const Tensor& tau, bool left, bool adjoint);

// In these two, a matrix that does not converge gets a nonzero `info`.

void decompose_hermitian(const Tensor& a, bool upper, bool has_vectors, const Tensor& values,
                         const Tensor& info);

/// One call takes a whole batch of matrices up to this size, and gives full `u` and `v`.
inline constexpr int64_t kLargestBatchedSvd = 32;
/// It takes V, not its adjoint. Both `u` and `v` are defined, even if they are not wanted.
void decompose_singular(const Tensor& a, bool has_vectors, const Tensor& u, const Tensor& values,
                        const Tensor& v, const Tensor& info);

/// Both are empty if the library cannot be loaded.
std::pair<std::string, std::string> version_and_path();

}  // namespace tenon::cusolver

// Factorisations through cuSOLVER.
#include "Config.h"
#include "core/check.h"
#include "native/engines/cusolver_wrappers.h"

#if !TENON_CUSOLVER_ENABLED()

namespace tenon::native {

void factor_lu_cusolver(const Tensor&, const Tensor&, const Tensor&) {
  throw_not_built(OptionalBackend::kCusolver);
}
void factor_cholesky_cusolver(const Tensor&, bool, const Tensor&) {
  throw_not_built(OptionalBackend::kCusolver);
}
void factor_qr_cusolver(const Tensor&, const Tensor&) {
  throw_not_built(OptionalBackend::kCusolver);
}
void form_q_cusolver(const Tensor&, const Tensor&) { throw_not_built(OptionalBackend::kCusolver); }
void apply_q_cusolver(const Tensor&, const Tensor&, const Tensor&, bool, bool) {
  throw_not_built(OptionalBackend::kCusolver);
}
bool try_decompose_hermitian_cusolver(const Tensor&, bool, bool, const Tensor&) {
  throw_not_built(OptionalBackend::kCusolver);
}
bool try_decompose_singular_cusolver(const Tensor&, const Tensor&, const Tensor&, const Tensor&) {
  throw_not_built(OptionalBackend::kCusolver);
}
std::pair<std::string, std::string> cusolver_version_and_path() { return {}; }

}  // namespace tenon::native

#else

#include <tenon/functions.h>

#include "core/backend.h"
#include "cusolver/factorizations.h"

namespace tenon::native {

void factor_lu_cusolver(const Tensor& a, const Tensor& pivots, const Tensor& info) {
  note_backend(Backend::kCusolver);
  cusolver::factor_lu(a, pivots, info);
}

void factor_cholesky_cusolver(const Tensor& a, bool upper, const Tensor& info) {
  note_backend(Backend::kCusolver);
  cusolver::factor_cholesky(a, upper, info);
  // The routine may use the other triangle as its workspace.
  upper ? a.triu_() : a.tril_();
}

void factor_qr_cusolver(const Tensor& a, const Tensor& tau) {
  note_backend(Backend::kCusolver);
  cusolver::factor_qr(a, tau);
}

void form_q_cusolver(const Tensor& a, const Tensor& tau) {
  note_backend(Backend::kCusolver);
  cusolver::form_q(a, tau);
}

void apply_q_cusolver(const Tensor& c, const Tensor& reflectors, const Tensor& tau, bool left,
                      bool adjoint) {
  note_backend(Backend::kCusolver);
  cusolver::apply_q(c, reflectors, tau, left, adjoint);
}

bool try_decompose_hermitian_cusolver(const Tensor& a, bool upper, bool has_vectors,
                                      const Tensor& values) {
  const Tensor work = a.clone(), info = a.new_empty(a.size(0), kInt);
  cusolver::decompose_hermitian(work, upper, has_vectors, values, info);
  if (info.any().item<bool>()) return false;
  if (has_vectors) a.copy_(work);
  return note_backend_if(true, Backend::kCusolver);
}

bool try_decompose_singular_cusolver(const Tensor& a, const Tensor& u, const Tensor& values,
                                     const Tensor& vh) {
  const int64_t count = a.size(0), m = a.size(1), n = a.size(2);
  const bool is_full = std::max(m, n) <= cusolver::kLargestBatchedSvd ||
                       (u.defined() && u.size(2) == m && vh.size(1) == n);
  const auto new_vectors = [&](int64_t rows) {
    return a.new_empty({count, is_full ? rows : std::min(m, n), rows}).mT();
  };
  const Tensor left = new_vectors(m), right = new_vectors(n), info = a.new_empty(count, kInt);
  cusolver::decompose_singular(a.clone(), u.defined(), left, values, right, info);
  if (info.any().item<bool>()) return false;
  if (u.defined()) {
    u.copy_(left.narrow(2, 0, u.size(2)));
    vh.copy_(right.narrow(2, 0, vh.size(1)).mH());
  }
  return note_backend_if(true, Backend::kCusolver);
}

std::pair<std::string, std::string> cusolver_version_and_path() {
  return cusolver::version_and_path();
}

}  // namespace tenon::native

#endif

// Chooses between LAPACK, cuSOLVER and Tenon's own batched kernels.
#include "native/engines/solvers.h"

#include <tenon/context.h>
#include <tenon/functions.h>

#include "cuda/runtime.h"
#include "native/engines/batched_solvers.h"
#include "native/engines/cusolver_wrappers.h"
#include "native/engines/lapack.h"

namespace tenon::native::solvers {
namespace {

enum class Route { kLapack, kBatched, kCusolver };

int64_t count_of(const Tensor& a) { return product(a.sizes().slice(0, a.dim() - 2)); }

bool has_work_on_gpu(const Tensor& a) { return a.is_cuda() && a.numel() > 0; }

// cuSOLVER takes one matrix at a time, and spreads it over the GPU.
Route route_of(const Tensor& a) {
  constexpr int64_t kMostRowsAlone = 128;
  if (!has_work_on_gpu(a)) return Route::kLapack;
  if (!fits_batched_solvers(a)) return hasCuSOLVER() ? Route::kCusolver : Route::kLapack;
  const bool is_alone = count_of(a) == 1 && std::max(a.size(-2), a.size(-1)) > kMostRowsAlone;
  return is_alone && hasCuSOLVER() ? Route::kCusolver : Route::kBatched;
}

// Views the batch of a tensor that is written, which precedes `rank` dimensions, as one dimension.
Tensor flat(const Tensor& tensor, int64_t rank = 2) {
  if (!tensor.defined()) return tensor;
  Shape shape{product(tensor.sizes().slice(0, tensor.dim() - rank))};
  shape.append(tensor.sizes().slice(tensor.dim() - rank));
  return tensor.view(shape);
}

// Gives matrices that are only read the batch of `like`, as one dimension.
Tensor flat_like(const Tensor& matrices, const Tensor& like) {
  const int64_t rows = matrices.size(-2), columns = matrices.size(-1);
  Shape shape(like.sizes().slice(0, like.dim() - 2));
  shape.append({columns, rows});
  return matrices.mT().expand(shape).reshape({count_of(like), columns, rows}).mT();
}

// An iteration on a GPU takes a millisecond or more, which is enough for the host to solve this.
bool is_quick_on_host(const Tensor& a, int64_t count) {
  return count * a.size(-2) * a.size(-1) * std::min(a.size(-2), a.size(-1)) <= 1 << 20;
}

}  // namespace

void factor_lu(const Tensor& a, const Tensor& pivots, const Tensor& info) {
  const Route route = route_of(a);
  if (route == Route::kLapack) return lapack::factor_lu(a, pivots, info);
  const DeviceGuard guard(a.device());
  (route == Route::kBatched ? factor_lu_cuda : factor_lu_cusolver)(flat(a), flat(pivots, 1),
                                                                   flat(info, 0));
}

void factor_cholesky(const Tensor& a, bool upper, const Tensor& info) {
  const Route route = route_of(a);
  const DeviceGuard guard(a.device());
  // The transpose of an upper factor is the lower factor of the transpose.
  if (route == Route::kBatched)
    return factor_cholesky_cuda(upper ? flat(a).mT() : flat(a), flat(info, 0));
  route == Route::kLapack ? lapack::factor_cholesky(a, upper, info)
                          : factor_cholesky_cusolver(flat(a), upper, flat(info, 0));
  // Some of these libraries take a NaN for positive.
  const Tensor first_nan = first_true(a.diagonal(0, -2, -1).isnan());
  const Tensor failed_before = info.gt(0).logical_and_(info.lt(first_nan));
  info.copy_(tenon::where(first_nan.eq(0).logical_or_(failed_before), info, first_nan));
}

void factor_qr(const Tensor& a, const Tensor& tau) {
  const Route route = route_of(a);
  if (route == Route::kLapack) return lapack::factor_qr(a, tau);
  const DeviceGuard guard(a.device());
  (route == Route::kBatched ? factor_qr_cuda : factor_qr_cusolver)(flat(a), flat(tau, 1));
}

void form_q(const Tensor& a, const Tensor& tau) {
  const Route route = route_of(a);
  if (route == Route::kLapack) return lapack::form_q(a, tau);
  const DeviceGuard guard(a.device());
  if (route == Route::kCusolver && tau.size(-1) > 0) return form_q_cusolver(flat(a), flat(tau, 1));
  const Tensor reflectors = a.clone();
  a.zero_().diagonal(0, -2, -1).fill_(1);
  apply_q(a, reflectors, tau, /*left=*/true, /*adjoint=*/false);
}

void apply_q(const Tensor& c, const Tensor& reflectors, const Tensor& tau, bool left,
             bool adjoint) {
  if (c.numel() == 0 || tau.size(-1) == 0) return;
  const Route route = route_of(reflectors);
  if (route == Route::kLapack) return lapack::apply_q(c, reflectors, tau, left, adjoint);
  const DeviceGuard guard(c.device());
  const Tensor q = flat_like(reflectors, c), factors = flat_like(tau.unsqueeze(-1), c).squeeze(-1);
  if (route == Route::kCusolver) return apply_q_cusolver(flat(c), q, factors, left, adjoint);
  if (left) return apply_q_cuda(flat(c), q, factors, adjoint);
  // The transpose of c Q is the adjoint of the conjugated Q times the transpose of c.
  apply_q_cuda(flat(c).mT(), q.conj(), factors.conj(), !adjoint);
}

void solve_triangular(const Tensor& b, const Tensor& a, Triangle triangle, bool left) {
  if (!has_work_on_gpu(b)) return lapack::solve_triangular(b, a, triangle, left);
  const DeviceGuard guard(b.device());
  if (left) return solve_triangular_cuda(flat(b), flat_like(a, b), triangle);
  solve_triangular_cuda(flat(b).mT(), flat_like(a.mT(), b), {!triangle.upper, triangle.unit});
}

void decompose_hermitian(const Tensor& a, bool upper, bool has_vectors, const Tensor& values) {
  if (has_work_on_gpu(a) && hasCuSOLVER() && !is_quick_on_host(a, count_of(a))) {
    const DeviceGuard guard(a.device());
    if (try_decompose_hermitian_cusolver(flat(a), upper, has_vectors, flat(values, 1))) return;
  }
  lapack::decompose_hermitian(a, upper, has_vectors, values);
}

void decompose_singular(const Tensor& a, const Tensor& u, const Tensor& values, const Tensor& vh) {
  // cuSOLVER takes a batch of small matrices at once, and larger ones in turn.
  constexpr int64_t kLargestInBatches = 32;
  const bool is_batched = std::max(a.size(-2), a.size(-1)) <= kLargestInBatches;
  if (has_work_on_gpu(a) && hasCuSOLVER() &&
      (is_batched ? count_of(a) > 16 : std::min(a.size(-2), a.size(-1)) > 128)) {
    const DeviceGuard guard(a.device());
    if (try_decompose_singular_cusolver(flat(a), flat(u), flat(values, 1), flat(vh))) return;
  }
  lapack::decompose_singular(a, u, values, vh);
}

Tensor first_true(const Tensor& flags) {
  if (flags.size(-1) == 0) return flags.sum(-1);
  const auto [has_any, first] = flags.max(-1);
  return first.add_(1).mul_(has_any);
}

}  // namespace tenon::native::solvers

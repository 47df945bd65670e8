// Launches the kernels of factorizations.cu and column_solvers.cu. A matrix that is too large for
// them is split in two, so that most of the work goes to batched GEMMs.
#include "native/cuda/solvers.h"

#include <tenon/functions.h>

#include "core/exact_products.h"
#include "cuda/launch.h"
#include "native/engines/batched_solvers.h"
#include "native/engines/complex_views.h"
#include "native/engines/each.h"
#include "native/engines/gemm_routing.h"

namespace tenon::native {
namespace {

using kernel::kWarpSize;

constexpr int64_t kMostTriangleRows = 128, kMostCholeskyRows = 64;

int slots_for(int64_t rows) { return cuda::threads_for(ceil_div(rows, kWarpSize), INT32_MAX); }

// Splits at a multiple of 16 where it can, which keeps the GEMMs aligned.
int64_t first_part(int64_t size) { return size > 16 ? round_up(size / 2, 16) : (size + 1) / 2; }

int64_t shared_bytes_for(const Tensor& a) {
  const int64_t steps = std::min(a.size(1), a.size(2));
  return (kernel::panel_stride(static_cast<int>(a.size(1))) * a.size(2) + 2 * steps) *
         a.element_size();
}

// One block would be slower on a panel of more than 2^15 elements than the GEMMs are.
bool is_one_panel(const Tensor& a) {
  return a.size(1) * a.size(2) <= 1 << 15 &&
         shared_bytes_for(a) <= cuda::properties().shared_bytes_per_block;
}

void factor_panels(const char* name, const Tensor& a, const Tensor& steps, const Tensor& info,
                   int64_t first) {
  Each each(a);
  const kernel::Panels problem{each.view<3>(a), each.view<2>(steps), each.view<1>(info),
                               static_cast<int>(first)};
  cuda::launch(
      cuda::find_kernel(
          name, {toRealValueType(a.scalar_type()), int{a.is_complex()}, slots_for(a.size(1))},
          each.needs_wide_index()),
      {.blocks = a.size(0),
       .threads =
           kWarpSize * cuda::threads_for(a.size(2) / 4, kernel::kMostPanelThreads / kWarpSize),
       .shared_bytes = static_cast<int>(shared_bytes_for(a))},
      {&problem});
}

struct ColumnWork {
  const char* kernel;
  std::optional<bool> form = {};  // The kernel takes this as its last template argument.
  Tensor a = {}, steps = {};
  int64_t first = 0;
  bool is_unit = false;
};

void change_columns(const Tensor& x, const ColumnWork& work) {
  const int64_t rows = x.size(1), columns = x.size(2);
  if (x.numel() == 0) return;
  const int lanes = std::max(cuda::threads_for(rows, kWarpSize), 8), slots = slots_for(rows);
  // Columns that share a group also share its loads, but the groups must still fill the GPU.
  const bool is_shared =
      slots * x.element_size() <= 64 && columns >= 16 && x.size(0) * columns >= 4096;
  const int count = is_shared ? 4 : 1;
  const int64_t wanted = ceil_div(columns, count) * lanes;
  const int threads = std::max(cuda::threads_for(wanted, kernel::kColumnThreads), kWarpSize);
  Each each(x);
  const kernel::Columns problem{each.view<3>(x),
                                each.view<3>(work.a),
                                each.view<2>(work.steps),
                                static_cast<int>(ceil_div(wanted, threads)),
                                static_cast<int>(work.first),
                                work.is_unit};
  std::vector<cuda::TemplateArgument> arguments{toRealValueType(x.scalar_type()),
                                                int{x.is_complex()}, lanes, slots, count};
  if (work.form) arguments.emplace_back(int{*work.form});
  cuda::launch(cuda::find_kernel(work.kernel, arguments, each.needs_wide_index()),
               {.blocks = x.size(0) * problem.blocks_per_matrix, .threads = threads}, {&problem});
}

// Returns matrices whose memory holds their elements, column by column.
Tensor by_columns(const Tensor& a) {
  if (a.stride(1) == 1 && !a.is_conj()) return a;
  const Tensor distinct = a.stride(0) == 0 ? a.narrow(0, 0, 1) : a;
  return distinct.mT().clone(MemoryFormat::Contiguous).mT().expand(a.sizes());
}

void subtract_product(const Tensor& out, const Tensor& a, const Tensor& b) {
  if (out.numel() == 0) return;
  const ExactProducts exact;
  const ProductOptions options{.alpha = -1, .beta = 1};
  out.stride(1) == 1 ? multiply_into(out.mT(), b.mT(), a.mT(), options)
                     : multiply_into(out, a, b, options);
}

// `a` is the part of its matrix from row and column `first` on.
void factor_lu_from(int64_t first, const Tensor& a, const Tensor& pivots, const Tensor& info) {
  if (is_one_panel(a)) return factor_panels("factor_lu_panels", a, pivots, info, first);
  const int64_t steps = pivots.size(1), half = first_part(steps);
  const Tensor left = a.slice(2, 0, half), right = a.slice(2, half);
  const Tensor top_right = right.slice(1, 0, half), bottom_left = left.slice(1, half);
  const Tensor earlier = pivots.slice(1, 0, half), later = pivots.slice(1, half);
  factor_lu_from(first, left, earlier, info);
  change_columns(right, {.kernel = "exchange_rows", .steps = earlier, .first = first});
  solve_triangular_cuda(top_right, left.slice(1, 0, half), {.upper = false, .unit = true});
  if (half == steps) return;
  subtract_product(right.slice(1, half), bottom_left, top_right);
  factor_lu_from(first + half, right.slice(1, half), later, info);
  change_columns(bottom_left, {.kernel = "exchange_rows", .steps = later, .first = first + half});
}

void factor_cholesky_from(int64_t first, const Tensor& a, const Tensor& info) {
  if (a.size(1) <= kMostCholeskyRows && is_one_panel(a))
    return factor_panels("factor_cholesky_panels", a, {}, info, first);
  const int64_t half = first_part(a.size(1));
  const Tensor top = a.slice(1, 0, half), bottom = a.slice(1, half);
  const Tensor corner = top.slice(2, 0, half), below = bottom.slice(2, 0, half);
  factor_cholesky_from(first, corner, info);
  solve_triangular_cuda(below.mT(), corner.conj(), {.upper = false});
  subtract_product(bottom.slice(2, half), below, below.mH());
  factor_cholesky_from(first + half, bottom.slice(2, half), info);
  // Each product also writes above the diagonal of its part, which the later calls then clear.
  if (first > 0) top.slice(2, half).zero_();
}

}  // namespace

void factor_lu_cuda(const Tensor& a, const Tensor& pivots, const Tensor& info) {
  factor_lu_from(0, a, pivots, info);
}

void factor_cholesky_cuda(const Tensor& a, const Tensor& info) { factor_cholesky_from(0, a, info); }

void factor_qr_cuda(const Tensor& a, const Tensor& tau) {
  if (is_one_panel(a)) return factor_panels("factor_qr_panels", a, tau, {}, 0);
  const int64_t steps = tau.size(1), half = first_part(steps);
  const Tensor left = a.slice(2, 0, half), right = a.slice(2, half),
               earlier = tau.slice(1, 0, half);
  factor_qr_cuda(left, earlier);
  apply_q_cuda(right, left, earlier, /*adjoint=*/true);
  if (half < steps) factor_qr_cuda(right.slice(1, half), tau.slice(1, half));
}

void apply_q_cuda(const Tensor& c, const Tensor& reflectors, const Tensor& tau, bool adjoint) {
  change_columns(c, {"apply_reflectors", adjoint, by_columns(reflectors), resolved(tau)});
}

void solve_triangular_cuda(const Tensor& b, const Tensor& a, solvers::Triangle triangle) {
  const Tensor matrices = by_columns(a);
  const int64_t rows = b.size(1);
  if (rows <= kMostTriangleRows)
    return change_columns(b, {"solve_triangles", triangle.upper, matrices, {}, 0, triangle.unit});
  // An upper triangle is solved from its end.
  const int64_t half = first_part(rows);
  const auto part = [&](const Tensor& tensor, int64_t dim, bool is_earlier) {
    return is_earlier == triangle.upper ? tensor.slice(dim, half) : tensor.slice(dim, 0, half);
  };
  const Tensor earlier = part(b, 1, true), later = part(b, 1, false);
  solve_triangular_cuda(earlier, part(part(matrices, 1, true), 2, true), triangle);
  subtract_product(later, part(part(matrices, 1, false), 2, true), earlier);
  solve_triangular_cuda(later, part(part(matrices, 1, false), 2, false), triangle);
}

}  // namespace tenon::native

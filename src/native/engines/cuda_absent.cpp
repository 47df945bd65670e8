// The engines' CUDA entry points, in a build without CUDA.
#include "native/engines/batched_solvers.h"
#include "native/engines/blas.h"
#include "native/engines/compaction.h"
#include "native/engines/copies.h"
#include "native/engines/expression.h"
#include "native/engines/flash_attention.h"
#include "native/engines/gather_scatter.h"
#include "native/engines/histogram.h"
#include "native/engines/kernel_plan.h"
#include "native/engines/narrow_convolution.h"
#include "native/engines/optimizer_kernels.h"
#include "native/engines/reduction.h"
#include "native/engines/rows.h"
#include "native/engines/scan.h"
#include "native/engines/sort.h"
#include "native/engines/thin_product.h"

namespace tenon::native {

void evaluate_cuda(const Expression&, const Loop&, const Tensor&) {
  throw_not_built(OptionalBackend::kCuda);
}
void run_plan_cuda(const KernelPlan&) { throw_not_built(OptionalBackend::kCuda); }
void reduce_cuda(Reducer, ScalarType, const kernel::Reduction&) {
  throw_not_built(OptionalBackend::kCuda);
}
void map_rows_cuda(const Rows&) { throw_not_built(OptionalBackend::kCuda); }
bool try_map_computed_rows_cuda(const Rows&, const Expression&, bool) {
  throw_not_built(OptionalBackend::kCuda);
}
void sort_rows_cuda(const Sorting&) { throw_not_built(OptionalBackend::kCuda); }
void scan_rows_cuda(kernel::ScanKind, const Tensor&, int64_t, const Series&) {
  throw_not_built(OptionalBackend::kCuda);
}
void write_true_coordinates_cuda(const Tensor&, const Tensor&) {
  throw_not_built(OptionalBackend::kCuda);
}
Tensor true_coordinates_cuda(const Tensor&) { throw_not_built(OptionalBackend::kCuda); }
Tensor compress_cuda(const Tensor&, const Tensor&) { throw_not_built(OptionalBackend::kCuda); }
void expand_cuda(const Tensor&, const Tensor&, const Tensor&, const char*, const char*) {
  throw_not_built(OptionalBackend::kCuda);
}
Tensor histogram_cuda(const Histogram&) { throw_not_built(OptionalBackend::kCuda); }
void copy_all_cuda(ArrayRef<Copy>) { throw_not_built(OptionalBackend::kCuda); }
bool try_scatter_in_tiles_cuda(const Tensor&, const Tensor&, const kernel::Indices&, Combine,
                               const Tensor&) {
  throw_not_built(OptionalBackend::kCuda);
}
bool try_flash_attention_cuda(const Attention&) { throw_not_built(OptionalBackend::kCuda); }
bool try_narrow_convolution_cuda(const ConvGeometry&, const ConvTensors&) {
  throw_not_built(OptionalBackend::kCuda);
}
bool grouped_gemm_cuda_takes(ScalarType, int64_t) { throw_not_built(OptionalBackend::kCuda); }
bool try_grouped_gemm_cuda(const Tensor&, const Tensor&, const Tensor&, const Tensor&) {
  throw_not_built(OptionalBackend::kCuda);
}
bool try_thin_product_cuda(const ThinProduct&) { throw_not_built(OptionalBackend::kCuda); }
void factor_lu_cuda(const Tensor&, const Tensor&, const Tensor&) {
  throw_not_built(OptionalBackend::kCuda);
}
void factor_cholesky_cuda(const Tensor&, const Tensor&) { throw_not_built(OptionalBackend::kCuda); }
void factor_qr_cuda(const Tensor&, const Tensor&) { throw_not_built(OptionalBackend::kCuda); }
void apply_q_cuda(const Tensor&, const Tensor&, const Tensor&, bool) {
  throw_not_built(OptionalBackend::kCuda);
}
void solve_triangular_cuda(const Tensor&, const Tensor&, solvers::Triangle) {
  throw_not_built(OptionalBackend::kCuda);
}
void update_parameters_cuda(const ParameterUpdates&) { throw_not_built(OptionalBackend::kCuda); }
bool try_gemm_cuda(const Gemm&) { throw_not_built(OptionalBackend::kCuda); }

}  // namespace tenon::native

// The engines' CUDA entry points, in a build without CUDA.
#include "native/engines/blas.h"
#include "native/engines/expression.h"
#include "native/engines/flash_attention.h"
#include "native/engines/kernel_plan.h"
#include "native/engines/reduction.h"
#include "native/engines/rows.h"
#include "native/engines/sort.h"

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
Tensor sort_items_cuda(const Tensor&, int64_t) { throw_not_built(OptionalBackend::kCuda); }
bool try_flash_attention_cuda(const Attention&) { throw_not_built(OptionalBackend::kCuda); }
bool try_gemm_cuda(const Gemm&) { throw_not_built(OptionalBackend::kCuda); }

}  // namespace tenon::native

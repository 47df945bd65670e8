// Runs a portable kernel with one thread for each index. See native/each.h.
#include "native/portable/base.h"

namespace tenon::kernel {

template <int kRank>
struct Space {
  Divider count;
  Divider sizes[kRank];
};

template <class Kernel, class T, int kVariant>
__global__ void __launch_bounds__(256) each(const __grid_constant__ Kernel kernel,
                                            const __grid_constant__ Space<Kernel::kRank> space) {
  index_t rest = static_cast<index_t>(blockIdx.x) * 256 + threadIdx.x;
  if (rest >= space.count.size()) return;
  index_t at[Kernel::kRank];
  TENON_UNROLL
  for (int dim = Kernel::kRank - 1; dim > 0; --dim) at[dim] = space.sizes[dim].split(rest);
  at[0] = rest;
  kernel.template run<T, kVariant>(at);
}

}  // namespace tenon::kernel

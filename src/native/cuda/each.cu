// Runs a portable kernel with one thread for each index. See native/each.h.
#include "native/portable/base.h"

namespace tenon::kernel {

template <int kRank>
struct Space {
  Divider count;
  Divider sizes[kRank];
};

/// A kernel's kBlocks caps its registers, so that a multiprocessor has room for so many blocks.
template <class Kernel>
inline constexpr int kLeastBlocks = 0;
template <class Kernel>
requires(Kernel::kBlocks > 0) inline constexpr int kLeastBlocks<Kernel> = Kernel::kBlocks;

/// kFields are the fields of the kernel's variant, in order. A kernel without variants has none.
template <class Kernel, class T, int... kFields>
__global__ void __launch_bounds__(256, kLeastBlocks<Kernel>)
    each(const __grid_constant__ Kernel kernel,
         const __grid_constant__ Space<Kernel::kRank> space) {
  await_earlier_kernels();
  index_t rest = static_cast<index_t>(blockIdx.x) * 256 + threadIdx.x;
  if (rest >= space.count.size()) return;
  index_t at[Kernel::kRank];
  TENON_UNROLL
  for (int dim = Kernel::kRank - 1; dim > 0; --dim) at[dim] = space.sizes[dim].split(rest);
  at[0] = rest;
  if constexpr (sizeof...(kFields) == 0) {
    kernel.template run<T>(at);
  } else {
    constexpr typename Kernel::Variant kVariant{kFields...};
    kernel.template run<T, kVariant>(at);
  }
}

}  // namespace tenon::kernel

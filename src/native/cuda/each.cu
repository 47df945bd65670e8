// Runs a portable kernel with one thread for each index. See engines/each.h.
#include "native/portable/base.h"

namespace tenon::kernel {

/// Each::launch() passes the index space as an array of dividers.
template <int kRank>
struct Space {
  Divider count;
  Divider sizes[kRank];
};

/// A kernel may declare kMinBlocks, the second argument of __launch_bounds__. The compiler then
/// limits its registers, so that a multiprocessor can hold that many blocks.
template <class Kernel>
inline constexpr int kMinBlocksOf = 0;
template <class Kernel>
requires(Kernel::kMinBlocks > 0) inline constexpr int kMinBlocksOf<Kernel> = Kernel::kMinBlocks;

/// Initialises an int or an enum.
template <int kValue>
struct Field {
  template <class T>
  constexpr operator T() const {
    return static_cast<T>(kValue);
  }
};

/// kFields are the fields of the kernel's variant, in order. A kernel without variants has none.
template <class Kernel, class T, int... kFields>
__global__ void __launch_bounds__(kEachThreads, kMinBlocksOf<Kernel>)
    each(const __grid_constant__ Kernel kernel,
         const __grid_constant__ Space<Kernel::kRank> space) {
  await_earlier_kernels();
  index_t rest = static_cast<index_t>(blockIdx.x) * kEachThreads + threadIdx.x;
  if (rest >= space.count.size()) return;
  index_t at[Kernel::kRank];
  TENON_UNROLL
  for (int dim = Kernel::kRank - 1; dim > 0; --dim) at[dim] = space.sizes[dim].split(rest);
  at[0] = rest;
  if constexpr (sizeof...(kFields) == 0) {
    kernel.template run<T>(at);
  } else {
    constexpr typename Kernel::Variant kVariant{Field<kFields>()...};
    kernel.template run<T, kVariant>(at);
  }
}

}  // namespace tenon::kernel

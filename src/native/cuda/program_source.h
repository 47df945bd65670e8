// Turns a kernel plan into the source and the cache key of a CUDA kernel.
#pragma once

#include "core/lru_cache.h"
#include "cuda/launch.h"
#include "native/cuda/program.h"
#include "native/engines/kernel_plan.h"

namespace tenon::native {

/// Holds everything that a kernel is specialised on, besides the plan's nodes and dtypes.
struct ProgramShape {
  explicit ProgramShape(const KernelPlan& plan);

  int width = 1;  ///< A vector has this many elements.
  kernel::LaneLayout layout = kernel::LaneLayout::kAligned;
  int model = 0;            ///< See kernel::ProgramLaunch.
  int row_rank, step_rank;  ///< These may exceed the plan's, and then the further sizes are 1.
  bool wide_index;
  /// Bit i says that stores i and i + 1 fill the two parts of complex numbers, in one instruction.
  uint64_t paired_stores = 0;
  SmallVector<kernel::Access, 12> accesses;  ///< Each tensor has one, along the vectors.
};

CacheKey key_of(const KernelPlan& plan, const ProgramShape& shape);

cuda::KernelSource program_source(const KernelPlan& plan, const ProgramShape& shape);

}  // namespace tenon::native

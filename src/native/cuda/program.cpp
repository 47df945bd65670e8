// Chooses the launch configuration of a kernel program. program.cu describes the kernel.
#include <bit>

#include "cuda/runtime.h"
#include "native/cuda/program_source.h"

namespace tenon::native {
namespace {

using cuda::threads_for;
using kernel::kProgramThreads;

constexpr int64_t kStepsPerThread = 4;

// Returns the kernel's second parameter, laid out as a kernel::ProgramOperands.
CacheKey operands_of(const KernelPlan& plan, const ProgramShape& shape) {
  CacheKey words;
  for (const Tensor* tensor : plan.tensors)
    words.push_back(reinterpret_cast<intptr_t>(device_address(*tensor)));
  for (const KernelNode& node : plan.nodes) {
    if (node.kind != KernelNode::kNumber) continue;
    words.push_back(plan.dtype == kDouble
                        ? std::bit_cast<int64_t>(node.number)
                        : std::bit_cast<uint32_t>(static_cast<float>(node.number)));
  }
  for (const auto& [loop, rank] :
       {std::pair(&plan.rows, shape.row_rank), {&plan.steps, shape.step_rank}}) {
    for (int dim = 0; dim < rank; ++dim) {
      const int64_t size = dim < loop->rank() ? std::max<int64_t>(loop->size(dim), 1) : 1;
      words.append(std::bit_cast<std::array<int64_t, 2>>(kernel::Divider::by(size)));
    }
    for (int tensor = 0; tensor < std::ssize(plan.tensors); ++tensor) {
      for (int dim = 0; dim < rank; ++dim)
        words.push_back(dim < loop->rank() ? loop->stride(tensor, dim) : 0);
    }
  }
  return words;
}

}  // namespace

void run_plan_cuda(const KernelPlan& plan) {
  const ProgramShape shape(plan);
  const cuda::Kernel kernel =
      cuda::find_kernel(key_of(plan, shape), [&] { return program_source(plan, shape); });

  // Both of these count vectors.
  const int64_t rows = ceil_div(plan.rows.numel(), plan.is_along_rows ? 1 : shape.width);
  const int64_t steps = ceil_div(plan.steps.numel(), plan.is_along_rows ? shape.width : 1);
  // Across rows, loads coalesce only if enough teams lie side by side.
  const int largest_team =
      kProgramThreads / (plan.is_along_rows ? 1 : threads_for(rows, kernel::kWarpSize));
  // Spaced lanes along a row coalesce only within a team.
  const int64_t smallest_team =
      shape.layout == kernel::LaneLayout::kSpaced && plan.is_along_rows ? kernel::kWarpSize : 1;
  const int64_t team =
      threads_for(std::max(ceil_div(steps, kStepsPerThread), smallest_team), largest_team);
  const int64_t blocks = ceil_div(rows, kProgramThreads / team);
  // Parts cost a launch for each pass, so only long rows that leave the GPU partly idle get them.
  const int64_t rounds = steps / (team * kStepsPerThread);
  const int64_t blocks_to_fill_gpu = int64_t{cuda::properties().multiprocessors} * 4;
  const int64_t parts =
      rounds < 8 ? 1 : std::clamp<int64_t>(blocks_to_fill_gpu / blocks, 1, rounds);

  const int64_t reductions = std::ranges::count_if(plan.nodes, &KernelNode::is_reduction);
  const int64_t partials = parts > 1 ? reductions * parts * plan.rows.numel() : 0;
  const cuda::Scratch scratch(partials * static_cast<int64_t>(elementSize(plan.dtype)));
  const CacheKey operands = operands_of(plan, shape);
  kernel::ProgramLaunch launch{.rows = plan.rows.numel(),
                               .steps = plan.steps.numel(),
                               .team_bits = std::countr_zero<uint64_t>(team),
                               .parts = parts,
                               .pass = 0,
                               .partials = scratch.data(),
                               .counters = plan.draw.counters,
                               .model = shape.model};
  for (; launch.pass <= (parts > 1 ? plan.passes : 0); ++launch.pass) {
    const bool visits_elements =
        launch.pass < plan.passes || plan.has_stores(KernelStore::kElements);
    cuda::launch(kernel,
                 {.blocks = blocks,
                  .threads = kProgramThreads,
                  .blocks_y = visits_elements ? static_cast<int>(parts) : 1},
                 {&launch, operands.data()});
  }
}

}  // namespace tenon::native

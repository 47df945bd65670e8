// Shaping the launch of the fused attention kernel.
#include "native/cuda/flash_attention.h"

#include "cuda/launch.h"
#include "native/engines/each.h"
#include "native/engines/flash_attention.h"

namespace tenon::native {

bool try_flash_attention_cuda(const Attention& problem) {
  const int64_t size = std::max(problem.query.size(3), problem.value.size(3));
  const cuda::DeviceProperties& device = cuda::properties();
  const auto itemsize = static_cast<int>(problem.query.itemsize());
  if (itemsize > 4 || device.architecture < 80 || problem.dropout > 0 || size * itemsize > 512 ||
      problem.query.size(3) % 8 != 0 || problem.value.size(3) % 8 != 0 ||
      !(static_cast<float>(problem.scale) > 0)) {
    return false;
  }
  const auto aligned = [](const Tensor& tensor) {
    return has_aligned_rows(tensor) ? tensor : tensor.clone(MemoryFormat::Contiguous);
  };
  const Tensor query = aligned(problem.query);
  const Tensor key = aligned(problem.key);
  const Tensor value = aligned(problem.value);
  Each each(query);
  const kernel::FlashProblem parameters{each.view<4>(query),
                                        each.view<4>(key),
                                        each.view<4>(value),
                                        each.view<4>(problem.out),
                                        each.view<4>(problem.mask),
                                        each.address(problem.logsumexp),
                                        static_cast<float>(problem.scale),
                                        problem.causal};

  // Two bands halve the reads of shared memory, if there is work enough to fill the chip so.
  const int64_t heads = query.size(0) * query.size(1);
  const bool tall = itemsize == 2 && size <= 128 && query.size(2) > 64 &&
                    heads * ceil_div(query.size(2), 128) >= 2 * device.multiprocessors;
  const kernel::FlashLayout layout{static_cast<int>(round_up(size, 16)), tall ? 2 : 1, itemsize};
  const cuda::TemplateArgument mask =
      problem.mask.defined() ? cuda::TemplateArgument(problem.mask.scalar_type()) : "void";
  cuda::launch(
      cuda::find_kernel("flash_attention", {query.scalar_type(), mask, layout.size, layout.bands},
                        each.needs_wide_index()),
      {.blocks = heads * ceil_div(query.size(2), layout.queries()),
       .threads = 128,
       .shared_bytes = layout.bytes()},
      {&parameters});
  return true;
}

}  // namespace tenon::native

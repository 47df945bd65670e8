// Chooses the launch configuration of the fused attention kernel.
#include "native/cuda/flash_attention.h"

#include "cuda/launch.h"
#include "native/engines/each.h"
#include "native/engines/flash_attention.h"

namespace tenon::native {

namespace {

int64_t head_size(const Attention& problem) {
  return std::max(problem.query.size(3), problem.value.size(3));
}

bool is_supported(const Attention& problem) {
  constexpr int64_t kMaxHeadBytes = 512;
  const int64_t itemsize = problem.query.element_size();
  const bool has_tensor_cores = itemsize <= 4 && cuda::properties().architecture >= 80;
  const bool heads_fit = head_size(problem) * itemsize <= kMaxHeadBytes &&
                         problem.query.size(3) % 8 == 0 && problem.value.size(3) % 8 == 0;
  const bool drops = problem.dropout > 0;
  return has_tensor_cores && heads_fit && !drops && static_cast<float>(problem.scale) > 0;
}

// A second band halves the reads of shared memory, but also the number of blocks, so it is used
// only if those still fill the GPU.
kernel::FlashLayout choose_layout(const Attention& problem) {
  const Tensor& query = problem.query;
  const kernel::FlashLayout one{.size = static_cast<int>(round_up(head_size(problem), 16)),
                                .bands = 1,
                                .itemsize = static_cast<int>(query.itemsize())};
  const kernel::FlashLayout two{.size = one.size, .bands = 2, .itemsize = one.itemsize};
  if (one.itemsize != 2 || one.size > 128 || query.size(2) <= one.queries()) return one;
  const int64_t blocks = query.size(0) * query.size(1) * ceil_div(query.size(2), two.queries());
  return blocks >= 2 * cuda::properties().multiprocessors ? two : one;
}

}  // namespace

bool try_flash_attention_cuda(const Attention& problem) {
  if (!is_supported(problem)) return false;
  const auto aligned = [](const Tensor& tensor) {
    return has_aligned_rows(tensor) ? tensor : tensor.clone(MemoryFormat::Contiguous);
  };
  const Tensor query = aligned(problem.query);
  const Tensor key = aligned(problem.key);
  const Tensor value = aligned(problem.value);
  Each each(query);
  const kernel::FlashProblem parameters{.query = each.view<4>(query),
                                        .key = each.view<4>(key),
                                        .value = each.view<4>(value),
                                        .out = each.view<4>(problem.out),
                                        .mask = each.view<4>(problem.mask),
                                        .logsumexp = each.address(problem.logsumexp),
                                        .scale = static_cast<float>(problem.scale),
                                        .causal = problem.causal};

  const int64_t heads = query.size(0) * query.size(1);
  const kernel::FlashLayout layout = choose_layout(problem);
  const cuda::TemplateArgument mask =
      problem.mask.defined() ? cuda::TemplateArgument(problem.mask.scalar_type()) : "void";
  cuda::launch(
      cuda::find_kernel("flash_attention", {query.scalar_type(), mask, layout.size, layout.bands},
                        each.needs_wide_index()),
      {.blocks = heads * ceil_div(query.size(2), layout.queries()),
       .threads = kernel::kFlashThreads,
       .shared_bytes = layout.bytes()},
      {&parameters});
  return true;
}

}  // namespace tenon::native

// Chooses the launch configuration of the fused attention kernel.
#include "native/cuda/flash_attention.h"

#include "core/varying_sizes.h"
#include "cuda/launch.h"
#include "native/engines/each.h"
#include "native/engines/flash_attention.h"
#include "native/portable/attention.h"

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

bool may_have_two_bands(const kernel::FlashLayout& layout) {
  return layout.itemsize == 2 && layout.size <= 128;
}

// A second band halves the reads of shared memory, but also the number of blocks, so it is used
// only if those still fill the GPU.
kernel::FlashLayout choose_layout(const Attention& problem) {
  const Tensor& query = problem.query;
  const kernel::FlashLayout one{.size = static_cast<int>(round_up(head_size(problem), 16)),
                                .bands = 1,
                                .itemsize = static_cast<int>(query.itemsize())};
  const kernel::FlashLayout two{.size = one.size, .bands = 2, .itemsize = one.itemsize};
  if (!may_have_two_bands(one) || query.size(2) <= one.queries()) return one;
  // With few keys, a block mostly waits for memory, which more resident blocks hide.
  if (problem.key.size(2) <= 2 * one.keys()) return one;
  const int64_t blocks = query.size(0) * query.size(1) * ceil_div(query.size(2), two.queries());
  return blocks >= 2 * cuda::properties().multiprocessors ? two : one;
}

// The heads that share their keys become the queries of one head, so that the keys are read once.
Attention with_heads_as_queries(Attention problem) {
  const int64_t groups = problem.key.size(1);
  for (Tensor* tensor : {&problem.query, &problem.mask, &problem.extents, &problem.out}) {
    if (tensor->defined()) *tensor = tensor->squeeze(2).unflatten(1, {groups, -1});
  }
  if (problem.logsumexp.defined())
    problem.logsumexp = problem.logsumexp.view(problem.query.sizes().slice(0, 3));
  return problem;
}

// If the queries alone cannot fill the GPU, several blocks share the keys of each.
int64_t keys_per_split(const Attention& problem, int64_t blocks,
                       const kernel::FlashLayout& layout) {
  constexpr int64_t kLeastKeys = 256;
  const int64_t keys = problem.key.size(2),
                splits = 3 * cuda::properties().multiprocessors / blocks;
  // The used part of a cache may be short, so each split takes as little as one tile of it.
  constexpr int64_t kMostSplits = 32;
  if (problem.extents.defined() && problem.query.size(2) <= 16 && splits > 1 &&
      keys > 2 * layout.keys())
    return round_up(ceil_div(keys, std::min(splits, kMostSplits)), layout.keys());
  if (problem.causal || splits < 2 || keys <= 2 * kLeastKeys) return keys;
  return std::max(round_up(ceil_div(keys, splits), layout.keys()), kLeastKeys);
}

// Holds what each split of the keys gives. FlashProblem describes the tensors.
struct Splits {
  Splits(const Tensor& out, int64_t count)
      : maxima(out.new_empty({count, out.size(0), out.size(1), out.size(2), 1}, kFloat)),
        sums(maxima.new_empty(maxima.sizes())),
        partials(maxima.new_empty({count, out.size(0), out.size(1), out.size(2), out.size(3)})) {}

  void merge_into(const Tensor& out, const Tensor& logsumexp) const {
    Each each(out);
    const auto address = [&](const Tensor& tensor) {
      return static_cast<float*>(each.address(tensor));
    };
    const int team = cuda::threads_for(maxima.size(0), kernel::kWarpSize);
    each.run_on_gpu(
        kernel::MergeSplits{each.view<4>(out), address(maxima), address(sums), address(partials),
                            address(logsumexp), static_cast<int>(maxima.size(0)), team},
        {out.size(0), out.size(1), out.size(2), out.size(3) / 4, team}, {.width = 4});
  }

  Tensor maxima, sums, partials;
};

}  // namespace

bool try_flash_attention_cuda(const Attention& problem) {
  if (!is_supported(problem)) return false;
  if (problem.query.size(2) == 1 && problem.query.size(1) > problem.key.size(1) && !problem.causal)
    return try_flash_attention_cuda(with_heads_as_queries(problem));
  const auto aligned = [](const Tensor& tensor) {
    return has_aligned_rows(tensor) ? tensor : tensor.clone(MemoryFormat::Contiguous);
  };
  const Tensor query = aligned(problem.query);
  const Tensor key = aligned(problem.key);
  const Tensor value = aligned(problem.value);
  Each each(query);
  const kernel::FlashLayout layout = choose_layout(problem);
  const int64_t blocks = query.size(0) * query.size(1) * ceil_div(query.size(2), layout.queries());
  const int64_t per_split = keys_per_split(problem, blocks, layout),
                count = ceil_div(key.size(2), per_split);
  const std::optional<Splits> splits =
      count > 1 ? std::optional(Splits(problem.out, count)) : nullopt;
  const auto address = [&](Tensor Splits::*part) {
    return static_cast<float*>(splits ? each.address(*splits.*part) : nullptr);
  };
  const kernel::FlashProblem parameters{.query = each.view<4>(query),
                                        .key = each.view<4>(key),
                                        .value = each.view<4>(value),
                                        .out = each.view<4>(problem.out),
                                        .mask = each.view<4>(problem.mask),
                                        .extents = each.view<4>(problem.extents),
                                        .logsumexp = each.address(problem.logsumexp),
                                        .scale = static_cast<float>(problem.scale),
                                        .causal = problem.causal,
                                        .keys_per_split = per_split,
                                        .maxima = address(&Splits::maxima),
                                        .sums = address(&Splits::sums),
                                        .partials = address(&Splits::partials)};
  const cuda::TemplateArgument mask =
      problem.mask.defined() ? cuda::TemplateArgument(problem.mask.scalar_type()) : "void";
  const auto kernel_with = [&](int bands) {
    return cuda::find_kernel("flash_attention", {query.scalar_type(), mask, layout.size, bands},
                             each.needs_wide_index());
  };
  // Later sizes may choose the other layout, and should not wait for it.
  if (detail::sizes_vary() && may_have_two_bands(layout)) kernel_with(3 - layout.bands);
  cuda::launch(kernel_with(layout.bands),
               {.blocks = blocks,
                .threads = kernel::kFlashThreads,
                .blocks_y = static_cast<int>(count),
                .shared_bytes = layout.bytes()},
               {&parameters});
  if (splits) splits->merge_into(problem.out, problem.logsumexp);
  return true;
}

}  // namespace tenon::native

// Shaping the launch of a reduction. reduce.cu describes the blocks.
#include <bit>

#include "cuda/launch.h"
#include "cuda/runtime.h"
#include "native/engines/reduction.h"
#include "native/portable/reducers.h"

namespace tenon::native {
namespace {

constexpr int kThreads = 256;  // kReduceThreads in the kernel.
constexpr int64_t kLargestState = 24;
constexpr int64_t kStepsPerThread = 4;  // One round of the kernel's unrolled loop.
constexpr const char* kReducerNames[] = {"Sum",          "Product", "Max",    "Min",
                                         "CountNonzero", "ArgMax",  "ArgMin", "Moments",
                                         "Deviation",    "TwoNorm", "Norm",   "CenteredDot"};

int threads_for(int64_t items, int most) {
  return static_cast<int>(std::bit_ceil<uint64_t>(std::clamp<int64_t>(items, 1, most)));
}

int width_of(const kernel::Reduction& r, bool by_columns, ScalarType dtype) {
  const auto size = static_cast<int64_t>(elementSize(dtype));
  if ((by_columns ? r.kept_strides[0] : r.reduced_strides[0]) != 1) return 1;
  int64_t multiple = std::min<int64_t>(16 / size, 8) | r.kept_strides[1] | r.reduced_strides[1];
  multiple |= by_columns ? r.kept[0].divisor | r.reduced_strides[0]
                         : r.reduced[0].divisor | r.kept_strides[0];
  multiple |= (alignment_of(r.input, 16) | alignment_of(r.partner, 16)) / size;
  return static_cast<int>(multiple & -multiple);
}

int64_t reach_of(const kernel::Reduction& r) {
  int64_t last = 0;
  for (int i = 0; i < 2; ++i) {
    last += (r.kept[i].divisor - 1) * r.kept_strides[i] +
            (r.reduced[i].divisor - 1) * r.reduced_strides[i];
  }
  return std::max({last, r.length(), r.output_count()});
}

}  // namespace

void reduce_cuda(Reducer reducer, ScalarType dtype, const kernel::Reduction& reduction) {
  const bool by_columns = reduction.by_columns();
  const auto full = static_cast<int>(std::min<size_t>(16 / elementSize(dtype), 8));
  int width = width_of(reduction, by_columns, dtype);
  const bool ragged = !by_columns && width < full && reduction.partner == nullptr &&
                      reduction.reduced_strides[0] == 1 && reduction.reduced[1].divisor == 1 &&
                      reduction.length() >= 16 * full;
  if (ragged) width = full;
  const int64_t outputs = reduction.output_count() / (by_columns ? width : 1);
  const int64_t steps = reduction.length() / (by_columns ? 1 : width);
  const int64_t multiprocessors = cuda::properties().multiprocessors;
  const bool plenty = outputs * steps > 32 * kThreads * kStepsPerThread * multiprocessors;
  const int wanted_lanes =
      threads_for(ceil_div(steps, plenty ? 2 * kStepsPerThread : kStepsPerThread), kThreads);
  // By columns, enough threads side by side keep the loads coalesced.
  const int lanes =
      by_columns ? std::min(wanted_lanes, kThreads / threads_for(outputs, width == full ? 16 : 64))
                 : std::max(wanted_lanes, threads_for(steps, 8));
  const int per_block = kThreads / lanes;
  const int64_t blocks = ceil_div(outputs, per_block);
  // Splitting costs a second launch, which only long reductions repay.
  const int64_t room = multiprocessors * 4 * (width == 1 ? 2 : 1) / blocks;
  const int64_t rounds = steps / (lanes * kStepsPerThread);
  const int parts = rounds < 8 ? 1 : static_cast<int>(std::clamp<int64_t>(room, 1, rounds / 2));

  const char* name = kReducerNames[static_cast<int>(reducer)];
  const bool wide = kernel::needs_wide_index(reach_of(reduction));
  const cuda::Scratch scratch(parts == 1 ? 0 : parts * reduction.output_count() * kLargestState);
  const void* partials = scratch.data();
  cuda::launch(cuda::find_kernel("reduce",
                                 {name, dtype, width,
                                  ragged       ? 2
                                  : by_columns ? 1
                                               : 0},
                                 wide),
               {blocks, by_columns ? per_block : lanes, parts, by_columns ? lanes : per_block},
               {&reduction, &partials});
  if (parts == 1) return;
  const int across = threads_for(reduction.output_count(), 4);
  cuda::launch(cuda::find_kernel("reduce_partials", {name, compute_dtype(dtype)}, wide),
               {ceil_div(reduction.output_count(), across), across, 1,
                std::max(threads_for(parts, kThreads / across), 32 / across)},
               {&reduction, &partials, &parts});
}

}  // namespace tenon::native

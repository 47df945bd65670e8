// Chooses the launch configuration of a reduction. reduce.cu describes the kernels.
#include "native/cuda/reduce.h"

#include "cuda/launch.h"
#include "cuda/runtime.h"
#include "native/engines/reduction.h"

namespace tenon::native {
namespace {

using cuda::threads_for;
using kernel::kReduceThreads, kernel::kReduceUnroll, kernel::kVectorBytes, kernel::ReduceLayout;

// These are the structs of portable/reducers.h, in the order of Reducer.
constexpr const char* kReducerNames[] = {
    "Sum",    "Product", "ExclusiveOr", "Max",       "Min",     "Bounds", "CountNonzero",
    "ArgMax", "ArgMin",  "Moments",     "Deviation", "TwoNorm", "Norm",   "CenteredDot"};
// These are in the order of ReduceLayout.
constexpr const char* kLayoutNames[] = {"ReduceLayout::kRows", "ReduceLayout::kColumns",
                                        "ReduceLayout::kRaggedRows"};

int full_width(ScalarType dtype) {
  return static_cast<int>(std::min<size_t>(kVectorBytes / elementSize(dtype), 8));
}

// Returns the widest vector that the sizes, the strides and the addresses all keep aligned.
int aligned_width(const kernel::Reduction& r, ScalarType dtype) {
  const bool by_columns = r.by_columns();
  if ((by_columns ? r.kept_strides[0] : r.reduced_strides[0]) != 1) return 1;
  int64_t multiple = full_width(dtype) | r.kept_strides[1] | r.reduced_strides[1];
  multiple |= by_columns ? r.kept[0].divisor | r.reduced_strides[0]
                         : r.reduced[0].divisor | r.kept_strides[0];
  multiple |= (alignment_of(r.input, kVectorBytes) | alignment_of(r.partner, kVectorBytes)) /
              static_cast<int64_t>(elementSize(dtype));
  return static_cast<int>(multiple & -multiple);
}

struct Variant {
  ReduceLayout layout;
  int width;
};

// A long, dense row uses full vectors even if it is misaligned, with scalar loads at its ends.
Variant choose_variant(const kernel::Reduction& r, ScalarType dtype) {
  const int width = aligned_width(r, dtype), full = full_width(dtype);
  if (r.by_columns()) return {ReduceLayout::kColumns, width};
  const bool is_one_dense_row = r.reduced_strides[0] == 1 && r.reduced[1].divisor == 1;
  if (width < full && is_one_dense_row && r.partner == nullptr && r.length() >= 16 * full)
    return {ReduceLayout::kRaggedRows, full};
  return {ReduceLayout::kRows, width};
}

// A step is one vector load, and the lanes are the threads of a block that share an output. The
// grid's blocks_y is the number of parts into which each output's elements are split.
cuda::Grid choose_grid(const kernel::Reduction& r, ScalarType dtype, Variant variant) {
  const bool by_columns = variant.layout == ReduceLayout::kColumns;
  const int64_t outputs = r.output_count() / (by_columns ? variant.width : 1);
  const int64_t steps = r.length() / (by_columns ? 1 : variant.width);
  const int64_t multiprocessors = cuda::properties().multiprocessors;
  const bool is_large = outputs * steps > multiprocessors * 32 * kReduceThreads * kReduceUnroll;
  int lanes =
      threads_for(ceil_div(steps, is_large ? 2 * kReduceUnroll : kReduceUnroll), kReduceThreads);
  // Loads coalesce only if enough threads lie side by side along memory.
  if (by_columns) {
    const int side_by_side = threads_for(outputs, variant.width == full_width(dtype) ? 16 : 64);
    lanes = std::min(lanes, kReduceThreads / side_by_side);
  } else if (r.length() * static_cast<int64_t>(elementSize(dtype)) > 2 * kVectorBytes ||
             r.reduced_strides[0] != 1) {
    lanes = std::max(lanes, threads_for(steps, 8));
  } else {
    lanes = 1;  // The row is one sector of the cache, which a thread's first load brings in.
  }
  const int per_block = kReduceThreads / lanes;
  const int64_t blocks = ceil_div(outputs, per_block);

  // A split costs a second launch, so only a long reduction that leaves the GPU partly idle gets
  // one.
  const int64_t blocks_to_fill_gpu = multiprocessors * (variant.width == 1 ? 8 : 4);
  const int64_t rounds = steps / (lanes * kReduceUnroll);
  const int64_t parts =
      rounds < 8 ? 1 : std::clamp<int64_t>(blocks_to_fill_gpu / blocks, 1, rounds / 2);
  return {.blocks = blocks,
          .threads = by_columns ? per_block : lanes,
          .blocks_y = static_cast<int>(parts),
          .threads_y = by_columns ? lanes : per_block};
}

// The y threads of a block share an output, and a block has at least one warp.
cuda::Grid grid_for_partials(int64_t outputs, int parts) {
  const int per_block = threads_for(outputs, 4);
  return {.blocks = ceil_div(outputs, per_block),
          .threads = per_block,
          .threads_y = std::max(threads_for(parts, kReduceThreads / per_block),
                                kernel::kWarpSize / per_block)};
}

int64_t largest_index(const kernel::Reduction& r) {
  int64_t last = 0;
  for (int i = 0; i < 2; ++i) {
    last += (r.kept[i].divisor - 1) * r.kept_strides[i] +
            (r.reduced[i].divisor - 1) * r.reduced_strides[i];
  }
  return std::max({last, r.length(), r.output_count()});
}

}  // namespace

void reduce_cuda(Reducer reducer, ScalarType dtype, const kernel::Reduction& reduction) {
  const Variant variant = choose_variant(reduction, dtype);
  const cuda::Grid grid = choose_grid(reduction, dtype, variant);
  const int parts = grid.blocks_y;
  const bool is_one_norm = reducer == Reducer::kNorm && reduction.parameter == 1;
  const char* name = is_one_norm ? "OneNorm" : kReducerNames[static_cast<int>(reducer)];
  const char* layout = kLayoutNames[static_cast<int>(variant.layout)];
  const bool wide = kernel::needs_wide_index(largest_index(reduction));
  const cuda::Scratch scratch(
      parts == 1 ? 0 : parts * reduction.output_count() * kernel::kMaxReducerBytes);
  const void* partials = scratch.data();
  cuda::launch(cuda::find_kernel("reduce", {name, dtype, variant.width, layout}, wide), grid,
               {&reduction, &partials});
  if (parts == 1) return;
  cuda::launch(cuda::find_kernel("reduce_partials", {name, compute_dtype(dtype)}, wide),
               grid_for_partials(reduction.output_count(), parts), {&reduction, &partials, &parts});
}

}  // namespace tenon::native

// Chooses the launch configuration of a row operation. rows.cuh describes the kernels.
#include "native/cuda/rows.h"

#include <algorithm>
#include <bit>

#include "cuda/runtime.h"
#include "native/cuda/expression_source.h"
#include "native/engines/rows.h"

namespace tenon::native {
namespace {

using kernel::kVectorBytes, kernel::kWarpSize;

// Says how the threads of a block share one row.
struct RowPartition {
  int64_t width;  // A vector has this many elements.
  int64_t held;   // A thread keeps this many vectors in registers, or 0 if the row is streamed.
  bool ragged;    // The length is not a multiple of the width.
  int threads;
};

// A row that is not whole vectors has scalar loads at both ends, so it is vectorised only if long.
int64_t vector_width(const Rows& rows) {
  const bool aligned = std::ranges::all_of(
      std::array{&rows.input, &rows.out, &rows.weight, &rows.bias, &rows.addend},
      [](const Tensor* tensor) {
        return !tensor->defined() ||
               alignment_of(impl(*tensor).data(), kVectorBytes) == kVectorBytes;
      });
  const int64_t full = kVectorBytes / rows.input.element_size();
  return aligned && (rows.length % full == 0 || rows.length >= 16 * full) ? full : 1;
}

// Warp shuffles need a row's threads to be either a power of two within a warp, or whole warps.
int64_t round_up_for_shuffles(int64_t threads) {
  if (threads > kWarpSize) return round_up(threads, kWarpSize);
  return static_cast<int64_t>(std::bit_ceil<uint64_t>(threads));
}

RowPartition partition_of(const Rows& rows) {
  const int64_t width = vector_width(rows);
  const bool ragged = rows.length % width != 0;
  const int64_t vectors = rows.length / width;

  // The usual share keeps enough loads in flight. A thread of a long row holds twice as much.
  const int64_t usual = width > 1 ? kernel::kUsualHeld : 2 * kernel::kUsualHeld;
  const bool is_long = vectors > kernel::kMaxHoldingThreads * usual;
  const int64_t most_held = is_long ? 2 * usual : usual;
  // Each element before and after a ragged row's vectors needs a thread of its own.
  const int64_t least_threads = ragged ? 2 * width : 1;
  const int64_t threads =
      round_up_for_shuffles(std::max(ceil_div(vectors, most_held), least_threads));
  if (threads > kernel::kMaxHoldingThreads)
    return {.width = width, .held = 0, .ragged = ragged, .threads = kernel::kStreamingThreads};
  return {.width = width,
          .held = width > 1 && !is_long ? ceil_div(vectors, threads) : most_held,
          .ragged = ragged,
          .threads = static_cast<int>(threads)};
}

// Rows that fit in a warp share a block. Any other row has a block to itself.
cuda::Grid grid_of(const kernel::RowProblem& problem, const RowPartition& partition) {
  constexpr int kSharedBlockThreads = 128;
  const int rows = partition.threads <= kWarpSize ? kSharedBlockThreads / partition.threads : 1;
  return {.blocks = ceil_div(problem.rows, rows), .threads = partition.threads, .threads_y = rows};
}

kernel::RowProblem problem_of(const Rows& rows) {
  return {.input = device_address(rows.input),
          .out = device_address(rows.out),
          .weight = device_address(rows.weight),
          .bias = device_address(rows.bias),
          .addend = device_address(rows.addend),
          .mean = device_address(rows.mean),
          .rstd = device_address(rows.rstd),
          .rows = rows.input.numel() / rows.length,
          .length = rows.length,
          .eps = rows.eps};
}

// Returns the name of the operation's struct in rows.cuh.
const char* name_of(RowOperation operation) {
  constexpr const char* kNames[] = {"Softmax",   "LogSoftmax", "SafeSoftmax",
                                    "LayerNorm", "RmsNorm",    "Normalize"};
  return kNames[static_cast<int>(operation)];
}

ScalarType parameter_dtype(const Rows& rows) {
  if (rows.weight.defined()) return rows.weight.scalar_type();
  return rows.bias.defined() ? rows.bias.scalar_type() : rows.out.scalar_type();
}

}  // namespace

void map_rows_cuda(const Rows& rows) {
  const kernel::RowProblem problem = problem_of(rows);
  const RowPartition partition = partition_of(rows);
  const cuda::Kernel kernel = cuda::find_kernel(
      "map_rows",
      {name_of(rows.operation), rows.input.scalar_type(), rows.out.scalar_type(),
       parameter_dtype(rows), partition.width, partition.held, partition.ragged ? 1 : 0},
      kernel::needs_wide_index(rows.input.numel()));
  cuda::launch(kernel, grid_of(problem, partition), {&problem});
}

bool try_map_computed_rows_cuda(const Rows& rows, const Expression& source, bool stores_input) {
  const kernel::RowProblem problem = problem_of(rows);
  const RowPartition partition = partition_of(rows);
  PointwiseLaunch values(source, source.loop_over(rows.input), rows.input);
  const bool fits_in_registers = partition.held > 0 && partition.held <= kernel::kUsualHeld;
  if (partition.ragged || !fits_in_registers || values.shape.width < partition.width) return false;
  values.shape.width = static_cast<int>(partition.width);

  const char* operation = name_of(rows.operation);
  const ScalarType parameters = parameter_dtype(rows);
  CacheKey key = key_of(source, values.shape);
  key[0] = reinterpret_cast<intptr_t>(operation);
  key.append({static_cast<int64_t>(parameters), partition.held, stores_input ? 1 : 0});
  const cuda::Kernel kernel = cuda::find_kernel(key, [&] {
    const std::string before = fmt::format(
        "{}, {}, {}, {}, ", operation, cuda::type_name(parameters), partition.held, stores_input);
    return expression_source("map_computed_rows", before, "", source, values.shape);
  });
  cuda::launch(kernel, grid_of(problem, partition), {&problem, values.words.data()});
  return true;
}

}  // namespace tenon::native

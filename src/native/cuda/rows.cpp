// Shaping the launch of a row operation.
#include "native/cuda/rows.h"

#include <algorithm>
#include <bit>

#include "cuda/runtime.h"
#include "native/cuda/expression_source.h"
#include "native/engines/expression.h"
#include "native/engines/rows.h"

namespace tenon::native {
namespace {

struct RowLaunch {
  explicit RowLaunch(const Rows& rows);

  kernel::RowProblem problem;
  const char* operation;
  ScalarType parameters;
  int64_t width, held;
  bool ragged;
  cuda::Grid grid;
};

RowLaunch::RowLaunch(const Rows& rows)
    : problem{cuda::address(rows.input),
              cuda::address(rows.out),
              cuda::address(rows.weight),
              cuda::address(rows.bias),
              cuda::address(rows.mean),
              cuda::address(rows.rstd),
              rows.input.numel() / rows.length,
              rows.length,
              rows.eps} {
  constexpr const char* kOperations[] = {"Softmax",   "LogSoftmax", "SafeSoftmax",
                                         "LayerNorm", "RmsNorm",    "Normalize"};
  operation = kOperations[static_cast<int>(rows.operation)];
  parameters = (rows.weight.defined() ? rows.weight
                : rows.bias.defined() ? rows.bias
                                      : rows.out)
                   .scalar_type();
  const bool aligned = std::ranges::all_of(
      std::array{&rows.input, &rows.out, &rows.weight, &rows.bias}, [](const Tensor* tensor) {
        return !tensor->defined() || alignment_of(impl(*tensor).data(), 16) == 16;
      });
  const int64_t full = 16 / rows.input.element_size();
  width = aligned && (rows.length % full == 0 || rows.length >= 16 * full) ? full : 1;
  ragged = rows.length % width != 0;
  const int64_t packs = rows.length / width;

  // Four packs a thread keep enough loads in flight; long rows take twice that, then stream.
  const int64_t usual = width > 1 ? 4 : 8;
  held = packs > 512 * usual ? 2 * usual : usual;
  int64_t threads = std::max<int64_t>(ceil_div(packs, held), ragged ? 2 * width : 1);
  threads = threads <= 32 ? std::bit_ceil<uint64_t>(threads) : round_up(threads, 32);
  if (width > 1 && held == usual) held = ceil_div(packs, threads);
  if (threads > 512) {
    threads = 1024;
    held = 0;
  }
  const int64_t per_block = threads <= 32 ? 128 / threads : 1;
  grid = {ceil_div(problem.rows, per_block), static_cast<int>(threads), 1,
          static_cast<int>(per_block)};
}

}  // namespace

void map_rows_cuda(const Rows& rows) {
  const RowLaunch work(rows);
  const cuda::Kernel kernel =
      cuda::find_kernel("map_rows",
                        {work.operation, rows.input.scalar_type(), rows.out.scalar_type(),
                         work.parameters, work.width, work.held, work.ragged ? 1 : 0},
                        kernel::needs_wide_index(rows.input.numel()));
  cuda::launch(kernel, work.grid, {&work.problem});
}

bool try_map_computed_rows_cuda(const Rows& rows, const Expression& source, bool keeps) {
  const RowLaunch work(rows);
  PointwiseLaunch values(source, source.loop_over(rows.input), rows.input);
  if (work.ragged || work.held == 0 || work.held > 4 || values.shape.width < work.width)
    return false;
  values.shape.width = static_cast<int>(work.width);
  CacheKey key = key_of(source, values.shape);
  key[0] = reinterpret_cast<intptr_t>(work.operation);
  key.append({static_cast<int64_t>(work.parameters), work.held, keeps ? 1 : 0});
  const cuda::Kernel kernel = cuda::find_kernel(key, [&] {
    const std::string before = fmt::format("{}, {}, {}, {}, ", work.operation,
                                           cuda::type_name(work.parameters), work.held, keeps);
    return expression_source("map_computed_rows", before, "", source, values.shape);
  });
  cuda::launch(kernel, work.grid, {&work.problem, values.words.data()});
  return true;
}

}  // namespace tenon::native

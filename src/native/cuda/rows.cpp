// Shaping the launch of a row operation.
#include "native/cuda/rows.h"

#include <algorithm>
#include <bit>

#include "cuda/launch.h"
#include "cuda/runtime.h"
#include "native/backends.h"

namespace tenon::native {

void map_rows_cuda(const Rows& rows) {
  constexpr const char* kOperations[] = {"Softmax",   "LogSoftmax", "SafeSoftmax",
                                         "LayerNorm", "RmsNorm",    "Normalize"};
  const kernel::RowProblem problem{cuda::address(rows.input),
                                   cuda::address(rows.out),
                                   cuda::address(rows.weight),
                                   cuda::address(rows.bias),
                                   cuda::address(rows.mean),
                                   cuda::address(rows.rstd),
                                   rows.input.numel() / rows.length,
                                   rows.length,
                                   rows.eps};
  const bool aligned = std::ranges::all_of(
      std::array{&rows.input, &rows.out, &rows.weight, &rows.bias}, [](const Tensor* tensor) {
        return !tensor->defined() || alignment_of(impl(*tensor).data(), 16) == 16;
      });
  const int64_t full = 16 / rows.input.element_size();
  const int64_t width = aligned && (rows.length % full == 0 || rows.length >= 16 * full) ? full : 1;
  const bool ragged = rows.length % width != 0;
  const int64_t packs = rows.length / width;

  // Four packs a thread keep enough loads in flight; long rows take twice that, then stream.
  const int64_t usual = width > 1 ? 4 : 8;
  int64_t held = packs > 512 * usual ? 2 * usual : usual;
  int64_t threads = std::max<int64_t>(ceil_div(packs, held), ragged ? 2 * width : 1);
  threads = threads <= 32 ? std::bit_ceil<uint64_t>(threads) : round_up(threads, 32);
  if (width > 1 && held == usual) held = ceil_div(packs, threads);
  if (threads > 512) {
    threads = 1024;
    held = 0;
  }
  const int64_t per_block = threads <= 32 ? 128 / threads : 1;
  const Tensor& parameter = rows.weight.defined() ? rows.weight
                            : rows.bias.defined() ? rows.bias
                                                  : rows.out;
  const cuda::Kernel kernel = cuda::find_kernel(
      "map_rows",
      {kOperations[static_cast<int>(rows.operation)], rows.input.scalar_type(),
       rows.out.scalar_type(), parameter.scalar_type(), width, held, ragged ? 1 : 0},
      kernel::needs_wide_index(rows.input.numel()));
  cuda::launch(kernel,
               {ceil_div(problem.rows, per_block), static_cast<int>(threads), 1,
                static_cast<int>(per_block)},
               {&problem});
}

}  // namespace tenon::native

// Shaping the launch of a row operation.
#include "native/cuda/rows.h"

#include <bit>

#include "cuda/launch.h"
#include "cuda/runtime.h"
#include "native/backends.h"

namespace tenon::native {

void map_rows_cuda(const Rows& rows) {
  constexpr const char* kOperations[] = {"Softmax", "LogSoftmax", "SafeSoftmax", "LayerNorm",
                                         "RmsNorm"};
  const kernel::RowProblem problem{cuda::address(rows.input),
                                   cuda::address(rows.out),
                                   cuda::address(rows.weight),
                                   cuda::address(rows.bias),
                                   cuda::address(rows.mean),
                                   cuda::address(rows.rstd),
                                   rows.input.numel() / rows.length,
                                   rows.length,
                                   rows.eps};
  int64_t multiple = rows.length | 16 / rows.input.element_size();  // Its lowest bit is the width.
  for (const Tensor* tensor : {&rows.input, &rows.out, &rows.weight, &rows.bias}) {
    const int64_t alignment = tensor->defined() ? alignment_of(tensor->data_ptr(), 16) : 16;
    if (alignment < 16) multiple |= alignment / tensor->element_size();
  }
  const int64_t width = multiple & -multiple;
  const int64_t packs = rows.length / width;

  // Four packs a thread keep enough loads in flight; long rows take more, then stream.
  int64_t held = width >= 4 ? 4 : 8;
  if (packs > 512 * held) held *= 2;
  int64_t threads = ceil_div(packs, held);
  threads = threads <= 32 ? std::bit_ceil<uint64_t>(threads) : round_up(threads, 32);
  if (threads > 512) {
    threads = 1024;
    held = 0;
  }
  const int64_t per_block = threads <= 32 ? 128 / threads : 1;
  const Tensor& parameter = rows.weight.defined() ? rows.weight
                            : rows.bias.defined() ? rows.bias
                                                  : rows.out;
  const cuda::Kernel kernel =
      cuda::find_kernel("map_rows",
                        {kOperations[static_cast<int>(rows.operation)], rows.input.scalar_type(),
                         rows.out.scalar_type(), parameter.scalar_type(), width, held},
                        kernel::needs_wide_index(rows.input.numel()));
  cuda::launch(kernel,
               {ceil_div(problem.rows, per_block), static_cast<int>(threads), 1,
                static_cast<int>(per_block)},
               {&problem});
}

}  // namespace tenon::native

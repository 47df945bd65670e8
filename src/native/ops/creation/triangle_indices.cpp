// The indices of the elements in a triangle of a matrix.
#include <tenon/functions.h>

#include "native/declarations.h"
#include "native/engines/each.h"
#include "native/ops/creation/factories.h"
#include "native/portable/ranges.h"

namespace tenon::native {
namespace {

Tensor triangle_indices(int64_t row, int64_t col, int64_t offset, bool lower,
                        TensorOptions options) {
  options = with_default(options, kLong);
  TENON_CHECK(std::min(row, col) >= 0 && std::max(row, col) <= INT32_MAX,
              "expected a row and a col from 0 to 2^31 - 1, got {} and {}", row, col);
  const int64_t shift = std::clamp(offset, -row - 1, col) + (lower ? 1 : 0);
  // The rows from `first` to `end` have elements in the triangle.
  const int64_t first = lower ? std::max<int64_t>(1 - shift, 0) : 0;
  const int64_t end = lower ? row : std::min(row, col - shift);
  kernel::TriangleIndices work{.out = {},
                               .columns = col,
                               .shift = shift,
                               .is_lower = lower,
                               .first_row = first,
                               .sharers = 1};
  const Tensor out = tenon::empty({2, work.before(row)}, options.dtype(kLong));
  if (out.numel() == 0) return out.to(options);
  const int64_t mean_length = out.size(1) / (end - first);
  Each each(out);
  work.out = each.view<2>(out);
  if (out.is_cuda())
    work.sharers = std::min(mean_length, round_up(ceil_div(mean_length, 8), each.lanes()));
  each.run(work, {end - first, work.sharers}, {.cost = mean_length});
  return out.to(options);
}

}  // namespace

Tensor tril_indices(int64_t row, int64_t col, int64_t offset, TensorOptions options) {
  return triangle_indices(row, col, offset, /*lower=*/true, options);
}
Tensor triu_indices(int64_t row, int64_t col, int64_t offset, TensorOptions options) {
  return triangle_indices(row, col, offset, /*lower=*/false, options);
}

}  // namespace tenon::native

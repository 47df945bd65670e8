// The indices of the elements in a triangle of a matrix.
#include <tenon/functions.h>

#include <numeric>

#include "native/declarations.h"
#include "native/ops/creation/factories.h"

namespace tenon::native {
namespace {

Tensor triangle_indices(int64_t row, int64_t col, int64_t offset, bool lower,
                        TensorOptions options) {
  options = with_default(options, kLong);
  TENON_CHECK(std::min(row, col) >= 0 && std::max(row, col) <= INT32_MAX,
              "expected a row and a col from 0 to 2^31 - 1, got {} and {}", row, col);
  // The diagonal cuts each row in two, and row r has clamp(r + shift, 0, col) elements on the left.
  const int64_t shift = std::clamp(offset, -row - 1, col) + (lower ? 1 : 0);
  // This sums clamp(k, 0, col) over each k below n.
  const auto sum_to = [&](int64_t n) {
    const int64_t rising = std::clamp<int64_t>(n, 0, col);
    return rising * (rising - 1) / 2 + std::max<int64_t>(n - col, 0) * col;
  };
  const int64_t below = sum_to(row + shift) - sum_to(shift);
  const int64_t count = lower ? below : row * col - below;
  if (count == 0) return tenon::empty({2, 0}, options);
  const TensorOptions indices = options.dtype(kLong);
  if (options.device().is_cpu()) {
    const Tensor out = tenon::empty({2, count}, indices);
    auto* next = out.data_ptr<int64_t>();
    for (int64_t r = lower ? std::max<int64_t>(1 - shift, 0) : 0;
         next < out.data_ptr<int64_t>() + count; ++r) {
      const int64_t cut = std::clamp<int64_t>(r + shift, 0, col), length = lower ? cut : col - cut;
      std::iota(next + count, next + count + length, lower ? 0 : cut);
      next = std::fill_n(next, length, r);
    }
    return out.to(options);
  }
  const Tensor cuts = tenon::arange(shift, shift + row, indices).clamp_(0, col);
  const Tensor lengths = lower ? cuts : tenon::rsub(cuts, col);
  const Tensor rows = tenon::repeat_interleave(lengths, /*output_size=*/std::optional(count));
  // An element's column is its position in the result minus its row's skip. A row of the lower
  // triangle ends at its cut, and a row of the upper one at the last column.
  const Tensor skips = lengths.cumsum(0).sub_(lower ? cuts : tenon::full_like(cuts, col));
  return tenon::stack({rows, tenon::arange(count, indices).sub_(skips.take(rows))}).to(options);
}

}  // namespace

Tensor tril_indices(int64_t row, int64_t col, int64_t offset, TensorOptions options) {
  return triangle_indices(row, col, offset, /*lower=*/true, options);
}
Tensor triu_indices(int64_t row, int64_t col, int64_t offset, TensorOptions options) {
  return triangle_indices(row, col, offset, /*lower=*/false, options);
}

}  // namespace tenon::native

// Matrices that list or arrange the elements of other tensors.
#include <tenon/functions.h>

#include <cmath>
#include <numeric>

#include "native/declarations.h"
#include "native/dispatch/entry.h"

namespace tenon::native {
namespace {

// Returns the rising rows of r indices below `size`, in lexical order. Neighbours in a row
// differ by at least `gap`. A row is the digits of its number, counted from the end, in the
// combinatorial number system.
Tensor rising_indices(int64_t size, int64_t r, int64_t gap, Device device) {
  const int64_t choices = size + (1 - gap) * (r - 1);
  double count = choices >= r ? 1 : 0;
  for (int64_t i = 1; i <= std::min(r, choices - r) && count < 0x1p40; ++i)
    count = std::round(count * static_cast<double>(choices - i + 1) / static_cast<double>(i));
  TENON_CHECK(count < 0x1p40, "expected fewer than 2^40 ways to choose {} of {} elements", r, size);
  const TensorOptions options = TensorOptions(device).dtype(kLong);
  Tensor indices = tenon::empty({static_cast<int64_t>(count), r}, options);
  if (count == 0) return indices;
  const int64_t highest = choices - r;
  const Tensor rest = tenon::arange(indices.size(0) - 1, -1, -1, options);
  Tensor worths = tenon::arange(highest + 1, options);  // Each digit has one, at the present place.
  for (int64_t place = 1; place < r; ++place) worths = worths.cumsum(0);
  for (int64_t place = 0; place < r; ++place) {
    const Tensor digits = place + 1 == r ? rest
                                         : tenon::searchsorted(worths.slice(0, 1), rest,
                                                               /*out_int32=*/false, /*right=*/true);
    indices.select(1, place).copy_(tenon::rsub(digits, highest + gap * place));
    if (place + 1 == r) break;
    rest.sub_(worths.index_select(0, digits));
    worths = worths.diff(1, 0, worths.new_zeros(1));
  }
  return indices;
}

Tensor rolled_by_halves(const Tensor& self, OptionalIntArrayRef dim, int64_t direction) {
  Shape dims = dim ? Shape(*dim) : Shape(self.dim(), 0), shifts;
  if (!dim) std::iota(dims.begin(), dims.end(), 0);
  for (const int64_t each : dims) shifts.push_back(direction * (self.size(each) / 2));
  return dims.empty() ? self.clone() : self.roll(shifts, dims);
}

}  // namespace

Tensor block_diag(TensorList tensors) {
  if (tensors.empty()) return tenon::empty({1, 0});
  std::vector<Tensor> blocks;
  ScalarType dtype = tensors[0].scalar_type();
  int64_t rows = 0, columns = 0;
  for (const Tensor& tensor : tensors) {
    TENON_CHECK(tensor.dim() <= 2, "expected tensors of at most 2 dimensions, got shape {}",
                tensor.sizes());
    const Tensor& block = blocks.emplace_back(tenon::atleast_2d(tensor));
    dtype = tenon::promote_types(dtype, block.scalar_type());
    rows += block.size(0);
    columns += block.size(1);
  }
  Tensor out = tensors[0].new_zeros({rows, columns}, dtype);
  rows = columns = 0;
  for (const Tensor& block : blocks) {
    out.narrow(0, rows, block.size(0)).narrow(1, columns, block.size(1)).copy_(block);
    rows += block.size(0);
    columns += block.size(1);
  }
  return out;
}

Tensor cartesian_prod(TensorList tensors) {
  for (const Tensor& tensor : tensors)
    TENON_CHECK(tensor.dim() == 1, "expected vectors, got shape {}", tensor.sizes());
  if (tensors.size() == 1) return tensors[0];
  return tenon::stack(tenon::meshgrid(tensors), -1).flatten(0, -2);
}

Tensor combinations(const Tensor& self, int64_t r, bool with_replacement) {
  TENON_CHECK(self.dim() == 1, "expected a vector, got shape {}", self.sizes());
  TENON_CHECK(r >= 0 && r <= INT32_MAX, "expected an r from 0 to 2^31 - 1, got {}", r);
  if (r == 0) return self.new_empty({0});
  const Tensor indices = rising_indices(self.size(0), r, with_replacement ? 0 : 1, self.device());
  return self.index_select(0, indices.flatten()).view(indices.sizes());
}

Tensor fft_fftshift(const Tensor& self, OptionalIntArrayRef dim) {
  return rolled_by_halves(self, dim, 1);
}

Tensor fft_ifftshift(const Tensor& self, OptionalIntArrayRef dim) {
  return rolled_by_halves(self, dim, -1);
}

}  // namespace tenon::native

// Diagonals and triangles of matrices.
#include <tenon/functions.h>

#include <cstring>
#include <numeric>

#include "core/parallel.h"
#include "native/declarations.h"
#include "native/engines/complex_views.h"
#include "native/engines/expression.h"
#include "native/formulas.h"

namespace tenon::native {
namespace {

// Both tensors are contiguous, and may be the same.
void keep_triangle_on_cpu(const Tensor& self, int64_t shift, bool lower, const Tensor& out) {
  const int64_t rows = self.size(-2), columns = self.size(-1), size = self.element_size();
  const char* source = impl(self).data();
  char* target = impl(out).data();
  parallel_for(self.numel() / columns, grain_for(columns), [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      const int64_t left =
          std::clamp<int64_t>(row % rows + shift + (lower ? 1 : 0), 0, columns) * size;
      const int64_t start = row * columns * size, right = columns * size - left;
      const int64_t kept = lower ? start : start + left;
      if (source != target) std::memcpy(target + kept, source + kept, lower ? left : right);
      std::memset(target + (lower ? start + left : start), 0, lower ? right : left);
    }
  });
}

// Keeps the elements whose column minus row is at most `diagonal` for the lower triangle, or at
// least `diagonal` for the upper one, and zeroes the others.
void keep_triangle(const Tensor& self, int64_t diagonal, bool lower, const Tensor& out) {
  const int64_t shift = std::clamp(diagonal, -self.size(-2), self.size(-1));
  if (self.is_cpu() && out.is_contiguous())
    return keep_triangle_on_cpu(resolved(self.contiguous()), shift, lower, out);
  if (self.is_complex())
    return keep_triangle(planes_of(resolved(self)), diagonal, lower, planes_of(out));
  // The mask is the same along each diagonal, so it is a view of a line with a flag for each.
  const int64_t rows = self.size(-2), columns = self.size(-1);
  const Tensor diagonals = tenon::arange(1 - rows, columns, self.options().dtype(kLong));
  const Tensor mask = make_view(lower ? diagonals.le(shift) : diagonals.ge(shift), {rows, columns},
                                {-1, 1}, rows - 1);
  Expression e(self.scalar_type());
  e.apply(formulas::where_self, {e.input(mask), e.input(self), e.input(0)}).write_to(out);
}

}  // namespace

Tensor diag_embed(const Tensor& self, int64_t offset, int64_t dim1, int64_t dim2) {
  const int64_t side = self.size(-1) + std::abs(offset);
  const int64_t rows = wrap_dim(dim1, self.dim() + 1, "dim1");
  const int64_t columns = wrap_dim(dim2, self.dim() + 1, "dim2");
  TENON_CHECK(rows != columns, "expected two different dimensions, got {} and {}", dim1, dim2);
  Shape shape(self.sizes());
  shape.pop_back();
  shape.insert(std::min(rows, columns), side);
  shape.insert(std::max(rows, columns), side);
  Tensor out = self.new_zeros(shape);
  out.diagonal(offset, rows, columns).copy_(self);
  return out;
}

Tensor diag(const Tensor& self, int64_t diagonal) {
  TENON_CHECK(self.dim() == 1 || self.dim() == 2,
              "expected self to have 1 or 2 dimensions, got shape {}", self.sizes());
  return self.dim() == 1 ? self.diag_embed(diagonal) : self.diagonal(diagonal).clone();
}

Tensor diagflat(const Tensor& self, int64_t offset) { return self.reshape(-1).diag_embed(offset); }

void fill_diagonal_(const Tensor& self, const Scalar& fill_value, bool wrap) {
  const IntArrayRef sizes = self.sizes();
  const bool is_cube = self.dim() > 2 && std::ranges::count(sizes, sizes[0]) == self.dim();
  TENON_CHECK(self.dim() == 2 || is_cube,
              "expected a matrix, or more dimensions that have one size, got shape {}", sizes);
  const int64_t step = std::reduce(self.strides().begin(), self.strides().end());
  const int64_t period = sizes[1] + 1;  // With wrap, a diagonal starts after this many rows.
  const int64_t whole = wrap ? sizes[0] / period : 0;
  const int64_t rest = std::min(sizes[0] - whole * period, sizes[1]);
  const int64_t jump = period * self.stride(0);
  make_view(self, {whole, sizes[1]}, {jump, step}).fill_(fill_value);
  make_view(self, rest, step, self.storage_offset() + whole * jump).fill_(fill_value);
}

Tensor trace(const Tensor& self) {
  TENON_CHECK(self.dim() == 2, "expected self to have 2 dimensions, got shape {}", self.sizes());
  return self.diagonal().sum();
}

TensorSpec triangle_meta(const Tensor& self, int64_t) {
  TENON_CHECK(self.dim() >= 2, "expected self to have at least 2 dimensions, got shape {}",
              self.sizes());
  return spec_like(self);
}

void tril_kernel(const Tensor& self, int64_t diagonal, const Tensor& out) {
  keep_triangle(self, diagonal, /*lower=*/true, out);
}
void triu_kernel(const Tensor& self, int64_t diagonal, const Tensor& out) {
  keep_triangle(self, diagonal, /*lower=*/false, out);
}

}  // namespace tenon::native

// Views that reorder, add, drop or cut dimensions.
#include <tenon/functions.h>

#include "native/declarations.h"

namespace tenon::native {
namespace {

Tensor without_unit_dims(const Tensor& self, uint64_t mask) {
  Shape sizes;
  Shape strides;
  for (int64_t dim = 0; dim < self.dim(); ++dim) {
    if (has_dim(mask, dim) && self.size(dim) == 1) continue;
    sizes.push_back(self.size(dim));
    strides.push_back(self.stride(dim));
  }
  return make_view(self, sizes, strides);
}

std::vector<Tensor> mapped(TensorList tensors, Tensor (*function)(const Tensor&)) {
  std::vector<Tensor> results;
  for (const Tensor& tensor : tensors) results.push_back(function(tensor));
  return results;
}

}  // namespace

Tensor expand(const Tensor& self, IntArrayRef size, bool /*implicit*/) {
  const int64_t added = static_cast<int64_t>(size.size()) - self.dim();
  TENON_CHECK(added >= 0, "expected a size with at least the dimensions of shape {}, got {}",
              self.sizes(), size);
  Shape sizes(size);
  Shape strides(size.size(), 0);
  int64_t next_stride = self.dim() == 0 ? 0 : 1;
  for (auto dim = static_cast<int64_t>(size.size()); dim-- > 0;) {
    const int64_t old = dim >= added ? self.size(dim - added) : 1;
    if (sizes[dim] == -1 && dim >= added) sizes[dim] = old;
    TENON_CHECK(sizes[dim] == old || (old == 1 && sizes[dim] >= 0),
                "expected a size that shape {} expands to, got {}", self.sizes(), size);
    if (sizes[dim] == old) strides[dim] = dim >= added ? self.stride(dim - added) : next_stride;
    next_stride = strides[dim] * sizes[dim];
  }
  checked_numel(sizes);
  return make_view(self, sizes, strides);
}

Tensor broadcast_to(const Tensor& self, IntArrayRef size) { return self.expand(size); }
Tensor expand_as(const Tensor& self, const Tensor& other) { return self.expand(other.sizes()); }

Tensor permute(const Tensor& self, IntArrayRef dims) {
  TENON_CHECK(dims.size() == self.sizes().size(), "expected dims to order all of shape {}, got {}",
              self.sizes(), dims);
  dim_mask(dims, self.dim(), "dims");
  Shape sizes;
  Shape strides;
  for (const int64_t dim : dims) {
    sizes.push_back(self.size(dim));
    strides.push_back(self.stride(dim));
  }
  return make_view(self, sizes, strides);
}

Tensor transpose(const Tensor& self, int64_t dim0, int64_t dim1) {
  dim0 = wrap_dim(dim0, self.dim(), "dim0");
  dim1 = wrap_dim(dim1, self.dim(), "dim1");
  Shape sizes(self.sizes());
  Shape strides(self.strides());
  if (dim0 != dim1) {
    std::swap(sizes[dim0], sizes[dim1]);
    std::swap(strides[dim0], strides[dim1]);
  }
  return make_view(self, sizes, strides);
}

Tensor t(const Tensor& self) {
  TENON_CHECK(self.dim() <= 2, "expected self to have at most 2 dimensions, got shape {}",
              self.sizes());
  return self.transpose(0, -1);
}

Tensor squeeze(const Tensor& self) { return without_unit_dims(self, ~uint64_t{0}); }
Tensor squeeze(const Tensor& self, IntArrayRef dim) {
  return without_unit_dims(self, dim_mask(dim, self.dim()));
}
Tensor squeeze(const Tensor& self, int64_t dim) {
  return without_unit_dims(self, dim_mask(dim, self.dim()));
}

Tensor unsqueeze(const Tensor& self, int64_t dim) {
  dim = wrap_dim(dim, self.dim() + 1);
  Shape sizes(self.sizes());
  Shape strides(self.strides());
  strides.insert(dim, dim == self.dim() ? 1 : sizes[dim] * strides[dim]);
  sizes.insert(dim, 1);
  return make_view(self, sizes, strides);
}

Tensor atleast_1d(const Tensor& self) { return with_a_dim(self); }
Tensor atleast_2d(const Tensor& self) {
  return self.dim() < 2 ? with_a_dim(self).unsqueeze(0) : self;
}
Tensor atleast_3d(const Tensor& self) {
  return self.dim() < 3 ? native::atleast_2d(self).unsqueeze(2) : self;
}

std::vector<Tensor> atleast_1d(TensorList tensors) { return mapped(tensors, native::atleast_1d); }
std::vector<Tensor> atleast_2d(TensorList tensors) { return mapped(tensors, native::atleast_2d); }
std::vector<Tensor> atleast_3d(TensorList tensors) { return mapped(tensors, native::atleast_3d); }

Tensor select(const Tensor& self, int64_t dim, int64_t index) {
  const int64_t size = self.size(dim);
  TENON_CHECK(index >= -size && index < size, "expected an index within dim {} of shape {}, got {}",
              dim, self.sizes(), index);
  const int64_t offset =
      self.storage_offset() + (index < 0 ? index + size : index) * self.stride(dim);
  Shape sizes(self.sizes());
  Shape strides(self.strides());
  sizes.erase(wrap_dim(dim, self.dim()));
  strides.erase(wrap_dim(dim, self.dim()));
  return make_view(self, sizes, strides, offset);
}

Tensor slice(const Tensor& self, int64_t dim, std::optional<int64_t> start,
             std::optional<int64_t> end, int64_t step) {
  TENON_CHECK(step > 0, "expected a positive step, got {}", step);
  const int64_t size = self.size(dim);
  const auto clamped = [&](int64_t index) {
    return std::clamp<int64_t>(index < 0 ? index + size : index, 0, size);
  };
  const int64_t first = clamped(start.value_or(0));
  const int64_t span = clamped(end.value_or(size)) - first;
  dim = wrap_dim(dim, self.dim());
  Shape sizes(self.sizes());
  Shape strides(self.strides());
  sizes[dim] = span > 0 ? (span - 1) / step + 1 : 0;
  // A step that overflows leaves one element, whose stride means nothing.
  if (multiply_overflows(strides[dim], step, strides[dim])) strides[dim] = 1;
  return make_view(self, sizes, strides, self.storage_offset() + first * self.stride(dim));
}

Tensor narrow(const Tensor& self, int64_t dim, int64_t start, int64_t length) {
  const int64_t size = self.size(dim);
  const int64_t first = start < 0 ? start + size : start;
  TENON_CHECK(first >= 0 && length >= 0 && first <= size - length,
              "expected a range within dim {} of shape {}, got start {} and length {}", dim,
              self.sizes(), start, length);
  return native::slice(self, dim, first, first + length, 1);
}

Tensor narrow(const Tensor& self, int64_t dim, const Tensor& start, int64_t length) {
  TENON_CHECK(start.dim() == 0 && isIntegralType(start.scalar_type(), /*include_bool=*/false),
              "expected start to be a 0-d integer, got {} of shape {}", start.dtype(),
              start.sizes());
  return native::narrow(self, dim, start.item<int64_t>(), length);
}

Tensor diagonal(const Tensor& self, int64_t offset, int64_t dim1, int64_t dim2) {
  const int64_t rows = wrap_dim(dim1, self.dim(), "dim1");
  const int64_t columns = wrap_dim(dim2, self.dim(), "dim2");
  TENON_CHECK(rows != columns, "expected two different dimensions, got {} and {}", dim1, dim2);
  offset = std::clamp(offset, -self.size(rows), self.size(columns));
  const int64_t length = std::min(self.size(rows) + std::min<int64_t>(offset, 0),
                                  self.size(columns) - std::max<int64_t>(offset, 0));
  Shape sizes(self.sizes());
  Shape strides(self.strides());
  sizes.push_back(length);
  strides.push_back(strides[rows] + strides[columns]);
  for (const int64_t dim : {std::max(rows, columns), std::min(rows, columns)}) {
    sizes.erase(dim);
    strides.erase(dim);
  }
  const int64_t skipped =
      length == 0 ? 0 : std::abs(offset) * self.stride(offset < 0 ? rows : columns);
  return make_view(self, sizes, strides, self.storage_offset() + skipped);
}

Tensor unfold(const Tensor& self, int64_t dimension, int64_t size, int64_t step) {
  dimension = wrap_dim(dimension, self.dim(), "dimension");
  const Tensor whole = with_a_dim(self);
  TENON_CHECK(size >= 0 && size <= whole.size(dimension), "expected a size in [0, {}], got {}",
              whole.size(dimension), size);
  TENON_CHECK(step > 0, "expected a positive step, got {}", step);
  Shape sizes(self.sizes());
  Shape strides(self.strides());
  if (self.dim() > 0) {
    sizes[dimension] = (sizes[dimension] - size) / step + 1;
    strides[dimension] *= std::min(step, self.size(dimension));
  }
  sizes.push_back(size);
  strides.push_back(whole.stride(dimension));
  return make_view(self, sizes, strides);
}

Tensor movedim(const Tensor& self, IntArrayRef source, IntArrayRef destination) {
  TENON_CHECK(source.size() == destination.size(),
              "expected a destination for each of source {}, got {}", source, destination);
  const uint64_t moved = dim_mask(source, self.dim(), "source");
  dim_mask(destination, self.dim(), "destination");
  if (self.dim() == 0) return self.alias();
  Shape order(self.dim(), -1);
  for (size_t i = 0; i < source.size(); ++i)
    order[wrap_dim(destination[i], self.dim())] = wrap_dim(source[i], self.dim());
  for (int64_t dim = 0; dim < self.dim(); ++dim) {
    if (!has_dim(moved, dim)) *std::find(order.begin(), order.end(), -1) = dim;
  }
  return self.permute(order);
}

Tensor movedim(const Tensor& self, int64_t source, int64_t destination) {
  return native::movedim(self, IntArrayRef(source), IntArrayRef(destination));
}

Tensor mT(const Tensor& self) {
  TENON_CHECK(self.dim() != 1, "expected self to be a matrix or a batch of them, got shape {}",
              self.sizes());
  return self.dim() == 0 ? self : self.transpose(-2, -1);
}

Tensor numpy_T(const Tensor& self) {
  Shape order;
  for (int64_t dim = self.dim(); dim-- > 0;) order.push_back(dim);
  return self.permute(order);
}

std::vector<Tensor> broadcast_tensors(TensorList tensors) {
  Shape shape;
  for (const Tensor& tensor : tensors) {
    const Shape before = shape;
    TENON_CHECK(broadcast_into(shape, tensor.sizes()),
                "expected tensors that broadcast together, got shapes {} and {}", before,
                tensor.sizes());
  }
  std::vector<Tensor> views;
  for (const Tensor& tensor : tensors) views.push_back(tensor.expand(shape));
  return views;
}

std::vector<Tensor> meshgrid(TensorList tensors, std::string_view indexing) {
  TENON_CHECK(!tensors.empty(), "expected at least one of tensors");
  TENON_CHECK(indexing == "ij" || indexing == "xy",
              R"(expected indexing to be "ij" or "xy", got "{}")", indexing);
  std::vector<Tensor> axes;
  for (const Tensor& tensor : tensors) {
    TENON_CHECK(tensor.dim() <= 1 && tensor.scalar_type() == tensors[0].scalar_type(),
                "expected {} tensors of at most 1 dimension, got {} of shape {}",
                tensors[0].dtype(), tensor.dtype(), tensor.sizes());
    const size_t position = axes.size();
    const bool is_swapped = indexing == "xy" && tensors.size() > 1 && position < 2;
    Shape shape(tensors.size(), 1);
    shape[is_swapped ? 1 - position : position] = tensor.numel();
    axes.push_back(tensor.view(shape));
  }
  return native::broadcast_tensors(axes);
}

std::vector<Tensor> meshgrid(TensorList tensors) { return native::meshgrid(tensors, "ij"); }

Tensor linalg_diagonal(const Tensor& A, int64_t offset, int64_t dim1, int64_t dim2) {
  return A.diagonal(offset, dim1, dim2);
}

}  // namespace tenon::native

// Views that regroup the elements.
#include "native/declarations.h"

namespace tenon::native {
namespace {

// Returns `shape` with any -1 replaced by the size that gives `numel` elements.
Shape inferred(IntArrayRef shape, int64_t numel, const char* name) {
  Shape sizes(shape);
  int64_t* unknown = std::find(sizes.begin(), sizes.end(), -1);
  const bool infers = unknown != sizes.end();
  if (infers) *unknown = 1;
  TENON_CHECK(std::all_of(sizes.begin(), sizes.end(), [](int64_t size) { return size >= 0; }),
              "expected at most one -1 and no other negative size in {}, got {}", name, shape);
  const int64_t known = checked_numel(sizes);
  TENON_CHECK(infers ? known > 0 && numel % known == 0 : known == numel,
              "expected {} to describe {} elements, got {}", name, numel, shape);
  if (infers) *unknown = numel / known;
  return sizes;
}

// Returns the strides of a view with these sizes, if there is one. The old dimensions fall into
// runs whose elements are evenly spaced in memory, and no new dimension may straddle two runs.
std::optional<Shape> view_strides(const TensorImpl& old, const Shape& sizes) {
  if (old.numel == 0 && old.sizes == sizes) return old.strides;
  if (old.numel == 0 || old.sizes.empty()) return dense_strides(sizes);
  Shape strides(sizes.size(), 0);
  size_t left = sizes.size();
  int64_t base = old.strides.back();
  int64_t run = 1;
  for (size_t dim = old.sizes.size(); dim-- > 0;) {
    run *= old.sizes[dim];
    if (dim > 0 && (old.sizes[dim - 1] == 1 || old.strides[dim - 1] == run * base)) continue;
    int64_t covered = 1;
    for (; left > 0 && (covered < run || sizes[left - 1] == 1); covered *= sizes[left]) {
      strides[--left] = covered * base;
    }
    if (covered != run) return std::nullopt;
    if (dim > 0) base = old.strides[dim - 1];
    run = 1;
  }
  return strides;
}

// Returns `sizes` with those from `first` to `last`, inclusive, replaced.
Shape spliced(IntArrayRef sizes, int64_t first, int64_t last, IntArrayRef replacement) {
  Shape shape(sizes.slice(0, first));
  shape.append(replacement);
  shape.append(sizes.slice(last + 1));
  return shape;
}

}  // namespace

Tensor as_strided(const Tensor& self, IntArrayRef size, IntArrayRef stride,
                  std::optional<int64_t> storage_offset) {
  const int64_t offset = storage_offset.value_or(self.storage_offset());
  const int64_t available = impl(self).storage->memory.bytes;
  TENON_CHECK(storage_bytes(size, stride, offset, self.itemsize()) <= available,
              "expected a view within the storage's {} bytes, got size {}, stride {} and offset {}",
              available, size, stride, offset);
  return make_view(self, size, stride, offset);
}

Tensor alias(const Tensor& self) { return make_view(self, self.sizes(), self.strides()); }

Tensor view(const Tensor& self, IntArrayRef size) {
  const Shape sizes = inferred(size, self.numel(), "size");
  const std::optional<Shape> strides = view_strides(impl(self), sizes);
  TENON_CHECK(
      strides,
      "expected a size that strides {} of shape {} can give without a copy, got {}; use reshape",
      self.strides(), self.sizes(), size);
  return make_view(self, sizes, *strides);
}

Tensor view(const Tensor& self, ScalarType dtype) {
  TENON_CHECK(!self.is_conj(), "expected a self that is not conjugated; call resolve_conj() first");
  const int64_t from = self.element_size();
  const auto to = static_cast<int64_t>(elementSize(dtype));
  const auto scaled = [&](int64_t count) {
    TENON_CHECK(count * from % to == 0,
                "expected the last size, the strides and the offset of self to be whole {} "
                "elements, got shape {}, strides {} and offset {}",
                dtype, self.sizes(), self.strides(), self.storage_offset());
    return count * from / to;
  };
  Shape sizes(self.sizes());
  Shape strides(self.strides());
  if (from != to) {
    TENON_CHECK(self.dim() > 0 && strides.back() == 1,
                "expected self to have a last stride of 1 to be viewed as {}, got strides {}",
                dtype, strides);
    TENON_CHECK(alignment_of(self.data_ptr(), to) == to, "expected self to be aligned to {} bytes",
                to);
    sizes.back() = scaled(sizes.back());
    std::transform(strides.begin(), strides.end() - 1, strides.begin(), scaled);
  }
  Tensor result = make_view(self, sizes, strides, scaled(self.storage_offset()));
  impl(result).dtype = dtype;
  return result;
}

Tensor reshape(const Tensor& self, IntArrayRef shape) {
  const Shape sizes = inferred(shape, self.numel(), "shape");
  if (const auto strides = view_strides(impl(self), sizes)) return make_view(self, sizes, *strides);
  return self.clone(MemoryFormat::Contiguous).view(sizes);
}

Tensor view_as(const Tensor& self, const Tensor& other) { return self.view(other.sizes()); }
Tensor reshape_as(const Tensor& self, const Tensor& other) { return self.reshape(other.sizes()); }

Tensor flatten(const Tensor& self, int64_t start_dim, int64_t end_dim) {
  const int64_t first = wrap_dim(start_dim, self.dim(), "start_dim");
  const int64_t last = wrap_dim(end_dim, self.dim(), "end_dim");
  TENON_CHECK(first <= last, "expected start_dim not after end_dim, got {} and {}", start_dim,
              end_dim);
  if (self.dim() == 0) return self.reshape(1);
  if (first == last) return self;
  return self.reshape(
      spliced(self.sizes(), first, last, product(self.sizes().slice(first, last - first + 1))));
}

Tensor unflatten(const Tensor& self, int64_t dim, IntArrayRef sizes) {
  TENON_CHECK(!sizes.empty(), "expected at least one of sizes");
  const Shape parts = inferred(sizes, self.size(dim), "sizes");
  dim = wrap_dim(dim, self.dim());
  return self.view(spliced(self.sizes(), dim, dim, parts));
}

Tensor ravel(const Tensor& self) { return self.contiguous().view(-1); }

}  // namespace tenon::native

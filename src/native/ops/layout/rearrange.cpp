// Copies that reorder or repeat the elements: flips, rolls, repeats and shuffles.
#include <tenon/functions.h>

#include "native/declarations.h"
#include "native/dispatch/entry.h"
#include "native/engines/assertions.h"
#include "native/engines/expression.h"

namespace tenon::native {
namespace {

// Splits the last three dimensions into `parts`, reorders those, and merges them into `merged`.
Tensor shuffled(const Tensor& self, IntArrayRef parts, IntArrayRef order, IntArrayRef merged) {
  const int64_t leading = self.dim() - 3;
  Shape split(self.sizes().slice(0, leading));
  Shape shape = split;
  shape.append(merged);
  split.append(parts);
  Shape dims;
  for (int64_t dim = 0; dim < leading; ++dim) dims.push_back(dim);
  for (const int64_t dim : order) dims.push_back(leading + dim);
  const Tensor source = self.reshape(split).permute(dims);
  Tensor out = self.new_empty(
      shape, self.dim() == 4 ? self.suggest_memory_format() : MemoryFormat::Contiguous);
  out.view(source.sizes()).copy_(source);
  return out;
}

void check_shuffle(const Tensor& self, const char* name, int64_t factor) {
  TENON_CHECK(self.dim() >= 3, "expected self to be [..., C, H, W], got shape {}", self.sizes());
  TENON_CHECK(factor > 0 && factor <= INT32_MAX, "expected a positive {}, got {}", name, factor);
}

}  // namespace

TensorSpec flip_meta(const Tensor& self, IntArrayRef dims) {
  dim_mask(dims, self.dim(), "dims");
  return spec_like(self, MemoryFormat::Preserve);
}

// This copies from a view with negative strides. No other code makes such a view, and only the
// pointwise engine sees it.
void flip_kernel(const Tensor& self, IntArrayRef dims, const Tensor& out) {
  if (self.is_conj()) return flip_kernel(self.resolve_conj(), dims, out);
  const uint64_t mask = dim_mask(dims, self.dim());
  Shape strides(self.strides());
  int64_t offset = self.storage_offset();
  for (int64_t dim = 0; dim < self.dim(); ++dim) {
    if (!has_dim(mask, dim)) continue;
    offset += (self.size(dim) - 1) * strides[dim];
    strides[dim] = -strides[dim];
  }
  const Tensor reversed = make_view(self, self.sizes(), strides, offset);
  Expression expression(self.scalar_type());
  expression.input(reversed).write_to(out);
}

Tensor fliplr(const Tensor& self) {
  TENON_CHECK(self.dim() >= 2, "expected self to have at least 2 dimensions, got shape {}",
              self.sizes());
  return self.flip(1);
}

Tensor flipud(const Tensor& self) {
  TENON_CHECK(self.dim() >= 1, "expected self to have a dimension, got a scalar");
  return self.flip(0);
}

Tensor rot90(const Tensor& self, int64_t k, IntArrayRef dims) {
  TENON_CHECK(dims.size() == 2 && self.dim() >= 2, "expected 2 dims of self of shape {}, got {}",
              self.sizes(), dims);
  dim_mask(dims, self.dim(), "dims");
  const int64_t turns = k & 3;
  if (turns % 2 == 1) return self.flip(dims[turns == 1 ? 1 : 0]).transpose(dims[0], dims[1]);
  return turns == 0 ? self.clone(MemoryFormat::Contiguous) : self.flip(dims);
}

Tensor roll(const Tensor& self, IntArrayRef shifts, IntArrayRef dims) {
  if (dims.empty() && shifts.size() == 1)
    return native::roll(self.reshape(-1), shifts, 0).view(self.sizes());
  TENON_CHECK(!shifts.empty() && shifts.size() == dims.size(),
              "expected shifts for each of dims {}, got {}", dims, shifts);
  if (self.numel() == 0) return self.clone();
  Tensor result = self;
  for (size_t i = 0; i < dims.size(); ++i) {
    const int64_t size = self.size(dims[i]);
    const int64_t start = (size - shifts[i] % size) % size;
    result = tenon::cat({result.slice(dims[i], start), result.slice(dims[i], 0, start)}, dims[i]);
  }
  return result;
}

Tensor repeat(const Tensor& self, IntArrayRef repeats) {
  const int64_t added = std::ssize(repeats) - self.dim();
  TENON_CHECK(added >= 0, "expected repeats for each dimension of shape {}, got {}", self.sizes(),
              repeats);
  Shape shape;
  // These describe a view of self that has a dimension of stride 0 for each count of repeats.
  Shape sizes, strides;
  for (int64_t dim = 0; dim < std::ssize(repeats); ++dim) {
    TENON_CHECK(repeats[dim] >= 0, "expected repeats that are not negative, got {}", repeats);
    sizes.append({repeats[dim], dim < added ? 1 : self.size(dim - added)});
    strides.append({0, dim < added ? 0 : self.stride(dim - added)});
    shape.push_back(checked_numel({repeats[dim], sizes.back()}));
  }
  Tensor out = self.new_empty(shape);
  out.view(sizes).copy_(make_view(self, sizes, strides));
  return out;
}

Tensor tile(const Tensor& self, IntArrayRef dims) {
  Shape repeats(dims);
  while (std::ssize(repeats) < self.dim()) repeats.insert(0, 1);
  return native::repeat(self, repeats);
}

Tensor repeat_interleave(const Tensor& repeats, std::optional<int64_t> output_size) {
  TENON_CHECK(repeats.dim() == 1, "expected 1-d repeats, got shape {}", repeats.sizes());
  check_dtype("repeats", repeats, dtype_set(kInt, kLong));
  if (repeats.numel() == 0) return repeats.clone();
  require(repeats.ge(0), "repeat_interleave", "expected repeats that are not negative");
  const Tensor ends = repeats.cumsum(0);
  if (output_size)
    require(ends[-1].eq(*output_size), "repeat_interleave",
            "expected output_size to be the sum of repeats");
  const Tensor positions =
      tenon::arange(output_size ? *output_size : ends[-1].item<int64_t>(), ends.options());
  return tenon::searchsorted(ends, positions, repeats.scalar_type() == kInt, /*right=*/true);
}

Tensor repeat_interleave(const Tensor& self, const Tensor& repeats, std::optional<int64_t> dim,
                         std::optional<int64_t> output_size) {
  const Tensor input = dim ? self : self.reshape(-1);
  const int64_t size = input.size(dim.value_or(0));
  TENON_CHECK(repeats.dim() <= 1 && (repeats.numel() == 1 || repeats.numel() == size),
              "expected 1 or {} repeats, got shape {}", size, repeats.sizes());
  return input.index_select(
      dim.value_or(0),
      native::repeat_interleave(repeats.to(self.device()).expand(size), output_size));
}

Tensor repeat_interleave(const Tensor& self, int64_t repeats, std::optional<int64_t> dim,
                         std::optional<int64_t> output_size) {
  TENON_CHECK(repeats >= 0, "expected repeats that are not negative, got {}", repeats);
  const Tensor input = dim ? self : self.reshape(-1);
  const int64_t size = checked_numel({input.size(dim.value_or(0)), repeats});
  TENON_CHECK(output_size.value_or(size) == size, "expected an output_size of {}, got {}", size,
              *output_size);
  const int64_t axis = wrap_dim(dim.value_or(0), input.dim());
  Shape shape(input.sizes());
  shape.insert(axis + 1, repeats);
  return input.unsqueeze(axis + 1)
      .expand(shape)
      .clone(MemoryFormat::Contiguous)
      .flatten(axis, axis + 1);
}

Tensor pixel_shuffle(const Tensor& self, int64_t upscale_factor) {
  check_shuffle(self, "upscale_factor", upscale_factor);
  const int64_t f = upscale_factor;
  TENON_CHECK(self.size(-3) % (f * f) == 0, "expected channels that {} divides, got shape {}",
              f * f, self.sizes());
  const int64_t channels = self.size(-3) / (f * f);
  return shuffled(self, {channels, f, f, self.size(-2), self.size(-1)}, {0, 3, 1, 4, 2},
                  {channels, self.size(-2) * f, self.size(-1) * f});
}

Tensor pixel_unshuffle(const Tensor& self, int64_t downscale_factor) {
  check_shuffle(self, "downscale_factor", downscale_factor);
  const int64_t f = downscale_factor;
  TENON_CHECK(self.size(-2) % f == 0 && self.size(-1) % f == 0,
              "expected a height and a width that {} divides, got shape {}", f, self.sizes());
  const int64_t height = self.size(-2) / f;
  const int64_t width = self.size(-1) / f;
  return shuffled(self, {self.size(-3), height, f, width, f}, {0, 2, 4, 1, 3},
                  {self.size(-3) * f * f, height, width});
}

Tensor channel_shuffle(const Tensor& self, int64_t groups) {
  TENON_CHECK(self.dim() >= 3, "expected self to be [N, C, ...], got shape {}", self.sizes());
  TENON_CHECK(groups > 0 && self.size(1) % groups == 0,
              "expected groups that divide {} channels, got {}", self.size(1), groups);
  Tensor out = tenon::empty_like(self, {}, self.suggest_memory_format());
  const int64_t each = self.size(1) / groups;
  out.unflatten(1, {each, groups}).copy_(self.unflatten(1, {groups, each}).transpose(1, 2));
  return out;
}

}  // namespace tenon::native

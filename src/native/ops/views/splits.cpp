// Cutting a tensor into a list of views.
#include <utility>

#include "native/declarations.h"

namespace tenon::native {
namespace {

// Each piece is a tensor handle that takes memory, even if the tensor is expanded or empty, so the
// number of pieces is limited.
int64_t checked_pieces(int64_t count) {
  TENON_CHECK(count <= 1 << 24, "expected at most 2^24 pieces, got {}", count);
  return count;
}

// Returns the dimension that hsplit, vsplit or dsplit cuts.
int64_t cut_dim(const Tensor& self, int64_t dim, int64_t least_dims) {
  TENON_CHECK(self.dim() >= least_dims, "expected at least {} dimensions, got shape {}", least_dims,
              self.sizes());
  return std::min(dim, self.dim() - 1);
}

std::vector<Tensor> equal_parts(const Tensor& self, int64_t sections, int64_t dim) {
  TENON_CHECK(sections > 0 && self.size(dim) % sections == 0,
              "expected a number of sections that divides {}, got {}", self.size(dim), sections);
  return self.tensor_split(sections, dim);
}

}  // namespace

std::vector<Tensor> split(const Tensor& self, int64_t split_size, int64_t dim) {
  const int64_t size = self.size(dim);
  TENON_CHECK(split_size > 0 || (split_size == 0 && size == 0),
              "expected a positive split_size, got {}", split_size);
  checked_pieces(size / std::max<int64_t>(split_size, 1));
  std::vector<Tensor> pieces;
  int64_t start = 0;
  do {
    pieces.push_back(self.narrow(dim, start, std::min(split_size, size - start)));
    start += pieces.back().size(dim);
  } while (start < size);
  return pieces;
}

std::vector<Tensor> split_with_sizes(const Tensor& self, IntArrayRef split_sizes, int64_t dim) {
  std::vector<Tensor> pieces;
  int64_t left = self.size(dim);
  for (const int64_t length : split_sizes) {
    if (length < 0 || length > left) break;
    pieces.push_back(self.narrow(dim, self.size(dim) - left, length));
    left -= length;
  }
  TENON_CHECK(left == 0 && pieces.size() == split_sizes.size(),
              "expected split_sizes that add up to {}, got {}", self.size(dim), split_sizes);
  return pieces;
}

std::vector<Tensor> split(const Tensor& self, IntArrayRef split_size, int64_t dim) {
  return native::split_with_sizes(self, split_size, dim);
}

std::vector<Tensor> chunk(const Tensor& self, int64_t chunks, int64_t dim) {
  TENON_CHECK(chunks > 0, "expected positive chunks, got {}", chunks);
  const int64_t size = self.size(dim);
  return size == 0 ? native::split_with_sizes(self, Shape(checked_pieces(chunks), 0), dim)
                   : native::split(self, (size - 1) / chunks + 1, dim);
}

std::vector<Tensor> unbind(const Tensor& self, int64_t dim) {
  const int64_t count = checked_pieces(self.size(dim));
  std::vector<Tensor> pieces;
  pieces.reserve(count);
  for (int64_t index = 0; index < count; ++index) pieces.push_back(self.select(dim, index));
  return pieces;
}

std::vector<Tensor> tensor_split(const Tensor& self, int64_t sections, int64_t dim) {
  TENON_CHECK(sections > 0, "expected positive sections, got {}", sections);
  Shape sizes(checked_pieces(sections), self.size(dim) / sections);
  for (int64_t i = 0; i < self.size(dim) % sections; ++i) ++sizes[i];
  return native::split_with_sizes(self, sizes, dim);
}

std::vector<Tensor> tensor_split(const Tensor& self, IntArrayRef indices, int64_t dim) {
  std::vector<Tensor> pieces;
  int64_t start = 0;
  for (const int64_t end : indices)
    pieces.push_back(self.slice(dim, std::exchange(start, end), end));
  pieces.push_back(self.slice(dim, start));
  return pieces;
}

std::vector<Tensor> tensor_split(const Tensor& self, const Tensor& tensor_indices_or_sections,
                                 int64_t dim) {
  const Tensor given = tensor_indices_or_sections.contiguous();
  TENON_CHECK(given.is_cpu() && given.scalar_type() == kLong && given.dim() <= 1,
              "expected tensor_indices_or_sections to be int64, on the cpu and of at most 1 "
              "dimension, got {} on {} of shape {}",
              given.dtype(), given.device(), given.sizes());
  if (given.dim() == 0) return native::tensor_split(self, given.item<int64_t>(), dim);
  return native::tensor_split(self, IntArrayRef(given.data_ptr<int64_t>(), given.numel()), dim);
}

std::vector<Tensor> hsplit(const Tensor& self, int64_t sections) {
  return equal_parts(self, sections, cut_dim(self, 1, /*least_dims=*/1));
}

std::vector<Tensor> hsplit(const Tensor& self, IntArrayRef indices) {
  return self.tensor_split(indices, cut_dim(self, 1, /*least_dims=*/1));
}

std::vector<Tensor> vsplit(const Tensor& self, int64_t sections) {
  return equal_parts(self, sections, cut_dim(self, 0, /*least_dims=*/2));
}

std::vector<Tensor> vsplit(const Tensor& self, IntArrayRef indices) {
  return self.tensor_split(indices, cut_dim(self, 0, /*least_dims=*/2));
}

std::vector<Tensor> dsplit(const Tensor& self, int64_t sections) {
  return equal_parts(self, sections, cut_dim(self, 2, /*least_dims=*/3));
}

std::vector<Tensor> dsplit(const Tensor& self, IntArrayRef indices) {
  return self.tensor_split(indices, cut_dim(self, 2, /*least_dims=*/3));
}

std::vector<Tensor> unsafe_chunk(const Tensor& self, int64_t chunks, int64_t dim) {
  return self.chunk(chunks, dim);
}

std::vector<Tensor> unsafe_split(const Tensor& self, int64_t split_size, int64_t dim) {
  return self.split(split_size, dim);
}

}  // namespace tenon::native

// Concatenating and stacking tensors.
#include <tenon/functions.h>

#include <cstring>

#include "core/parallel.h"
#include "native/declarations.h"
#include "native/engines/copies.h"

namespace tenon::native {
namespace {

// As in ATen, cat ignores a tensor of shape [0], whatever the shapes of the others.
bool is_skipped(const Tensor& tensor) { return tensor.dim() == 1 && tensor.numel() == 0; }

// If the pieces are laid out like the result, each row of its memory is a run from each piece. The
// threads then write it once from front to back. Returns false, having written nothing, otherwise.
bool try_join_runs_on_cpu(TensorList tensors, int64_t dim, const Tensor& out) {
  struct Piece {
    const char* data;
    int64_t bytes;  // This much of it goes into each row.
  };
  const MemoryFormat format =
      out.is_contiguous() ? MemoryFormat::Contiguous : out.suggest_memory_format();
  const int64_t step = dense_strides(out.sizes(), format)[dim] * out.element_size(),
                row_bytes = out.size(dim) * step;
  SmallVector<Piece, 16> pieces;
  for (const Tensor& tensor : tensors) {
    if (tensor.numel() == 0) continue;
    if (tensor.scalar_type() != out.scalar_type() || !tensor.is_contiguous(format) ||
        tensor.is_conj())
      return false;
    pieces.push_back({impl(tensor).data(), tensor.size(dim) * step});
  }
  constexpr int64_t kShortestRun = 32;
  if (row_bytes < kShortestRun * std::ssize(pieces)) return false;
  char* target = impl(out).data();
  parallel_for(static_cast<int64_t>(out.nbytes()), 4 * kGrain, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin / row_bytes, start = row * row_bytes; start < end; ++row) {
      for (const Piece& piece : pieces) {
        const int64_t first = std::max(start, begin), last = std::min(start + piece.bytes, end);
        if (first < last)
          std::memcpy(target + first, piece.data + row * piece.bytes + (first - start),
                      last - first);
        start += piece.bytes;
      }
    }
  });
  return true;
}

}  // namespace

TensorSpec cat_meta(TensorList tensors, int64_t dim) {
  TENON_CHECK(!tensors.empty(), "expected at least one of tensors");
  const Tensor* first = std::find_if_not(tensors.begin(), tensors.end(), is_skipped);
  TensorSpec spec{.shape = {0}, .dtype = tensors[0].scalar_type()};
  MemoryFormat format = tensors[0].suggest_memory_format();
  for (size_t i = 0; i < tensors.size(); ++i) {
    TENON_CHECK(tensors[i].dim() > 0, "expected tensors with dimensions, got a scalar at {}", i);
    spec.dtype = promoteTypes(spec.dtype, tensors[i].scalar_type());
    if (tensors[i].suggest_memory_format() != format) format = MemoryFormat::Contiguous;
  }
  if (first == tensors.end()) return spec;
  dim = wrap_dim(dim, first->dim());
  spec.shape = first->sizes();
  int64_t length = 0;
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (is_skipped(tensors[i])) continue;
    if (tensors[i].dim() == first->dim()) spec.shape[dim] = tensors[i].size(dim);
    TENON_CHECK(tensors[i].sizes() == IntArrayRef(spec.shape),
                "expected tensors of shape {} but for dim {}, got shape {} at {}", first->sizes(),
                dim, tensors[i].sizes(), i);
    length += spec.shape[dim];
  }
  spec.shape[dim] = length;
  spec.strides = dense_strides(spec.shape, format);
  return spec;
}

void cat_kernel(TensorList tensors, int64_t dim, const Tensor& out) {
  if (out.is_cpu() && try_join_runs_on_cpu(tensors, wrap_dim(dim, out.dim()), out)) return;
  std::vector<Copy> copies;
  int64_t offset = out.storage_offset();
  for (const Tensor& tensor : tensors) {
    if (tensor.numel() == 0) continue;
    copies.push_back({make_view(out, tensor.sizes(), out.strides(), offset), tensor});
    offset += tensor.size(dim) * out.stride(dim);
  }
  copy_all(copies);
}

Tensor stack(TensorList tensors, int64_t dim) {
  std::vector<Tensor> slices;
  for (const Tensor& tensor : tensors) {
    TENON_CHECK(tensor.sizes() == tensors[0].sizes(),
                "expected tensors of one shape, got {} and {} at {}", tensors[0].sizes(),
                tensor.sizes(), slices.size());
    slices.push_back(tensor.unsqueeze(dim));
  }
  return tenon::cat(slices, dim);
}

Tensor hstack(TensorList tensors) {
  return tenon::cat(native::atleast_1d(tensors), !tensors.empty() && tensors[0].dim() > 1 ? 1 : 0);
}
Tensor vstack(TensorList tensors) { return tenon::cat(native::atleast_2d(tensors)); }
Tensor dstack(TensorList tensors) { return tenon::cat(native::atleast_3d(tensors), 2); }

Tensor column_stack(TensorList tensors) {
  std::vector<Tensor> columns;
  for (const Tensor& tensor : tensors)
    columns.push_back(tensor.dim() < 2 ? with_a_dim(tensor).unsqueeze(1) : tensor);
  return tenon::cat(columns, 1);
}

Tensor chunk_cat(TensorList tensors, int64_t dim, int64_t num_chunks) {
  TENON_CHECK(!tensors.empty(), "expected at least one of tensors");
  TENON_CHECK(num_chunks >= 1, "expected a positive num_chunks, got {}", num_chunks);
  const Tensor& first = tensors[0];
  const int64_t axis = wrap_dim(dim, first.dim());
  std::vector<Tensor> chunked;
  for (const Tensor& tensor : tensors) {
    TENON_CHECK(tensor.numel() > 0 && tensor.scalar_type() == first.scalar_type() &&
                    (dim >= 0 ? tensor.dim() > dim : tensor.dim() == first.dim()) &&
                    tensor.sizes().slice(0, axis) == first.sizes().slice(0, axis),
                "expected tensors with elements, and with the dtype and the sizes before dim {} of "
                "{} {}, got {} {}",
                dim, first.dtype(), first.sizes(), tensor.dtype(), tensor.sizes());
    const Tensor rows = tensor.flatten(axis);
    const int64_t missing = round_up(tensor.size(axis), num_chunks) - tensor.size(axis);
    const Tensor whole =
        missing == 0
            ? rows
            : tenon::constant_pad_nd(rows, {0, missing * (rows.size(-1) / tensor.size(axis))});
    chunked.push_back(whole.unflatten(-1, {num_chunks, -1}));
  }
  return tenon::cat(chunked, -1).contiguous();
}

}  // namespace tenon::native

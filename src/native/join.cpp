// Joining tensors, and padding one with a constant.
#include <tenon/functions.h>

#include "native/declarations.h"

namespace tenon::native {
namespace {

bool is_skipped(const Tensor& tensor) { return tensor.dim() == 1 && tensor.numel() == 0; }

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
                "expected tensors of shape {} but for dim {}, got shape {} at {}", first->sizes(), dim, tensors[i].sizes(), i);
    length += spec.shape[dim];
  }
  spec.shape[dim] = length;
  spec.strides = dense_strides(spec.shape, format);
  return spec;
}

void cat_kernel(TensorList tensors, int64_t dim, const Tensor& out) {
  int64_t start = 0;
  for (const Tensor& tensor : tensors) {
    if (tensor.numel() == 0) continue;
    out.narrow(dim, start, tensor.size(dim)).copy_(tensor);
    start += tensor.size(dim);
  }
}

Tensor stack(TensorList tensors, int64_t dim) {
  std::vector<Tensor> slices;
  for (const Tensor& tensor : tensors) {
    TENON_CHECK(tensor.sizes() == tensors[0].sizes(), "expected tensors of one shape, got {} and {} at {}",
                tensors[0].sizes(), tensor.sizes(), slices.size());
    slices.push_back(tensor.unsqueeze(dim));
  }
  return tenon::cat(slices, dim);
}

Tensor constant_pad_nd(const Tensor& self, IntArrayRef pad, const Scalar& value) {
  TENON_CHECK(pad.size() % 2 == 0 && pad.size() <= 2 * self.sizes().size(),
              "expected pad to hold a pair for at most {} dimensions, got {}", self.dim(), pad);
  Tensor kept = self;
  Shape shape(self.sizes());
  for (size_t i = 0; i < pad.size(); i += 2) {
    const int64_t dim = self.dim() - 1 - static_cast<int64_t>(i / 2);
    const int64_t start = std::max<int64_t>(-pad[i], 0);
    const int64_t length = shape[dim] - start + std::min<int64_t>(pad[i + 1], 0);
    TENON_CHECK(length >= 0, "expected pad to crop no more than shape {}, got {}", self.sizes(), pad);
    kept = kept.narrow(dim, start, length);
    shape[dim] += pad[i] + pad[i + 1];
  }
  if (kept.sizes() == IntArrayRef(shape)) return kept.clone();
  Tensor out = tenon::full(shape, value, self.options().memory_format(self.suggest_memory_format()));
  Tensor inside = out;
  for (size_t i = 0; i < pad.size(); i += 2) {
    const int64_t dim = self.dim() - 1 - static_cast<int64_t>(i / 2);
    inside = inside.narrow(dim, std::max<int64_t>(pad[i], 0), kept.size(dim));
  }
  inside.copy_(kept);
  return out;
}

}  // namespace tenon::native

#include "native/engines/loop.h"

namespace tenon::native {
namespace {

using Strides = SmallVector<int64_t, 20>;

int64_t stride_in(const Tensor* operand, size_t from_last) {
  if (operand == nullptr) return 0;
  const TensorImpl& fields = impl(*operand);
  if (from_last >= fields.sizes.size()) return 0;
  const size_t dim = fields.sizes.size() - 1 - from_last;
  return fields.sizes[dim] == 1 ? 0 : fields.strides[dim];
}

}  // namespace

Loop::Loop(ArrayRef<const Tensor*> operands)
    : operands_(static_cast<int>(operands.size())), numel_(impl(*operands[0]).numel) {
  const TensorImpl& out = impl(*operands[0]);
  const auto flat = [&](const Tensor* operand) {
    return operand == nullptr || (impl(*operand).contiguous && impl(*operand).numel == numel_);
  };
  if (numel_ == 1 || std::all_of(operands.begin(), operands.end(), flat)) {
    sizes_.push_back(numel_);
    for (const Tensor* operand : operands) strides_.push_back(operand != nullptr ? 1 : 0);
    return;
  }
  Shape order;
  for (size_t dim = out.sizes.size(); dim-- > 0;) {
    if (out.sizes[dim] > 1) order.push_back(static_cast<int64_t>(dim));
  }
  std::sort(order.begin(), order.end(),
            [&](int64_t a, int64_t b) { return out.strides[a] < out.strides[b]; });
  add_dims(operands, out.sizes, order);
}

Loop::Loop(ArrayRef<const Tensor*> operands, IntArrayRef shape, IntArrayRef dims)
    : operands_(static_cast<int>(operands.size())), numel_(1) {
  for (const int64_t dim : dims) numel_ *= shape[dim];
  if (numel_ > 1) {
    add_dims(operands, shape, dims);
  } else {
    add_dim(numel_, Strides(operands.size(), 0));
  }
}

void Loop::add_dims(ArrayRef<const Tensor*> operands, IntArrayRef shape, IntArrayRef dims) {
  for (const int64_t dim : dims) {
    if (shape[dim] == 1) continue;
    Strides strides;
    for (const Tensor* operand : operands)
      strides.push_back(stride_in(operand, shape.size() - 1 - dim));
    add_dim(shape[dim], strides);
  }
}

void Loop::add_dim(int64_t size, ArrayRef<int64_t> strides) {
  bool continues = rank() > 0;
  for (int operand = 0; continues && operand < operands_; ++operand) {
    continues = strides[operand] == stride(operand, rank() - 1) * sizes_.back();
  }
  if (continues) {
    sizes_.back() *= size;
  } else {
    sizes_.push_back(size);
    strides_.append(strides);
  }
}

int64_t Loop::offset(int operand, int64_t index) const {
  int64_t result = 0;
  for (int dim = 0; dim + 1 < rank(); ++dim) {
    result += index % size(dim) * stride(operand, dim);
    index /= size(dim);
  }
  return result + index * stride(operand, rank() - 1);
}

int64_t Loop::reach() const {
  int64_t largest = 0;
  for (int operand = 0; operand < operands_; ++operand) {
    int64_t last = 0;
    for (int dim = 0; dim < rank(); ++dim) last += (size(dim) - 1) * std::abs(stride(operand, dim));
    largest = std::max(largest, last);
  }
  return largest + 1;
}

int Loop::transposed_dim(int operand) const {
  for (int dim = 1; dim < rank() && stride(operand, 0) > 1; ++dim) {
    if (stride(operand, dim) == 1) return dim;
  }
  return 0;
}

}  // namespace tenon::native

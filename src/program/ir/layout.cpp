#include "program/ir/layout.h"

#include <tenon/functions.h>

#include "core/tensor_impl.h"

namespace tenon::program {

Shape order_of(IntArrayRef strides) {
  Shape order;
  for (int64_t dim = std::ssize(strides) - 1; dim >= 0; --dim) order.push_back(dim);
  std::ranges::stable_sort(order, {}, [&](int64_t dim) { return strides[dim]; });
  return order;
}

Shape strides_in_order(IntArrayRef sizes, IntArrayRef order) {
  return sizes.size() == order.size() ? dense_strides(sizes, order) : dense_strides(sizes);
}

Tensor empty_in_order(IntArrayRef sizes, IntArrayRef order, TensorOptions options) {
  return empty_strided(sizes, strides_in_order(sizes, order), options);
}

Tensor laid_out(const Tensor& tensor, IntArrayRef order) {
  const Shape strides = strides_in_order(tensor.sizes(), order);
  if (same_strides(tensor.sizes(), tensor.strides(), strides)) return tensor;
  return empty_strided(tensor.sizes(), strides, tensor.options()).copy_(tensor);
}

Tensor meta_like(const Tensor& tensor, std::optional<ScalarType> dtype) {
  return empty({storage_size(tensor)},
               TensorOptions(dtype.value_or(tensor.scalar_type())).device(kMeta))
      .as_strided(tensor.sizes(), tensor.strides(), tensor.storage_offset());
}

int64_t storage_size(const Tensor& tensor) {
  return impl(tensor).storage->memory.bytes / tensor.element_size();
}

Tensor whole_storage(const Tensor& tensor) {
  return tensor.as_strided({storage_size(tensor)}, {1}, 0);
}

}  // namespace tenon::program

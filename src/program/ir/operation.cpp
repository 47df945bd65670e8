#include "program/ir/operation.h"

#include <tenon/functions.h>

#include "program/ir/arithmetic.h"

namespace tenon::program {
namespace {

Shape strides_in_order(IntArrayRef sizes, IntArrayRef order) {
  TENON_CHECK(sizes.size() == order.size(), "the file has {} dimensions for a tensor of shape {}",
              order.size(), sizes);
  Shape strides(sizes.size(), 0);
  int64_t stride = 1;
  for (const int64_t dim : order) {
    strides[dim] = stride;
    stride *= std::max<int64_t>(sizes[dim], 1);
  }
  return strides;
}

}  // namespace

std::optional<size_t> Operation::position_of(std::string_view parameter) const {
  for (size_t i = 0; i < parameters().size(); ++i) {
    if (parameters()[i].name == parameter) return i;
  }
  return std::nullopt;
}

OperationPtr aten_operation(std::string_view name) {
  const native::Operator* row = detail::find_operator(name);
  if (row == nullptr) return nullptr;
  return std::make_shared<Operation>(Operation{
      std::string(row->info.name), row, row->has(native::Tag::kFresh),
      [row](const Values& arguments, Device) { return detail::invoke(*row, arguments); }});
}

OperationPtr number_operation(std::string_view target) {
  const Arithmetic* function = find_qualified_arithmetic(target);
  if (function == nullptr) return nullptr;
  const auto run = [function](const Values& arguments, Device) {
    std::vector<Scalar> numbers;
    for (const Value& argument : arguments) numbers.push_back(argument.toScalar());
    return Values{(*function)(numbers)};
  };
  return std::make_shared<Operation>(Operation{std::string(target), nullptr, true, run});
}

Tensor empty_in_order(IntArrayRef sizes, IntArrayRef order, TensorOptions options) {
  return empty_strided(sizes, strides_in_order(sizes, order), options);
}

Tensor meta_like(const Tensor& tensor) {
  return empty_strided(tensor.sizes(), tensor.strides(), tensor.options().device(kMeta));
}

Tensor laid_out(const Tensor& tensor, IntArrayRef order) {
  const Shape strides = strides_in_order(tensor.sizes(), order);
  for (int64_t dim = 0; dim < tensor.dim(); ++dim) {
    if (tensor.size(dim) > 1 && tensor.stride(dim) != strides[dim])
      return empty_strided(tensor.sizes(), strides, tensor.options()).copy_(tensor);
  }
  return tensor;
}

}  // namespace tenon::program

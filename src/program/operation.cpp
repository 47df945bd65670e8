#include "program/operation.h"

#include <tenon/functions.h>

#include "program/arithmetic.h"

namespace tenon::program {
namespace {

// A composite may return a view of an argument even where its schema does not say so, as dropout
// and einsum do. These never do, and it matters to know that of them.
bool is_fresh_composite(std::string_view name) {
  constexpr std::string_view kStems[] = {"conv",
                                         "linear",
                                         "matmul",
                                         "batch_norm",
                                         "group_norm",
                                         "instance_norm",
                                         "max_pool",
                                         "avg_pool",
                                         "adaptive_",
                                         "scaled_dot_product_attention",
                                         "softmax",
                                         "log_softmax",
                                         "cat",
                                         "clone",
                                         "lift_fresh_copy",
                                         "_to_copy",
                                         "embedding",
                                         "index.",
                                         "upsample_",
                                         "new_",
                                         "zeros",
                                         "ones",
                                         "full",
                                         "empty",
                                         "sum.",
                                         "mean",
                                         "pad",
                                         "constant_pad_nd",
                                         "roll",
                                         "stack",
                                         "gather"};
  return std::ranges::any_of(kStems, [&](std::string_view stem) { return name.starts_with(stem); });
}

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
  const bool writes = std::ranges::any_of(row->parameters, &native::Parameter::written);
  return std::make_shared<Operation>(Operation{
      std::string(row->info.name), row,
      !writes && (row->kind != native::Operator::kComposite ||
                  (!row->is_from_plugin() && is_fresh_composite(row->info.name))),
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

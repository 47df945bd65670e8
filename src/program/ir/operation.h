// What a node does: an ATen operator, arithmetic on sizes, or something of Tenon's own.
#pragma once

#include <functional>
#include <memory>

#include "native/operator_table.h"

namespace tenon::program {

using Values = std::vector<Value>;

struct Operation {
  ArrayRef<native::Parameter> parameters() const {
    return aten != nullptr ? aten->parameters : ArrayRef<native::Parameter>();
  }
  std::optional<size_t> position_of(std::string_view parameter) const;

  bool is_from_plugin() const { return aten != nullptr && aten->is_from_plugin(); }
  /// Whether it is Tenon's own, and its name starts so.
  bool is_in_family(std::string_view stem) const {
    return !is_from_plugin() && name.starts_with(stem);
  }

  std::string name;  ///< An ATen operator's is as in its schema.
  const native::Operator* aten = nullptr;
  bool fresh = false;  ///< Whether its results are sure to share no memory with its arguments.

  /// One of these is set, unless Tenon lacks the operation. A region fills tensors that it is
  /// given, which are laid out as their variables' meta tensors.
  std::function<Values(const Values& arguments, Device device)> run = {};
  std::function<void(const Values& arguments, TensorList results)> fill = {};

  /// As in RegionInfo.
  const char* kind = "operator";
  const char* backend = "native";
  std::vector<std::string> parts = {};
};

using OperationPtr = std::shared_ptr<const Operation>;

/// Null if there is none of this name.
OperationPtr aten_operation(std::string_view name);

/// Python's arithmetic, by the file's name for it, such as "_operator.add"; null for other names.
OperationPtr number_operation(std::string_view target);

/// `tensor` if it is dense with its dimensions in `order`, the fastest first; else a copy that is.
Tensor laid_out(const Tensor& tensor, IntArrayRef order);
Tensor empty_in_order(IntArrayRef sizes, IntArrayRef order, TensorOptions options);
Tensor meta_like(const Tensor& tensor);

}  // namespace tenon::program

// The operators as data, for tenon::call and for programs.
#pragma once

#include <tenon/extension.h>

#include "core/check.h"

namespace tenon::native {

using extension::Parameter;

struct Operator {
  /// Only a composite can return memory that it was given and does not write.
  enum Kind { kComposite, kKernel, kPointwise };

  bool is_from_plugin() const { return info.name.find("::") != std::string_view::npos; }

  OperatorInfo info;
  Kind kind;
  ArrayRef<Parameter> parameters;
  const void* function;
  std::vector<Value> (*unbox)(const void* function, Arguments& arguments);
};

/// Tenon's own, sorted by name.
ArrayRef<Operator> operator_table();

/// Those of plug-ins, which stay until the process ends.
std::vector<const Operator*> plugin_operators();
const Operator* find_plugin_operator(std::string_view name);

}  // namespace tenon::native

namespace tenon::detail {

/// By "add.Tensor", "relu" or "relu.default"; null if there is none.
TENON_API const native::Operator* find_operator(std::string_view name);

/// With one value for each parameter.
TENON_API std::vector<Value> invoke(const native::Operator& row, const std::vector<Value>& values);

}  // namespace tenon::detail

// The operators as data, for tenon::call and for programs.
#pragma once

#include <tenon/call.h>

#include "core/check.h"

namespace tenon::native {

class Arguments;

struct Parameter {
  const char* name;
  bool keyword_only;
  bool written;
  Value (*make_default)();
};

struct Operator {
  /// Only a composite can return memory that it was given and does not write.
  enum Kind { kComposite, kKernel, kPointwise };

  OperatorInfo info;
  Kind kind;
  ArrayRef<Parameter> parameters;
  const void* function;
  std::vector<Value> (*unbox)(const void* function, Arguments& arguments);
};

/// Sorted by name.
ArrayRef<Operator> operator_table();

}  // namespace tenon::native

namespace tenon::detail {

/// By "add.Tensor", "relu" or "relu.default"; null if there is none.
TENON_API const native::Operator* find_operator(std::string_view name);

/// With one value for each parameter.
TENON_API std::vector<Value> invoke(const native::Operator& row, const std::vector<Value>& values);

}  // namespace tenon::detail

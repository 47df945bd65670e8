// Python's arithmetic on the numbers that a graph computes from sizes.
#pragma once

#include "core/check.h"

namespace tenon::program {

struct Arithmetic {
  /// Throws on a wrong count, an overflow or a division by zero.
  Scalar operator()(ArrayRef<Scalar> operands) const;

  std::string_view name;
  size_t arity;
  Scalar (*apply)(const Scalar* operands);
};

/// By Python's name: "add", "floordiv", "and_", "max", "ite" and so on. Null if there is none.
const Arithmetic* find_arithmetic(std::string_view name);
/// By the name with its module: "_operator.add", "math.ceil", "torch.sym_max" and so on.
const Arithmetic* find_qualified_arithmetic(std::string_view name);

}  // namespace tenon::program

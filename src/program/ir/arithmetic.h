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

/// Looks up Python's name, such as "add", "floordiv", "and_" or "ite". Returns null if it is
/// unknown.
const Arithmetic* find_arithmetic(std::string_view name);
/// Looks up a name with its module, such as "_operator.add", "math.ceil" or "torch.sym_max".
const Arithmetic* find_qualified_arithmetic(std::string_view name);

}  // namespace tenon::program

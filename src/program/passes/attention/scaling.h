// Recognising the factors that attention can take into its scale.
#pragma once

#include "program/passes/rewriter.h"

namespace tenon::program {

/// Returns the positive factor by which a node scales its first argument, if that is all it does.
inline std::optional<double> scaling_of(const Rewriter& rewriter, const Node& node) {
  const bool divides = node.is_any({Op::div_Tensor, Op::div_Scalar});
  if (!divides && !node.is_any({Op::mul_Tensor, Op::mul_Scalar})) return std::nullopt;
  const Tensor operand = rewriter.meta(node.arguments[0]);
  if (!operand.defined() || operand.dim() == 0 || !operand.is_floating_point()) return std::nullopt;
  // The bounds keep a product of a few such factors within the range of float32.
  const double number = rewriter.number(node.arguments[1]).value_or(0);
  if (!(number > 1e-6 && number < 1e6)) return std::nullopt;
  return divides ? 1 / number : number;
}

}  // namespace tenon::program

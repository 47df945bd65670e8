// A pointwise operator as data. The generator makes one from each formula in the YAML file.
#pragma once

#include "core/dtypes.h"

namespace tenon::native {

inline constexpr int kMaxArity = 6;

enum class ResultRule {
  kCommon,    ///< The operands' promoted dtype.
  kFloating,  ///< The same, but integers become float32.
  kBool,
};

struct Formula {
  /// Source text over the operands x0, x1... of type T, for the CUDA compiler.
  const char* floating;
  const char* integral;
  int body;  ///< Which of the CPU's compiled bodies is the same text.
  int arity;
  const char* names[kMaxArity];
  unsigned promoted;  ///< One bit for each operand that takes part in type promotion.
  DtypeSet dtypes;
  ResultRule result;
};

}  // namespace tenon::native

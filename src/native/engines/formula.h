// A pointwise operator as data. The generator makes one from each formula in the YAML file.
#pragma once

#include "core/dtypes.h"

namespace tenon::native {

struct ComplexValue;

inline constexpr int kMaxArity = 6;

enum class ResultRule {
  kCommon,    ///< The result has the operands' promoted dtype.
  kFloating,  ///< It has that too, but integers become float32.
  kBool,
};

struct Formula {
  /// These two are source text over the operands x0, x1... of type T, for the CUDA compiler.
  const char* floating;
  const char* integral;
  int body;  ///< This one of the CPU's compiled bodies is the same text.
  int arity;
  const char* names[kMaxArity];
  unsigned promoted;  ///< This has a bit for each operand that takes part in type promotion.
  DtypeSet dtypes;
  ResultRule result;
  /// Builds the formula from the parts of complex operands. It is null if `dtypes` has none.
  ComplexValue (*complex)(const ComplexValue* operands);
  bool has_real_result;  ///< Complex operands give the dtype of their parts.
};

}  // namespace tenon::native

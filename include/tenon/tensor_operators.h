// C++'s operators on tensors and numbers.
#pragma once

#include <tenon/functions.h>

namespace tenon {

/// Returns a number as a 0-d CPU tensor that still promotes like a number.
TENON_API Tensor wrapped_scalar_tensor(const Scalar& value);

#define TENON_BINARY_OPERATOR(symbol, name)                                \
  inline Tensor operator symbol(const Tensor& left, const Tensor& right) { \
    return left.name(right);                                               \
  }                                                                        \
  inline Tensor operator symbol(const Tensor& left, const Scalar& right) { \
    return left.name(right);                                               \
  }                                                                        \
  inline Tensor operator symbol(const Scalar& left, const Tensor& right) { \
    return wrapped_scalar_tensor(left).name(right);                        \
  }
#define TENON_ARITHMETIC_OPERATOR(symbol, name)                                \
  TENON_BINARY_OPERATOR(symbol, name)                                          \
  inline Tensor& operator symbol##=(const Tensor& left, const Tensor& right) { \
    return left.name##_(right);                                                \
  }                                                                            \
  inline Tensor& operator symbol##=(const Tensor& left, const Scalar& right) { \
    return left.name##_(right);                                                \
  }

TENON_ARITHMETIC_OPERATOR(+, add)
TENON_ARITHMETIC_OPERATOR(-, sub)
TENON_ARITHMETIC_OPERATOR(*, mul)
TENON_ARITHMETIC_OPERATOR(/, div)
TENON_ARITHMETIC_OPERATOR(%, remainder)
TENON_ARITHMETIC_OPERATOR(&, bitwise_and)
TENON_ARITHMETIC_OPERATOR(|, bitwise_or)
TENON_ARITHMETIC_OPERATOR(^, bitwise_xor)
TENON_BINARY_OPERATOR(==, eq)
TENON_BINARY_OPERATOR(!=, ne)
TENON_BINARY_OPERATOR(<, lt)
TENON_BINARY_OPERATOR(<=, le)
TENON_BINARY_OPERATOR(>, gt)
TENON_BINARY_OPERATOR(>=, ge)

#undef TENON_ARITHMETIC_OPERATOR
#undef TENON_BINARY_OPERATOR

inline Tensor operator-(const Tensor& self) { return self.neg(); }
inline Tensor operator~(const Tensor& self) { return self.bitwise_not(); }

}  // namespace tenon

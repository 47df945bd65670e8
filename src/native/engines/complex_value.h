// Complex arithmetic in the kernel language. A complex value is two real ones, so both devices run
// it with the kernels that they have for real programs. The YAML's formulas are built from these.
#pragma once

#include "native/engines/kernel_program.h"

namespace tenon::native {

/// As with real values, a condition is 1 or 0.
struct ComplexValue {
  explicit ComplexValue(double number) : real(number) {}
  ComplexValue(KernelValue real) : real(real) {}
  ComplexValue(KernelValue real, KernelValue imaginary) : real(real), imaginary(imaginary) {}

  KernelValue imaginary_or_zero() const { return imaginary ? *imaginary : real.constant(0); }

  KernelValue real;
  std::optional<KernelValue> imaginary;  ///< A value that is known to be real has none.
};

/// These take real and complex tensors, and follow their conjugation. A real `out` receives the
/// real part.
ComplexValue load_complex(KernelProgram& program, const Tensor& tensor);
void store_complex(KernelProgram& program, const Tensor& out, const ComplexValue& value);
ComplexValue complex_constant(KernelProgram& program, const Scalar& number);

ComplexValue operator-(const ComplexValue& z);
ComplexValue operator+(const ComplexValue& z, const ComplexValue& w);
ComplexValue operator-(const ComplexValue& z, const ComplexValue& w);
ComplexValue operator*(const ComplexValue& z, const ComplexValue& w);
ComplexValue operator/(const ComplexValue& z, const ComplexValue& w);

ComplexValue operator==(const ComplexValue& z, const ComplexValue& w);
ComplexValue operator!=(const ComplexValue& z, const ComplexValue& w);
/// Compares the real parts.
ComplexValue operator<(const ComplexValue& z, const ComplexValue& w);
ComplexValue operator&&(const ComplexValue& left, const ComplexValue& right);
ComplexValue operator||(const ComplexValue& left, const ComplexValue& right);
ComplexValue where(const ComplexValue& condition, const ComplexValue& yes, const ComplexValue& no);
ComplexValue is_inf(const ComplexValue& z);
ComplexValue is_finite(const ComplexValue& z);

ComplexValue conj(const ComplexValue& z);
ComplexValue abs(const ComplexValue& z);
ComplexValue arg(const ComplexValue& z);
ComplexValue row_sum(const ComplexValue& z);

// These have the C library's branch cuts, on which the sign of a zero chooses the side.
ComplexValue sqrt(const ComplexValue& z);
ComplexValue rsqrt(const ComplexValue& z);
ComplexValue exp(const ComplexValue& z);
ComplexValue exp2(const ComplexValue& z);
ComplexValue expm1(const ComplexValue& z);
ComplexValue sigmoid(const ComplexValue& z);
ComplexValue log(const ComplexValue& z);
ComplexValue log2(const ComplexValue& z);
ComplexValue log10(const ComplexValue& z);
ComplexValue log1p(const ComplexValue& z);
ComplexValue pow(const ComplexValue& base, const ComplexValue& exponent);
ComplexValue log_add_exp(const ComplexValue& z, const ComplexValue& w);
ComplexValue sin(const ComplexValue& z);
ComplexValue cos(const ComplexValue& z);
ComplexValue tan(const ComplexValue& z);
ComplexValue sinh(const ComplexValue& z);
ComplexValue cosh(const ComplexValue& z);
ComplexValue tanh(const ComplexValue& z);
ComplexValue asin(const ComplexValue& z);
ComplexValue acos(const ComplexValue& z);
ComplexValue atan(const ComplexValue& z);
ComplexValue asinh(const ComplexValue& z);
ComplexValue acosh(const ComplexValue& z);
ComplexValue atanh(const ComplexValue& z);

}  // namespace tenon::native

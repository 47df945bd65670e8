#include "native/engines/complex_value.h"

#include <cmath>
#include <numbers>

#include "native/dispatch/entry.h"
#include "native/engines/complex_views.h"
#include "native/formulas.h"

namespace tenon::native {
namespace {

using Real = KernelValue;

template <class... Operands>
Real applied(const Formula& formula, Operands... operands) {
  return KernelProgram::apply(formula, {Real(operands)...});
}

Real negated(Real x) { return applied(formulas::neg_default, x); }
Real real_sin(Real x) { return applied(formulas::sin_default, x); }
Real real_cos(Real x) { return applied(formulas::cos_default, x); }
Real real_sinh(Real x) { return applied(formulas::sinh_default, x); }
Real real_cosh(Real x) { return applied(formulas::cosh_default, x); }
Real real_asinh(Real x) { return applied(formulas::asinh_default, x); }
Real atan2(Real y, Real x) { return applied(formulas::atan2_default, y, x); }
Real hypot(Real x, Real y) { return applied(formulas::hypot_default, x, y); }
Real copysign(Real size, Real sign) { return applied(formulas::copysign_Tensor, size, sign); }
Real both(Real a, Real b) { return applied(formulas::logical_and_default, a, b); }
Real either(Real a, Real b) { return applied(formulas::logical_or_default, a, b); }
Real sum_of_products(Real a, Real b, Real c, Real d) {
  return applied(formulas::sum_of_products, a, b, c, d);
}
Real difference_of_products(Real a, Real b, Real c, Real d) {
  return applied(formulas::difference_of_products, a, b, c, d);
}
// A factor of zero gives zero, even if the value has overflowed.
Real product_or_zero(Real factor, Real value) {
  return applied(formulas::product_or_zero, factor, value);
}

std::pair<Real, Real> parts(const ComplexValue& z) { return {z.real, z.imaginary_or_zero()}; }

ComplexValue times_i(const ComplexValue& z) { return {negated(z.imaginary_or_zero()), z.real}; }
ComplexValue over_i(const ComplexValue& z) { return {z.imaginary_or_zero(), negated(z.real)}; }

// Returns log(a + ib). Near 1, the size comes from `excess`, which is a - 1 without its rounding.
ComplexValue logarithm(Real a, Real excess, Real b) {
  const Real size = hypot(a, b);
  const Real near_one = log1p(sum_of_products(excess, excess + 2, b, b)) * 0.5;
  return {select(abs(size - 1) < 0.25, near_one, log(size)), atan2(b, a)};
}

}  // namespace

ComplexValue complex_constant(KernelProgram& program, const Scalar& number) {
  const Complex<double> parts = number.toComplexDouble();
  if (!number.isComplex()) return program.constant(parts.real());
  return {program.constant(parts.real()), program.constant(parts.imag())};
}

ComplexValue load_complex(KernelProgram& program, const Tensor& tensor) {
  if (is_host_scalar(tensor)) return complex_constant(program, read_scalar(tensor));
  if (!tensor.is_complex()) return program.load(tensor);
  const ComplexValue stored{program.load(part_of(tensor, 0)), program.load(part_of(tensor, 1))};
  return tensor.is_conj() ? conj(stored) : stored;
}

void store_complex(KernelProgram& program, const Tensor& out, const ComplexValue& value) {
  if (!out.is_complex()) return program.store(out, value.real);
  program.store(part_of(out, 0), value.real);
  program.store(part_of(out, 1), (out.is_conj() ? conj(value) : value).imaginary_or_zero());
}

ComplexValue operator-(const ComplexValue& z) {
  if (!z.imaginary) return negated(z.real);
  return {negated(z.real), negated(*z.imaginary)};
}

ComplexValue operator+(const ComplexValue& z, const ComplexValue& w) {
  ComplexValue sum = z.real + w.real;
  sum.imaginary = z.imaginary ? z.imaginary : w.imaginary;
  if (z.imaginary && w.imaginary) sum.imaginary = *z.imaginary + *w.imaginary;
  return sum;
}

ComplexValue operator-(const ComplexValue& z, const ComplexValue& w) {
  ComplexValue difference = z.real - w.real;
  difference.imaginary = w.imaginary ? z.imaginary_or_zero() - *w.imaginary : z.imaginary;
  return difference;
}

ComplexValue operator*(const ComplexValue& z, const ComplexValue& w) {
  if (!z.imaginary && !w.imaginary) return z.real * w.real;
  if (!z.imaginary) return w * z;
  const auto [a, b] = parts(z);
  if (!w.imaginary) return {a * w.real, b * w.real};
  const auto [c, d] = parts(w);
  return {difference_of_products(a, c, b, d), sum_of_products(a, d, b, c)};
}

// The divisor is scaled by its larger part, so that its square neither overflows nor vanishes.
ComplexValue operator/(const ComplexValue& z, const ComplexValue& w) {
  if (!z.imaginary && !w.imaginary) return z.real / w.real;
  const auto [a, b] = parts(z);
  if (!w.imaginary) return {a / w.real, b / w.real};
  const auto [c, d] = parts(w);
  const Real size = larger(abs(c), abs(d));
  const Real x = applied(formulas::share, size, 1, c), y = applied(formulas::share, size, 0, d);
  const Real divisor = sum_of_products(c, x, d, y);
  return {sum_of_products(a, x, b, y) / divisor, difference_of_products(b, x, a, y) / divisor};
}

ComplexValue operator==(const ComplexValue& z, const ComplexValue& w) {
  if (!z.imaginary && !w.imaginary) return equals(z.real, w.real);
  return both(equals(z.real, w.real), equals(z.imaginary_or_zero(), w.imaginary_or_zero()));
}

ComplexValue operator!=(const ComplexValue& z, const ComplexValue& w) { return 1 - (z == w).real; }
ComplexValue operator<(const ComplexValue& z, const ComplexValue& w) { return z.real < w.real; }

ComplexValue operator&&(const ComplexValue& left, const ComplexValue& right) {
  return both(left.real, right.real);
}
ComplexValue operator||(const ComplexValue& left, const ComplexValue& right) {
  return either(left.real, right.real);
}

ComplexValue where(const ComplexValue& condition, const ComplexValue& yes, const ComplexValue& no) {
  return {select(condition.real, yes.real, no.real),
          select(condition.real, yes.imaginary_or_zero(), no.imaginary_or_zero())};
}

ComplexValue is_inf(const ComplexValue& z) {
  const auto [a, b] = parts(z);
  return either(applied(formulas::isinf_default, a), applied(formulas::isinf_default, b));
}

ComplexValue is_finite(const ComplexValue& z) {
  const auto [a, b] = parts(z);
  return both(applied(formulas::isfinite_default, a), applied(formulas::isfinite_default, b));
}

ComplexValue conj(const ComplexValue& z) {
  return z.imaginary ? ComplexValue(z.real, negated(*z.imaginary)) : z;
}

ComplexValue abs(const ComplexValue& z) {
  return z.imaginary ? hypot(z.real, *z.imaginary) : abs(z.real);
}

ComplexValue arg(const ComplexValue& z) { return atan2(z.imaginary_or_zero(), z.real); }

ComplexValue row_sum(const ComplexValue& z) {
  if (!z.imaginary) return row_sum(z.real);
  return {row_sum(z.real), row_sum(*z.imaginary)};
}

// The root's larger part comes from a sum, and the other from a quotient, so nothing cancels.
ComplexValue sqrt(const ComplexValue& z) {
  const auto [a, b] = parts(z);
  const Real half = a.constant(0.5), is_left = a < 0;
  const Real large = sqrt(sum_of_products(abs(a), half, hypot(a, b), half));
  const Real small = applied(formulas::half_quotient, b, large);
  return {select(is_left, abs(small), large), select(is_left, copysign(large, b), small)};
}

ComplexValue rsqrt(const ComplexValue& z) { return ComplexValue(1) / sqrt(z); }

ComplexValue exp(const ComplexValue& z) {
  if (!z.imaginary) return exp(z.real);
  const Real size = exp(z.real);
  return {size * real_cos(*z.imaginary), product_or_zero(real_sin(*z.imaginary), size)};
}

ComplexValue exp2(const ComplexValue& z) { return exp(z * ComplexValue(std::numbers::ln2)); }

ComplexValue expm1(const ComplexValue& z) {
  const auto [a, b] = parts(z);
  const Real half_sine = real_sin(b * 0.5);
  return {difference_of_products(applied(formulas::expm1_default, a), real_cos(b), half_sine,
                                 half_sine * 2),
          product_or_zero(real_sin(b), exp(a))};
}

// Only the exponential of a negative real part is taken, since it cannot overflow.
ComplexValue sigmoid(const ComplexValue& z) {
  const ComplexValue one(1), is_left = z.real < 0, power = exp(where(is_left, z, -z));
  return where(is_left, power, one) / (one + power);
}

ComplexValue log(const ComplexValue& z) {
  return logarithm(z.real, z.real - 1, z.imaginary_or_zero());
}
ComplexValue log1p(const ComplexValue& z) {
  return logarithm(z.real + 1, z.real, z.imaginary_or_zero());
}
ComplexValue log2(const ComplexValue& z) { return log(z) * ComplexValue(std::numbers::log2e); }
ComplexValue log10(const ComplexValue& z) { return log(z) * ComplexValue(std::numbers::log10e); }

ComplexValue pow(const ComplexValue& base, const ComplexValue& exponent) {
  const ComplexValue zero = base.real.constant(0), power = exp(exponent * log(base));
  return where(exponent == zero, ComplexValue(1),
               where(base == zero && zero < exponent, zero, power));
}

ComplexValue log_add_exp(const ComplexValue& z, const ComplexValue& w) {
  const ComplexValue is_less = z < w, high = where(is_less, w, z), low = where(is_less, z, w);
  return where(is_inf(high.real), high, high + log1p(exp(low - high)));
}

ComplexValue sinh(const ComplexValue& z) {
  const auto [a, b] = parts(z);
  return {real_sinh(a) * real_cos(b), product_or_zero(real_sin(b), real_cosh(a))};
}

ComplexValue cosh(const ComplexValue& z) {
  const auto [a, b] = parts(z);
  return {real_cosh(a) * real_cos(b), product_or_zero(real_sin(b), real_sinh(a))};
}

// This is (tanh a + i tan b) / (1 + i tanh a tan b), in which no step overflows.
ComplexValue tanh(const ComplexValue& z) {
  const auto [a, b] = parts(z);
  const Real x = applied(formulas::tanh_default, a), y = applied(formulas::tan_default, b);
  const Real product = x * y, divisor = multiply_add(product, product, 1), growth = real_cosh(a);
  return {x * multiply_add(y, y, 1) / divisor, y / growth / growth / divisor};
}

ComplexValue sin(const ComplexValue& z) { return over_i(sinh(times_i(z))); }
ComplexValue cos(const ComplexValue& z) { return cosh(times_i(z)); }
ComplexValue tan(const ComplexValue& z) { return over_i(tanh(times_i(z))); }

// The next three follow Kahan, "Branch Cuts for Complex Elementary Functions" (1987).

ComplexValue asin(const ComplexValue& z) {
  const auto [a, b] = parts(sqrt(-z + ComplexValue(1)));
  const auto [c, d] = parts(sqrt(z + ComplexValue(1)));
  return {atan2(z.real, difference_of_products(a, c, b, d)),
          real_asinh(difference_of_products(a, d, b, c))};
}

ComplexValue acos(const ComplexValue& z) {
  const auto [a, b] = parts(sqrt(-z + ComplexValue(1)));
  const auto [c, d] = parts(sqrt(z + ComplexValue(1)));
  return {2 * atan2(a, c), real_asinh(difference_of_products(c, b, d, a))};
}

ComplexValue acosh(const ComplexValue& z) {
  const auto [a, b] = parts(sqrt(z - ComplexValue(1)));
  const auto [c, d] = parts(sqrt(z + ComplexValue(1)));
  return {real_asinh(sum_of_products(a, c, b, d)), 2 * atan2(b, c)};
}

ComplexValue atanh(const ComplexValue& z) {
  const auto [a, b] = parts(z);
  const Real x = abs(a), gap = 1 - x, distance = hypot(gap, b);
  return {copysign(log1p(x / distance * 4 / distance) * 0.25, a),
          atan2(b * 2, difference_of_products(gap, 1 + x, b, b)) * 0.5};
}

ComplexValue asinh(const ComplexValue& z) { return over_i(asin(times_i(z))); }
ComplexValue atan(const ComplexValue& z) { return over_i(atanh(times_i(z))); }

}  // namespace tenon::native

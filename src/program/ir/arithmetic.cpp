#include "program/ir/arithmetic.h"

#include <cmath>
#include <compare>
#include <functional>

namespace tenon::program {
namespace {

using Operands = const Scalar*;

bool any_real(Operands x) { return x[0].isFloatingPoint() || x[1].isFloatingPoint(); }

int64_t fitting(Int128 value) {
  TENON_CHECK(value >= INT64_MIN && value <= INT64_MAX, "arithmetic on sizes overflows");
  return static_cast<int64_t>(value);
}

template <class Function>
Scalar combined(Operands x, Function function) {
  if (any_real(x)) return function(x[0].toDouble(), x[1].toDouble());
  return fitting(function(Int128{x[0].toLong()}, Int128{x[1].toLong()}));
}

std::partial_ordering order(Operands x) {
  if (any_real(x)) return x[0].toDouble() <=> x[1].toDouble();
  return x[0].toLong() <=> x[1].toLong();
}

void check_divisor(Operands x) {
  TENON_CHECK(x[1].toBool(), "arithmetic on sizes divides by zero");
}

template <class T>
T floor_quotient(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::floor(a / b);
  } else {
    return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
  }
}

Scalar floor_divide(Operands x) {
  check_divisor(x);
  return combined(x, [](auto a, auto b) { return floor_quotient(a, b); });
}

Scalar modulo(Operands x) {
  check_divisor(x);
  return combined(x, [](auto a, auto b) { return a - floor_quotient(a, b) * b; });
}

Scalar true_divide(Operands x) {
  check_divisor(x);
  return x[0].toDouble() / x[1].toDouble();
}

Scalar power(Operands x) {
  if (any_real(x) || x[1].toLong() < 0) return std::pow(x[0].toDouble(), x[1].toDouble());
  int64_t result = 1;
  // Beyond 64 factors only the parity of their count can matter, short of an overflow.
  for (int64_t left = std::min(x[1].toLong(), 64 + x[1].toLong() % 2); left > 0; --left)
    result = fitting(Int128{result} * x[0].toLong());
  return result;
}

int64_t shift_of(Operands x) {
  TENON_CHECK(x[1].toLong() >= 0, "arithmetic on sizes shifts by a negative count");
  return std::min<int64_t>(x[1].toLong(), 63);
}

Scalar bitwise(Operands x, int64_t bits) {
  return x[0].isBoolean() && x[1].isBoolean() ? Scalar(bits != 0) : Scalar(bits);
}

Scalar whole(Operands x, double rounded) {
  return x->isFloatingPoint() ? Scalar(rounded).toLong() : x->toLong();
}

Scalar round_to_digits(Operands x) {
  const double scale = std::pow(10.0, x[1].toDouble());
  return std::nearbyint(x[0].toDouble() * scale) / scale;
}

constexpr Arithmetic kFunctions[] = {
    {"add", 2, [](Operands x) { return combined(x, std::plus()); }},
    {"sub", 2, [](Operands x) { return combined(x, std::minus()); }},
    {"mul", 2, [](Operands x) { return combined(x, std::multiplies()); }},
    {"floordiv", 2, floor_divide},
    {"mod", 2, modulo},
    {"truediv", 2, true_divide},
    {"pow", 2, power},
    {"neg", 1, [](Operands x) { return -*x; }},
    {"pos", 1, [](Operands x) { return *x; }},
    {"abs", 1, [](Operands x) { return x->toDouble() < 0 ? -*x : *x; }},
    {"eq", 2, [](Operands x) { return Scalar(std::is_eq(order(x))); }},
    {"ne", 2, [](Operands x) { return Scalar(std::is_neq(order(x))); }},
    {"lt", 2, [](Operands x) { return Scalar(std::is_lt(order(x))); }},
    {"le", 2, [](Operands x) { return Scalar(std::is_lteq(order(x))); }},
    {"gt", 2, [](Operands x) { return Scalar(std::is_gt(order(x))); }},
    {"ge", 2, [](Operands x) { return Scalar(std::is_gteq(order(x))); }},
    {"min", 2, [](Operands x) { return std::is_gt(order(x)) ? x[1] : x[0]; }},
    {"max", 2, [](Operands x) { return std::is_lt(order(x)) ? x[1] : x[0]; }},
    {"and_", 2, [](Operands x) { return bitwise(x, x[0].toLong() & x[1].toLong()); }},
    {"or_", 2, [](Operands x) { return bitwise(x, x[0].toLong() | x[1].toLong()); }},
    {"xor", 2, [](Operands x) { return bitwise(x, x[0].toLong() ^ x[1].toLong()); }},
    {"lshift", 2, [](Operands x) { return Scalar(fitting(Int128{x->toLong()} << shift_of(x))); }},
    {"rshift", 2, [](Operands x) { return Scalar(x->toLong() >> shift_of(x)); }},
    {"not", 1, [](Operands x) { return Scalar(!x->toBool()); }},
    {"ite", 3, [](Operands x) { return x[0].toBool() ? x[1] : x[2]; }},
    {"float", 1, [](Operands x) { return Scalar(x->toDouble()); }},
    {"sqrt", 1, [](Operands x) { return Scalar(std::sqrt(x->toDouble())); }},
    {"log2", 1, [](Operands x) { return Scalar(std::log2(x->toDouble())); }},
    {"sin", 1, [](Operands x) { return Scalar(std::sin(x->toDouble())); }},
    {"cos", 1, [](Operands x) { return Scalar(std::cos(x->toDouble())); }},
    {"tan", 1, [](Operands x) { return Scalar(std::tan(x->toDouble())); }},
    {"asin", 1, [](Operands x) { return Scalar(std::asin(x->toDouble())); }},
    {"acos", 1, [](Operands x) { return Scalar(std::acos(x->toDouble())); }},
    {"atan", 1, [](Operands x) { return Scalar(std::atan(x->toDouble())); }},
    {"sinh", 1, [](Operands x) { return Scalar(std::sinh(x->toDouble())); }},
    {"cosh", 1, [](Operands x) { return Scalar(std::cosh(x->toDouble())); }},
    {"tanh", 1, [](Operands x) { return Scalar(std::tanh(x->toDouble())); }},
    {"int", 1, [](Operands x) { return whole(x, std::trunc(x->toDouble())); }},
    {"trunc", 1, [](Operands x) { return whole(x, std::trunc(x->toDouble())); }},
    {"floor", 1, [](Operands x) { return whole(x, std::floor(x->toDouble())); }},
    {"ceil", 1, [](Operands x) { return whole(x, std::ceil(x->toDouble())); }},
    {"round", 1, [](Operands x) { return whole(x, std::nearbyint(x->toDouble())); }},
    {"round_to_digits", 2, round_to_digits},
};

}  // namespace

Scalar Arithmetic::operator()(ArrayRef<Scalar> operands) const {
  TENON_CHECK(operands.size() == arity, "expected {} operands for {}, got {}", arity, name,
              operands.size());
  return apply(operands.data());
}

const Arithmetic* find_arithmetic(std::string_view name) {
  const auto* found = std::ranges::find(kFunctions, name, &Arithmetic::name);
  return found != std::end(kFunctions) ? found : nullptr;
}

const Arithmetic* find_qualified_arithmetic(std::string_view name) {
  for (const std::string_view prefix : {"_operator.", "math.", "torch.sym_", "torch._sym_"}) {
    if (name.starts_with(prefix)) return find_arithmetic(name.substr(prefix.size()));
  }
  return nullptr;
}

}  // namespace tenon::program

// Complex numbers as elements. std::complex<float> and std::complex<double> serve wherever these
// do, but <complex> is slow to compile, so no header of Tenon's includes it.
#pragma once

#include <tenon/export.h>

#include <type_traits>

namespace tenon {

/// Matches std::complex, tenon::Complex and any other pair of real() and imag().
template <class T>
concept ComplexNumber = std::is_floating_point_v<typename T::value_type> &&
                            sizeof(T) == 2 * sizeof(typename T::value_type) &&
                        requires(const T& number) {
  T(number.real(), number.imag());
};

/// Holds a complex number, and has no arithmetic. It converts to and from std::complex.
template <class T>
class Complex {
 public:
  using value_type = T;

  constexpr Complex(T real = 0, T imag = 0) : real_(real), imag_(imag) {}
  template <ComplexNumber Other>
  constexpr Complex(const Other& other)
      : real_(static_cast<T>(other.real())), imag_(static_cast<T>(other.imag())) {}
  template <template <class> class Other>
  constexpr operator Other<T>() const requires ComplexNumber<Other<T>> {
    return {real_, imag_};
  }

  constexpr T real() const { return real_; }
  constexpr T imag() const { return imag_; }
  friend constexpr bool operator==(const Complex&, const Complex&) = default;

 private:
  T real_, imag_;
};

}  // namespace tenon

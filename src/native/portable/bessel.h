// The Bessel and Airy functions that the C library lacks, in float64. The long polynomials
// interpolate at Chebyshev's nodes, and are within 1e-13 of the result.
#pragma once

#include "native/portable/special.h"

namespace tenon::kernel {

TENON_NOINLINE inline double bessel_j(double x, double order) { return order == 0 ? j0(x) : j1(x); }
TENON_NOINLINE inline double bessel_y(double x, double order) { return order == 0 ? y0(x) : y1(x); }

/// Returns exp(x) times the modified Bessel function of the second kind, of order 0 or 1.
TENON_NOINLINE inline double scaled_bessel_k(double x, double order) {
  if (x <= 0) return x == 0 ? infinity() : not_a_number();
  if (!(x <= 2)) {
    const double t = 4 / x - 1;
    return (order == 0
                ? polynomial(
                      t, {7.5875888350314003e-10, -1.4488246783107054e-09, -7.8390466776742357e-10,
                          1.275184023539041e-09, 5.221613525012028e-09, -1.09587161538632e-08,
                          1.5939298601679075e-08, -3.8843495112253466e-08, 1.0343654410882717e-07,
                          -2.6992170107512701e-07, 7.4266185470233961e-07, -2.1909375486478713e-06,
                          7.0022609689921777e-06, -2.4735235113815982e-05, 9.9560546535708931e-05,
                          -0.00047976905501224357, 0.0030328918102898454, -0.031071461824918871,
                          1.2185953385133905})
                : polynomial(
                      t, {-8.4071315697178597e-10, 1.6113817934018433e-09, 8.4358677551837608e-10,
                          -1.3626157784215248e-09, -5.8958934673809534e-09, 1.246502033601291e-08,
                          -1.8593920985972419e-08, 4.5705465705821289e-08, -1.2256374141949809e-07,
                          3.2410226393424282e-07, -9.0657839400818298e-07, 2.7297761285359117e-06,
                          -8.9612242733800164e-06, 3.2843899296106994e-05, -0.00013959021858805386,
                          0.00073572415297136538, -0.0055667298800905962, 0.10334973775389764,
                          1.363151890371342})) /
           sqrt(x);
  }
  // The power series has the terms of the first kind, weighted by a logarithm and harmonic numbers.
  const double quarter_square = x * x / 4;
  double term = 1, weight = -log(x / 2) - 0.5772156649015329, sum = 0;
  for (double k = 1; term > 1e-18; ++k) {
    const double inverse = 1 / k;
    sum += order == 0 ? term * weight : term * inverse * (weight + inverse / 2);
    term *= quarter_square * inverse * inverse;
    weight += inverse;
  }
  return exp(x) * (order == 0 ? sum : 1 / x - x / 2 * sum);
}

TENON_NOINLINE inline double airy_ai(double x) {
  const double root = sqrt(abs(x)), phase = abs(x) * root * (2. / 3);
  if (x > 0 && phase >= 2)
    return exp(-phase) / sqrt(root) *
           polynomial(4 / phase - 1,
                      {8.6368777166456611e-11, -1.6498731196368066e-10, -8.8947428547680098e-11,
                       1.4458457720022034e-10, 5.9561071242468541e-10, -1.2510375838349301e-09,
                       1.824782082920188e-09, -4.4511794766441896e-09, 1.1862097738568903e-08,
                       -3.100006202657634e-08, 8.5449452865612282e-08, -2.5265545861817733e-07,
                       8.0987442871183384e-07, -2.8724397158501953e-06, 1.1630387617532059e-05,
                       -5.6586405331970214e-05, 0.00036440867722203505, -0.0039302134223872312,
                       0.27772788145966926});
  if (!(phase < 6)) {
    const double t = 72 / (phase * phase) - 1;
    const double even =
        polynomial(t, {7.8444690460974496e-13, -1.9803478672350804e-12, 2.8054500431282629e-12,
                       -9.278464026567443e-12, 3.6706046253013172e-11, -1.4348920028368667e-10,
                       6.5201321562716157e-10, -3.6269951738561111e-09, 2.629136864972206e-08,
                       -2.7758298855349608e-07, 5.2329166260146175e-06, -0.00027954952738789169,
                       0.56390449275533272});
    const double odd =
        polynomial(t, {5.7432263489395131e-12, -1.378669077652394e-11, 1.6549235752131722e-11,
                       -5.2004183783586681e-11, 1.9965816298150628e-10, -7.1478883280653503e-10,
                       2.9171883677155289e-09, -1.4249425586604727e-08, 8.7263091329941691e-08,
                       -7.3060454329861014e-07, 9.7093888071844833e-06, -0.00027565648725123225,
                       0.038893630277977896}) /
        phase;
    return (even * cos(phase - kPi / 4) + odd * sin(phase - kPi / 4)) / sqrt(root);
  }
  // These are the two power series that solve y'' = xy.
  double first = 0.3550280538878172, second = -0.2588194037928068 * x, sum = 0;
  for (double k = 3; abs(first) + abs(second) > 1e-18; k += 3) {
    sum += first + second;
    const double step = x * x * x / ((k - 1) * k * (k + 1));
    first *= step * (k + 1);
    second *= step * (k - 1);
  }
  return sum;
}

}  // namespace tenon::kernel

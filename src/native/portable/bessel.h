// The Bessel and Airy functions. The long polynomials interpolate at Chebyshev's nodes, and are
// within 1e-13 of the result or its amplitude.
#pragma once

#include "native/portable/special.h"

namespace tenon::kernel {

/// Returns Hankel's form of the first or the second kind, for an x of at least 8.
template <class T>
TENON_INLINE T far_bessel(T x, T order, bool is_second) {
  if (x == infinity()) return 0;
  const T t = 128 / (x * x) - 1;
  const T even =
      order == 0
          ? polynomial(t, {4.3498011109559569e-12, -2.197605259422427e-11, 1.2325763793176762e-10,
                           -9.6548380632497207e-10, 1.0216042486599992e-08, -1.6378580374181219e-07,
                           4.8969495245570869e-06, -0.00042795920288427476, 0.79745152953353771})
          : polynomial(t, {-4.7102120314113141e-12, 2.3990812104646034e-11, -1.362374577589209e-10,
                           1.0835948102321047e-09, -1.1735822764395086e-08, 1.9577556892553229e-07,
                           -6.3509174989668942e-06, 0.00071714258609459119, 0.79860826306638966});
  const T odd =
      (order == 0
           ? polynomial(t, {6.7954395690042e-12, -2.7245295549010688e-11, 1.0751509849172987e-10,
                            -6.0051453239074454e-10, 4.106536569163689e-09, -3.6185305434995819e-08,
                            4.5359507375817433e-07, -9.4286899658095297e-06, 0.00043616513344356232,
                            -0.099289481647957284})
           : polynomial(t,
                        {-7.2855898547668029e-12, 2.9372437862935025e-11, -1.1695889188156434e-10,
                         6.5926812492771885e-10, -4.5650762063476907e-09, 4.0981752390346461e-08,
                         -5.292821347128345e-07, 1.1624870517163624e-05, -0.00061414507572261413,
                         0.29858036471298061})) /
      x;
  // The phase is x - pi / 4, less a quarter turn for order 1, and another for the second kind.
  const T sum = sin(x) + cos(x), difference = sin(x) - cos(x);
  const T cosine = order == 0 ? sum : difference, sine = order == 0 ? difference : -sum;
  return (is_second ? even * sine + odd * cosine : even * cosine - odd * sine) / sqrt(2 * x);
}

/// These two are the Bessel functions of the first and the second kind, of order 0 or 1.
template <class T>
TENON_NOINLINE T bessel_j_in(T x, T order) {
  if (abs(x) > 8) return far_bessel(abs(x), order, false) * (order == 1 && x < 0 ? -1 : 1);
  const T t = x * x / 32 - 1;
  if (x == 0) return 1 - order;
  return order == 0
             ? polynomial(t,
                          {3.3784616911232842e-10, -7.9619461654857961e-09, 1.5955883892414929e-07,
                           -2.7176792902532026e-06, 3.847319957632489e-05, -0.00044354597585135756,
                           0.0040580789884371894, -0.028472718589028875, 0.14598884856774044,
                           -0.50746804585168903, 1.0383794611437074, -0.80808880766926228,
                           -0.64846928308718332, 0.93030124729584573, 0.045829664859813768})
             : x / 8 *
                   polynomial(
                       t, {-2.3656238423605755e-09, 5.1775966596647701e-08, -9.5735113178431885e-07,
                           1.4947171977471734e-05, -0.00019236599978961054, 0.0019959569569054226,
                           -0.016232315952885486, 0.099654515031000784, -0.437966545703391,
                           1.2686701146355974, -2.0767589222874037, 1.2121332115034154,
                           0.64846928308718321, -0.46515062364791721});
}

template <class T>
TENON_NOINLINE T bessel_y_in(T x, T order) {
  if (x <= 0) return x == 0 ? -infinity() : not_a_number();
  if (x > 8) return far_bessel(x, order, true);
  const T t = x * x / 32 - 1, singular = T(2 / kPi) * (log(x) * bessel_j_in(x, order) - order / x);
  return singular +
         (order == 0
              ? polynomial(
                    t, {-7.1636118857281641e-10, 1.6491849433007224e-08, -3.2184581188603208e-07,
                        5.3211673515691162e-06, -7.279542262305764e-05, 0.00080615872165682812,
                        -0.0070257410557170094, 0.046367047634046518, -0.21895747096204263,
                        0.67217707835310658, -1.0775477338215693, 0.14412632369210454,
                        1.6470964788745459, -0.82843589036043408, -0.38225065445942502})
              : x / 8 *
                    polynomial(
                        t,
                        {-1.9990862091453222e-10, 4.9620300597324562e-09, -1.0522536759425972e-07,
                         1.9043550148285717e-06, -2.8807999921323219e-05, 0.00035739467112272242,
                         -0.0035505387477129786, 0.027379925907032941, -0.15703005466487499,
                         0.62838295378198916, -1.5711871887944266, 1.8805767365333408,
                         0.18694057376794848, -1.9470194463354427, 0.5660788705694404}));
}

/// Returns exp(x) times the modified Bessel function of the second kind, of order 0 or 1.
template <class T>
TENON_NOINLINE T scaled_bessel_k_in(T x, T order) {
  if (x <= 0) return x == 0 ? infinity() : not_a_number();
  if (!(x <= 2)) {
    const T t = 4 / x - 1;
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
  const T quarter_square = x * x / 4;
  T term = 1, weight = -log(x / 2) - T(0.5772156649015329), sum = 0;
  for (T k = 1; term > T(sizeof(T) == 4 ? 1e-9 : 1e-18); ++k) {
    const T inverse = 1 / k;
    sum += order == 0 ? term * weight : term * inverse * (weight + inverse / 2);
    term *= quarter_square * inverse * inverse;
    weight += inverse;
  }
  return exp(x) * (order == 0 ? sum : 1 / x - x / 2 * sum);
}

template <class T>
TENON_INLINE Working<T> bessel_j(T x, T order) {
  return bessel_j_in<Working<T>>(x, order);
}

template <class T>
TENON_INLINE Working<T> bessel_y(T x, T order) {
  return bessel_y_in<Working<T>>(x, order);
}

template <class T>
TENON_INLINE Working<T> scaled_bessel_k(T x, T order) {
  return scaled_bessel_k_in<Working<T>>(x, order);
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

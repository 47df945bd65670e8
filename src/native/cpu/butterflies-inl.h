// The passes of Stockham's FFT, over as many lines at once as a vector has lanes.
//
// This is Highway's form of an include guard, since the file is compiled once for each target.
#if defined(TENON_BUTTERFLIES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_BUTTERFLIES_INL_H
#undef TENON_BUTTERFLIES_INL_H
#else
#define TENON_BUTTERFLIES_INL_H
#endif

#include "native/cpu/vector_math-inl.h"
#include "native/engines/fft.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::native::HWY_NAMESPACE {

/// Holds one element of each line.
template <class T>
struct Points {
  using V = Vec<T>;

  HWY_INLINE Points() : re(0), im(0) {}
  HWY_INLINE Points(V re, V im) : re(re), im(im) {}
  HWY_INLINE explicit Points(Complex<T> number)
      : re(hn::Set(typename V::Tag(), number.real())),
        im(hn::Set(typename V::Tag(), number.imag())) {}

  HWY_INLINE Points operator+(Points other) const { return {re + other.re, im + other.im}; }
  HWY_INLINE Points operator-(Points other) const { return {re - other.re, im - other.im}; }
  HWY_INLINE Points operator*(V factor) const { return {re * factor, im * factor}; }
  HWY_INLINE Points operator*(Points other) const {
    return {re * other.re - im * other.im, re * other.im + im * other.re};
  }
  HWY_INLINE Points conjugate() const { return {re, -im}; }
  HWY_INLINE Points over_i() const { return {im, -re}; }

  V re, im;
};

/// A buffer has a vector of real parts and then one of imaginary parts for each element. Exchanging
/// the two roles turns a forward transform into an inverse one.
template <class T>
struct Buffer {
  static constexpr int64_t kStep = 2 * Vec<T>::kLanes;

  explicit Buffer(T* data) : re(data), im(data + Vec<T>::kLanes) {}
  Buffer exchanged() const {
    Buffer other = *this;
    std::swap(other.re, other.im);
    return other;
  }

  HWY_INLINE Points<T> operator[](int64_t i) const {
    return {Vec<T>::load(re + i * kStep), Vec<T>::load(im + i * kStep)};
  }
  HWY_INLINE void set(int64_t i, Points<T> value) const {
    value.re.store(re + i * kStep);
    value.im.store(im + i * kStep);
  }

  T *re, *im;
};

/// Transforms `radix` points in place. The entry k * `step` of `roots` is exp(-2 pi i k / radix).
/// kRadix is the radix, or 0 for an odd one that is not known at compile time.
template <int kRadix, class T>
HWY_INLINE void butterfly(Points<T>* x, int radix, const Complex<T>* roots, int64_t step) {
  using P = Points<T>;
  if constexpr (kRadix > 0 && kRadix % 2 == 0) {
    constexpr int kHalf = kRadix / 2;
    P even[kHalf], odd[kHalf];
#pragma GCC unroll 4
    for (int k = 0; k < kHalf; ++k) {
      even[k] = x[2 * k];
      odd[k] = x[2 * k + 1];
    }
    if constexpr (kHalf > 1) {
      butterfly<kHalf>(even, kHalf, roots, 2 * step);
      butterfly<kHalf>(odd, kHalf, roots, 2 * step);
    }
#pragma GCC unroll 4
    for (int k = 0; k < kHalf; ++k) {
      P turned = 4 * k >= kRadix ? odd[k].over_i() : odd[k];
      if (kRadix == 8 && k % 2 == 1)
        turned = (turned + turned.over_i()) * Vec<T>(std::numbers::sqrt2 / 2);
      x[k] = even[k] + turned;
      x[k + kHalf] = even[k] - turned;
    }
  } else {
    // Opposite points share their cosines and their sines.
    constexpr int kMost = (kRadix > 0 ? kRadix : kLargestRadix) / 2 + 1;
    const int count = kRadix > 0 ? kRadix : radix;
    P sums[kMost], differences[kMost];
    sums[0] = x[0];
#pragma GCC unroll 3
    for (int j = 1; j <= count / 2; ++j) {
      sums[j] = x[j] + x[count - j];
      differences[j] = x[j] - x[count - j];
      x[0] = x[0] + sums[j];
    }
#pragma GCC unroll 3
    for (int k = 1; k <= count / 2; ++k) {
      P cosines = sums[0], sines;
#pragma GCC unroll 3
      for (int j = 1, power = k; j <= count / 2; ++j, power += power + k < count ? k : k - count) {
        const P root(roots[power * step]);
        cosines = cosines + sums[j] * root.re;
        sines = sines + differences[j] * root.im;
      }
      x[k] = cosines - sines.over_i();
      x[count - k] = cosines + sines.over_i();
    }
  }
}

/// Describes a pass that turns `span` interleaved transforms of `radix` * `rest` points into
/// `radix` times as many of `rest` points. Entry `step` of `roots` is the first root for all
/// points.
template <class T>
struct Pass {
  Buffer<T> from, to;
  int radix;
  int64_t rest, span;
  const Complex<T>* roots;
  int64_t step;
};

template <int kRadix, class T>
HWY_NOINLINE void run_pass(const Pass<T> pass) {
  const auto [from, to, given, rest, span, roots, step] = pass;
  const int radix = kRadix > 0 ? kRadix : given;
  Points<T> x[kRadix > 0 ? kRadix : kLargestRadix];
  for (int64_t p = 0; p < rest; ++p) {
    for (int64_t q = 0; q < span; ++q) {
#pragma GCC unroll 8
      for (int j = 0; j < radix; ++j) x[j] = from[q + span * (p + rest * j)];
      butterfly<kRadix>(x, radix, roots, rest * span * step);
#pragma GCC unroll 8
      for (int k = 0; k < radix; ++k)
        to.set(q + span * (radix * p + k),
               k == 0 || p == 0 ? x[k] : x[k] * Points<T>(roots[p * k * span * step]));
    }
  }
}

/// Transforms `count` points from `data`, and returns the one of the two buffers that then has
/// them.
template <class T>
T* run_passes(T* data, T* spare, int64_t count, bool is_inverse, const Complex<T>* roots,
              int64_t step) {
  for (int64_t span = 1; count > 1; std::swap(data, spare)) {
    int radix = count % 8 == 0 && count % 32 != 16 ? 8 : count % 4 == 0 ? 4 : 2;
    while (count % radix != 0) ++radix;
    count /= radix;
    const Buffer<T> from(data), to(spare);
    const Pass<T> pass{is_inverse ? from.exchanged() : from,
                       is_inverse ? to.exchanged() : to,
                       radix,
                       count,
                       span,
                       roots,
                       step};
    switch (radix) {
      case 2: run_pass<2>(pass); break;
      case 3: run_pass<3>(pass); break;
      case 4: run_pass<4>(pass); break;
      case 5: run_pass<5>(pass); break;
      case 7: run_pass<7>(pass); break;
      case 8: run_pass<8>(pass); break;
      default: run_pass<0>(pass);
    }
    span *= radix;
  }
  return data;
}

}  // namespace tenon::native::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

// Reads an expression's operands over a loop. expression_source.cpp appends the struct
// `Expression`.
#pragma once

#include "native/cuda/pointwise.h"
#include "native/portable/bessel.h"
#include "native/portable/gamma.h"
#include "native/portable/polynomials.h"

namespace tenon::kernel {

// Formulas need these besides CUDA's maths library. cpu/vector_math-inl.h defines them for vectors.
template <class T>
TENON_INLINE T where(bool condition, T yes, T no) {
  return condition ? yes : no;
}
template <class T, class From>
TENON_INLINE T as(From value) {
  return static_cast<T>(value);
}
// As in ATen, a GPU does not report a division by zero.
template <class T>
TENON_INLINE T quotient(T a, T b) {
  return a / b;
}
template <class T>
TENON_INLINE T integer_remainder(T a, T b) {
  return a % b;
}

template <class T>
inline constexpr bool kIsSingle = kSame<T, float>;

#include "native/portable/formula_functions.inc"

// These are faster than the general forms in portable/special.h.
TENON_INLINE float inverse_erf(float x) { return erfinvf(x); }
TENON_INLINE double inverse_erf(double x) { return erfinv(x); }
TENON_INLINE float scaled_bessel(float x, float order) {
  if (!(abs(x) >= 1e30F)) return fitted_bessel(x, order == 0);
  return copysign(static_cast<float>(1 / sqrt(2 * kPi)) * rsqrtf(abs(x)), order == 0 ? 1.F : x);
}

/// PointwiseLaunch builds this from 64-bit words. Operand 0 is the output.
template <int kOperands, int kRank>
struct Loop {
  int64_t count;
  int64_t operands[kOperands];  // Each is an address, or the bits of a number.
  Divider sizes[kRank];
  int64_t strides[kOperands][kRank];
};

template <class T, Access kAccess, int kSlot>
struct Operand {
  using Type = T;

  // For two kinds of access, the fastest stride is known at compile time.
  static constexpr bool kHasFixedStride = kAccess == Access::kDense || kAccess == Access::kRepeated;
  static constexpr index_t kFixedStride = kAccess == Access::kDense ? 1 : 0;

  template <int kOperands, int kRank>
  static TENON_INLINE T* address(const Loop<kOperands, kRank>& loop, index_t index) {
    index_t offset = kAccess == Access::kFlat ? index : 0;
    TENON_UNROLL
    for (int dim = 0; dim < (kAccess == Access::kFlat ? 0 : kRank); ++dim) {
      const index_t at = dim + 1 < kRank ? loop.sizes[dim].split(index) : index;
      const auto stride = static_cast<index_t>(loop.strides[kSlot][dim]);
      offset += at * (dim == 0 && kHasFixedStride ? kFixedStride : stride);
    }
    return reinterpret_cast<T*>(loop.operands[kSlot]) + offset;
  }

  template <int kWidth, class LoopType>
  static TENON_INLINE Pack<T, kWidth> read(const LoopType& loop, index_t index) {
    if constexpr (kAccess == Access::kNumber) {
      return filled<kWidth>(*reinterpret_cast<const T*>(&loop.operands[kSlot]));
    } else if constexpr (kAccess == Access::kRepeated) {
      return filled<kWidth>(*address(loop, index));
    } else if constexpr (kAccess == Access::kDense || kAccess == Access::kFlat) {
      return load<kWidth>(address(loop, index));
    } else {
      // A vector straddles the end of the fastest dimension at most once.
      index_t rest = index;
      const index_t before_end =
          kAccess == Access::kStrided ? kWidth : loop.sizes[0].size() - loop.sizes[0].split(rest);
      const auto stride = static_cast<index_t>(loop.strides[kSlot][0]);
      const T* first = address(loop, index);
      const T* second = kAccess == Access::kStrided
                            ? first
                            : address(loop, index + before_end) - before_end * stride;
      Pack<T, kWidth> pack;
      TENON_UNROLL
      for (int i = 0; i < kWidth; ++i) pack.at[i] = (i < before_end ? first : second)[i * stride];
      return pack;
    }
  }
};

template <class Input, int kWidth>
struct Loaded {
  Pack<typename Input::Type, kWidth> pack;
};

/// Computes one vector of the output. read() and write() are separate, so that a thread can have
/// the loads of several steps in flight.
template <class Expression, int kRank, int kWidth, class Out, class... Inputs>
struct Step : Loaded<Inputs, kWidth>... {
  typename Out::Type* target;

  TENON_INLINE void read(const Loop<1 + sizeof...(Inputs), kRank>& loop, index_t index) {
    target = Out::address(loop, index);
    ((Loaded<Inputs, kWidth>::pack = Inputs::template read<kWidth>(loop, index)), ...);
  }

  TENON_INLINE void write(typename Out::Type* to) const {
    Pack<decltype(Expression::apply(Loaded<Inputs, kWidth>::pack.at[0]...)), kWidth> results;
    TENON_UNROLL
    for (int i = 0; i < kWidth; ++i)
      results.at[i] = Expression::apply(Loaded<Inputs, kWidth>::pack.at[i]...);
    store_as(to, results);
  }
};

}  // namespace tenon::kernel

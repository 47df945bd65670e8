// Reading an expression's operands over a loop. pointwise.cpp appends the `Expression` struct.
#pragma once

#include "native/portable/special.h"

namespace tenon::kernel {

// What formulas need beyond CUDA's maths. cpu/vector_math-inl.h has the same for vectors.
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

/// The host packs this as 64-bit words. Operand 0 is the output.
template <int kOperands, int kRank>
struct Loop {
  int64_t count;
  int64_t operands[kOperands];  // An address, or the bits of a number.
  Divider sizes[kRank];
  int64_t strides[kOperands][kRank];
};

/// How an operand moves along the fastest dimension. The last two are for packs that run over its
/// end: a flat operand is dense through all dimensions, and a scattered one is found element by
/// element.
enum Access { kDense, kRepeated, kStrided, kNumber, kFlat, kScattered };

template <class T, Access kAccess, int kSlot>
struct Operand {
  using Type = T;

  template <int kOperands, int kRank>
  static TENON_INLINE T* address(const Loop<kOperands, kRank>& loop, index_t index) {
    index_t offset = kAccess == kFlat ? index : 0;
    TENON_UNROLL
    for (int dim = 0; dim < (kAccess == kFlat ? 0 : kRank); ++dim) {
      const index_t at = dim + 1 < kRank ? loop.sizes[dim].split(index) : index;
      const auto stride = static_cast<index_t>(loop.strides[kSlot][dim]);
      offset += at * (dim == 0 && kAccess == kDense      ? 1
                      : dim == 0 && kAccess == kRepeated ? 0
                                                         : stride);
    }
    return reinterpret_cast<T*>(loop.operands[kSlot]) + offset;
  }

  template <int kWidth, class LoopType>
  static TENON_INLINE Pack<T, kWidth> read(const LoopType& loop, index_t index) {
    if constexpr (kAccess == kNumber) {
      return filled<kWidth>(*reinterpret_cast<const T*>(&loop.operands[kSlot]));
    } else if constexpr (kAccess == kRepeated) {
      return filled<kWidth>(*address(loop, index));
    } else if constexpr (kAccess == kDense || kAccess == kFlat) {
      return load<kWidth>(address(loop, index));
    } else {
      // A pack runs over the end of the fastest dimension at most once.
      index_t rest = index;
      const index_t before_end =
          kAccess == kStrided ? kWidth : loop.sizes[0].size() - loop.sizes[0].split(rest);
      const auto stride = static_cast<index_t>(loop.strides[kSlot][0]);
      const T* first = address(loop, index);
      const T* second =
          kAccess == kStrided ? first : address(loop, index + before_end) - before_end * stride;
      Pack<T, kWidth> pack;
      TENON_UNROLL
      for (int i = 0; i < kWidth; ++i) pack.at[i] = (i < before_end ? first : second)[i * stride];
      return pack;
    }
  }
};

template <class Input, int kWidth>
struct Held {
  Pack<typename Input::Type, kWidth> pack;
};

/// kWidth neighbouring elements. Reading and writing are apart, so that loads can overlap.
template <class Expression, int kRank, int kWidth, class Out, class... Inputs>
struct Step : Held<Inputs, kWidth>... {
  typename Out::Type* target;

  TENON_INLINE void read(const Loop<1 + sizeof...(Inputs), kRank>& loop, index_t index) {
    target = Out::address(loop, index);
    ((Held<Inputs, kWidth>::pack = Inputs::template read<kWidth>(loop, index)), ...);
  }

  TENON_INLINE void write(typename Out::Type* to) const {
    Pack<decltype(Expression::apply(Held<Inputs, kWidth>::pack.at[0]...)), kWidth> results;
    TENON_UNROLL
    for (int i = 0; i < kWidth; ++i)
      results.at[i] = Expression::apply(Held<Inputs, kWidth>::pack.at[i]...);
    store_as(to, results);
  }
};

}  // namespace tenon::kernel

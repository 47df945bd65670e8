// Evaluates an expression over a loop. pointwise.cpp appends the `Expression` struct.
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

#include "native/portable/formula_functions.inc"

/// The host packs this as 64-bit words. Operand 0 is the output.
template <int kOperands, int kRank>
struct Loop {
  int64_t count;
  int64_t operands[kOperands];  // An address, or the bits of a number.
  Divider sizes[kRank];
  int64_t strides[kOperands][kRank];
};

/// How an operand moves along the fastest dimension.
enum Access { kDense, kRepeated, kStrided, kNumber };

template <class T, Access kAccess, int kSlot>
struct Operand {
  using Type = T;

  template <int kOperands, int kRank>
  static TENON_INLINE T* address(const Loop<kOperands, kRank>& loop, const index_t* at) {
    index_t offset = kAccess == kDense ? at[0] : 0;
    TENON_UNROLL
    for (int dim = kAccess == kStrided ? 0 : 1; dim < kRank; ++dim) {
      offset += at[dim] * static_cast<index_t>(loop.strides[kSlot][dim]);
    }
    return reinterpret_cast<T*>(loop.operands[kSlot]) + offset;
  }

  template <int kWidth, class LoopType>
  static TENON_INLINE Pack<T, kWidth> read(const LoopType& loop, const index_t* at) {
    if constexpr (kAccess == kNumber) {
      return filled<kWidth>(*reinterpret_cast<const T*>(&loop.operands[kSlot]));
    } else if constexpr (kAccess == kRepeated) {
      return filled<kWidth>(*address(loop, at));
    } else if constexpr (kAccess == kDense) {
      return load<kWidth>(address(loop, at));
    } else {
      const T* first = address(loop, at);
      Pack<T, kWidth> pack;
      TENON_UNROLL
      for (int i = 0; i < kWidth; ++i)
        pack.at[i] = first[i * static_cast<index_t>(loop.strides[kSlot][0])];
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
    index_t at[kRank];
    TENON_UNROLL
    for (int dim = 0; dim + 1 < kRank; ++dim) at[dim] = loop.sizes[dim].split(index);
    at[kRank - 1] = index;
    target = Out::address(loop, at);
    ((Held<Inputs, kWidth>::pack = Inputs::template read<kWidth>(loop, at)), ...);
  }

  TENON_INLINE void write() const {
    Pack<decltype(Expression::apply(Held<Inputs, kWidth>::pack.at[0]...)), kWidth> results;
    TENON_UNROLL
    for (int i = 0; i < kWidth; ++i)
      results.at[i] = Expression::apply(Held<Inputs, kWidth>::pack.at[i]...);
    store_as(target, results);
  }
};

inline constexpr int kPointwiseThreads = 128;

/// Above rank 1, kWidth divides the fastest size.
template <class Expression, int kRank, int kWidth, int kUnroll, class Out, class... Inputs>
__global__ void __launch_bounds__(kPointwiseThreads)
    pointwise(const __grid_constant__ Loop<1 + sizeof...(Inputs), kRank> loop) {
  constexpr int kSpan = kPointwiseThreads * kWidth;
  const auto count = static_cast<index_t>(loop.count);
  const index_t start = static_cast<index_t>(blockIdx.x) * (kSpan * kUnroll);
  if (start + kSpan * kUnroll <= count) {
    Step<Expression, kRank, kWidth, Out, Inputs...> steps[kUnroll];
    TENON_UNROLL
    for (int i = 0; i < kUnroll; ++i) steps[i].read(loop, start + i * kSpan + threadIdx.x * kWidth);
    TENON_UNROLL
    for (int i = 0; i < kUnroll; ++i) steps[i].write();
    return;
  }
  // The last block takes its elements singly, a few at a time so that their loads overlap.
  constexpr int kBatch = kWidth * kUnroll < 4 ? kWidth * kUnroll : 4;
#pragma unroll 1
  for (index_t first = start + threadIdx.x; first < count; first += kBatch * kPointwiseThreads) {
    Step<Expression, kRank, 1, Out, Inputs...> steps[kBatch];
    TENON_UNROLL
    for (int i = 0; i < kBatch; ++i) {
      if (first + i * kPointwiseThreads < count) steps[i].read(loop, first + i * kPointwiseThreads);
    }
    TENON_UNROLL
    for (int i = 0; i < kBatch; ++i) {
      if (first + i * kPointwiseThreads < count) steps[i].write();
    }
  }
}

}  // namespace tenon::kernel

// Operations that need a statistic of each row before they can write it: softmax and the norms.
// blockDim.x threads share a row. It stays in their registers if it fits, so it is read once.
#include "native/cuda/rows.h"

namespace tenon::kernel {

/// The fold of `value` over a row's threads. A row wider than a warp has the block to itself.
template <class A, class Join>
TENON_INLINE A join_threads(A value, A identity, Join join) {
  for (int distance = least<int>(blockDim.x, 32) / 2; distance > 0; distance /= 2) {
    value = join(value, __shfl_xor_sync(~0U, value, distance));
  }
  if (blockDim.x <= 32) return value;
  __shared__ A of_warps[32];
  __syncthreads();  // The previous fold has been read.
  if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32] = value;
  __syncthreads();
  value = threadIdx.x % 32 < blockDim.x / 32 ? of_warps[threadIdx.x % 32] : identity;
  for (int distance = 16; distance > 0; distance /= 2) {
    value = join(value, __shfl_xor_sync(~0U, value, distance));
  }
  return value;
}

/// One thread's share of a row: kHeld packs in registers, or with none, read at each pass.
template <class In, class Out, int kWidth, int kHeld>
class Row {
 public:
  using A = Acc<In>;
  using Values = Pack<A, kWidth>;
  static constexpr int kLanes = kWidth;

  TENON_INLINE Row(const RowProblem& problem, index_t row)
      : length_(row < problem.rows ? problem.length : 0),
        input_(static_cast<const In*>(problem.input) + row * length_),
        out_(static_cast<Out*>(problem.out) + row * length_) {
    TENON_UNROLL
    for (int i = 0; i < kHeld; ++i) {
      if (column(i) < length_) held_[i] = load<kWidth>(input_ + column(i));
    }
  }

  TENON_INLINE bool leads() const { return threadIdx.x == 0 && length_ > 0; }

  template <class Map, class Join>
  TENON_INLINE A fold(A identity, Map map, Join join) const {
    A value = identity;
    visit([&](index_t, const Values& values) {
      TENON_UNROLL
      for (int i = 0; i < kWidth; ++i) value = join(value, map(values.at[i]));
    });
    return join_threads(value, identity, join);
  }
  template <class Map>
  TENON_INLINE A sum(Map map) const {
    return fold(0, map, [](A a, A b) { return a + b; });
  }

  /// `change(column, values)` turns the input's values into the output's.
  template <class Change>
  TENON_INLINE void write(Change change) const {
    visit([&](index_t first, Values values) {
      change(first, values);
      store_as(out_ + first, values);
    });
  }

 private:
  static TENON_INLINE index_t column(index_t pack) {
    return (pack * blockDim.x + threadIdx.x) * kWidth;
  }

  template <class Visit>
  TENON_INLINE void visit(Visit visitor) const {
    if constexpr (kHeld == 0) {
#pragma unroll 4
      for (index_t first = column(0); first < length_; first += blockDim.x * kWidth) {
        visitor(first, load_as<A, kWidth>(input_ + first));
      }
    } else {
      TENON_UNROLL
      for (int i = 0; i < kHeld; ++i) {
        Values values;
        TENON_UNROLL
        for (int j = 0; j < kWidth; ++j) values.at[j] = widen(held_[i].at[j]);
        if (column(i) < length_) visitor(column(i), values);
      }
    }
  }

  index_t length_;
  const In* input_;
  Out* out_;
  Pack<In, kWidth> held_[kHeld > 0 ? kHeld : 1];
};

template <bool kLog, bool kSafe = false>
struct SoftmaxOf {
  template <class Parameter, class RowType>
  static TENON_INLINE void apply(const RowType& row, const RowProblem& problem, index_t index) {
    using A = typename RowType::A;
    // The hardware's exponential is good to 2^-21 here, far below a 16-bit output's rounding.
    const auto exponential = [](A x) -> A {
      if constexpr (kIsHalf<Parameter>) return __expf(x);
      return exp(x);
    };
    A top = row.fold(
        lowest<A>(), [](A x) { return x; }, [](A a, A b) { return fmax(a, b); });
    if (kSafe && top == lowest<A>()) top = 0;
    A total = row.sum([&](A x) { return exponential(x - top); });
    if (kSafe && total == 0) total = 1;
    if (kSafe && row.leads() && problem.mean != nullptr)
      static_cast<A*>(problem.mean)[index] = top + log(total);
    const A factor = kLog ? log(total) : 1 / total;
    row.write([&](index_t, auto& values) {
      TENON_UNROLL
      for (A& x : values.at) x = kLog ? (x - top) - factor : exponential(x - top) * factor;
    });
  }
};
struct Softmax : SoftmaxOf<false> {};
struct LogSoftmax : SoftmaxOf<true> {};
struct SafeSoftmax : SoftmaxOf<false, true> {};

template <bool kCentered>
struct NormOf {
  template <class Parameter, class RowType>
  static TENON_INLINE void apply(const RowType& row, const RowProblem& problem, index_t index) {
    using A = typename RowType::A;
    constexpr int kWidth = RowType::kLanes;
    const auto length = static_cast<A>(problem.length);
    const A mean = kCentered ? row.sum([](A x) { return x; }) / length : 0;
    const A variance = row.sum([&](A x) { return (x - mean) * (x - mean); }) / length;
    const A rstd = rsqrt(variance + static_cast<A>(problem.eps));
    if (row.leads() && problem.mean != nullptr) static_cast<A*>(problem.mean)[index] = mean;
    if (row.leads() && problem.rstd != nullptr) static_cast<A*>(problem.rstd)[index] = rstd;
    const auto read = [](const void* values, index_t first, A absent) {
      if (values == nullptr) return filled<kWidth>(absent);
      return load_as<A, kWidth>(static_cast<const Parameter*>(values) + first);
    };
    row.write([&](index_t first, auto& values) {
      const auto weight = read(problem.weight, first, 1);
      const auto bias = read(problem.bias, first, 0);
      TENON_UNROLL
      for (int i = 0; i < kWidth; ++i)
        values.at[i] = (values.at[i] - mean) * rstd * weight.at[i] + bias.at[i];
    });
  }
};
struct LayerNorm : NormOf<true> {};
struct RmsNorm : NormOf<false> {};

/// Parameter is the type of the weight and the bias, or without them that of the output.
template <class Operation, class In, class Out, class Parameter, int kWidth, int kHeld>
__global__ void __launch_bounds__(kHeld == 0 ? 1024 : 512)
    map_rows(const __grid_constant__ RowProblem problem) {
  const index_t index = static_cast<index_t>(blockIdx.x) * blockDim.y + threadIdx.y;
  const Row<In, Out, kWidth, kHeld> row(problem, index);
  Operation::template apply<Parameter>(row, problem, index);
}

}  // namespace tenon::kernel

// Operations that need a statistic of each row before they can write it: softmax and the norms.
// blockDim.x threads share a row. It stays in their registers if it fits, so it is read once.
#pragma once

#include "native/cuda/rows.h"

namespace tenon::kernel {

/// Reduces `value` over a row's threads, and returns the result to all of them. Each warp does a
/// butterfly reduction with shuffles. A row that spans warps has the block to itself, and combines
/// their results through shared memory.
template <class A, class Join>
TENON_INLINE A all_reduce(A value, A identity, Join join) {
  for (int distance = least<int>(blockDim.x, 32) / 2; distance > 0; distance /= 2) {
    value = join(value, __shfl_xor_sync(~0U, value, distance));
  }
  if (blockDim.x <= 32) return value;
  __shared__ A of_warps[32];
  __syncthreads();  // Every thread must have read the previous reduction's results.
  if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32] = value;
  __syncthreads();
  value = threadIdx.x % 32 < blockDim.x / 32 ? of_warps[threadIdx.x % 32] : identity;
  for (int distance = 16; distance > 0; distance /= 2) {
    value = join(value, __shfl_xor_sync(~0U, value, distance));
  }
  return value;
}

template <class A>
TENON_INLINE A all_reduce_sum(A value) {
  return all_reduce(value, A(0), [](A a, A b) { return a + b; });
}
template <class A>
TENON_INLINE A all_reduce_max(A value) {
  return all_reduce(value, lowest<A>(), [](A a, A b) { return fmax(a, b); });
}

/// With few rows, a norm's time is mostly the wait for its weight. A prefetch reads nothing, so it
/// need not wait for earlier kernels.
template <class Parameter>
TENON_INLINE void prefetch_weight(const RowProblem& problem) {
  if (blockIdx.x > 0 || problem.weight == nullptr) return;
  constexpr index_t kLine = 128 / sizeof(Parameter);
  for (index_t at = threadIdx.x * kLine; at < problem.length; at += blockDim.x * kLine)
    prefetch_to_l2(static_cast<const Parameter*>(problem.weight) + at);
}

/// Holds one thread's share of a row, which is kHeld vectors in registers. If kHeld is 0, the row
/// is streamed from global memory in each pass. A ragged row may start and end between aligned
/// vectors, and the first threads each take one of the elements outside them.
template <class In, class Out, int kWidth, int kHeld, bool kRagged>
class Row {
 public:
  using A = Acc<In>;
  static constexpr bool kStreams = kHeld == 0;

  /// `fetch(row_address, row_offset, column)` returns the vector that starts at a column.
  template <class Fetch>
  TENON_INLINE Row(const RowProblem& problem, index_t row, Fetch fetch)
      : length_(row < problem.rows ? problem.length : 0),
        input_(static_cast<const In*>(problem.input) + row * length_),
        out_(static_cast<Out*>(problem.out) + row * length_),
        head_(kRagged ? -(row * length_) & (kWidth - 1) : 0),
        end_(length_ - (kRagged ? (length_ - head_) % kWidth : 0)),
        single_(threadIdx.x < head_ ? threadIdx.x : end_ + threadIdx.x - head_) {
    TENON_UNROLL
    for (int i = 0; i < kHeld; ++i) {
      if (column(i) < end_) held_[i] = fetch(input_, row * length_, column(i));
    }
    if (has_single()) held_single_ = load<1>(input_ + single_);
  }

  TENON_INLINE bool is_first_thread() const { return threadIdx.x == 0 && length_ > 0; }

  /// Writes the held vectors to the input tensor, for a prologue whose value is needed later.
  TENON_INLINE void store_input() const {
    TENON_UNROLL
    for (int i = 0; i < kHeld; ++i) {
      if (column(i) < end_) store(const_cast<In*>(input_) + column(i), held_[i]);
    }
  }

  /// Calls `visitor(column, values)` for each vector, and for a single element as a vector of 1.
  template <bool kBackwards = false, class Visit>
  TENON_INLINE void visit(Visit visitor) const {
    if (has_single()) visitor(single_, widened(held_single_));
    if constexpr (kStreams) {
      constexpr int kBatch = 4;  // This many loads are in flight together.
      const index_t rounds = (end_ / kWidth + kBatch * blockDim.x - 1) / (kBatch * blockDim.x);
      for (index_t round = 0; round < rounds; ++round) {
        const index_t first = kBatch * (kBackwards ? rounds - 1 - round : round);
        Pack<In, kWidth> packs[kBatch];
        TENON_UNROLL
        for (int i = 0; i < kBatch; ++i) {
          if (column(first + i) < end_) packs[i] = load<kWidth>(input_ + column(first + i));
        }
        TENON_UNROLL
        for (int i = 0; i < kBatch; ++i) {
          if (column(first + i) < end_) visitor(column(first + i), widened(packs[i]));
        }
      }
    } else {
      TENON_UNROLL
      for (int i = 0; i < kHeld; ++i) {
        if (column(i) < end_) visitor(column(i), widened(held_[i]));
      }
    }
  }

  template <class Map>
  TENON_INLINE A sum(Map map) const {
    A total = 0;
    visit([&](index_t, const auto& values) {
      TENON_UNROLL
      for (const A x : values.at) total += map(x);
    });
    return all_reduce_sum(total);
  }

  /// `change(column, values)` turns the input's values into the output's. A streamed row is visited
  /// backwards, because its end is the likeliest part to be in the L2 cache.
  template <class Change>
  TENON_INLINE void write(Change change) const {
    visit<true>([&](index_t first, auto values) {
      change(first, values);
      store_as(out_ + first, values);
    });
  }

  /// Adds the same columns of this row in another matrix, unless that is null.
  template <int kCount>
  TENON_INLINE void add(Pack<A, kCount>& values, const void* matrix, index_t row,
                        index_t first) const {
    if (matrix == nullptr) return;
    const auto terms = load_as<A, kCount>(static_cast<const Out*>(matrix) + row * length_ + first);
    TENON_UNROLL
    for (int i = 0; i < kCount; ++i) values.at[i] += terms.at[i];
  }

  /// Loads the weights or biases for a vector of columns, or `absent` if there are none. A ragged
  /// row's vectors are not aligned with them, so it uses scalar loads.
  template <class Parameter, int kCount>
  static TENON_INLINE Pack<A, kCount> load_parameters(const Pack<A, kCount>&,
                                                      const void* parameters, index_t first,
                                                      A absent) {
    if (parameters == nullptr) return filled<kCount>(absent);
    const auto* start = static_cast<const Parameter*>(parameters) + first;
    if (!kRagged) return load_as<A, kCount>(start);
    Pack<A, kCount> values;
    TENON_UNROLL
    for (int i = 0; i < kCount; ++i) values.at[i] = widen(start[i]);
    return values;
  }

 private:
  template <int kCount>
  static TENON_INLINE Pack<A, kCount> widened(const Pack<In, kCount>& stored) {
    Pack<A, kCount> values;
    TENON_UNROLL
    for (int i = 0; i < kCount; ++i) values.at[i] = widen(stored.at[i]);
    return values;
  }
  TENON_INLINE index_t column(index_t pack) const {
    return head_ + (pack * blockDim.x + threadIdx.x) * kWidth;
  }
  TENON_INLINE bool has_single() const { return kRagged && single_ < length_; }

  index_t length_;
  const In* input_;
  Out* out_;
  index_t head_, end_;  // The aligned vectors cover the columns from head_ to end_.
  index_t single_;      // This thread takes this column outside the vectors, if the row has it.
  Pack<In, kWidth> held_[kHeld > 0 ? kHeld : 1];
  Pack<In, 1> held_single_;
};

template <bool kLog, bool kSafe = false>
struct SoftmaxOf {
  template <class Parameter, class RowType>
  static TENON_INLINE void apply(const RowType& row, const RowProblem& problem, index_t index) {
    using A = typename RowType::A;
    // The hardware's approximate exponential is good to 2^-21 here, far below a 16-bit output's
    // rounding.
    const auto exponential = [](A x) -> A {
      if constexpr (kIsHalf<Parameter>) return power_of_two(x * 1.4426950408889634F);
      return exp(x);
    };
    // A streamed row uses the online softmax, which rescales the sum whenever the maximum grows.
    A thread_max = lowest<A>();
    A total = 0;
    row.visit([&](index_t, const auto& values) {
      const A before = thread_max;
      TENON_UNROLL
      for (const A x : values.at) thread_max = fmax(thread_max, x);
      if constexpr (RowType::kStreams) {
        const A base = thread_max == lowest<A>() ? 0 : thread_max;
        total *= exponential(before - base);
        TENON_UNROLL
        for (const A x : values.at) total += exponential(x - base);
      }
    });
    A row_max = all_reduce_max(thread_max);
    if (kSafe && row_max == lowest<A>()) row_max = 0;
    if constexpr (RowType::kStreams) {
      total = all_reduce_sum(total * exponential(thread_max - row_max));
    } else {
      total = row.sum([&](A x) { return exponential(x - row_max); });
    }
    if (kSafe && total == 0) total = 1;
    if (kSafe && row.is_first_thread() && problem.mean != nullptr)
      static_cast<A*>(problem.mean)[index] = row_max + log(total);
    const A factor = kLog ? log(total) : 1 / total;
    row.write([&](index_t, auto& values) {
      TENON_UNROLL
      for (A& x : values.at) x = kLog ? (x - row_max) - factor : exponential(x - row_max) * factor;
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
    const auto length = static_cast<A>(problem.length);
    const A mean = kCentered ? row.sum([](A x) { return x; }) / length : 0;
    const A variance = row.sum([&](A x) { return (x - mean) * (x - mean); }) / length;
    const A rstd = rsqrt(variance + static_cast<A>(problem.eps));
    if (row.is_first_thread() && problem.mean != nullptr)
      static_cast<A*>(problem.mean)[index] = mean;
    if (row.is_first_thread() && problem.rstd != nullptr)
      static_cast<A*>(problem.rstd)[index] = rstd;
    row.write([&](index_t first, auto& values) {
      const auto weight =
          RowType::template load_parameters<Parameter>(values, problem.weight, first, 1);
      const auto bias = RowType::template load_parameters<Parameter>(
          values, kCentered ? problem.bias : nullptr, first, 0);
      TENON_UNROLL
      for (int i = 0; i < sizeof(values) / sizeof(A); ++i)
        values.at[i] = (values.at[i] - mean) * rstd * weight.at[i] + bias.at[i];
      if constexpr (!kCentered) row.add(values, problem.addend, index, first);
    });
  }
};
struct LayerNorm : NormOf<true> {};
struct RmsNorm : NormOf<false> {};

struct Normalize {
  template <class Parameter, class RowType>
  static TENON_INLINE void apply(const RowType& row, const RowProblem& problem, index_t) {
    using A = typename RowType::A;
    const A factor =
        1 / most(sqrt(row.sum([](A x) { return x * x; })), static_cast<A>(problem.eps));
    row.write([&](index_t, auto& values) {
      TENON_UNROLL
      for (A& x : values.at) x *= factor;
    });
  }
};

}  // namespace tenon::kernel

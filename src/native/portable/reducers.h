// The reducers that the reduction engine runs. A reducer is the running state of one output, and
// has these members:
// - start(seed) sets the empty state. The seed is the output's center, or else the parameter.
// - add(x, y, index) takes an element, its partner from the second input, and its index among the
//   reduced elements. Indices increase from call to call.
// - merge(other) takes a state that has seen other elements.
// - first() and second() return the two results.
#pragma once

#include "native/portable/base.h"
#include "native/portable/dtypes.h"

namespace tenon::kernel {

/// No reducer's state is larger than this.
inline constexpr int kMaxReducerBytes = 24;

/// Describes the input as two kept and two reduced dimensions. The faster of each pair comes first.
struct Reduction {
  const void* input;
  const void* partner;  ///< CenteredDot reads this second input, which has the same strides.
  const void* centers;  ///< If not null, this has each output's seed, in the compute dtype.
  void* outputs[2];     ///< Either may be null.
  Dtype output_dtypes[2];
  Divider kept[2];
  int64_t kept_strides[2];
  int64_t output_strides[2];
  Divider reduced[2];
  int64_t reduced_strides[2];
  double parameter;

  TENON_INLINE index_t output_count() const { return kept[0].size() * kept[1].size(); }
  TENON_INLINE index_t length() const { return reduced[0].size() * reduced[1].size(); }

  /// Whether adjacent elements in memory go to different outputs.
  bool by_columns() const {
    return kept[0].divisor > 1 && (reduced[0].divisor <= 1 || kept_strides[0] < reduced_strides[0]);
  }

  static TENON_INLINE index_t offset(index_t index, const Divider* sizes, const int64_t* strides) {
    const index_t inner = sizes[0].split(index);
    return inner * static_cast<index_t>(strides[0]) + index * static_cast<index_t>(strides[1]);
  }
  TENON_INLINE index_t input_offset(index_t output) const {
    return offset(output, kept, kept_strides);
  }
  TENON_INLINE index_t output_offset(index_t output) const {
    return offset(output, kept, output_strides);
  }
  TENON_INLINE index_t step_offset(index_t step) const {
    return offset(step, reduced, reduced_strides);
  }

  template <class State>
  TENON_INLINE void finish(const State& state, index_t output) const {
    if (outputs[0] != nullptr) put(0, output_offset(output), state.first(*this));
    if (outputs[1] != nullptr) put(1, output_offset(output), state.second());
  }

 private:
  template <class A>
  void put(int which, index_t offset, A value) const {
    const auto as = [&](auto* typed) { store_as(typed + offset, Pack<A, 1>{{value}}); };
    void* data = outputs[which];
    switch (output_dtypes[which]) {
      case Dtype::kByte: return as(static_cast<uint8_t*>(data));
      case Dtype::kChar: return as(static_cast<int8_t*>(data));
      case Dtype::kShort: return as(static_cast<int16_t*>(data));
      case Dtype::kInt: return as(static_cast<int32_t*>(data));
      case Dtype::kLong: return as(static_cast<int64_t*>(data));
      case Dtype::kHalf: return as(static_cast<Half*>(data));
      case Dtype::kFloat: return as(static_cast<float*>(data));
      case Dtype::kDouble: return as(static_cast<double*>(data));
      case Dtype::kBool: return as(static_cast<bool*>(data));
      case Dtype::kBFloat16: return as(static_cast<BFloat16*>(data));
    }
  }
};

/// Implements a reducer whose state is one number. Rule has identity() and join(a, b), and may have
/// a lift(x) that maps each element first.
template <class A, class Rule>
struct Fold {
  A value;

  TENON_INLINE void start(A) { value = Rule::identity(); }
  TENON_INLINE void add(A x, A, index_t) { value = Rule::join(value, Rule::lift(x)); }
  TENON_INLINE void merge(const Fold& other) { value = Rule::join(value, other.value); }
  TENON_INLINE A first(const Reduction&) const { return value; }
  TENON_INLINE A second() const { return value; }
  static TENON_INLINE A lift(A x) { return x; }
};

/// A floating sum is divided by the parameter, so this computes means too.
template <class A>
struct Sum : Fold<A, Sum<A>> {
  static TENON_INLINE A identity() { return 0; }
  static TENON_INLINE A join(A a, A b) { return a + b; }
  TENON_INLINE A first(const Reduction& reduction) const {
    return kIsFloating<A> ? this->value / static_cast<A>(reduction.parameter) : this->value;
  }
};

template <class A>
struct Product : Fold<A, Product<A>> {
  static TENON_INLINE A identity() { return 1; }
  static TENON_INLINE A join(A a, A b) { return a * b; }
};

template <class A>
struct ExclusiveOr : Fold<A, ExclusiveOr<A>> {
  static TENON_INLINE A identity() { return 0; }
  static TENON_INLINE A join(A a, A b) { return a ^ b; }
};

template <class A>
struct Max : Fold<A, Max<A>> {
  static TENON_INLINE A identity() { return lowest<A>(); }
  static TENON_INLINE A join(A a, A b) { return a > b || is_nan(a) ? a : b; }
};

template <class A>
struct Min : Fold<A, Min<A>> {
  static TENON_INLINE A identity() { return highest<A>(); }
  static TENON_INLINE A join(A a, A b) { return a < b || is_nan(a) ? a : b; }
};

/// The results are the minimum and the maximum.
template <class A>
struct Bounds {
  Min<A> low;
  Max<A> high;

  TENON_INLINE void start(A seed) {
    low.start(seed);
    high.start(seed);
  }
  TENON_INLINE void add(A x, A, index_t) { merge({{{x}}, {{x}}}); }
  TENON_INLINE void merge(const Bounds& other) {
    low.merge(other.low);
    high.merge(other.high);
  }
  TENON_INLINE A first(const Reduction&) const { return low.value; }
  TENON_INLINE A second() const { return high.value; }
};

/// The results are the number of nonzero elements, and whether all the elements are nonzero.
template <class A>
struct CountNonzero {
  index_t nonzero, zero;

  TENON_INLINE void start(A) { nonzero = zero = 0; }
  TENON_INLINE void add(A x, A, index_t) {
    nonzero += x != 0 ? 1 : 0;
    zero |= x != 0 ? 0 : 1;
  }
  TENON_INLINE void merge(const CountNonzero& other) {
    nonzero += other.nonzero;
    zero |= other.zero;
  }
  TENON_INLINE int64_t first(const Reduction&) const { return nonzero; }
  TENON_INLINE bool second() const { return zero == 0; }
};

/// The results are the maximum or the minimum, and its index. NaN beats every number, and a tie
/// goes to the first index.
template <class A, bool kLargest>
struct Extreme {
  A value;
  index_t index;

  static TENON_INLINE bool beats(A a, A b) { return !(kLargest ? a <= b : a >= b) && !is_nan(b); }

  // If nothing beats the starting value, every element equals it, and index 0 is right.
  TENON_INLINE void start(A) { *this = {kLargest ? lowest<A>() : highest<A>(), 0}; }
  TENON_INLINE void add(A x, A, index_t at) {
    if (beats(x, value)) *this = {x, at};
  }
  TENON_INLINE void merge(const Extreme& other) {
    if (beats(other.value, value) || (!beats(value, other.value) && other.index < index))
      *this = other;
  }
  TENON_INLINE A first(const Reduction&) const { return value; }
  TENON_INLINE int64_t second() const { return index; }
};

template <class A>
struct ArgMax : Extreme<A, true> {};
template <class A>
struct ArgMin : Extreme<A, false> {};

/// The results are the variance, with the parameter as its correction, and the mean. Welford's
/// update and Chan's merge work on differences, so a large mean costs no precision.
template <class A>
struct Moments {
  A mean, squares, count;

  TENON_INLINE void start(A) { mean = squares = count = 0; }
  TENON_INLINE void add(A x, A, index_t) {
    count += 1;
    const A difference = x - mean;
    mean += difference * (1 / count);
    squares += difference * (x - mean);
  }
  TENON_INLINE void merge(const Moments& other) {
    if (other.count == 0) return;
    const A share = other.count / (count + other.count);
    const A difference = other.mean - mean;
    mean += difference * share;
    squares += other.squares + (count == 0 ? 0 : difference * difference * count * share);
    count += other.count;
  }
  TENON_INLINE A first(const Reduction& reduction) const {
    return squares / most<A>(count - static_cast<A>(reduction.parameter), 0) +
           (count == 0 ? second() : 0);
  }
  TENON_INLINE A second() const { return count == 0 ? mean / count : mean; }
};

template <class A>
struct Deviation : Moments<A> {
  TENON_INLINE A first(const Reduction& reduction) const {
    return sqrt(Moments<A>::first(reduction));
  }
};

template <class A>
struct OneNorm : Fold<A, OneNorm<A>> {
  static TENON_INLINE A identity() { return 0; }
  static TENON_INLINE A lift(A x) { return abs(x); }
  static TENON_INLINE A join(A a, A b) { return a + b; }
};

template <class A>
struct TwoNorm : Fold<A, TwoNorm<A>> {
  static TENON_INLINE A identity() { return 0; }
  static TENON_INLINE A lift(A x) { return x * x; }
  static TENON_INLINE A join(A a, A b) { return a + b; }
  TENON_INLINE A first(const Reduction&) const { return sqrt(this->value); }
};

/// Computes the p-norm whose order is the parameter. The order may be infinite, but not 0.
template <class A>
struct Norm {
  A value, order;

  TENON_INLINE bool is_extreme() const { return abs(order) == highest<A>(); }
  TENON_INLINE void join(A other) {
    if (is_extreme()) {
      value = order > 0 ? Max<A>::join(value, other) : Min<A>::join(value, other);
    } else {
      value += other;
    }
  }
  TENON_INLINE void start(A seed) { *this = {seed == lowest<A>() ? highest<A>() : 0, seed}; }
  TENON_INLINE void add(A x, A, index_t) {
    join(order == 1 || is_extreme() ? abs(x) : pow(abs(x), order));
  }
  TENON_INLINE void merge(const Norm& other) { join(other.value); }
  TENON_INLINE A total() const {
    return order == 1 || is_extreme() ? value : pow(value, 1 / order);
  }
  TENON_INLINE A first(const Reduction&) const { return total(); }
  TENON_INLINE A second() const { return value; }
};

/// The results are the sums of x * (y - center) and of x, which a norm's gradient needs.
template <class A>
struct CenteredDot {
  A dot, sum, center;

  TENON_INLINE void start(A seed) { *this = {0, 0, seed}; }
  TENON_INLINE void add(A x, A y, index_t) {
    dot += x * (y - center);
    sum += x;
  }
  TENON_INLINE void merge(const CenteredDot& other) {
    dot += other.dot;
    sum += other.sum;
  }
  TENON_INLINE A first(const Reduction&) const { return dot; }
  TENON_INLINE A second() const { return sum; }
};

template <class State>
inline constexpr bool kHasPartner = false;
template <class A>
inline constexpr bool kHasPartner<CenteredDot<A>> = true;

}  // namespace tenon::kernel

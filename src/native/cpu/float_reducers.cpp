#include "native/cpu/float_reducers.h"

#include "native/cpu/convert.h"
#include "native/portable/reducers.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "native/cpu/float_reducers.cpp"
#include <hwy/foreach_target.h>

#include "native/cpu/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::native::HWY_NAMESPACE {

// Each of these reducers is two sums of terms about some center. They are taken in float64, which
// still outruns memory.
struct Sums {
  using State = kernel::Sum<double>;
  static double center(const State&, float) { return 0; }
  static HWY_INLINE void add(auto& first, auto&, auto x, auto, auto) { first = first + x; }
  static void merge(State& state, double first, double, double, int64_t) { state.value += first; }
};

struct Squares {
  using State = kernel::TwoNorm<double>;
  static double center(const State&, float) { return 0; }
  static HWY_INLINE void add(auto& first, auto&, auto x, auto, auto) { first = first + x * x; }
  static void merge(State& state, double first, double, double, int64_t) { state.value += first; }
};

struct Magnitudes {
  using State = kernel::Norm<double>;
  static double center(const State&, float) { return 0; }
  static HWY_INLINE void add(auto& first, auto&, auto x, auto, auto) {
    using std::abs;
    first = first + abs(x);
  }
  static void merge(State& state, double first, double, double, int64_t) { state.value += first; }
};

struct Moments {
  using State = kernel::Moments<double>;
  static double center(const State&, float element) { return element; }
  static HWY_INLINE void add(auto& first, auto& second, auto x, auto, auto center) {
    first = first + (x - center);
    second = second + (x - center) * (x - center);
  }
  static void merge(State& state, double first, double second, double center, int64_t count) {
    const double offset = first / static_cast<double>(count);
    state.merge(
        {center + offset, kernel::most(second - first * offset, 0.0), static_cast<double>(count)});
  }
};

struct CenteredDot {
  using State = kernel::CenteredDot<double>;
  static double center(const State& state, float) { return state.center; }
  static HWY_INLINE void add(auto& first, auto& second, auto x, auto y, auto center) {
    first = first + x * (y - center);
    second = second + x;
  }
  static void merge(State& state, double first, double second, double, int64_t) {
    state.merge({first, second, 0});
  }
};

using Wide = Vec<double>;

HWY_INLINE Wide widened(const float* address) {
  return hn::PromoteTo(Wide::Tag(), hn::LoadU(hn::Rebind<float, Wide::Tag>(), address));
}

template <class Rule>
HWY_INLINE void prefetch_for(const float* x, const float* y, int64_t at) {
  prefetch(x + at);
  if constexpr (std::is_same_v<Rule, CenteredDot>) prefetch(y + at);
}

template <class Rule>
void add_run(void* erased, const float* x, const float* y, int64_t count, int64_t) {
  auto& state = *static_cast<typename Rule::State*>(erased);
  const double center = Rule::center(state, *x);
  // Four independent sums hide the latency of an addition.
  Wide firsts[] = {Wide(0), Wide(0), Wide(0), Wide(0)},
       seconds[] = {Wide(0), Wide(0), Wide(0), Wide(0)};
  int64_t i = 0;
  for (; i + 4 * Wide::kLanes <= count; i += 4 * Wide::kLanes) {
    for (int part = 0; part < 4; ++part) {
      const int64_t at = i + part * Wide::kLanes;
      if (part % 2 == 0) prefetch_for<Rule>(x, y, at + kAhead);
      Rule::add(firsts[part], seconds[part], widened(x + at), widened(y + at), Wide(center));
    }
  }
  for (; i + Wide::kLanes <= count; i += Wide::kLanes)
    Rule::add(firsts[0], seconds[0], widened(x + i), widened(y + i), Wide(center));
  double first = sum_of((firsts[0] + firsts[1]) + (firsts[2] + firsts[3]));
  double second = sum_of((seconds[0] + seconds[1]) + (seconds[2] + seconds[3]));
  for (; i < count; ++i) Rule::add(first, second, double{x[i]}, double{y[i]}, center);
  Rule::merge(state, first, second, center, count);
}

template <class Rule>
void add_columns(void* erased, const float* x, const float* y, int64_t columns, int64_t rows,
                 int64_t pitch) {
  auto* states = static_cast<typename Rule::State*>(erased);
  alignas(64) double firsts[kBlock], seconds[kBlock], centers[kBlock];
  for (int64_t i = 0; i < columns; ++i) {
    firsts[i] = seconds[i] = 0;
    centers[i] = Rule::center(states[i], x[i]);
  }
  const int64_t ahead = ceil_div(kAhead, columns) * pitch;
  const auto add_rows = [&]<int kRows>(int64_t start) HWY_ATTR {
    int64_t i = 0;
    for (; i + Wide::kLanes <= columns; i += Wide::kLanes) {
      Wide first = Wide::load(firsts + i), second = Wide::load(seconds + i);
      for (int row = 0; row < kRows; ++row) {
        const int64_t at = (start + row) * pitch + i;
        prefetch_for<Rule>(x, y, at + std::max(ahead, kRows * pitch));
        Rule::add(first, second, widened(x + at), widened(y + at), Wide::load(centers + i));
      }
      first.store(firsts + i);
      second.store(seconds + i);
    }
    for (; i < columns; ++i) {
      for (int64_t row = start; row < start + kRows; ++row)
        Rule::add(firsts[i], seconds[i], double{x[row * pitch + i]}, double{y[row * pitch + i]},
                  centers[i]);
    }
  };
  int64_t row = 0;
  for (; row + 4 <= rows; row += 4) add_rows.template operator()<4>(row);
  for (; row < rows; ++row) add_rows.template operator()<1>(row);
  for (int64_t i = 0; i < columns; ++i)
    Rule::merge(states[i], firsts[i], seconds[i], centers[i], rows);
}

// Few blocks hold anything that beats the extreme so far, and only those are searched for its
// index.
template <bool kLargest>
void add_to_extreme(void* erased, const float* x, const float*, int64_t count, int64_t index) {
  using V = Vec<float>;
  auto& state = *static_cast<kernel::Extreme<double, kLargest>*>(erased);
  for (int64_t first = 0; first < count; first += kBlock) {
    int64_t i = first, end = std::min(first + kBlock, count);
    if (end - first >= V::kLanes) {
      const float best = extreme_of<kLargest>(x + first, end - first);
      if (!state.beats(best, state.value)) continue;
      while (!std::isnan(best) && i + V::kLanes <= end && all_of(V::load(x + i) != V(best)))
        i += V::kLanes;
      while (x[i] != best && !std::isnan(x[i])) ++i;
      end = i + 1;
    }
    for (; i < end; ++i) state.add(x[i], 0, index + i);
  }
}

// Max and Min select rather than compute, so they stay in float32.
template <bool kLargest>
struct Selection {
  using State = std::conditional_t<kLargest, kernel::Max<double>, kernel::Min<double>>;

  static void add_run(void* erased, const float* x, const float*, int64_t count, int64_t) {
    auto& state = *static_cast<State*>(erased);
    if (count >= Vec<float>::kLanes) return state.add(extreme_of<kLargest>(x, count), 0, 0);
    for (int64_t i = 0; i < count; ++i) state.add(x[i], 0, 0);
  }

  static void add_columns(void* erased, const float* x, const float*, int64_t columns, int64_t rows,
                          int64_t pitch) {
    using Rule = std::conditional_t<kLargest, kernel::Max<float>, kernel::Min<float>>;
    alignas(64) float best[kBlock];
    std::copy_n(x, columns, best);
    for (const float* row = x + pitch; --rows > 0; row += pitch) {
      for (int64_t i = 0; i < columns; i += 16) prefetch(row + 4 * pitch + i);
      for (int64_t i = 0; i < columns; ++i) best[i] = Rule::join(best[i], row[i]);
    }
    for (int64_t i = 0; i < columns; ++i) static_cast<State*>(erased)[i].add(best[i], 0, 0);
  }

  static constexpr FloatReducer kCode{add_run, add_columns};
};

template <class Rule>
constexpr FloatReducer kBySums{add_run<Rule>, add_columns<Rule>};

FloatReducer find_float_reducer(Reducer reducer, double parameter) {
  switch (reducer) {
    case Reducer::kSum: return kBySums<Sums>;
    case Reducer::kTwoNorm: return kBySums<Squares>;
    case Reducer::kMoments:
    case Reducer::kDeviation: return kBySums<Moments>;
    case Reducer::kCenteredDot: return kBySums<CenteredDot>;
    case Reducer::kNorm: return parameter == 1 ? kBySums<Magnitudes> : FloatReducer();
    case Reducer::kMax: return Selection<true>::kCode;
    case Reducer::kMin: return Selection<false>::kCode;
    case Reducer::kArgMax: return {add_to_extreme<true>, nullptr};
    case Reducer::kArgMin: return {add_to_extreme<false>, nullptr};
    default: return {};
  }
}

}  // namespace tenon::native::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::native {

HWY_EXPORT(find_float_reducer);

FloatReducer float_reducer(Reducer reducer, double parameter) {
  return HWY_DYNAMIC_DISPATCH(find_float_reducer)(reducer, parameter);
}

}  // namespace tenon::native
#endif

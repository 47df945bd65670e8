#include "native/cpu/reducer_code.h"

#include "native/cpu/convert.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "native/cpu/reducer_code.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tenon::native::HWY_NAMESPACE {

// The states are independent, so the compiler vectorises these loops for the target.
template <template <class> class Reducer, class A>
struct Loops {
  using State = Reducer<A>;

  static void start(void* states, double seed, int64_t count) {
    for (int64_t i = 0; i < count; ++i) static_cast<State*>(states)[i].start(static_cast<A>(seed));
  }
  static void add(void* HWY_RESTRICT states, const void* x, const void* y, int64_t count,
                  int64_t index, int64_t index_step) {
    for (int64_t i = 0; i < count; ++i) {
      static_cast<State*>(states)[i].add(static_cast<const A*>(x)[i], static_cast<const A*>(y)[i],
                                         index + i * index_step);
    }
  }
  static void merge(void* HWY_RESTRICT states, const void* others, int64_t count) {
    for (int64_t i = 0; i < count; ++i)
      static_cast<State*>(states)[i].merge(static_cast<const State*>(others)[i]);
  }
  static void finish(const void* erased, int64_t count, const kernel::Reduction& reduction,
                     int64_t first_output) {
    const auto* states = static_cast<const State*>(erased);
    if (count == 1) return reduction.finish(*states, first_output);
    const auto store = [&](int which, auto result_of) HWY_ATTR {
      if (reduction.outputs[which] == nullptr) return;
      using Result = decltype(result_of(*states));
      Result results[kBlock];
      for (int64_t i = 0; i < count; ++i) results[i] = result_of(states[i]);
      const auto dtype = static_cast<ScalarType>(reduction.output_dtypes[which]);
      char* out = static_cast<char*>(reduction.outputs[which]) +
                  reduction.output_offset(first_output) * elementSize(dtype);
      converter(CppTypeToScalarType<Result>::value, dtype)(results, 1, out,
                                                           reduction.output_strides[0], count);
    };
    store(0, [&](const State& state) HWY_ATTR { return state.first(reduction); });
    store(1, [](const State& state) HWY_ATTR { return state.second(); });
  }

  static constexpr ReducerCode kCode = {sizeof(State), start, add, merge, finish};
};

template <template <class> class Reducer>
ReducerCode either(bool floating) {
  return floating ? Loops<Reducer, double>::kCode : Loops<Reducer, int64_t>::kCode;
}

ReducerCode find_reducer_code(Reducer reducer, bool floating) {
  switch (reducer) {
    case Reducer::kSum: return either<kernel::Sum>(floating);
    case Reducer::kProduct: return either<kernel::Product>(floating);
    case Reducer::kExclusiveOr: return Loops<kernel::ExclusiveOr, int64_t>::kCode;
    case Reducer::kMax: return either<kernel::Max>(floating);
    case Reducer::kMin: return either<kernel::Min>(floating);
    case Reducer::kBounds: fail_internally("reduce() finds the bounds one at a time on the CPU");
    case Reducer::kCountNonzero: return either<kernel::CountNonzero>(floating);
    case Reducer::kArgMax: return either<kernel::ArgMax>(floating);
    case Reducer::kArgMin: return either<kernel::ArgMin>(floating);
    case Reducer::kMoments: return Loops<kernel::Moments, double>::kCode;
    case Reducer::kDeviation: return Loops<kernel::Deviation, double>::kCode;
    case Reducer::kTwoNorm: return Loops<kernel::TwoNorm, double>::kCode;
    case Reducer::kNorm: return Loops<kernel::Norm, double>::kCode;
    case Reducer::kCenteredDot: break;
  }
  return Loops<kernel::CenteredDot, double>::kCode;
}

}  // namespace tenon::native::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::native {

HWY_EXPORT(find_reducer_code);

ReducerCode reducer_code(Reducer reducer, bool floating) {
  return HWY_DYNAMIC_DISPATCH(find_reducer_code)(reducer, floating);
}

}  // namespace tenon::native
#endif

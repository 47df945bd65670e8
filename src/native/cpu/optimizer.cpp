// Updates many parameters in one parallel loop. The compiler vectorises the rules for each target.
#include "core/parallel.h"
#include "core/shape.h"
#include "native/cpu/convert.h"
#include "native/engines/optimizer_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "native/cpu/optimizer.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tenon::native::HWY_NAMESPACE {

using kernel::UpdateRule;

template <class A, UpdateRule kRule, int kStates>
HWY_NOINLINE void update_run(const ParameterUpdates& updates, int steps, int64_t count,
                             A* HWY_RESTRICT values, const A* HWY_RESTRICT grads,
                             A* HWY_RESTRICT first, A* HWY_RESTRICT second, A* HWY_RESTRICT third) {
  const kernel::Update<A, kRule, kStates> rule(updates.settings, *updates.rate, steps);
  A absent = 0;
  for (int64_t i = 0; i < count; ++i)
    rule(values[i], grads[i], (kStates & 1) != 0 ? first[i] : absent,
         (kStates & 2) != 0 ? second[i] : absent, (kStates & 4) != 0 ? third[i] : absent);
}

template <class A>
void update_as(const ParameterUpdates& updates, int steps, int64_t count, void* const* arrays) {
  const auto with = [&]<UpdateRule kRule, int... kStates>() {
    const auto at = [&](int i) { return static_cast<A*>(arrays[i]); };
    ((updates.states == kStates
          ? update_run<A, kRule, kStates>(updates, steps, count, at(0), at(1), at(2), at(3), at(4))
          : void()),
     ...);
  };
  switch (updates.rule) {
    case UpdateRule::kSgd: return with.template operator()<UpdateRule::kSgd, 0, 1>();
    case UpdateRule::kAdam: return with.template operator()<UpdateRule::kAdam, 3, 7>();
    case UpdateRule::kAdamW: return with.template operator()<UpdateRule::kAdamW, 3, 7>();
    case UpdateRule::kRmsProp: return with.template operator()<UpdateRule::kRmsProp, 1, 3, 5, 7>();
  }
}

// `arrays` holds the values, the gradients and the states, in the compute dtype.
void update_elements(const ParameterUpdates& updates, int steps, int64_t count,
                     void* const* arrays) {
  (updates.dtype == kDouble ? update_as<double> : update_as<float>)(updates, steps, count, arrays);
}

}  // namespace tenon::native::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::native {

HWY_EXPORT(update_elements);

namespace {

void update_range(const ParameterUpdates& updates, const kernel::UpdatedArrays& arrays,
                  int64_t begin, int64_t end) {
  constexpr int kCount = 2 + kernel::kMostStates;
  const void* const starts[kCount] = {arrays.value, arrays.grad, arrays.states[0], arrays.states[1],
                                      arrays.states[2]};
  const bool widens = is_16_bit_float(updates.dtype);
  for (int64_t first = begin, count = 0; first < end; first += count) {
    count = widens ? std::min(kBlock, end - first) : end - first;
    Block blocks[kCount];
    void *own[kCount] = {}, *wide[kCount] = {};
    for (int i = 0; i < kCount; ++i) {
      if (starts[i] == nullptr) continue;
      own[i] =
          static_cast<char*>(const_cast<void*>(starts[i])) + first * elementSize(updates.dtype);
      wide[i] = widens ? &blocks[i] : own[i];
      if (widens) converter(updates.dtype, kFloat)(own[i], 1, wide[i], 1, count);
    }
    HWY_DYNAMIC_DISPATCH(update_elements)(updates, arrays.counter[0], count, wide);
    for (int i = 0; widens && i < kCount; ++i) {
      if (own[i] != nullptr && i != 1)
        converter(kFloat, updates.dtype)(wide[i], 1, own[i], 1, count);
    }
  }
}

}  // namespace

void update_parameters_cpu(const ParameterUpdates& updates) {
  // The threads divide whole blocks, so an element meets the same code with any number of them.
  std::vector<int64_t> starts{0};
  for (const kernel::UpdatedArrays& each : updates.arrays)
    starts.push_back(starts.back() + ceil_div(each.count, kBlock));
  parallel_for(starts.back(), kGrain / kBlock, [&](int64_t begin, int64_t end) {
    for (size_t i = std::ranges::upper_bound(starts, begin) - starts.begin() - 1; starts[i] < end;
         ++i)
      update_range(updates, updates.arrays[i], std::max<int64_t>(begin - starts[i], 0) * kBlock,
                   std::min((end - starts[i]) * kBlock, updates.arrays[i].count));
  });
  for (const kernel::UpdatedArrays& each : updates.arrays) ++each.counter[0];
}

}  // namespace tenon::native
#endif

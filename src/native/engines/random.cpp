#include "native/engines/random.h"

#include "core/overlap.h"
#include "native/engines/each.h"

namespace tenon::native {

kernel::Counters take_counters(const OptionalGenerator& generator, Device device, int64_t count,
                               int per_counter) {
  const Generator& source = generator ? *generator : default_generator();
  const int64_t counters = ceil_div(count, per_counter);
  const DeviceGuard guard(device);
  if (device.is_cuda() && cuda::capturing()) {
    const cuda::CapturedCounters captured = cuda::reserve_captured_counters(source, counters);
    return {.seed = 0, .offset = captured.offset, .replayed = &captured.base->seed};
  }
  const PhiloxState state = reserve_counters(source, counters);
  return {.seed = state.seed, .offset = state.offset, .replayed = nullptr};
}

void fill_random(const Tensor& self, kernel::Distribution distribution, kernel::Random parameters,
                 const OptionalGenerator& generator) {
  check_writable(self, "self");
  if (self.is_meta() || self.numel() == 0) return;
  const Tensor dense = self.is_non_overlapping_and_dense() ? self : self.new_empty(self.sizes());
  const int per_counter = kernel::Random::per_counter(self.itemsize(), distribution);
  Each each(self);
  parameters.out = each.address(dense);
  parameters.count = self.numel();
  parameters.counters = take_counters(generator, self.device(), self.numel(), per_counter);
  parameters.reciprocal = parameters.integers == 0 ? 0 : UINT64_MAX / parameters.integers;
  // Whole warps then write whole lines of the cache.
  parameters.spacing =
      round_up(ceil_div(self.numel(), int64_t{per_counter} * kernel::Random::kBatch), each.lanes());
  parameters.is_aligned =
      alignment_of(parameters.out, kernel::kVectorBytes) == kernel::kVectorBytes;
  if (!self.is_cpu() || !try_random_cpu(parameters, distribution, self.scalar_type()))
    each.run(parameters, {parameters.spacing}, distribution, {.cost = 256});
  self.copy_(dense);
}

}  // namespace tenon::native

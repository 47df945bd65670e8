// Launches the histogram in histogram.cu.
#include "native/cuda/histogram.h"

#include "cuda/launch.h"
#include "cuda/runtime.h"
#include "native/engines/histogram.h"

namespace tenon::native {
namespace {

kernel::Histogram::Limit describe(const Tensor& limit) {
  if (limit.defined() && limit.is_cpu())
    return {.address = nullptr, .number = limit.item<double>()};
  return {.address = device_address(limit), .number = 0};
}

}  // namespace

Tensor histogram_cuda(const Histogram& histogram) {
  using kernel::kHistogramThreads;
  const auto& [values, bins, weights, low, high] = histogram;
  const DeviceGuard guard(values.device());
  Tensor totals = values.new_zeros(bins, weights.defined() ? weights.scalar_type() : kLong);
  const int64_t room =
      kernel::kHistogramBytes / (weights.defined() ? weights.element_size() : 4) / bins;
  const kernel::Histogram problem{
      .values = device_address(values),
      .weights = device_address(weights),
      .totals = device_address(totals),
      .count = values.numel(),
      .bins = bins,
      .copies =
          static_cast<int>(std::bit_floor<uint64_t>(std::min<int64_t>(room, kernel::kWarpSize))),
      .low = describe(low),
      .high = describe(high)};
  const int64_t blocks = std::min<int64_t>(ceil_div(values.numel(), 16 * kHistogramThreads),
                                           4 * cuda::properties().multiprocessors);
  cuda::launch(cuda::find_kernel("fill_histogram", {values.scalar_type(), totals.scalar_type()},
                                 kernel::needs_wide_index(std::max(values.numel(), bins))),
               {.blocks = blocks, .threads = kHistogramThreads}, {&problem});
  return totals;
}

}  // namespace tenon::native

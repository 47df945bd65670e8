// A privatised histogram. Each block counts in shared memory, and adds its counts to the totals at
// the end. The lanes of a warp use different copies of a bin, so that they seldom wait for each
// other.
#include "native/cuda/histogram.h"

namespace tenon::kernel {

/// Maps a value to its bin, or to -1 if it has none. An integer is its own bin.
template <class T>
class Binning {
 public:
  using A = Acc<T>;

  TENON_INLINE explicit Binning(const Histogram& h)
      : low_(read(h.low)), high_(read(h.high)), bins_(h.bins) {}

  TENON_INLINE index_t operator()(T value) const {
    const A x = widen(value), bins = static_cast<A>(bins_);
    if constexpr (!kIsFloating<T>) return static_cast<index_t>(x);
    const A position = (x - low_) * bins / (high_ - low_);
    const index_t bin =
        position > 0 ? position < bins ? static_cast<index_t>(position) : bins_ - 1 : 0;
    return x >= low_ && x <= high_ ? bin : -1;
  }

 private:
  static TENON_INLINE A read(const Histogram::Limit& limit) {
    return limit.address != nullptr ? *static_cast<const A*>(limit.address)
                                    : static_cast<A>(limit.number);
  }

  A low_, high_;
  index_t bins_;
};

/// Total is int64_t for counts, or the type of the weights.
template <class T, class Total>
__global__ void __launch_bounds__(kHistogramThreads)
    fill_histogram(const __grid_constant__ Histogram h) {
  await_earlier_kernels();
  using Own = typename Choose<kIsFloating<Total>, Total, uint32_t>::Type;
  constexpr int kBatch = 8;
  __shared__ Own own[kHistogramBytes / sizeof(Own)];
  const int slots = static_cast<int>(h.bins * h.copies), copy = threadIdx.x & (h.copies - 1);
  for (int i = threadIdx.x; i < slots; i += kHistogramThreads) own[i] = 0;
  __syncthreads();

  const Binning<T> bin_of(h);
  Total* const totals = static_cast<Total*>(h.totals);
  const auto count = static_cast<index_t>(h.count);
  for (index_t first = static_cast<index_t>(blockIdx.x) * kHistogramThreads * kBatch + threadIdx.x;
       first < count; first += gridDim.x * kHistogramThreads * kBatch) {
    T values[kBatch];
    Own weights[kBatch];
    TENON_UNROLL
    for (int i = 0; i < kBatch; ++i) {
      const index_t at = least(first + i * kHistogramThreads, count - 1);
      values[i] = static_cast<const T*>(h.values)[at];
      weights[i] = kIsFloating<Total> ? static_cast<const Own*>(h.weights)[at] : 1;
    }
    TENON_UNROLL
    for (int i = 0; i < kBatch; ++i) {
      const index_t bin = bin_of(values[i]);
      if (bin < 0 || first + i * kHistogramThreads >= count) continue;
      if (slots > 0) {
        atomicAdd(&own[bin * h.copies + copy], weights[i]);
      } else {
        device_atomic_add(totals + bin, static_cast<Total>(weights[i]));
      }
    }
  }

  __syncthreads();
  for (int bin = threadIdx.x; slots > 0 && bin < h.bins; bin += kHistogramThreads) {
    Total sum = 0;
    // Each lane starts at another copy, which avoids bank conflicts.
    for (int i = 0; i < h.copies; ++i) sum += own[bin * h.copies + (copy ^ i)];
    if (sum != 0) device_atomic_add(totals + bin, sum);
  }
}

}  // namespace tenon::kernel

#include "native/engines/histogram.h"

#include <tenon/context.h>
#include <tenon/functions.h>

#include "core/parallel.h"
#include "native/dispatch/entry.h"
#include "native/engines/kernel_program.h"

namespace tenon::native {
namespace {

Tensor count_on_cpu(const Tensor& values, int64_t bins) {
  const int64_t count = values.numel();
  const int64_t parts = std::clamp<int64_t>(count / (kGrain + 4 * bins), 1, get_num_threads());
  const Tensor counts = values.new_zeros({parts, bins});
  const auto* first = values.data_ptr<int64_t>();
  parallel_for(parts, 1, [&](int64_t begin, int64_t end) {
    int64_t* own = counts.data_ptr<int64_t>() + begin * bins;
    for (int64_t i = count * begin / parts, stop = count * end / parts; i < stop; ++i)
      ++own[first[i]];
  });
  return parts == 1 ? counts[0] : counts.sum(0);
}

// Returns the bin of each floating value. Those outside the range go to one more bin.
Tensor bins_of(const Histogram& histogram) {
  const Tensor& values = histogram.values;
  const auto count = static_cast<double>(histogram.bins);
  KernelProgram program(values);
  const KernelValue x = program.load(values);
  const KernelValue from = program.load(histogram.low), to = program.load(histogram.high);
  const KernelValue position = (x - from) * count / (to - from);
  const KernelValue bin = select(0 < position, select(position < count, position, count - 1), 0);
  Tensor chosen = values.new_empty(values.sizes(), kLong);
  program.store(chosen, select(at_most(from, x) * at_most(x, to), bin, count));
  program.run();
  return chosen;
}

}  // namespace

Tensor fill_histogram(const Histogram& histogram) {
  const auto& [values, bins, weights, low, high] = histogram;
  if (values.is_meta()) return values.new_empty(bins, kLong);
  if (values.is_cuda()) {
    if (weights.defined())
      note_nondeterministic("on CUDA the weights of a bin are summed by atomic additions");
    return histogram_cuda(histogram);
  }
  if (weights.defined()) return weights.new_zeros(bins).index_add_(0, values.to(kLong), weights);
  if (!low.defined()) return count_on_cpu(values.to(kLong), bins);
  return count_on_cpu(bins_of(histogram), bins + 1).narrow(0, 0, bins);
}

}  // namespace tenon::native

// Counting elements by value.
#include <tenon/functions.h>
#include <tenon/tensor_operators.h>

#include <cmath>

#include "native/declarations.h"
#include "native/engines/assertions.h"
#include "native/engines/compaction.h"
#include "native/engines/kernel_program.h"
#include "native/formulas.h"

namespace tenon::native {
namespace {

// Returns how often each of 0 to `bins` - 1 occurs among 1-d int64 values in that range.
Tensor count_values(const Tensor& values, int64_t bins) {
  if (values.is_cpu()) return count_values_cpu(values.contiguous(), bins);
  return values.new_zeros(bins).index_add_(0, values, values.new_ones({}).expand(values.sizes()));
}

}  // namespace

Tensor bincount(const Tensor& self, const Tensor& weights, int64_t minlength) {
  TENON_CHECK(self.dim() == 1, "expected a 1-d self, got shape {}", self.sizes());
  TENON_CHECK(minlength >= 0, "expected a minlength that is not negative, got {}", minlength);
  TENON_CHECK(!weights.defined() || weights.sizes() == self.sizes(),
              "expected weights of shape {}, got {}", self.sizes(), weights.sizes());
  if (self.numel() == 0) return self.new_zeros(minlength, kLong);
  const auto smallest = self.min().item<int64_t>();
  TENON_CHECK(smallest >= 0, "expected elements of self that are not negative, got {}", smallest);
  const auto largest = self.max().item<int64_t>();
  TENON_CHECK(largest < INT64_MAX, "expected elements of self below 2^63 - 1");
  const int64_t bins = std::max(minlength, largest + 1);
  if (!weights.defined()) return count_values(self.to(kLong), bins);
  // As in ATen, weights of any dtype other than float32 are summed in float64.
  const Tensor terms = weights.to(weights.scalar_type() == kFloat ? kFloat : kDouble);
  return terms.new_zeros(bins).index_add_(0, self.to(kLong), terms);
}

Tensor histc(const Tensor& self, int64_t bins, const Scalar& min, const Scalar& max) {
  TENON_CHECK(bins > 0 && bins < int64_t{1} << 53, "expected positive bins below 2^53, got {}",
              bins);
  const double least = min.toDouble(), most = max.toDouble();
  TENON_CHECK(std::isfinite(most - least) && least <= most,
              "expected a finite range from min to max, got {} and {}", least, most);
  if (self.numel() == 0) return self.new_zeros(bins);
  const Tensor values =
      self.flatten().to(self.is_floating_point() ? compute_dtype(self.scalar_type()) : kDouble);
  Tensor low = least < most ? values.new_full({}, least) : values.min();
  Tensor high = least < most ? values.new_full({}, most) : values.max();
  require(low.isfinite() & high.isfinite(), "histc", "expected a finite range of values");
  const Tensor margin = (low == high).type_as(low);
  low -= margin;
  high += margin;

  // The values outside the range go to one more bin, which is then dropped.
  const auto count = static_cast<double>(bins);
  KernelProgram program(values.sizes(), 0, count > 0x1p24 ? kDouble : values.scalar_type(),
                        self.device());
  const KernelValue x = program.load(values), from = program.load(low), to = program.load(high);
  const KernelValue position = (x - from) * count / (to - from);
  const KernelValue bin = select(0 < position, select(position < count, position, count - 1), 0);
  const KernelValue is_inside = KernelProgram::apply(formulas::ge_Tensor, {x, from}) *
                                KernelProgram::apply(formulas::le_Tensor, {x, to});
  const Tensor chosen = values.new_empty(values.sizes(), kLong);
  program.store(chosen, select(is_inside, bin, count));
  program.run();
  return count_values(chosen, bins + 1).narrow(0, 0, bins).to(self.scalar_type());
}

}  // namespace tenon::native

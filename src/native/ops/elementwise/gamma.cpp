// The gamma functions that are not a single formula.
#include <tenon/functions.h>

#include <cmath>
#include <numbers>

#include "native/declarations.h"
#include "native/dispatch/entry.h"
#include "native/engines/kernel_program.h"
#include "native/formulas.h"

namespace tenon::native {

Tensor mvlgamma(const Tensor& self, int64_t p) {
  check_dtype("self", self, kNumericDtypes);
  TENON_CHECK(p >= 1, "expected a p of at least 1, got {}", p);
  const ScalarType dtype = inexact_dtype(self.scalar_type());
  const Tensor values = self.unsqueeze(-1),
               steps = tenon::arange(p, self.options().dtype(compute_dtype(dtype)));
  Shape shape(self.sizes());
  shape.push_back(p);
  const Tensor out = values.new_empty(values.sizes(), dtype);
  KernelProgram program(shape, uint64_t{1} << self.dim(), dtype, self.device());
  const KernelValue terms = KernelProgram::apply(formulas::lgamma_default,
                                                 program.load(values) - program.load(steps) * 0.5);
  const auto count = static_cast<double>(p);
  program.store(out, row_sum(terms) + count * (count - 1) / 4 * std::log(std::numbers::pi));
  program.run();
  return out.squeeze(-1);
}

void polygamma_(const Tensor& self, int64_t n) { tenon::polygamma_out(self, n, self); }

}  // namespace tenon::native

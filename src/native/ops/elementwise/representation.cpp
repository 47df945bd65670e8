// Operators on how floats are represented.
#include <tenon/functions.h>

#include "native/declarations.h"
#include "native/dispatch/pointwise.h"
#include "native/engines/each.h"
#include "native/formulas.h"
#include "native/portable/exponents.h"

namespace tenon::native {

Tensor nextafter(const Tensor& self, const Tensor& other) {
  const ScalarType dtype = native::result_type(self, other), bits = bits_dtype(dtype);
  TENON_CHECK(isFloatingType(dtype), "expected self or other of a floating dtype, got {}", dtype);
  const int64_t no_sign = INT64_MAX >> (64 - 8 * elementSize(dtype));
  const int64_t mantissa = (int64_t{1} << (dtype_range(dtype).digits - 1)) - 1;
  return run_pointwise(
             formulas::next_bits_default,
             {self.to(dtype).view(bits), other.to(dtype).view(bits), no_sign, no_sign - mantissa},
             nullptr)
      .view(dtype);
}

std::array<TensorSpec, 2> frexp_meta(const Tensor& self) {
  const TensorSpec spec = spec_like(self, MemoryFormat::Preserve);
  return {spec, TensorSpec{spec.shape, kInt, spec.strides}};
}

void frexp_kernel(const Tensor& self, const Tensor& mantissa, const Tensor& exponent) {
  const Tensor dense = self.is_non_overlapping_and_dense() ? self : mantissa.copy_(self);
  Each each(self);
  each.run(
      kernel::SplitExponents{each.address(dense), each.address(mantissa), each.address(exponent)},
      {self.numel()});
}

}  // namespace tenon::native

// Making complex numbers from real ones, and asking whether they are real.
#include <tenon/functions.h>

#include "native/declarations.h"
#include "native/dispatch/pointwise.h"
#include "native/engines/complex_value.h"
#include "native/engines/complex_views.h"

namespace tenon::native {
namespace {

Tensor from_two(const Tensor& first, const char* name, const Tensor& second,
                ComplexValue (*make)(KernelValue, KernelValue)) {
  check_same_dtype(name, second, "the first tensor", first);
  Shape shape(first.sizes());
  TENON_CHECK(broadcast_into(shape, second.sizes()),
              "expected {} to broadcast with shape {}, got shape {}", name, first.sizes(),
              second.sizes());
  Tensor out = allocate({shape, toComplexType(first.scalar_type()),
                         pointwise_strides(shape, {&first, &second}, /*has_numbers=*/false)},
                        (is_host_scalar(first) ? second : first).device());
  KernelProgram program(shape, 0, first.scalar_type(), out.device());
  store_complex(program, out, make(program.load(first), program.load(second)));
  program.run();
  return out;
}

}  // namespace

Tensor complex(const Tensor& real, const Tensor& imag) {
  return from_two(real, "imag", imag,
                  [](KernelValue a, KernelValue b) { return ComplexValue(a, b); });
}

Tensor polar(const Tensor& abs, const Tensor& angle) {
  return from_two(abs, "angle", angle, [](KernelValue size, KernelValue turn) {
    return exp(ComplexValue(turn.constant(0), turn)) * size;
  });
}

Tensor isreal(const Tensor& self) {
  if (!self.is_complex()) return tenon::ones_like(self, kBool);
  const Tensor imaginary = part_of(self.detach(), 1);
  Tensor out = tenon::empty_like(self, kBool);
  KernelProgram program(imaginary);
  program.store(out, equals(program.load(imaginary), 0));
  program.run();
  return out;
}

}  // namespace tenon::native

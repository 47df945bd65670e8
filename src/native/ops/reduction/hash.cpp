// The hash of a tensor.
#include <tenon/functions.h>

#include "native/declarations.h"
#include "native/engines/reduction.h"

namespace tenon::native {

// The hash is the exclusive or of the elements' bits as int64 or float64. Halves are joined until
// one element is left.
Tensor hash_tensor(const Tensor& self, IntArrayRef dim, bool keepdim, int64_t mode) {
  TENON_CHECK(mode == 0, "expected a mode of 0, got {}", mode);
  const uint64_t mask = reduction_mask(dim, self.dim());
  TENON_CHECK(reduced_length(self.sizes(), mask) > 0, "expected elements to hash, got shape {}",
              self.sizes());
  Tensor bits = self.to(self.is_floating_point() ? kDouble : kLong).view(kLong);
  for (int64_t axis = 0; axis < self.dim(); ++axis) {
    while (has_dim(mask, axis) && bits.size(axis) > 1) {
      const int64_t length = bits.size(axis), half = length / 2;
      const Tensor joined = bits.narrow(axis, 0, half).bitwise_xor(bits.narrow(axis, half, half));
      if (length % 2 == 1) joined.select(axis, 0).bitwise_xor_(bits.select(axis, -1));
      bits = joined;
    }
  }
  return bits.clone(MemoryFormat::Contiguous)
      .view(reduced_shape(self.sizes(), mask, keepdim))
      .view(kUInt64);
}

}  // namespace tenon::native

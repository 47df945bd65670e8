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
  Tensor bits = self.new_empty(self.sizes(), self.is_floating_point() ? kDouble : kLong)
                    .copy_(self)
                    .view(kLong);
  for (int64_t axis = 0; axis < self.dim(); ++axis) {
    while (has_dim(mask, axis) && bits.size(axis) > 1) {
      const int64_t half = bits.size(axis) / 2, kept = bits.size(axis) - half;
      bits.narrow(axis, 0, half).bitwise_xor_(bits.narrow(axis, kept, half));
      bits = bits.narrow(axis, 0, kept);
    }
  }
  return bits.clone(MemoryFormat::Contiguous)
      .view(reduced_shape(self.sizes(), mask, keepdim))
      .view(kUInt64);
}

}  // namespace tenon::native

// The hash of a tensor.
#include <tenon/functions.h>

#include "native/declarations.h"
#include "native/engines/reduction.h"

namespace tenon::native {

// The hash is the exclusive or of the elements' bits as int64 or float64.
Tensor hash_tensor(const Tensor& self, IntArrayRef dim, bool keepdim, int64_t mode) {
  TENON_CHECK(mode == 0, "expected a mode of 0, got {}", mode);
  const uint64_t mask = reduction_mask(dim, self.dim());
  TENON_CHECK(reduced_length(self.sizes(), mask) > 0, "expected elements to hash, got shape {}",
              self.sizes());
  const Tensor out = self.new_empty(reduced_shape(self.sizes(), mask, keepdim), kLong);
  if (!out.is_meta() && out.numel() > 0)
    reduce(Reducer::kExclusiveOr, self.to(self.is_floating_point() ? kDouble : kLong).view(kLong),
           mask, out);
  return out.view(kUInt64);
}

}  // namespace tenon::native

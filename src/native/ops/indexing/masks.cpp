// Finding the elements that are not zero, and reading and writing those under a mask.
#include <tenon/functions.h>

#include "native/declarations.h"
#include "native/dispatch/entry.h"
#include "native/engines/compaction.h"

namespace tenon::native {
namespace {

// The mask may be a 0-d tensor on the CPU, whatever the device of self.
std::vector<Tensor> broadcast_with_mask(const Tensor& self, const Tensor& mask) {
  check_dtype("mask", mask, dtype_set(kBool));
  const Device device = (is_host_scalar(self) ? mask : self).device();
  return tenon::broadcast_tensors({self.to(device), mask.to(device)});
}

}  // namespace

// As in ATen, the result is column-major.
Tensor nonzero(const Tensor& self) { return true_coordinates(self.to(kBool)).t(); }

std::vector<Tensor> where(const Tensor& condition) {
  return with_a_dim(condition).nonzero().unbind(1);
}

Tensor masked_select(const Tensor& self, const Tensor& mask) {
  const std::vector<Tensor> both = broadcast_with_mask(self, mask);
  return compress(both[0], both[1]);
}

Tensor masked_scatter(const Tensor& self, const Tensor& mask, const Tensor& source) {
  check_same_dtype("source", source, "self", self);
  const std::vector<Tensor> both = broadcast_with_mask(self, mask);
  Tensor out = both[0].clone(MemoryFormat::Contiguous);
  expand(source.to(out.device()), both[1], out, "masked_scatter",
         "expected a source with an element for each true one of mask");
  return out;
}

Tensor nonzero_static(const Tensor& self, int64_t size, int64_t fill_value) {
  TENON_CHECK(size >= 0, "expected a size that is not negative, got {}", size);
  const Tensor out = self.new_full({self.dim(), size}, fill_value, kLong);
  write_true_coordinates(self.to(kBool), out);
  return out.t().contiguous();
}

}  // namespace tenon::native

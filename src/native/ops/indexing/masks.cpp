// Finding the elements that are not zero, and reading and writing those under a mask.
#include <tenon/functions.h>

#include "native/declarations.h"
#include "native/dispatch/entry.h"
#include "native/engines/assertions.h"
#include "native/engines/compaction.h"
#include "native/engines/each.h"
#include "native/engines/gather_scatter.h"

namespace tenon::native {
namespace {

// Returns the positions of the nonzero elements in the flattened tensor. It waits for a GPU, to
// learn how many there are.
Tensor nonzero_positions(const Tensor& self) {
  TENON_CHECK(!self.is_meta(),
              "expected elements, which decide the result's shape, got a meta tensor");
  const Tensor flags = self.to(kBool).contiguous().view(-1);
  if (flags.is_cpu()) return true_coordinates_cpu(flags)[0];
  const Tensor ends = flags.cumsum(0);
  Tensor positions = ends.new_empty(flags.numel() == 0 ? 0 : ends[-1].item<int64_t>());
  Each each(flags);
  each.run(kernel::Compact{each.address(flags), each.address(ends), each.address(positions)},
           {flags.numel()});
  return positions;
}

std::vector<Tensor> broadcast_with_mask(const Tensor& self, const Tensor& mask) {
  check_dtype("mask", mask, dtype_set(kBool));
  return tenon::broadcast_tensors({self, mask});
}

}  // namespace

// As in ATen, the result is column-major.
Tensor nonzero(const Tensor& self) {
  if (self.is_cpu() && self.dim() > 0) return true_coordinates_cpu(self.to(kBool).contiguous()).t();
  const Tensor rest = nonzero_positions(self);
  const Tensor columns = rest.new_empty({self.dim(), rest.numel()});
  for (int64_t dim = self.dim() - 1; dim >= 0 && rest.numel() > 0; --dim) {
    tenon::remainder_out(columns[dim], rest, self.size(dim));
    if (dim > 0) rest.div_(self.size(dim), "trunc");
  }
  return columns.t();
}

std::vector<Tensor> where(const Tensor& condition) {
  return with_a_dim(condition).nonzero().unbind(1);
}

Tensor masked_select(const Tensor& self, const Tensor& mask) {
  const std::vector<Tensor> both = broadcast_with_mask(self, mask);
  return both[0].take(nonzero_positions(both[1]));
}

Tensor masked_scatter(const Tensor& self, const Tensor& mask, const Tensor& source) {
  check_same_dtype("source", source, "self", self);
  const std::vector<Tensor> both = broadcast_with_mask(self, mask);
  Tensor out = both[0].clone(MemoryFormat::Contiguous);
  if (out.numel() == 0) return out;
  const Tensor flags = both[1].reshape(-1);
  const Tensor ends = flags.cumsum(0);
  require(ends[-1].le(source.numel()), "masked_scatter",
          "expected a source with an element for each true one of mask");
  if (source.numel() == 0) return out;
  const Tensor flat = out.view(-1);
  tenon::where_out(flat, flags, source.take(ends.clamp_(1, source.numel()).sub_(1)), flat);
  return out;
}

}  // namespace tenon::native

// The views between complex and real tensors, and conjugation.
#include <tenon/functions.h>

#include "native/declarations.h"
#include "native/engines/complex_views.h"

namespace tenon::native {

Tensor view_as_real(const Tensor& self) {
  TENON_CHECK(!self.is_conj(), "expected a self that is not conjugated; call resolve_conj() first");
  return pairs_of(self);
}

Tensor view_as_complex(const Tensor& self) {
  TENON_CHECK(self.dim() > 0 && self.size(-1) == 2 && self.stride(-1) == 1,
              "expected a last dimension of size 2 and stride 1, got shape {} and strides {}",
              self.sizes(), self.strides());
  // The stride of a dimension of size 1 means nothing.
  Shape strides(self.strides());
  for (int64_t dim = 0; dim + 1 < self.dim(); ++dim) {
    if (self.size(dim) == 1) strides[dim] = round_up(strides[dim], 2);
  }
  return make_view(self, self.sizes(), strides).view(toComplexType(self.scalar_type())).squeeze(-1);
}

Tensor real(const Tensor& self) { return self.is_complex() ? part_of(self, 0) : self; }

// No view can show negated elements. A write to the copy would not reach self, so it is refused.
Tensor imag(const Tensor& self) {
  if (!self.is_conj()) return part_of(self, 1);
  Tensor negated = part_of(self, 1).neg();
  impl(negated).storage->read_only = true;
  return negated;
}

Tensor conj(const Tensor& self) { return self.is_complex() ? conjugated(self) : self; }
Tensor resolve_conj(const Tensor& self) { return resolved(self); }
Tensor resolve_neg(const Tensor& self) { return self; }

Tensor conj_physical(const Tensor& self) {
  return self.is_complex() ? conjugated(self).clone() : self;
}
Tensor conjugated_copy(const Tensor& self) { return self.conj().clone(); }

Tensor mH(const Tensor& self) { return self.mT().conj(); }

Tensor matrix_H(const Tensor& self) {
  TENON_CHECK(self.dim() == 0 || self.dim() == 2, "expected a matrix, got shape {}; use mH",
              self.sizes());
  return self.mH();
}

}  // namespace tenon::native

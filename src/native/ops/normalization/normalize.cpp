// Dividing vectors by their norms: `normalize` and weight norm.
#include <tenon/functions.h>
#include <tenon/tensor_operators.h>

#include "cuda/runtime.h"
#include "native/declarations.h"
#include "native/dispatch/entry.h"
#include "native/dispatch/pointwise.h"
#include "native/engines/expression.h"
#include "native/engines/rows.h"
#include "native/formulas.h"

namespace tenon::native {
namespace {

// The rows engine divides contiguous rows by their 2-norms in a single pass.
bool suits_rows_engine(const Tensor& self, double p, int64_t dim) {
  if (p != 2 || wrap_dim(dim, self.dim()) != self.dim() - 1) return false;
  return self.is_contiguous() && self.numel() > 0 && !self.is_meta();
}

}  // namespace

Tensor normalize(const Tensor& self, double p, int64_t dim, double eps) {
  if (suits_rows_engine(self, p, dim)) {
    Tensor out = self.new_empty(self.sizes());
    const DeviceGuard guard(self.device());
    map_rows({RowOperation::kNormalize, self.size(-1), self, out, eps});
    return out;
  }
  const Tensor lengths =
      tenon::linalg_vector_norm(self, p, dim, /*keepdim=*/true, compute_dtype(self.scalar_type()));
  Tensor out = tenon::empty_like(self);
  Expression expression(lengths.scalar_type(), self.scalar_type());
  const Term divisor = expression.apply(formulas::maximum_default,
                                        {expression.input(lengths), expression.input(eps)});
  (expression.input(self) / divisor).write_to(out);
  return out;
}

Tensor weight_norm(const Tensor& v, const Tensor& g, int64_t dim) {
  check_same_dtype("g", g, "v", v);
  Shape others;
  for (int64_t other = 0; other < v.dim(); ++other) {
    if (dim == -1 || other != wrap_dim(dim, v.dim())) others.push_back(other);
  }
  const ScalarType compute = compute_dtype(v.scalar_type());
  const Tensor lengths = others.empty() ? v.abs().to(compute)
                                        : tenon::linalg_vector_norm(v, 2, IntArrayRef(others),
                                                                    /*keepdim=*/true, compute);
  const Tensor gains = g.to(compute) / lengths;
  Shape shape(v.sizes());
  TENON_CHECK(broadcast_into(shape, gains.sizes()),
              "expected g to broadcast with shape {}, got shape {}", v.sizes(), g.sizes());
  Tensor out = allocate(
      {shape, v.scalar_type(), pointwise_strides(shape, {&v, &gains}, /*has_numbers=*/false)},
      v.device());
  Expression expression(compute, v.scalar_type());
  const Term direction = expression.input(v);
  (direction * expression.input(gains)).write_to(out);
  return out;
}

}  // namespace tenon::native

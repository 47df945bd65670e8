// Lengths of vectors, and distances between them.
#include <tenon/functions.h>
#include <tenon/tensor_operators.h>

#include <cmath>

#include "cuda/runtime.h"
#include "native/declarations.h"
#include "native/dispatch/entry.h"
#include "native/engines/each.h"
#include "native/engines/expression.h"
#include "native/engines/rows.h"
#include "native/formulas.h"
#include "native/portable/distance.h"

namespace tenon::native {

Tensor normalize(const Tensor& self, double p, int64_t dim, double eps) {
  if (p == 2 && wrap_dim(dim, self.dim()) == self.dim() - 1 && self.is_contiguous() &&
      self.numel() > 0 && !self.is_meta()) {
    Tensor out = self.new_empty(self.sizes());
    const cuda::DeviceGuard guard(self.device());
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
  const Tensor wide = v.to(compute_dtype(v.scalar_type()));
  const Tensor lengths =
      others.empty() ? wide.abs()
                     : tenon::linalg_vector_norm(wide, 2, IntArrayRef(others), /*keepdim=*/true);
  return (wide * (g.type_as(wide) / lengths)).to(v.scalar_type());
}

Tensor linalg_norm(const Tensor& self, const std::optional<Scalar>& ord, OptionalIntArrayRef dim,
                   bool keepdim, std::optional<ScalarType> dtype) {
  const int64_t count = dim ? std::ssize(*dim) : self.dim();
  TENON_CHECK(count == 1 || count == 2 || (!dim && !ord),
              "expected 1 or 2 dimensions to take the norm over, got {}", count);
  if (!ord || count == 1)
    return tenon::linalg_vector_norm(self, ord.value_or(2), dim, keepdim, dtype);
  const double order = ord->toDouble();
  TENON_CHECK(
      std::abs(order) == 1 || std::isinf(order),
      "expected a matrix norm of order 1, -1, inf or -inf, as Tenon has no singular values, got {}",
      order);
  // The largest or the smallest sum of a column, or for an infinite order of a row.
  const Shape both = dim ? Shape(*dim) : Shape{0, 1};
  const int64_t summed = std::isinf(order) ? 1 : 0;
  dim_mask(both, self.dim());
  const Tensor sums = tenon::linalg_vector_norm(self, 1, both[summed], /*keepdim=*/true, dtype);
  // The largest of none is 0, as is any finite norm of none.
  const double extreme = sums.numel() == 0 && order > 0 ? 1 : std::copysign(HUGE_VAL, order);
  const Tensor norms = tenon::linalg_vector_norm(sums, extreme, both[1 - summed], /*keepdim=*/true);
  return keepdim ? norms : norms.squeeze(both);
}

Tensor linalg_norm(const Tensor& self, std::string_view ord, OptionalIntArrayRef dim, bool keepdim,
                   std::optional<ScalarType> dtype) {
  TENON_CHECK(ord == "fro", "expected the ord fro, as Tenon has no singular values, got {}", ord);
  const int64_t count = dim ? std::ssize(*dim) : self.dim();
  TENON_CHECK(count == 2, "expected 2 dimensions to take the norm over, got {}", count);
  return tenon::linalg_vector_norm(self, 2, dim, keepdim, dtype);
}

Tensor cosine_similarity(const Tensor& x1, const Tensor& x2, int64_t dim, double eps) {
  const ScalarType dtype = native::result_type(x1, x2);
  TENON_CHECK(isFloatingType(dtype), "expected x1 or x2 of a floating dtype, got {}", dtype);
  TENON_CHECK(eps >= 0, "expected an eps that is not negative, got {}", eps);
  const std::vector<Tensor> both =
      tenon::broadcast_tensors({x1.to(compute_dtype(dtype)), x2.to(compute_dtype(dtype))});
  return (native::normalize(both[0], 2, dim, eps) * native::normalize(both[1], 2, dim, eps))
      .sum(dim)
      .to(dtype);
}

Tensor pairwise_distance(const Tensor& x1, const Tensor& x2, double p, double eps, bool keepdim) {
  return tenon::linalg_vector_norm(x1 - x2 + eps, p, -1, keepdim);
}

TensorSpec cdist_meta(const Tensor& x1, const Tensor& x2, double p,
                      std::optional<int64_t> compute_mode) {
  TENON_CHECK(x1.dim() >= 2 && x2.dim() >= 2 && x1.size(-1) == x2.size(-1),
              "expected matrices with rows of one length, got shapes {} and {}", x1.sizes(),
              x2.sizes());
  check_same_dtype("x2", x2, "x1", x1);
  TENON_CHECK(p >= 0, "expected a p that is not negative, got {}", p);
  TENON_CHECK(!compute_mode || (*compute_mode >= 0 && *compute_mode <= 2),
              "expected a compute_mode of 0, 1 or 2, got {}", *compute_mode);
  Shape shape(x1.sizes().slice(0, x1.dim() - 2));
  TENON_CHECK(broadcast_into(shape, x2.sizes().slice(0, x2.dim() - 2)),
              "expected batches that broadcast, got shapes {} and {}", x1.sizes(), x2.sizes());
  shape.append({x1.size(-2), x2.size(-2)});
  return {shape, x1.scalar_type()};
}

void cdist_kernel(const Tensor& x1, const Tensor& x2, double p, std::optional<int64_t>,
                  const Tensor& out) {
  const Tensor results = out.view({-1, x1.size(-2), x2.size(-2)});
  const auto stacked = [&](const Tensor& side) {
    Shape shape(out.sizes().slice(0, out.dim() - 2));
    shape.append(side.sizes().slice(side.dim() - 2));
    return side.expand(shape).reshape({results.size(0), side.size(-2), side.size(-1)});
  };
  const Tensor a = stacked(x1);
  const Tensor b = stacked(x2);
  Each each(out);
  const kernel::Distance work{each.view<3>(a), each.view<3>(b), each.view<3>(results), p};
  each.run(work, std::to_array(work.out.sizes), {.cost = 4 * x1.size(-1)});
}

// Pair k, in row i of the upper triangle, comes after (i + 1)(i + 2) / 2 elements that are not in
// it.
Tensor pdist(const Tensor& self, double p) {
  TENON_CHECK(self.dim() == 2, "expected self to have 2 dimensions, got shape {}", self.sizes());
  const int64_t count = self.size(0);
  const TensorOptions indices = self.options().dtype(kLong);
  const Tensor rows =
      tenon::repeat_interleave(tenon::arange(count, indices).neg_().add_(count - 1),
                               /*output_size=*/std::optional(count * (count - 1) / 2));
  return tenon::cdist(self, self, p)
      .take(((rows + 1) * (rows + 2)).div_(2, "trunc").add_(tenon::arange(rows.numel(), indices)));
}

}  // namespace tenon::native

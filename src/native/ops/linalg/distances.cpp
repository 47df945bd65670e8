// Distances and angles between vectors.
#include <tenon/functions.h>
#include <tenon/tensor_operators.h>

#include "native/declarations.h"
#include "native/dispatch/entry.h"
#include "native/engines/cpu_distances.h"
#include "native/engines/each.h"
#include "native/engines/gemm_routing.h"
#include "native/engines/kernel_program.h"
#include "native/engines/reduction.h"
#include "native/portable/distance.h"

namespace tenon::native {
namespace {

// ATen's compute_mode says when a Euclidean distance may come from a matrix product. With few
// coordinates, the differences are faster anyway.
bool suits_matrix_product(const Tensor& x1, const Tensor& x2, double p,
                          std::optional<int64_t> compute_mode) {
  const bool has_many_points = std::max(x1.size(-2), x2.size(-2)) > 25;
  const bool is_allowed = compute_mode == 1 || (compute_mode != 2 && has_many_points);
  return p == 2 && is_allowed && !is_16_bit_float(x1.scalar_type()) &&
         x1.size(-1) >= (suits_distances_cpu(x2, p) ? 96 : 16);
}

}  // namespace

Tensor dist(const Tensor& self, const Tensor& other, const Scalar& p) {
  return tenon::linalg_vector_norm(self.sub(other), p);
}

Tensor cosine_similarity(const Tensor& x1, const Tensor& x2, int64_t dim, double eps) {
  const ScalarType dtype = native::result_type(x1, x2);
  TENON_CHECK(isFloatingType(dtype), "expected x1 or x2 of a floating dtype, got {}", dtype);
  TENON_CHECK(eps >= 0, "expected an eps that is not negative, got {}", eps);
  Shape shape(x1.sizes());
  TENON_CHECK(broadcast_into(shape, x2.sizes()),
              "expected x2 to broadcast with shape {}, got shape {}", x1.sizes(), x2.sizes());
  const uint64_t mask = dim_mask(dim, std::ssize(shape));
  Tensor out = (is_host_scalar(x1) ? x2 : x1)
                   .new_empty(reduced_shape(shape, mask, /*keepdim=*/false), dtype);
  KernelProgram program(shape, mask, dtype, out.device());
  const auto unit = [&](const Tensor& vectors) {
    const KernelValue x = program.load(vectors);
    return x / larger(sqrt(row_sum(x * x)), eps);
  };
  const KernelValue first = unit(x1);
  program.store(out.view(reduced_shape(shape, mask, /*keepdim=*/true)), row_sum(first * unit(x2)));
  program.run();
  return out;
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

void cdist_kernel(const Tensor& x1, const Tensor& x2, double p, std::optional<int64_t> compute_mode,
                  const Tensor& out) {
  const Tensor results = out.view({-1, x1.size(-2), x2.size(-2)});
  const auto stacked = [&](const Tensor& side) {
    Shape shape(out.sizes().slice(0, out.dim() - 2));
    shape.append(side.sizes().slice(side.dim() - 2));
    return side.expand(shape).reshape({results.size(0), side.size(-2), side.size(-1)});
  };
  const Tensor a = stacked(x1);
  const Tensor b = stacked(x2);
  const bool multiplies = suits_matrix_product(x1, x2, p, compute_mode);
  if (!multiplies && suits_distances_cpu(x2, p) && x1.size(-2) * x2.size(-2) >= 256) {
    for (int64_t i = 0; i < results.size(0); ++i)
      distances_cpu(a[i], b[i], p, /*is_upper_triangle=*/false, results[i]);
    return;
  }
  const Tensor a_squares = multiplies ? a.square().sum(-1) : Tensor();
  const Tensor b_squares = multiplies ? b.square().sum(-1) : Tensor();
  if (multiplies) multiply_into(results, a, b.mT());
  Each each(out);
  const kernel::Distance work{each.view<3>(a),         each.view<3>(b),
                              each.view<3>(results),   p,
                              each.view<2>(a_squares), each.view<2>(b_squares)};
  each.run(work, std::to_array(work.out.sizes), {.cost = multiplies ? 8 : 4 * x1.size(-1)});
}

// The result is the strict upper triangle of cdist. If pair k lies in row i, then (i + 1)(i + 2) /
// 2 elements outside the triangle precede it, which gives its position in the flattened matrix.
Tensor pdist(const Tensor& self, double p) {
  TENON_CHECK(self.dim() == 2, "expected self to have 2 dimensions, got shape {}", self.sizes());
  const int64_t count = self.size(0);
  if (suits_distances_cpu(self, p)) {
    Tensor out = self.new_empty(count * (count - 1) / 2);
    distances_cpu(self, self, p, /*is_upper_triangle=*/true, out);
    return out;
  }
  const TensorOptions indices = self.options().dtype(kLong);
  const Tensor rows =
      tenon::repeat_interleave(tenon::arange(count, indices).neg_().add_(count - 1),
                               /*output_size=*/std::optional(count * (count - 1) / 2));
  return tenon::cdist(self, self, p)
      .take(((rows + 1) * (rows + 2)).div_(2, "trunc").add_(tenon::arange(rows.numel(), indices)));
}

}  // namespace tenon::native

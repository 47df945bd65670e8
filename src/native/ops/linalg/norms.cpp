// Norms of vectors and matrices.
#include <tenon/functions.h>

#include <cmath>

#include "native/declarations.h"
#include "native/dispatch/entry.h"
#include "native/engines/complex_views.h"
#include "native/engines/reduction.h"
#include "native/ops/reduction/accumulation.h"

namespace tenon::native {
namespace {

using Dtype = std::optional<ScalarType>;

Reducer reducer_for(double order) {
  if (order == 0) return Reducer::kCountNonzero;
  return order == 2 ? Reducer::kTwoNorm : Reducer::kNorm;
}

void check_matrix_dims(const Tensor& self, IntArrayRef dim) {
  TENON_CHECK(dim.size() == 2 && self.dim() >= 2,
              "expected 2 dims of shape {} to take the norm over, got {}", self.sizes(), dim);
  dim_mask(dim, self.dim());
}

// Returns a vector norm of the singular values.
Tensor spectral_norm(const Tensor& self, double order, IntArrayRef dim, bool keepdim, Dtype dtype) {
  Shape shape(linalg_vector_norm_meta(self, 2, dim, keepdim, dtype).shape);
  const Tensor values =
      tenon::linalg_svdvals(self.movedim(dim, {-2, -1}).to(dtype.value_or(self.scalar_type())));
  return tenon::linalg_vector_norm(values, values.size(-1) == 0 && order > 0 ? 1 : order, -1)
      .view(shape);
}

Shape given_or_first_two(const Tensor& self, OptionalIntArrayRef dim) {
  TENON_CHECK(dim || self.dim() == 2, "expected 2 dimensions to take the norm over, got {}",
              self.dim());
  return dim ? Shape(*dim) : Shape{0, 1};
}

}  // namespace

TensorSpec linalg_vector_norm_meta(const Tensor& self, const Scalar& ord, OptionalIntArrayRef dim,
                                   bool keepdim, Dtype dtype) {
  const ScalarType result = dtype.value_or(self.scalar_type());
  TENON_CHECK(promoteTypes(self.scalar_type(), result) == result &&
                  self.is_complex() == isComplexType(result),
              "expected a dtype of the same kind as {} and at least as wide, got {}", self.dtype(),
              result);
  const double order = ord.toDouble();
  TENON_CHECK((order >= 0 && order != HUGE_VAL) ||
                  reduced_length(self.sizes(), reduction_mask(dim, self.dim())) > 0,
              "expected elements along the reduced dimensions for a norm of order {}, got shape {}",
              ord, self.sizes());
  return sum_meta(self, dim, keepdim, toRealValueType(result));
}

void linalg_vector_norm_kernel(const Tensor& self, const Scalar& ord, OptionalIntArrayRef dim, bool,
                               Dtype, const Tensor& out) {
  const double order = ord.toDouble();
  Tensor terms = self;
  uint64_t mask = reduction_mask(dim, self.dim());
  if (self.is_complex() && order == 2) {
    terms = pairs_of(self);
    mask |= uint64_t{1} << self.dim();
  } else if (self.is_complex()) {
    terms = self.to(toComplexType(out.scalar_type())).abs();
  }
  reduce(reducer_for(order), accumulable(terms, out.scalar_type()), mask, out, {},
         {.parameter = order});
}

Tensor norm(const Tensor& self, const std::optional<Scalar>& p, IntArrayRef dim, bool keepdim,
            ScalarType dtype) {
  return tenon::linalg_vector_norm(self.to(dtype), p.value_or(2), dim, keepdim);
}

Tensor norm(const Tensor& self, const std::optional<Scalar>& p, IntArrayRef dim, bool keepdim) {
  return tenon::linalg_vector_norm(self, p.value_or(2), dim, keepdim);
}
Tensor norm(const Tensor& self, const std::optional<Scalar>& p, ScalarType dtype) {
  return native::norm(self, p, {}, false, dtype);
}
Tensor norm(const Tensor& self, const Scalar& p) { return tenon::linalg_vector_norm(self, p); }

Tensor linalg_norm(const Tensor& self, const std::optional<Scalar>& ord, OptionalIntArrayRef dim,
                   bool keepdim, Dtype dtype) {
  const int64_t count = dim ? std::ssize(*dim) : self.dim();
  TENON_CHECK(count == 1 || count == 2 || (!dim && !ord),
              "expected 1 or 2 dimensions to take the norm over, got {}", count);
  if (!ord || count == 1)
    return tenon::linalg_vector_norm(self, ord.value_or(2), dim, keepdim, dtype);
  return native::linalg_matrix_norm(self, *ord, given_or_first_two(self, dim), keepdim, dtype);
}

Tensor linalg_norm(const Tensor& self, std::string_view ord, OptionalIntArrayRef dim, bool keepdim,
                   Dtype dtype) {
  return native::linalg_matrix_norm(self, ord, given_or_first_two(self, dim), keepdim, dtype);
}

Tensor linalg_matrix_norm(const Tensor& self, const Scalar& ord, IntArrayRef dim, bool keepdim,
                          Dtype dtype) {
  check_matrix_dims(self, dim);
  const double order = ord.toDouble(), extreme = std::copysign(HUGE_VAL, order);
  if (std::abs(order) == 2) return spectral_norm(self, extreme, dim, keepdim, dtype);
  TENON_CHECK(std::abs(order) == 1 || std::isinf(order),
              "expected a matrix norm of order 1, 2 or inf, or the negative of one, got {}", order);
  // The norm is the largest absolute column sum, or for a negative order the smallest. An infinite
  // order takes the sums of the rows instead.
  const int64_t summed = std::isinf(order) ? 1 : 0;
  const Tensor sums = tenon::linalg_vector_norm(self, 1, dim[summed], /*keepdim=*/true, dtype);
  // Without any sums the result is 0. The 1-norm gives that, where the infinity norm would throw.
  const Tensor norms = tenon::linalg_vector_norm(sums, sums.numel() == 0 && order > 0 ? 1 : extreme,
                                                 dim[1 - summed], /*keepdim=*/true);
  return keepdim ? norms : norms.squeeze(dim);
}

Tensor linalg_matrix_norm(const Tensor& self, std::string_view ord, IntArrayRef dim, bool keepdim,
                          Dtype dtype) {
  check_matrix_dims(self, dim);
  if (ord == "nuc") return spectral_norm(self, 1, dim, keepdim, dtype);
  TENON_CHECK(ord == "fro", R"(expected ord to be "fro" or "nuc", got "{}")", ord);
  return tenon::linalg_vector_norm(self, 2, dim, keepdim, dtype);
}

Tensor nuclear_norm(const Tensor& self, IntArrayRef dim, bool keepdim) {
  return native::linalg_matrix_norm(self, std::string_view("nuc"), dim, keepdim, nullopt);
}
Tensor nuclear_norm(const Tensor& self, bool keepdim) {
  return native::nuclear_norm(self, given_or_first_two(self, nullopt), keepdim);
}

Tensor frobenius_norm(const Tensor& self, IntArrayRef dim, bool keepdim) {
  TENON_CHECK(dim.size() <= 2, "expected at most 2 dims, got {}", dim);
  return tenon::linalg_vector_norm(self, 2, dim, keepdim);
}

Tensor linalg__powsum(const Tensor& self, const Scalar& ord, OptionalIntArrayRef dim, bool keepdim,
                      Dtype dtype) {
  const ScalarType given = dtype.value_or(self.scalar_type());
  const Tensor wide = self.to(compute_dtype(given));
  const double order = ord.toDouble();
  // The norms of these two orders take one pass.
  const Tensor sums = order == 1 || order == 2
                          ? tenon::linalg_vector_norm(wide, ord, dim, keepdim).pow_(ord)
                          : wide.abs().pow_(ord).sum(dim, keepdim);
  return sums.to(toRealValueType(given));
}

Tensor renorm(const Tensor& self, const Scalar& p, int64_t dim, const Scalar& maxnorm) {
  TENON_CHECK(p.toDouble() > 0 && maxnorm.toDouble() >= 0,
              "expected a positive p and a maxnorm that is not negative, got {} and {}",
              p.toDouble(), maxnorm.toDouble());
  TENON_CHECK(self.dim() > 1, "expected at least 2 dimensions, got shape {}", self.sizes());
  Shape others;
  for (int64_t each = 0; each < self.dim(); ++each) {
    if (each != wrap_dim(dim, self.dim())) others.push_back(each);
  }
  const Tensor norms = tenon::linalg_vector_norm(self, p, IntArrayRef(others), /*keepdim=*/true,
                                                 compute_dtype(self.scalar_type()));
  const Tensor factors =
      tenon::where(norms.gt(maxnorm), norms.add(1e-7).reciprocal_().mul_(maxnorm), 1);
  return tenon::mul_out(self.new_empty(self.sizes()), self, factors);
}

}  // namespace tenon::native

// The trapezoidal rule.
#include <tenon/functions.h>

#include "autograd/recording.h"
#include "native/declarations.h"
#include "native/dispatch/entry.h"
#include "native/engines/complex_value.h"

namespace tenon::native {
namespace {

// Holds the strips between the neighbouring points of y.
class Strips {
 public:
  Strips(const Tensor& y, const Scalar& dx, int64_t dim)
      : dim_(from_the_end(y, dim)),
        y_(y),
        dx_(dx.toDouble()),
        dtype_(inexact_dtype(y.scalar_type())) {
    TENON_CHECK(!dx.isBoolean(), "expected a dx that is not a bool");
  }

  Strips(const Tensor& y, const Tensor& x, int64_t dim) : Strips(y, 1, dim) {
    TENON_CHECK(x.scalar_type() != kBool && x.dim() > 0,
                "expected an x with dimensions that is not bool, got {} of shape {}",
                x.scalar_type(), x.sizes());
    dtype_ = inexact_dtype(tenon::promote_types(y.scalar_type(), x.scalar_type()));
    if (x.dim() == 1) {
      TENON_CHECK(x.size(0) == y.size(dim), "expected an x for each of the {} points, got {}",
                  y.size(dim), x.size(0));
      Shape sizes(-dim_, 1);
      sizes[0] = x.size(0);
      x_ = x.view(sizes);
    } else {
      x_ = x;
      while (x_.dim() < y.dim()) x_ = x_.unsqueeze(0);
    }
    // A narrower difference would be rounded, or could wrap around.
    x_ = x_.to(is_floating_or_complex(x.scalar_type()) ? compute_dtype(x.scalar_type()) : kLong);
  }

  Tensor total() const {
    if (x_.defined() || y_.size(dim_) < 3) return areas(dtype_, /*sums=*/true).squeeze(dim_);
    // With an even spacing, each inner point counts once and each end by half.
    const ScalarType wide = compute_dtype(dtype_);
    const Tensor ends = y_.select(dim_, 0).to(wide).add(y_.select(dim_, -1));
    return y_.slice(dim_, 1, -1)
        .sum(dim_, /*keepdim=*/false, wide)
        .add_(ends, 0.5)
        .mul_(dx_)
        .to(dtype_);
  }

  Tensor running_totals() const {
    return areas(compute_dtype(dtype_), /*sums=*/false).cumsum(dim_).to(dtype_);
  }

 private:
  static int64_t from_the_end(const Tensor& y, int64_t dim) {
    TENON_CHECK(y.scalar_type() != kBool && y.dim() > 0,
                "expected a y with dimensions that is not bool, got {} of shape {}",
                y.scalar_type(), y.sizes());
    return wrap_dim(dim, y.dim()) - y.dim();
  }

  Tensor left(const Tensor& points) const { return points.slice(dim_, 0, -1); }
  Tensor right(const Tensor& points) const { return points.slice(dim_, 1); }

  Tensor areas(ScalarType dtype, bool sums) const {
    Shape shape(left(y_).sizes());
    // The widths are subtracted before the cast to floating point, which would round large
    // integers.
    const Tensor widths = x_.defined() ? right(x_).sub(left(x_)) : x_, lefts = left(y_),
                 rights = right(y_);
    TENON_CHECK(!x_.defined() || broadcast_into(shape, widths.sizes()),
                "expected x to broadcast with shape {}, got shape {}", y_.sizes(), x_.sizes());
    const int64_t dim = std::ssize(shape) + dim_;
    if (autograd::records(lefts, widths)) {
      const Tensor heights = lefts.to(compute_dtype(dtype_)).add(rights);
      const Tensor each = x_.defined() ? heights.mul(widths).div(2) : heights.mul(dx_ / 2);
      return (sums ? each.sum(dim, /*keepdim=*/true) : each).to(dtype);
    }
    KernelProgram program(shape, sums ? uint64_t{1} << dim : 0, toRealValueType(dtype_),
                          y_.device());
    const ComplexValue area =
        (load_complex(program, lefts) + load_complex(program, rights)) *
        (x_.defined() ? load_complex(program, widths) * ComplexValue(0.5) : ComplexValue(dx_ / 2));
    if (sums) shape[dim] = 1;
    Tensor out = y_.new_empty(shape, dtype);
    store_complex(program, out, sums ? row_sum(area) : area);
    program.run();
    return out;
  }

  int64_t dim_;
  Tensor y_, x_;
  double dx_;
  ScalarType dtype_;
};

}  // namespace

Tensor trapezoid(const Tensor& y, const Tensor& x, int64_t dim) {
  return Strips(y, x, dim).total();
}
Tensor trapezoid(const Tensor& y, const Scalar& dx, int64_t dim) {
  return Strips(y, dx, dim).total();
}
Tensor trapz(const Tensor& y, double dx, int64_t dim) { return Strips(y, dx, dim).total(); }

Tensor cumulative_trapezoid(const Tensor& y, const Tensor& x, int64_t dim) {
  return Strips(y, x, dim).running_totals();
}

Tensor cumulative_trapezoid(const Tensor& y, const Scalar& dx, int64_t dim) {
  return Strips(y, dx, dim).running_totals();
}

}  // namespace tenon::native

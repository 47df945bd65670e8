// Derivatives of sampled functions, from the parabola through three neighbouring samples.
#include <tenon/functions.h>
#include <tenon/tensor_operators.h>

#include <numeric>

#include "autograd/recording.h"
#include "native/declarations.h"
#include "native/dispatch/entry.h"
#include "native/engines/expression.h"

namespace tenon::native {
namespace {

// `step` is a number, or has the distances between neighbours along the last dimension of
// `samples`.
void differentiate(const Tensor& samples, const Tensor& step, int64_t edge_order,
                   const Tensor& out) {
  const ScalarType wide = compute_dtype(out.scalar_type());
  const auto from = [](const Tensor& tensor, int64_t start, int64_t length) {
    return tensor.dim() == 0 ? tensor : tensor.narrow(-1, start, length);
  };
  const auto rise = [&](int64_t start, int64_t length, int64_t distance) {
    return from(samples, start + distance, length).to(wide) - from(samples, start, length);
  };
  const auto slope = [&](int64_t start, int64_t length) {
    return rise(start, length, 1) / from(step, start, length);
  };
  // Returns the derivatives at the samples that follow these.
  const auto central = [&](int64_t start, int64_t length) {
    if (step.dim() == 0) return rise(start, length, 2).div_(step).mul_(0.5);
    const Tensor slopes = slope(start, length + 1), before = from(step, start, length),
                 after = from(step, start + 1, length);
    return (from(slopes, 0, length) * after + from(slopes, 1, length) * before) / (before + after);
  };
  const int64_t inner = samples.size(-1) - 2;
  if (step.dim() == 0 && !out.is_complex() && !autograd::records(samples)) {
    const Tensor left = from(samples, 0, inner), right = from(samples, 2, inner);
    Expression e(wide, out.scalar_type());
    ((e.input(right) - e.input(left)) / e.input(2 * step.item<double>()))
        .write_to(from(out, 1, inner));
  } else {
    from(out, 1, inner).copy_(central(0, inner));
  }
  // A parabola's mean slope between two points is the mean of its slopes at them.
  const auto edge = [&](int64_t place, int64_t interval, int64_t parabola) {
    const Tensor mean = slope(interval, 1);
    from(out, place, 1).copy_(edge_order == 1 ? mean : mean * 2 - central(parabola, 1));
  };
  edge(0, 0, 0);
  edge(inner + 1, inner, inner - 1);
}

// Each of `spacing` is a number, or the coordinates of the samples.
std::vector<Tensor> gradients(const Tensor& self, TensorList spacing, IntArrayRef dims,
                              int64_t edge_order) {
  TENON_CHECK(edge_order == 1 || edge_order == 2, "expected an edge_order of 1 or 2, got {}",
              edge_order);
  TENON_CHECK(spacing.size() == dims.size(), "expected a spacing for each of dims {}, got {}", dims,
              spacing.size());
  dim_mask(dims, self.dim());
  std::vector<Tensor> results;
  for (size_t i = 0; i < dims.size(); ++i) {
    const int64_t dim = dims[i];
    const bool is_number = impl(spacing[i]).wrapped_number;
    TENON_CHECK(self.size(dim) > edge_order,
                "expected more than {} samples along dim {}, got shape {}", edge_order, dim,
                self.sizes());
    TENON_CHECK(is_number || spacing[i].sizes() == IntArrayRef(self.size(dim)),
                "expected a spacing of shape [{}], got {}", self.size(dim), spacing[i].sizes());
    const ScalarType dtype = inexact_dtype(native::result_type(self, spacing[i])),
                     wide = compute_dtype(dtype);
    const Tensor step = is_number ? spacing[i] : spacing[i].to(wide).diff();
    const Tensor& out = results.emplace_back(tenon::empty_like(self, dtype));
    differentiate(self.to(dtype).movedim(dim, -1), step, edge_order, out.movedim(dim, -1));
  }
  return results;
}

Shape one_or_all(const Tensor& self, std::optional<int64_t> dim) {
  Shape dims(dim ? 1 : self.dim(), 0);
  std::iota(dims.begin(), dims.end(), dim.value_or(0));
  return dims;
}

}  // namespace

std::vector<Tensor> gradient(const Tensor& self, TensorList spacing, IntArrayRef dim,
                             int64_t edge_order) {
  return gradients(self, spacing, dim, edge_order);
}

std::vector<Tensor> gradient(const Tensor& self, ArrayRef<Scalar> spacing, IntArrayRef dim,
                             int64_t edge_order) {
  std::vector<Tensor> numbers;
  for (const Scalar& number : spacing) numbers.push_back(wrapped_scalar_tensor(number));
  return gradients(self, numbers, dim, edge_order);
}

std::vector<Tensor> gradient(const Tensor& self, const Scalar& spacing, IntArrayRef dim,
                             int64_t edge_order) {
  return gradients(self, std::vector(dim.size(), wrapped_scalar_tensor(spacing)), dim, edge_order);
}

std::vector<Tensor> gradient(const Tensor& self, IntArrayRef dim, int64_t edge_order) {
  return native::gradient(self, Scalar(1), dim, edge_order);
}

std::vector<Tensor> gradient(const Tensor& self, TensorList spacing, std::optional<int64_t> dim,
                             int64_t edge_order) {
  return gradients(self, spacing, one_or_all(self, dim), edge_order);
}

std::vector<Tensor> gradient(const Tensor& self, ArrayRef<Scalar> spacing,
                             std::optional<int64_t> dim, int64_t edge_order) {
  return native::gradient(self, spacing, IntArrayRef(one_or_all(self, dim)), edge_order);
}

std::vector<Tensor> gradient(const Tensor& self, const std::optional<Scalar>& spacing,
                             std::optional<int64_t> dim, int64_t edge_order) {
  return native::gradient(self, spacing.value_or(1), IntArrayRef(one_or_all(self, dim)),
                          edge_order);
}

}  // namespace tenon::native

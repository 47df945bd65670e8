#include "native/ops/linalg/matrices.h"

namespace tenon::native {

void check_matrices(const char* name, const Tensor& matrices) {
  TENON_CHECK(matrices.dim() >= 2, "expected {} to be a matrix or a batch of them, got shape {}",
              name, matrices.sizes());
}

void check_square(const char* name, const Tensor& matrices) {
  TENON_CHECK(matrices.dim() >= 2 && matrices.size(-1) == matrices.size(-2),
              "expected {} to be a square matrix or a batch of them, got shape {}", name,
              matrices.sizes());
}

Shape solution_shape(const Tensor& a, const Tensor& b, bool left) {
  check_square("the matrix", a);
  check_matrices("the right-hand side", b);
  check_same_dtype("a right-hand side", b, "the matrix", a);
  Shape shape = batch_with(b);
  TENON_CHECK(b.size(left ? -2 : -1) == a.size(-1) && broadcast_into(shape, batch_with(a)),
              "expected a right-hand side that fits matrices of shape {} in {}, got shape {}",
              a.sizes(), left ? "AX = B" : "XA = B", b.sizes());
  shape.append({b.size(-2), b.size(-1)});
  return shape;
}

bool holds_vectors(const Tensor& a, const Tensor& b) {
  return b.dim() == 1 || (a.dim() > 0 && b.sizes() == a.sizes().slice(0, a.dim() - 1));
}

Shape batch_with(const Tensor& matrices, IntArrayRef last) {
  Shape shape(matrices.sizes().slice(0, matrices.dim() - 2));
  shape.append(last);
  return shape;
}

Tensor new_matrices(const Tensor& like, IntArrayRef shape) {
  Shape transposed(shape);
  std::swap(transposed[shape.size() - 2], transposed.back());
  return like.new_empty(transposed).mT();
}

Tensor new_identities(const Tensor& like, IntArrayRef shape) {
  Tensor identities = new_matrices(like, shape).zero_();
  identities.diagonal(0, -2, -1).fill_(1);
  return identities;
}

bool are_small(const Tensor& matrices) {
  const int64_t n = matrices.size(-1);
  return !matrices.is_complex() && n == matrices.size(-2) && n >= 2 && n <= 4;
}

Tensor flat_batch(const Tensor& tensor, int64_t rank) {
  if (!tensor.defined()) return tensor;
  return tensor.dim() == rank ? tensor.unsqueeze(0) : tensor.flatten(0, -rank - 1);
}

void check_info(const Tensor& info, Failure failure) {
  if (info.is_meta() || !info.any().item<bool>()) return;
  const Tensor codes = info.cpu().reshape(-1);
  const auto first = codes.nonzero()[0].item<int64_t>(), code = codes[first].item<int64_t>();
  const std::string matrix =
      info.dim() == 0 ? "the matrix" : fmt::format("matrix {} of the batch", first);
  switch (failure) {
    case Failure::kSingular:
      fail("{} is singular: element {} of its factor's diagonal is zero", matrix, code);
    case Failure::kZeroPivot:
      fail("{} has a zero as pivot {}, so its factors cannot solve a system", matrix, code);
    case Failure::kIndefinite:
      fail("{} is not positive-definite: its leading minor of order {} is not positive", matrix,
           code);
    case Failure::kNotFinite: fail("{} has an element that is NaN or infinite", matrix);
  }
}

void check_finite(const Tensor& matrices) {
  check_info(matrices.isfinite().all({-2, -1}).logical_not_(), Failure::kNotFinite);
}

void linalg_check_errors(const Tensor& info, std::string_view api_name, bool) {
  const auto names = [&](std::string_view word) {
    return api_name.find(word) != std::string_view::npos;
  };
  check_info(info, names("cholesky")                ? Failure::kIndefinite
                   : names("inv") || names("solve") ? Failure::kSingular
                   : names("factor")                ? Failure::kZeroPivot
                                                    : Failure::kNotFinite);
}

}  // namespace tenon::native

// Powers and exponentials of matrices, and the inverses of tensors that stand for matrices.
#include <cmath>

#include "native/ops/linalg/matrices.h"

namespace tenon::native {
namespace {

// Sums Taylor's series for matrices whose norm is at most 1. It is a polynomial in the fourth
// power, whose coefficients combine the lower powers (Paterson and Stockmeyer, 1973).
Tensor exponential_series(const Tensor& a) {
  const int degree = toRealValueType(a.scalar_type()) == kDouble ? 20 : 12;
  const auto coefficient = [](int power) { return 1 / std::tgamma(power + 1); };
  const Tensor square = a.matmul(a), cube = square.matmul(a), fourth = square.matmul(square);
  Tensor sum = fourth.mul(coefficient(degree));
  for (int power = degree - 4;; power -= 4) {
    sum.add_(cube, coefficient(power + 3))
        .add_(square, coefficient(power + 2))
        .add_(a, coefficient(power + 1));
    sum.diagonal(0, -2, -1).add_(coefficient(power));
    if (power == 0) return sum;
    sum = sum.matmul(fourth);
  }
}

}  // namespace

Tensor linalg_matrix_power(const Tensor& self, int64_t n) {
  check_square("self", self);
  if (n == 0) return new_identities(self, self.sizes()).mT();
  Tensor power = n < 0 ? tenon::linalg_inv(self) : self, result;
  for (uint64_t left = n < 0 ? -static_cast<uint64_t>(n) : n;; power = power.matmul(power)) {
    if (left % 2 == 1) result = result.defined() ? result.matmul(power) : power;
    if ((left /= 2) == 0) return n == 1 ? self.clone(MemoryFormat::Contiguous) : result;
  }
}

// Each matrix is halved until its norm is at most 1, and its exponential is squared as often.
Tensor linalg_matrix_exp(const Tensor& self) {
  check_square("self", self);
  if (self.size(-1) <= 1 || self.numel() == 0 || self.is_meta()) return self.contiguous().exp();
  const Tensor a = widened(self);
  const Tensor halvings = tenon::linalg_matrix_norm(a, 1, {-2, -1}, /*keepdim=*/true)
                              .log2_()
                              .ceil_()
                              .nan_to_num_(0, 0, 0)
                              .clamp_min_(0);
  Tensor result = exponential_series(a.mul(halvings.neg().exp2_()));
  const auto [fewest, most] = halvings.cpu().aminmax();
  for (int64_t done = 0; done < most.item<int64_t>(); ++done) {
    const Tensor square = result.matmul(result);
    result =
        done < fewest.item<int64_t>() ? square : tenon::where(halvings.gt(done), square, result);
  }
  return result.to(self.scalar_type());
}

Tensor linalg_tensorinv(const Tensor& self, int64_t ind) {
  TENON_CHECK(ind > 0 && ind <= self.dim() &&
                  product(self.sizes().slice(0, ind)) == product(self.sizes().slice(ind)),
              "expected an ind that splits shape {} into two parts of equal size, got {}",
              self.sizes(), ind);
  Shape shape(self.sizes().slice(ind));
  const int64_t size = product(shape);
  shape.append(self.sizes().slice(0, ind));
  return tenon::linalg_inv(self.reshape({size, size})).reshape(shape);
}

Tensor linalg_tensorsolve(const Tensor& self, const Tensor& other, OptionalIntArrayRef dims) {
  Shape last;
  for (int64_t dim = dims ? -std::ssize(*dims) : 0; dim < 0; ++dim) last.push_back(dim);
  const Tensor a = dims ? self.movedim(*dims, last) : self;
  const int64_t size = other.numel();
  TENON_CHECK(other.dim() <= a.dim() && product(a.sizes().slice(other.dim())) == size &&
                  a.numel() == size * size,
              "expected a self that maps as many unknowns to other of shape {}, got shape {}",
              other.sizes(), a.sizes());
  return tenon::linalg_solve(a.reshape({size, size}), other.reshape(size), /*left=*/true)
      .view(a.sizes().slice(other.dim()));
}

Tensor chain_matmul(TensorList matrices) {
  for (const Tensor& matrix : matrices)
    TENON_CHECK(matrix.dim() == 2, "expected matrices, got shape {}", matrix.sizes());
  return matrices.size() == 1 ? matrices[0].clone() : tenon::linalg_multi_dot(matrices);
}

}  // namespace tenon::native

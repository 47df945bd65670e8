// Products that sum nothing.
#include <tenon/functions.h>

#include "core/os/compiler.h"
#include "native/declarations.h"
#include "native/dispatch/entry.h"
#include "native/engines/expression.h"

namespace tenon::native {

Tensor addr(const Tensor& self, const Tensor& vec1, const Tensor& vec2, const Scalar& beta,
            const Scalar& alpha) {
  TENON_CHECK(vec1.dim() == 1 && vec2.dim() == 1, "expected two vectors, got shapes {} and {}",
              vec1.sizes(), vec2.sizes());
  const Shape shape{vec1.size(0), vec2.size(0)};
  TENON_CHECK(broadcasts_to(self.sizes(), shape),
              "expected self to broadcast to shape {}, got shape {}", shape, self.sizes());
  const ScalarType dtype = tenon::promote_types(self.scalar_type(), tenon::result_type(vec1, vec2));
  for (const Scalar& factor : {beta, alpha}) {
    TENON_CHECK((!factor.isBoolean() || dtype == kBool) &&
                    (factor.isIntegral(/*include_bool=*/true) || canCast(factor.type(), dtype)),
                "expected beta and alpha to suit the dtype {}, got one of {}", dtype,
                factor.type());
  }
  const Tensor column = vec1.unsqueeze(1);
  Tensor out = vec1.new_empty(shape, dtype);
  Expression e(dtype);
  const auto scaled = [&](const Tensor& tensor, const Scalar& factor) {
    return factor.equal(1) ? e.input(tensor) : e.input(factor) * e.input(tensor);
  };
  const Term product = scaled(column, alpha) * e.input(vec2);
  (beta.equal(0) ? product : scaled(self, beta) + product).write_to(out);
  return out;
}

Tensor kron(const Tensor& self, const Tensor& other) {
  Shape left, right, both, sizes;
  for (int64_t dim = -std::max(self.dim(), other.dim()); dim < 0; ++dim) {
    const int64_t outer = -dim <= self.dim() ? self.size(dim) : 1,
                  inner = -dim <= other.dim() ? other.size(dim) : 1;
    for (const int64_t size : {outer, int64_t{1}}) left.push_back(size);
    for (const int64_t size : {int64_t{1}, inner}) right.push_back(size);
    for (const int64_t size : {outer, inner}) both.push_back(size);
    sizes.push_back(0);
    TENON_CHECK(!multiply_overflows(outer, inner, sizes.back()),
                "expected sizes whose product fits in 64 bits, got {} and {}", outer, inner);
  }
  const Tensor out = self.new_empty(both, tenon::result_type(self.view(left), other.view(right)));
  // The inner loop would be only as long as a row of `other`. Expanding both operands to the
  // result's width makes it longer, which pays if the copies are much smaller than the result.
  const auto spread = [&](const Tensor& operand, Shape shape) {
    Tensor view = operand.view(shape);
    if (shape.empty()) return view;
    std::copy(both.end() - 2, both.end(), shape.end() - 2);
    const Tensor wide = view.expand(shape);
    return wide.numel() <= out.numel() / 4 ? wide.contiguous() : wide;
  };
  return tenon::mul_out(out, spread(self, left), spread(other, right)).view(sizes);
}

Tensor linalg_vander(const Tensor& x, std::optional<int64_t> N) {
  const Tensor bases = tenon::atleast_1d(x);
  const int64_t powers = N.value_or(bases.size(-1));
  TENON_CHECK(powers > 1, "expected an N above 1, got {}", powers);
  Shape sizes(bases.sizes());
  sizes.push_back(powers);
  const Tensor factors = bases.unsqueeze(-1).expand(sizes).clone(MemoryFormat::Contiguous);
  factors.select(-1, 0).fill_(1);
  return factors.cumprod(-1);
}

}  // namespace tenon::native

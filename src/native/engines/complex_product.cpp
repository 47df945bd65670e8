// A complex matrix product as one real product of the same cost. The rows of the first factor and
// of the result are read as real rows of twice the length. Each element x + iy of the second factor
// becomes the block [[x, y], [-y, x]].
#include <tenon/functions.h>

#include "native/engines/complex_views.h"
#include "native/engines/expression.h"
#include "native/engines/gemm_routing.h"

namespace tenon::native {
namespace {

bool has_dense_rows(const Tensor& matrix) { return matrix.size(-1) <= 1 || matrix.stride(-1) == 1; }

// `out` has dense rows, and is not conjugated.
void multiply_pairs(const Tensor& out, const Tensor& a, const Tensor& b) {
  Shape shape(b.sizes());
  shape.insert(b.dim() - 1, 2);
  const Tensor blocks = b.new_empty(shape);
  blocks.select(-2, 0).copy_(b);
  // The memory of a conjugated factor holds the negatives of its imaginary parts.
  const Tensor rows = has_dense_rows(a) ? a : a.contiguous();
  tenon::mul_out(blocks.select(-2, 1), blocks.select(-2, 0),
                 Complex(0., rows.is_conj() ? -1. : 1.));
  multiply_into(pairs_of(out).flatten(-2), pairs_of(rows).flatten(-2),
                pairs_of(blocks.flatten(-3, -2)).flatten(-2));
}

// The second factor is the one that grows, so a much larger one takes the other's place.
void multiply(const Tensor& out, const Tensor& a, const Tensor& b) {
  if (4 * a.numel() >= b.numel()) return multiply_pairs(out, a, b);
  if (!has_dense_rows(b.mT())) {
    // The rows of the first factor's real parts and of its imaginary parts each multiply the pairs.
    const Tensor parts = pairs_of(resolved(a)).movedim(-1, -3).flatten(-3, -2);
    Shape shape(out.sizes());
    shape.insert(out.dim() - 2, 2);
    const Tensor products = out.new_empty(shape), rows = b.contiguous();
    multiply_into(pairs_of(products.flatten(-3, -2)).flatten(-2), parts,
                  pairs_of(rows).flatten(-2));
    const Tensor seen = rows.is_conj() ? conjugated(products) : products;
    tenon::add_out(out, seen.select(-3, 0), seen.select(-3, 1), Complex(0., 1.));
    return;
  }
  const Tensor transposed = out.new_empty(out.mT().sizes());
  multiply_pairs(transposed, b.mT(), a.mT());
  out.copy_(transposed.mT());
}

}  // namespace

void multiply_complex_into(const Tensor& out, const Tensor& a, const Tensor& b,
                           const ProductOptions& options) {
  TENON_CHECK(options.activation == Activation::kNone, "expected real matrices for an activation");
  const bool accumulates = options.beta.toBool();
  const Tensor product = accumulates ? out.new_empty(out.sizes()) : out;
  options.alpha.toBool() ? multiply(product, a, b) : void(product.zero_());
  if (accumulates) {
    const Tensor& addend = options.addend.defined() ? options.addend : out;
    Expression e(out.scalar_type());
    (e.input(options.beta) * e.input(addend) + e.input(options.alpha) * e.input(product))
        .write_to(out);
  } else if (!options.alpha.equal(1)) {
    out.mul_(options.alpha);
  }
  if (options.bias.defined()) out.add_(options.bias);
}

}  // namespace tenon::native

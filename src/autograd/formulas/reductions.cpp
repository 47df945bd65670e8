// Gradients of reductions, scans and distances.
#include "autograd/formulas/formulas.h"

namespace tenon::autograd {
namespace {

// Moves the elements `steps` places along a dimension, and fills the gap.
Tensor shifted(const Tensor& x, int64_t dim, int64_t steps, const Scalar& fill) {
  Shape amounts(2 * (x.dim() - wrap_dim(dim, x.dim())), 0);
  amounts[amounts.size() - 2] = steps;
  amounts.back() = -steps;
  return tenon::constant_pad_nd(x, amounts, fill);
}

// Solves s[i] = terms[i] + factors[i] * s[i + 1] by doubling. It never divides, so zeros among the
// factors do no harm, at any order.
Tensor summed_from_end(Tensor terms, Tensor factors, int64_t dim) {
  for (int64_t reach = 1; reach < terms.size(dim); reach *= 2) {
    terms = terms + factors * shifted(terms, dim, -reach, 0);
    factors = factors * shifted(factors, dim, -reach, 0);
  }
  return terms;
}

bool is_trivial_scan(const Tensor& x, int64_t dim) {
  return x.dim() == 0 || x.numel() == 0 || x.size(dim) == 1;
}

}  // namespace

Reduced::Reduced(IntArrayRef sizes, OptionalIntArrayRef dims) : sizes_(sizes), kept_(sizes) {
  const int64_t rank = std::ssize(sizes);
  const uint64_t mask = dims && !dims->empty() ? dim_mask(*dims, rank) : ~uint64_t{0};
  for (int64_t dim = 0; dim < rank; ++dim) {
    if (has_dim(mask, dim)) count_ *= std::exchange(kept_[dim], 1);
  }
}

Shape all_or(std::optional<int64_t> dim) { return dim ? Shape{*dim} : Shape(); }

Tensor shared_among_equals(const Tensor& grad, const Tensor& x, OptionalIntArrayRef dims,
                           const Tensor& result) {
  const Reduced reduction(x.sizes(), dims);
  const Tensor value = reduction.kept(result), wins = (x == value) | (x.isnan() & value.isnan());
  return only_where(wins, reduction.kept(grad) / wins.sum(dims, /*keepdim=*/true));
}

Tensor product_of_others(const Tensor& x, int64_t dim) {
  if (is_trivial_scan(x, dim)) return x.pow(0);
  const auto of_earlier = [&](const Tensor& factors) {
    return shifted(factors, dim, 1, 1).cumprod(dim);
  };
  return of_earlier(x) * of_earlier(x.flip(dim)).flip(dim);
}

Tensor variance_gradient(const Tensor& grad, const Tensor& x, OptionalIntArrayRef dims,
                         const std::optional<Scalar>& correction) {
  const Reduced reduction(x.sizes(), dims);
  const double freedom = static_cast<double>(reduction.count()) - correction.value_or(1).toDouble();
  return reduction.kept(grad) * (2 / std::max(freedom, 0.)) * (x - x.mean(dims, /*keepdim=*/true));
}

Tensor norm_gradient(const Tensor& grad, const Tensor& x, double p, OptionalIntArrayRef dims,
                     const Tensor& norm) {
  if (p == 0) return tenon::zeros_like(x);
  const Reduced reduction(x.sizes(), dims);
  if (p == 1) return reduction.kept(grad) * x.sgn();
  if (std::isinf(p))
    return shared_among_equals(grad, x.abs().to(norm.scalar_type()), dims, norm) * x.sgn();
  const Tensor scale = inverse_or_zero(reduction.kept(norm));
  if (p == 2) return x * (reduction.kept(grad) * scale);
  const Tensor is_flat = (x == 0) | (scale == 0);
  const Tensor slope = (x.abs() * scale).masked_fill(is_flat, 1).pow(p - 1);
  return except_where(is_flat, reduction.kept(grad) * slope * x.sgn());
}

Tensor cumprod_gradient(const Tensor& grad, const Tensor& x, int64_t dim, const Tensor& result) {
  if (is_trivial_scan(x, dim)) return grad;
  return times(summed_from_end(grad, shifted(x, dim, -1, 0).conj(), dim),
               shifted(result, dim, 1, 1));
}

Tensor logcumsumexp_gradient(const Tensor& grad, const Tensor& x, int64_t dim,
                             const Tensor& result) {
  if (is_trivial_scan(x, dim)) return grad;
  // A sum of no weight yet has a logarithm of minus infinity, and passes nothing back.
  const Tensor is_empty = tenon::real(result).isneginf(), level = result.masked_fill(is_empty, 0);
  const int64_t last = x.size(dim) - 1;
  const Tensor next = tenon::cat({level.slice(dim, 1), level.slice(dim, last)}, dim);
  const Tensor factors = except_where(is_empty, except_where(is_empty, level - next).exp());
  return times(summed_from_end(grad, factors.conj(), dim), (x - level).exp());
}

Tensor distance_gradient(const Tensor& grad, const Tensor& own, const Tensor& other, double p,
                         const Tensor& distances) {
  if (p == 2) {
    const Tensor weights = grad * inverse_or_zero(distances);
    return own * weights.sum(-1, /*keepdim=*/true) - weights.matmul(other);
  }
  return norm_gradient(grad, own.unsqueeze(-2) - other.unsqueeze(-3), p, -1, distances).sum(-2);
}

Tensor distances_of_pairs(const Tensor& rows, double p) {
  TENON_CHECK(rows.dim() == 2 && p >= 0,
              "expected a matrix and a p of at least 0, got shape {} and {}", rows.sizes(), p);
  const Tensor pairs =
      tenon::triu_indices(rows.size(0), rows.size(0), 1, rows.options().dtype(kLong));
  return tenon::cdist(rows, rows, p, /*compute_mode=*/2).take(pairs[0] * rows.size(0) + pairs[1]);
}

Tensor cosine_between(const Tensor& a, const Tensor& b, int64_t dim, double eps) {
  const std::vector<Tensor> both = tenon::broadcast_tensors({a, b});
  const auto unit = [&](const Tensor& x) {
    const Tensor norm = tenon::linalg_vector_norm(x, 2, dim, /*keepdim=*/true);
    // As in ATen, the lower bound changes a norm's value but not its gradient.
    return x / (norm + (norm.clamp_min(eps) - norm).detach());
  };
  return (unit(both[0]) * unit(both[1])).sum(dim);
}

Tensor norm_except(const Tensor& v, int64_t dim) {
  if (dim == -1) return v.norm();
  Shape others;
  for (int64_t each = 0; each < v.dim(); ++each) {
    if (each != wrap_dim(dim, v.dim())) others.push_back(each);
  }
  return others.empty() ? v.abs()
                        : tenon::linalg_vector_norm(v, 2, IntArrayRef(others), /*keepdim=*/true);
}

}  // namespace tenon::autograd

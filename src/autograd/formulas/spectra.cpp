// Gradients of eigenvalues, singular values and what follows from them.
#include "autograd/formulas/formulas.h"

namespace tenon::autograd {
namespace {

// Element (i, j) is values[j] - values[i], and the diagonal holds ones.
Tensor gaps_between(const Tensor& values) {
  return values.unsqueeze(-2) - values.unsqueeze(-1) +
         tenon::eye(values.size(-1), values.options());
}

Tensor off_diagonal(const Tensor& a) { return a.tril(-1) + a.triu(1); }

// Returns the diagonal matrices of a gradient, which is undefined for an unused result.
Tensor diagonal_of(const Tensor& grad, const Tensor& like) {
  return (grad.defined() ? grad : tenon::zeros_like(like)).diag_embed();
}

}  // namespace

Tensor eigh_gradient(const std::vector<Tensor>& grads, const Tensor& values,
                     const Tensor& vectors) {
  Tensor inner = diagonal_of(grads[0], values).to(vectors.scalar_type());
  if (grads[1].defined()) {
    const Tensor turn = vectors.mH().matmul(grads[1]);
    inner = inner + off_diagonal((turn - turn.mH()) / (gaps_between(values) * 2));
  }
  return vectors.matmul(inner).matmul(vectors.mH());
}

Tensor eig_gradient(const std::vector<Tensor>& grads, const Tensor& values, const Tensor& vectors) {
  Tensor inner = diagonal_of(grads[0], values);
  if (grads[1].defined()) {
    // The vectors keep a norm of 1, so their gradients lose the part along each of them.
    const Tensor turn = vectors.mH().matmul(grads[1]);
    const Tensor along = vectors * tenon::real(turn.diagonal(0, -2, -1)).unsqueeze(-2);
    inner = inner + off_diagonal(over(turn - vectors.mH().matmul(along), gaps_between(values)));
  }
  return std::get<0>(tenon::linalg_solve_ex(vectors.mH(), inner.matmul(vectors.mH())));
}

// The further vectors of a full decomposition are arbitrary, so their gradients are left out.
Tensor svd_gradient(const std::vector<Tensor>& grads, const Tensor& full_u, const Tensor& values,
                    const Tensor& full_vh) {
  const int64_t k = values.size(-1);
  const Tensor u = full_u.narrow(-1, 0, k), v = full_vh.narrow(-2, 0, k).mH();
  const Tensor in_columns = values.unsqueeze(-2), gaps = gaps_between(values * values);
  Tensor inner = diagonal_of(grads[1], values).to(u.scalar_type()), outer = u.new_zeros({});
  // This returns what the vectors of one side add to the two parts, as if they were the left ones.
  const auto of_side = [&](const Tensor& vectors, const Tensor& grad) {
    const Tensor turn = vectors.mH().matmul(grad), skew = turn - turn.mH();
    Tensor within = off_diagonal(skew * in_columns / gaps);
    if (skew.is_complex()) within = within + (skew.diagonal(0, -2, -1) / (values * 4)).diag_embed();
    const bool has_more = vectors.size(-2) > k;
    return std::pair(
        within, has_more ? (grad - vectors.matmul(turn)) / in_columns : tenon::zeros_like(grad));
  };
  if (grads[0].defined()) {
    const auto [within, beyond] = of_side(u, grads[0].narrow(-1, 0, k));
    inner = inner + within;
    outer = outer + beyond.matmul(v.mH());
  }
  if (grads[2].defined()) {
    const auto [within, beyond] = of_side(v, grads[2].narrow(-2, 0, k).mH());
    inner = inner + within.mH();
    outer = outer + u.matmul(beyond.mH());
  }
  return u.matmul(inner).matmul(v.mH()) + outer;
}

TensorTriple older_svd(const Tensor& a, bool is_reduced, bool has_vectors) {
  const auto [u, values, vh] = tenon::linalg_svd(a, !is_reduced || !has_vectors);
  if (has_vectors) return {u, values, vh.mH().resolve_conj()};
  return {tenon::zeros_like(u), values, tenon::zeros_like(vh)};
}

Tensor pinv_gradient(const Tensor& grad, const Tensor& a, const Tensor& inverse) {
  const Tensor adjoint = inverse.mH();
  const Tensor left = grad.mH().matmul(inverse).matmul(adjoint),
               right = adjoint.matmul(inverse).matmul(grad.mH());
  return left - a.matmul(inverse.matmul(left)) + right - right.matmul(inverse).matmul(a) -
         adjoint.matmul(grad).matmul(adjoint);
}

TensorPair lstsq_gradients(const std::vector<Tensor>& grads, const Tensor& a, const Tensor& b,
                           const Tensor& x) {
  TENON_CHECK(!grads[3].defined() || grads[3].numel() == 0,
              "linalg_lstsq's singular values have no gradient; use linalg_svdvals");
  const bool has_vectors = b.dim() == a.dim() - 1;
  const auto as_matrices = [&](const Tensor& each) {
    return has_vectors ? each.unsqueeze(-1) : each;
  };
  const Tensor sides = as_matrices(b), solution = as_matrices(x);
  Tensor of_a = tenon::zeros_like(a), of_b = tenon::zeros_like(sides);
  if (grads[0].defined()) {
    const Tensor inverse = tenon::linalg_pinv(a), grad = as_matrices(grads[0]);
    of_a = of_a + pinv_gradient(grad.matmul(sides.mH()), a, inverse);
    of_b = of_b + inverse.mH().matmul(grad);
  }
  if (grads[1].defined() && grads[1].numel() > 0) {
    const Tensor errors = (a.matmul(solution) - sides) * grads[1].unsqueeze(-2) * 2;
    of_a = of_a + errors.matmul(solution.mH());
    of_b = of_b - errors;
  }
  return {of_a, has_vectors ? of_b.squeeze(-1) : of_b};
}

}  // namespace tenon::autograd

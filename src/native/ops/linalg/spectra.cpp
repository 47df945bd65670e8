// Eigenvalues and singular values, with their vectors.
#include "native/engines/each.h"
#include "native/engines/lapack.h"
#include "native/ops/linalg/matrices.h"
#include "native/portable/small_matrices.h"

namespace tenon::native {
namespace {

TensorPair decompose_general(const Tensor& self, bool has_vectors) {
  check_square("self", self);
  check_finite(self);
  const Tensor values =
      self.new_empty(batch_with(self, self.size(-1)), toComplexType(self.scalar_type()));
  const Tensor vectors = has_vectors ? new_matrices(values, self.sizes()) : Tensor();
  lapack::decompose_general(column_major_copy(self), values, vectors);
  return {values, vectors};
}

}  // namespace

TensorPair decompose_hermitian(const Tensor& A, std::string_view UPLO, bool compute_v) {
  check_square("self", A);
  const bool upper = UPLO == "U" || UPLO == "u";
  TENON_CHECK(upper || UPLO == "L" || UPLO == "l", R"(expected UPLO to be "L" or "U", got "{}")",
              UPLO);
  const Tensor values = A.new_empty(batch_with(A, A.size(-1)), toRealValueType(A.scalar_type()));
  Tensor vectors;
  if (are_small(A)) {
    if (compute_v) vectors = new_matrices(A, A.sizes());
    const Tensor lower = flat_batch(upper ? A.mT() : A, 2), info = A.new_empty(batch_with(A), kInt);
    Each each(A);
    each.run(kernel::SmallEigh{each.view<3>(lower), each.view<3>(flat_batch(vectors, 2)),
                               each.view<2>(flat_batch(values, 1)), each.view<1>(info.view(-1))},
             {lower.size(0)}, {static_cast<int>(A.size(-1))}, {.cost = 1024});
    check_info(info, Failure::kNotFinite);
  } else {
    vectors = (upper ? A.mT().tril() : A.mT().triu()).mT();
    check_finite(vectors);
    solvers::decompose_hermitian(vectors, upper, compute_v, values);
  }
  return {values, compute_v ? vectors : A.new_empty(0)};
}

TensorPair linalg_eigh(const Tensor& self, std::string_view UPLO) {
  return decompose_hermitian(self, UPLO, /*compute_v=*/true);
}

Tensor linalg_eigvalsh(const Tensor& self, std::string_view UPLO) {
  return std::get<0>(decompose_hermitian(self, UPLO, /*compute_v=*/false));
}

TensorPair linalg_eig(const Tensor& self) { return decompose_general(self, /*has_vectors=*/true); }
Tensor linalg_eigvals(const Tensor& self) {
  return std::get<0>(decompose_general(self, /*has_vectors=*/false));
}

TensorTriple decompose_singular(const Tensor& A, bool full_matrices, bool compute_uv,
                                std::optional<std::string_view> driver) {
  check_matrices("A", A);
  TENON_CHECK(
      !driver || (A.is_cuda() && (driver == "gesvd" || driver == "gesvdj" || driver == "gesvda")),
      R"(expected no driver, or on CUDA "gesvd", "gesvdj" or "gesvda", got "{}")", *driver);
  check_finite(A);
  const int64_t m = A.size(-2), n = A.size(-1), k = std::min(m, n);
  const Tensor values = A.new_empty(batch_with(A, k), toRealValueType(A.scalar_type()));
  if (!compute_uv) {
    solvers::decompose_singular(column_major_copy(A), {}, values, {});
    return {A.new_empty(0), values, A.new_empty(0)};
  }
  const auto make = k == 0 ? new_identities : new_matrices;
  const Tensor u = make(A, batch_with(A, {m, full_matrices ? m : k})),
               vh = make(A, batch_with(A, {full_matrices ? n : k, n}));
  solvers::decompose_singular(column_major_copy(A), u, values, vh);
  return {u, values, vh};
}

TensorTriple linalg_svd(const Tensor& A, bool full_matrices,
                        std::optional<std::string_view> driver) {
  return decompose_singular(A, full_matrices, /*compute_uv=*/true, driver);
}

Tensor linalg_svdvals(const Tensor& A, std::optional<std::string_view> driver) {
  return std::get<1>(decompose_singular(A, /*full_matrices=*/false, /*compute_uv=*/false, driver));
}

TensorTriple svd(const Tensor& self, bool some, bool compute_uv) {
  const auto [u, values, vh] = decompose_singular(self, !some, compute_uv, nullopt);
  if (compute_uv) return {u, values, vh.mH().resolve_conj()};
  const int64_t m = self.size(-2), n = self.size(-1);
  return {self.new_zeros(batch_with(self, {m, m})), values,
          self.new_zeros(batch_with(self, {n, n})).mT()};
}

}  // namespace tenon::native

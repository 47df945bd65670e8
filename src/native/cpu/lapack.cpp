#include "native/engines/lapack.h"

#include <tenon/functions.h>

#include "native/cpu/lapack_calls.h"

namespace tenon::native::lapack {

TENON_LAPACK_ROUTINE(getrf, getrf, getrf)
TENON_LAPACK_ROUTINE(potrf, potrf, potrf)
TENON_LAPACK_ROUTINE(sytrf, sytrf, sytrf)
TENON_LAPACK_ROUTINE(hetrf, sytrf, hetrf)
TENON_LAPACK_ROUTINE(sytrs, sytrs, sytrs)
TENON_LAPACK_ROUTINE(hetrs, sytrs, hetrs)
TENON_LAPACK_ROUTINE(geqrf, geqrf, geqrf)
TENON_LAPACK_ROUTINE(ungqr, orgqr, ungqr)
TENON_LAPACK_ROUTINE(unmqr, ormqr, unmqr)
TENON_LAPACK_ROUTINE(trsm, trsm, trsm)
TENON_LAPACK_ROUTINE(heevd, syevd, heevd)
TENON_LAPACK_ROUTINE(geev, geev, geev)
TENON_LAPACK_ROUTINE(gesdd, gesdd, gesdd)
TENON_LAPACK_ROUTINE(gelsy, gelsy, gelsy)
TENON_LAPACK_ROUTINE(gelsd, gelsd, gelsd)

namespace {

using Addresses = void* const*;

void check_converged(const Workspace& workspace) {
  TENON_CHECK(
      workspace.info == 0,
      "the algorithm did not converge; the matrix is too ill-conditioned (LAPACK's info is {})",
      workspace.info);
}

bool is_column_major(const Tensor& matrix) {
  return (matrix.size(-2) == 1 || matrix.stride(-2) == 1) &&
         (matrix.size(-1) == 1 || matrix.stride(-1) >= matrix.size(-2));
}

// A real matrix has its complex eigenvectors in conjugate pairs, for which LAPACK stores the real
// parts in one column and the imaginary ones in the next.
void unpack_eigenvectors(const Tensor& packed, const Tensor& imaginary, const Tensor& vectors) {
  const Tensor signs = imaginary.unsqueeze(-2), is_second = signs.lt(0);
  tenon::real(vectors).copy_(tenon::where(is_second, packed.roll(1, -1), packed));
  tenon::imag(vectors).copy_(
      tenon::where(is_second, packed, packed.roll(-1, -1)).mul_(signs.sign()));
}

}  // namespace

void factor_lu(const Tensor& a, const Tensor& pivots, const Tensor& info) {
  const Routine routine = getrf(a.scalar_type());
  const int m = rows_of(a), n = columns_of(a), lda = leading_of(a);
  for_each_matrix({{a, 2}, {pivots, 1}, {info, 0}},
                  [&](Addresses at, Workspace&) { call(routine, m, n, at[0], lda, at[1], at[2]); });
}

void factor_cholesky(const Tensor& a, bool upper, const Tensor& info) {
  const Routine routine = potrf(a.scalar_type());
  const int n = rows_of(a), lda = leading_of(a);
  for_each_matrix({{a, 2}, {info, 0}}, [&](Addresses at, Workspace&) {
    call(routine, upper ? 'U' : 'L', n, at[0], lda, at[1]);
  });
}

void factor_ldl(const Tensor& a, bool hermitian, const Tensor& pivots, const Tensor& info) {
  const Routine routine = (hermitian ? hetrf : sytrf)(a.scalar_type());
  const int n = rows_of(a), lda = leading_of(a);
  for_each_matrix({{a, 2}, {pivots, 1}, {info, 0}}, [&](Addresses at, Workspace& w) {
    w.run([&] {
      call(routine, 'L', n, at[0], lda, at[1], w.elements.data(), w.elements.size, at[2]);
    });
  });
}

void solve_ldl(const Tensor& b, const Tensor& factors, const Tensor& pivots, bool hermitian) {
  const Routine routine = (hermitian ? hetrs : sytrs)(b.scalar_type());
  const int n = rows_of(b), count = columns_of(b), lda = leading_of(factors), ldb = leading_of(b);
  for_each_matrix(
      {{b, 2}, {factors, 2, false}, {pivots, 1, false}}, [&](Addresses at, Workspace& w) {
        // LAPACK trusts the pivots. A negative one starts a block of two rows.
        const int* rows = static_cast<const int*>(at[2]);
        for (int k = 0; k < n; k += rows[k] < 0 ? 2 : 1)
          TENON_CHECK(rows[k] != 0 && rows[k] <= n && rows[k] >= -n &&
                          (rows[k] > 0 || (k + 1 < n && rows[k + 1] == rows[k])),
                      "expected the pivots of linalg_ldl_factor, got {} for row {} of {}", rows[k],
                      k + 1, n);
        call(routine, 'L', n, count, at[1], lda, at[2], at[0], ldb, w.info);
      });
}

void factor_qr(const Tensor& a, const Tensor& tau) {
  const Routine routine = geqrf(a.scalar_type());
  const int m = rows_of(a), n = columns_of(a), lda = leading_of(a);
  for_each_matrix({{a, 2}, {tau, 1}}, [&](Addresses at, Workspace& w) {
    w.run([&] {
      call(routine, m, n, at[0], lda, at[1], w.elements.data(), w.elements.size, w.info);
    });
  });
}

void form_q(const Tensor& a, const Tensor& tau) {
  const Routine routine = ungqr(a.scalar_type());
  const int m = rows_of(a), n = columns_of(a), k = columns_of(tau), lda = leading_of(a);
  for_each_matrix({{a, 2}, {tau, 1, false}}, [&](Addresses at, Workspace& w) {
    w.run([&] {
      call(routine, m, n, k, at[0], lda, at[1], w.elements.data(), w.elements.size, w.info);
    });
  });
}

void apply_q(const Tensor& c, const Tensor& reflectors, const Tensor& tau, bool left,
             bool adjoint) {
  const Routine routine = unmqr(c.scalar_type());
  const int m = rows_of(c), n = columns_of(c), k = columns_of(tau), lda = leading_of(reflectors),
            ldc = leading_of(c);
  const char form = !adjoint ? 'N' : c.is_complex() ? 'C' : 'T';
  for_each_matrix({{c, 2}, {reflectors, 2, false}, {tau, 1, false}},
                  [&](Addresses at, Workspace& w) {
                    w.run([&] {
                      call(routine, left ? 'L' : 'R', form, m, n, k, at[1], lda, at[2], at[0], ldc,
                           w.elements.data(), w.elements.size, w.info);
                    });
                  });
}

void solve_triangular(const Tensor& b, const Tensor& a, solvers::Triangle triangle, bool left) {
  // BLAS reads a matrix as it is, as its transpose or as its adjoint.
  const bool is_plain = is_column_major(a) && !a.is_conj();
  if (!is_plain && !is_column_major(a.mT()))
    return lapack::solve_triangular(b, a.clone(MemoryFormat::Contiguous), triangle, left);
  const Tensor stored = is_plain ? a : a.mT();
  const char form = is_plain ? 'N' : a.is_conj() ? 'C' : 'T';
  const Routine routine = trsm(b.scalar_type());
  const int m = rows_of(b), n = columns_of(b), lda = leading_of(stored), ldb = leading_of(b);
  const Tensor one = tenon::ones({}, b.scalar_type());
  const void* const alpha = one.data_ptr();
  for_each_matrix({{b, 2}, {stored, 2, false}}, [&](Addresses at, Workspace&) {
    call(routine, left ? 'L' : 'R', triangle.upper == is_plain ? 'U' : 'L', form,
         triangle.unit ? 'U' : 'N', m, n, alpha, at[1], lda, at[0], ldb);
  });
}

void decompose_hermitian(const Tensor& a, bool upper, bool has_vectors, const Tensor& values) {
  const Routine routine = heevd(a.scalar_type());
  const int n = rows_of(a), lda = leading_of(a);
  for_each_matrix({{a, 2}, {values, 1}}, [&](Addresses at, Workspace& w) {
    const auto with = [&](const auto&... reals) {
      call(routine, has_vectors ? 'V' : 'N', upper ? 'U' : 'L', n, at[0], lda, at[1],
           w.elements.data(), w.elements.size, reals..., w.integers.data(), w.integers.size,
           w.info);
    };
    w.run([&] { a.is_complex() ? with(w.reals.data(), w.reals.size) : with(); });
    check_converged(w);
  });
}

void decompose_general(const Tensor& a, const Tensor& values, const Tensor& vectors) {
  const Routine routine = geev(a.scalar_type());
  const int n = rows_of(a), lda = leading_of(a);
  const char job = vectors.defined() ? 'V' : 'N';
  const void* const no_left_vectors = nullptr;
  if (a.is_complex())
    return for_each_matrix(
        {{a, 2, false}, {values, 1}, {vectors, 2}}, [&](Addresses at, Workspace& w) {
          w.run(
              [&] {
                call(routine, 'N', job, n, at[0], lda, at[1], no_left_vectors, 1, at[2], lda,
                     w.elements.data(), w.elements.size, w.reals.data(), w.info);
              },
              2 * n);
          check_converged(w);
        });
  const Tensor real = a.new_empty(values.sizes()), imaginary = a.new_empty(values.sizes());
  const Tensor packed = vectors.defined() ? tenon::empty_like(a) : vectors;
  for_each_matrix({{a, 2, false}, {real, 1}, {imaginary, 1}, {packed, 2}},
                  [&](Addresses at, Workspace& w) {
                    w.run([&] {
                      call(routine, 'N', job, n, at[0], lda, at[1], at[2], no_left_vectors, 1,
                           at[3], lda, w.elements.data(), w.elements.size, w.info);
                    });
                    check_converged(w);
                  });
  tenon::complex_out(values, real, imaginary);
  if (vectors.defined()) unpack_eigenvectors(packed, imaginary, vectors);
}

void decompose_singular(const Tensor& a, const Tensor& u, const Tensor& values, const Tensor& vh) {
  const Routine routine = gesdd(a.scalar_type());
  const int m = rows_of(a), n = columns_of(a), lda = leading_of(a);
  const int ldu = u.defined() ? leading_of(u) : 1, ldvh = u.defined() ? leading_of(vh) : 1;
  const char job = !u.defined() ? 'N' : u.size(-1) == m && vh.size(-2) == n ? 'A' : 'S';
  const int64_t least = std::min(m, n), most = std::max(m, n);
  const int64_t reals = least * (u.defined() ? std::max(5 * least + 7, 2 * (most + least) + 1) : 7);
  for_each_matrix({{a, 2, false}, {values, 1}, {u, 2}, {vh, 2}}, [&](Addresses at, Workspace& w) {
    const auto with = [&](const auto&... more) {
      call(routine, job, m, n, at[0], lda, at[1], at[2], ldu, at[3], ldvh, w.elements.data(),
           w.elements.size, more..., w.integers.data(), w.info);
    };
    w.run([&] { a.is_complex() ? with(w.reals.data()) : with(); }, a.is_complex() ? reals : 0,
          8 * least);
    check_converged(w);
  });
}

void solve_least_squares(const Tensor& a, const Tensor& b, double rcond, const Tensor& rank,
                         const Tensor& values) {
  const int m = rows_of(a), n = columns_of(a), count = columns_of(b), lda = leading_of(a),
            ldb = leading_of(b);
  const Tensor limit = tenon::full({}, rcond, toRealValueType(a.scalar_type()));
  const void* const threshold = limit.data_ptr();
  const Routine routine = (values.defined() ? gelsd : gelsy)(a.scalar_type());
  for_each_matrix({{a, 2, false}, {b, 2}, {rank, 0}, {values, 1}}, [&](Addresses at, Workspace& w) {
    std::vector<int> pivots(n);  // A zero lets its column move.
    const auto with = [&](const auto&... more) {
      call(routine, m, n, count, at[0], lda, at[1], ldb, values.defined() ? at[3] : pivots.data(),
           threshold, at[2], w.elements.data(), w.elements.size, more..., w.info);
    };
    w.run(
        [&] {
          if (values.defined())
            return a.is_complex() ? with(w.reals.data(), w.integers.data())
                                  : with(w.integers.data());
          a.is_complex() ? with(w.reals.data()) : with();
        },
        2 * int64_t{n});
    check_converged(w);
  });
}

}  // namespace tenon::native::lapack

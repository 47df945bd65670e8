"""Linear algebra on the sizes around the kernels for small matrices, and on bad matrices."""

import contextlib
import itertools
import math

import pytest
import tenon
import torch
from runner import Runner

sizes = pytest.mark.parametrize("n", [1, 2, 3, 4, 5, 70, 200])
precisions = pytest.mark.parametrize("kind", [torch.float32, torch.float64], ids=str)


def matrices(n, kind=torch.float32):
    """Returns well-conditioned matrices that need pivoting."""
    return torch.linalg.qr(torch.randn(37, n, n, dtype=kind)).Q * (1 + torch.rand(n, dtype=kind))


def positive_definite(n, kind=torch.float32):
    a = matrices(n, kind)
    return a @ a.mT


def assert_near(actual, expected, growth=1):
    error = (actual - expected).flatten(1).norm(dim=1) / expected.flatten(1).norm(dim=1)
    assert error.max() < 60 * growth * torch.finfo(actual.dtype).eps


@sizes
@precisions
def test_solving(run, n, kind):
    a, b = matrices(n, kind), torch.randn(37, n, 3, dtype=kind)
    assert_near(run("linalg_inv", a), a.double().inverse())
    assert_near(run("linalg_solve", a, b), a.double().inverse() @ b.double())
    assert_near(run("linalg_solve", a, b.mT, left=False), b.mT.double() @ a.double().inverse())
    assert_near(run("linalg_det", a)[:, None], a.double().det()[:, None])
    p, lower, upper = run("linalg_lu", a)
    assert_near(p @ lower @ upper, a)
    square = positive_definite(n, kind)
    assert_near(run("linalg_cholesky", square), torch.linalg.cholesky(square.double()))


@sizes
@precisions
def test_symmetric_eigenproblems(run, n, kind):
    a = positive_definite(n, kind) - 2 * torch.eye(n, dtype=kind)
    a[0], a[1], a[2], a[3] = torch.eye(n), torch.ones(n, n), a[2] * 1e30, a[3] * 1e-30
    scale = a.abs().amax((1, 2), keepdim=True)
    other_half = torch.full((n, n), math.nan).triu(1)
    values, vectors = run("linalg_eigh", a + other_half)
    assert (values.diff() >= 0).all()
    assert_near(vectors * (values[:, None] / scale) @ vectors.mT, a / scale)
    assert_near(vectors.mT @ vectors, torch.eye(n).expand_as(a))
    assert_near(run("linalg_eigvalsh", a + other_half.T, "U") / scale[:, 0], values / scale[:, 0])


def randn(kind, *shape):
    return torch.randn(shape, dtype=kind)


# On a GPU, these are one panel, several panels, and cuSOLVER's cases.
routes = pytest.mark.parametrize(
    ("count", "m", "n"),
    [(300, 7, 7), (3, 33, 20), (3, 20, 300), (2, 290, 290), (2, 1000, 50), (1, 1100, 1100)],
)
all_precisions = pytest.mark.parametrize(
    "kind", [torch.float32, torch.float64, torch.complex64, torch.complex128], ids=str
)


@routes
@all_precisions
@pytest.mark.sliced(6)
def test_factors_on_every_route(device, count, m, n, kind):
    run, a = Runner(device), randn(kind, count, m, n)
    p, lower, upper = run("linalg_lu", a)
    assert lower.abs().max() <= 2**0.5
    assert_near(p @ lower @ upper, a, growth=min(m, n) ** 0.5 / 4 + 1)
    q, r = run("linalg_qr", a)
    assert_near(q @ r, a)
    assert_near(q.mH @ q, torch.eye(min(m, n)).expand(count, -1, -1))
    reflectors, tau = run("geqrf", a)
    for left, adjoint in itertools.product((True, False), repeat=2):
        c = randn(kind, count, m, 19) if left else randn(kind, count, 19, m)
        expected = torch.ormqr(reflectors, tau, c, left, adjoint)
        assert_near(run("ormqr", reflectors, tau, c, left, adjoint), expected)
    square = a @ a.mH / n + torch.eye(m)
    for is_upper, left in itertools.product((True, False), repeat=2):
        factor = run("linalg_cholesky", square, upper=is_upper)
        assert_near(factor, torch.linalg.cholesky(square, upper=is_upper))
        b = randn(kind, count, m, 19) if left else randn(kind, count, 19, m)
        x = run("linalg_solve_triangular", factor[0], b, upper=is_upper, left=left)
        assert_near(factor[0] @ x if left else x @ factor[0], b)


@pytest.mark.parametrize(("count", "m", "n"), [(20000, 6, 5), (5, 90, 60), (2, 140, 170)])
@all_precisions
@pytest.mark.sliced(4)
def test_spectra_on_every_route(device, count, m, n, kind):
    run, a = Runner(device), randn(kind, count, m, n)
    growth = min(m, n) / 8 + 1  # The errors of Jacobi's method grow with the size.
    for is_full in (True, False):
        u, values, vh = run("linalg_svd", a, is_full)
        assert_near(u[..., : min(m, n)] * values[:, None] @ vh[:, : min(m, n)], a, growth)
        assert_near(u.mH @ u, torch.eye(u.size(-1)).expand(count, -1, -1), growth)
    assert_near(run("linalg_svdvals", a), values, growth)
    values, vectors = run("linalg_eigh", a @ a.mH, "U")
    assert_near(vectors * values[:, None] @ vectors.mH, a @ a.mH)


@sizes
def test_a_singular_matrix_is_named(device, n):
    run, a = Runner(device), matrices(n)
    a[11, :, -1] = 0
    assert run("linalg_inv_ex", a)[1].tolist() == [n * (i == 11) for i in range(37)]
    assert run("linalg_det", a)[11] == 0
    for name, args in [("linalg_inv", []), ("linalg_solve", [a])]:
        with pytest.raises(tenon.Error, match=r"11.*singular|singular.*11"):
            run(name, a, *args)


@sizes
def test_an_indefinite_matrix_is_named(device, n):
    run, a = Runner(device), positive_definite(n)
    a[11, -1, -1] = -1
    assert run("linalg_cholesky_ex", a)[1].tolist() == [n * (i == 11) for i in range(37)]
    with pytest.raises(tenon.Error, match=r"11.*definite|definite.*11"):
        run("linalg_cholesky", a)


@pytest.mark.parametrize("n", [3, 40])
@pytest.mark.parametrize("bad", [math.nan, math.inf])
def test_what_is_not_finite_never_hangs(device, n, bad):
    run, a = Runner(device), positive_definite(n)
    a[5, 1, 0] = bad
    for name in "eig", "eigvals", "eigh", "svd", "svdvals", "pinv.atol_rtol_float", "cond":
        with pytest.raises(tenon.Error, match="finite"):
            run(f"linalg_{name}", a)
    for name in "inv_ex", "qr", "lu_factor_ex", "ldl_factor_ex", "cholesky_ex", "matrix_exp":
        with contextlib.suppress(tenon.Error):
            results = run(f"linalg_{name}", a)
            assert results[0][:5].isfinite().all()
    assert not run("linalg_matrix_exp", a)[5].isfinite().all()


@pytest.mark.parametrize("scale", [1e-6, 0.3, 1, 20])
def test_matrix_exp(device, scale):
    a = torch.randn(5, 6, 6, dtype=torch.float64) * scale
    a = a - a.mT  # Its exponential is a rotation, which is well conditioned.
    torch.testing.assert_close(
        Runner(device)("linalg_matrix_exp", a), torch.matrix_exp(a), rtol=0, atol=1e-12
    )

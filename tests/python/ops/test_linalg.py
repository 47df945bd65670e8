"""Linear algebra on the sizes around the kernels for small matrices, and on bad matrices."""

import contextlib
import math

import pytest
import tenon
import torch
from runner import Runner

sizes = pytest.mark.parametrize("n", [1, 2, 3, 4, 5, 70])
precisions = pytest.mark.parametrize("kind", [torch.float32, torch.float64], ids=str)


def matrices(n, kind=torch.float32):
    """Returns well-conditioned matrices that need pivoting."""
    return torch.linalg.qr(torch.randn(37, n, n, dtype=kind)).Q * (1 + torch.rand(n, dtype=kind))


def positive_definite(n, kind=torch.float32):
    a = matrices(n, kind)
    return a @ a.mT


def assert_near(actual, expected):
    error = (actual - expected).flatten(1).norm(dim=1) / expected.flatten(1).norm(dim=1)
    assert error.max() < 60 * torch.finfo(actual.dtype).eps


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

"""Calls of the complex, Fourier and linear algebra overloads that OpInfo's samples do not reach."""

import pytest
import torch
from calls import Caller
from torch import randn, tensor

pytestmark = pytest.mark.filterwarnings("ignore")
kinds = pytest.mark.parametrize("kind", [torch.float32, torch.complex128], ids=str)


@pytest.fixture
def call(device):
    return Caller(device)


def test_complex_views(call):
    z = randn(3, 4, dtype=torch.complex64)
    for name in "_conj _conj_copy _conj_physical conj_physical real imag matrix_H".split():
        call(name, z)
    for name in "view_as_real", "view_as_real_copy":
        call(name, z)
    call("view_as_complex_copy", randn(3, 2))
    for name in "resolve_conj", "resolve_neg", "conj_physical":
        call(name, z.real)


@kinds
def test_transforms(call, kind):
    x = randn(3, 10, dtype=kind)
    if kind.is_complex:
        call("_fft_c2c", x, [1, 0], 1, False)
        call("_fft_c2r", x, [0, 1], 2, 19)
    else:
        call("_fft_r2c", x, [1], 0, True)
        call("_fft_r2c", x, [0, 1], 0, False)
    call("stft.center", x, 4, 2, return_complex=True)
    for name in "fft_fftfreq", "fft_rfftfreq":
        call(name, 7, 0.5)


@pytest.mark.parametrize("length", [0, 1, 8, 9])
def test_windows(call, length):
    for name in "hann", "hamming", "blackman", "bartlett", "kaiser":
        call(f"{name}_window", length)
        call(f"{name}_window.periodic", length, False, dtype=torch.float64)
    call("hamming_window.periodic_alpha", length, True, 0.6)
    call("hamming_window.periodic_alpha_beta", length, True, 0.6, 0.3)
    call("kaiser_window.beta", length, True, 5.0)


@kinds
@pytest.mark.parametrize("n", [3, 6])
def test_the_parts_of_composites(call, kind, n):
    # ATen would save the factors of the transpose of a row-major matrix.
    a, b = randn(2, n, n, dtype=kind).mT + 4 * torch.eye(n), randn(2, n, 4, dtype=kind)
    for name in "_linalg_det", "_linalg_slogdet", "_linalg_eigvals", "_linalg_svd":
        call(name, a)
    call("_linalg_eigh", a + a.mH)
    call("_linalg_solve_ex", a, b)
    call("_linalg_check_errors", tensor([0, 0], dtype=torch.int32), "inv", is_matrix=False)
    call("linalg__powsum", a, 3, [1])
    call("nuclear_norm", a[0])
    call("nuclear_norm.dim", a, [1, 2])
    call("frobenius_norm.dim", a, [1, 2])
    call("chain_matmul", [a[0], a[1], b[0]])
    call("linalg_cond.p_str", a, "fro")
    for name in "matrix_rank", "pinv":
        call(f"linalg_{name}", b, 1e-3)
        call(f"linalg_{name}.atol_rtol_float", b, atol=1e-3)
    call("linalg_matrix_rank.tol_tensor", b, tensor([1e-3, 2]))
    call("linalg_pinv.rcond_tensor", b, tensor(1e-3))


def test_gradients_of_samples(call):
    x, places = randn(4, 5), tensor([0, 1, 3, 3.5])
    call("gradient.scalarint", x, spacing=0.5, dim=1)
    call("gradient.scalararray", x, spacing=0.5, dim=[1, 0])
    call("gradient.array", x, dim=[1], edge_order=2)
    call("gradient.scalarrayint", x, spacing=[0.5, 2])
    call("gradient.scalarrayarray", x, spacing=[0.5], dim=[1])
    call("gradient.tensorarrayint", x, spacing=[places], dim=0)
    call("gradient.tensorarray", x, spacing=[places], dim=[0])


def test_forms_that_python_does_not_call(call):
    x, edges = randn(6, 4), tensor([-1, 0, 0.5, 2])
    call("conj", randn(3, dtype=torch.complex64))
    call("linalg_matrix_exp", x[:4])
    call("polygamma_", x.abs(), 2)
    call("split_copy.Tensor", x, 4)
    call("histogram.bins_tensor", x, edges, weight=x.abs(), density=True)
    call("histogramdd.int_bins", x, 2)
    call("multilabel_margin_loss_forward", x[:2], tensor([[3, 0, -1, 1], [1, -1, 2, 2]]), 1)
    call("_batch_norm_no_update", x, x[0], x[1], x[2], x[3].abs(), 0.1, 1e-5)

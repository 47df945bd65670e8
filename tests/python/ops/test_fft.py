"""Fourier transforms at the lengths and layouts that choose among the algorithms."""

import numpy as np
import pytest
import tenon
import torch
from runner import Runner

# These are small factors, the largest radix, primes for Bluestein's algorithm, and lengths that a
# single line splits into two steps.
LENGTHS = [1, 2, 3, 8, 30, 49, 97, 101, 202, 400, 1024, 4099, 10007, 3**9, 2**16, 6 * 10007]


def assert_near(actual, expected, peer=None):
    assert actual.shape == expected.shape
    error = (actual - expected).norm() / expected.norm()
    peer_error = 0 if peer is None else (peer - expected).norm() / expected.norm()
    assert error < 10 * torch.finfo(actual.dtype).eps + 2 * peer_error


def exact_transform(name, given):
    """Uses NumPy's long double, because PyTorch loses digits of float64 on some processors."""
    wide = given.numpy().astype(np.clongdouble if given.is_complex() else np.longdouble)
    return torch.from_numpy(getattr(np.fft, name)(wide).astype(np.complex128))


@pytest.mark.parametrize("kind", [torch.float32, torch.float64], ids=str)
@pytest.mark.parametrize("length", LENGTHS)
def test_lengths(device, length, kind):
    run = Runner(device)
    for batch in [], [3], [19]:
        real = torch.randn(*batch, length, dtype=kind)
        pairs = torch.randn(*batch, length, dtype=kind.to_complex())
        for name, given in [("fft", pairs), ("ifft", pairs), ("fft", real), ("rfft", real)]:
            exact = exact_transform(name, given)
            # cuFFT loses up to three digits of float64 at a large prime, in PyTorch too.
            peer = getattr(torch.fft, name)(given.cuda()).cpu() if device == "cuda" else None
            assert_near(run(f"fft_{name}", given), exact, peer)
        assert_near(run("fft_irfft", run("fft_rfft", real), length), real)


@pytest.mark.parametrize("dims", [[0], [1], [3, 1], [0, 2], [0, 1, 2, 3]])
def test_dims_and_layouts(run, dims):
    x = torch.randn(6, 101, 5, 20)
    spectrum = torch.fft.rfftn(x.double(), dim=dims)
    assert_near(run("fft_rfftn", x, None, dims), spectrum)
    sizes = [x.size(dim) for dim in dims]
    assert_near(run("fft_irfftn", spectrum.cfloat(), sizes, dims), x)
    assert_near(
        run("fft_ifftn", spectrum.cfloat().conj(), None, dims),
        torch.fft.ifftn(spectrum.conj(), dim=dims),
    )


def test_a_nan_stays_in_its_own_line(device):
    x = torch.randn(40, 64)
    x[7, 3] = torch.nan
    for name, given in [("fft_rfft", x), ("fft_fft", x.cfloat()), ("fft_irfft", x.cfloat())]:
        assert Runner(device)(name, given).isnan().any(1).nonzero().tolist() == [[7]]


def test_istft_undoes_stft(run):
    x, window = torch.randn(2, 4000), torch.hann_window(400)
    spectrum = run("stft.center", x, 400, 160, window=window, return_complex=True)
    assert_near(
        spectrum, torch.stft(x.double(), 400, 160, window=window.double(), return_complex=True)
    )
    assert_near(run("istft", spectrum, 400, 160, window=window, length=4000), x)


def test_bad_arguments(device):
    run, x = Runner(device), torch.randn(4, 8)
    with pytest.raises(tenon.Error, match="at least one point along dim -1, got 0"):
        run("fft_fft", x, 0)
    with pytest.raises(tenon.Error, match='got "unit"'):
        run("fft_fft", x, None, -1, "unit")
    with pytest.raises(tenon.Error, match="window"):
        run("istft", torch.randn(5, 6, dtype=torch.cfloat), 8, 8, window=torch.zeros(8))

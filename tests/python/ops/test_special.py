"""The special functions against mpmath, over a wider range than OpInfo's samples have."""

import math

import mpmath
import pytest
import torch
from runner import Runner

POSITIVE = [1e-8, 1e-3, 0.3, 1, 1.99, 2.01, 3.7, 5.01, 8, 9.1, 25.5, 100, 500]
SIGNED = [-x for x in POSITIVE] + POSITIVE


def scaled_k(order):
    return lambda x: mpmath.besselk(order, x) * mpmath.exp(x)


# Each has its definition, its points, and whether it oscillates, which makes its error absolute.
UNARY = {
    "bessel_j0": (lambda x: mpmath.besselj(0, x), SIGNED, True),
    "bessel_j1": (lambda x: mpmath.besselj(1, x), SIGNED, True),
    "bessel_y0": (lambda x: mpmath.bessely(0, x), POSITIVE, True),
    "bessel_y1": (lambda x: mpmath.bessely(1, x), POSITIVE, True),
    "modified_bessel_i0": (lambda x: mpmath.besseli(0, x), SIGNED, False),
    "modified_bessel_i1": (lambda x: mpmath.besseli(1, x), SIGNED, False),
    "modified_bessel_k0": (lambda x: mpmath.besselk(0, x), POSITIVE, False),
    "modified_bessel_k1": (lambda x: mpmath.besselk(1, x), POSITIVE, False),
    "scaled_modified_bessel_k0": (scaled_k(0), POSITIVE, False),
    "scaled_modified_bessel_k1": (scaled_k(1), POSITIVE, False),
    "spherical_bessel_j0": (mpmath.sinc, SIGNED, True),
    "airy_ai": (mpmath.airyai, [x for x in SIGNED if abs(x) < 200], True),
    "erfcx": (lambda x: mpmath.erfc(x) * mpmath.exp(x * x), [-20, -3, -0.5, *POSITIVE], False),
    "log_ndtr": (lambda x: mpmath.log(mpmath.ncdf(x)), [x for x in SIGNED if x < 9], False),
    "ndtri": (
        lambda p: mpmath.sqrt(2) * mpmath.erfinv(2 * p - 1),
        [1e-30, 1e-9, 0.01, 0.3, 0.6, 0.999],
        False,
    ),
}


@pytest.fixture(autouse=True)
def many_digits():
    with mpmath.workdps(60):
        yield


def check(actual, expected, atol=0.0):
    expected = torch.tensor([float(x) for x in expected], dtype=torch.float64)
    torch.testing.assert_close(actual, expected, rtol=1e-12, atol=atol)


def columns(rows):
    return torch.tensor(rows, dtype=torch.float64).unbind(1)


@pytest.mark.parametrize("name", UNARY)
def test_one_argument(device, name):
    definition, points, oscillates = UNARY[name]
    actual = Runner(device)(f"special_{name}", torch.tensor(points, dtype=torch.float64))
    check(actual, [definition(mpmath.mpf(x)) for x in points], 1e-13 * oscillates)


@pytest.mark.parametrize("name", UNARY)
def test_extreme_arguments(device, name):
    points = torch.tensor([-math.inf, -1e30, -100, -1, 0, 1e30, math.inf, math.nan])
    actual = Runner(device)(f"special_{name}", points)
    assert actual[-1].isnan()
    if "_k" in name or "_y" in name:
        assert actual[:4].isnan().all() and actual[4].isinf()


@pytest.mark.parametrize("n", [1, 2, 5])
def test_polygamma(device, n):
    points = [-7.3, -0.4, *POSITIVE]
    actual = Runner(device)("polygamma", n, torch.tensor(points, dtype=torch.float64))
    check(actual, [mpmath.polygamma(n, x) for x in points])
    for dtype in torch.int32, torch.float32:
        assert Runner(device)("polygamma", n, torch.tensor([-3, 0], dtype=dtype)).isinf().all()


def test_zeta(device):
    pairs = [(s, q) for s in (1.001, 2, 3.5, 40) for q in (1e-3, 1, 7.5, 30)]
    check(Runner(device)("special_zeta", *columns(pairs)), [mpmath.zeta(*pair) for pair in pairs])


def test_incomplete_gamma(device):
    pairs = [(a, a * ratio) for a in (0.1, 1, 19, 21, 300) for ratio in (0.3, 0.995, 1.2, 2)]
    lower = [mpmath.gammainc(a, 0, x, regularized=True) for a, x in pairs]
    check(Runner(device)("igamma", *columns(pairs)), lower)
    check(Runner(device)("igammac", *columns(pairs)), [1 - each for each in lower])


@pytest.mark.parametrize(
    ("name", "definition"),
    [
        ("chebyshev_polynomial_t", mpmath.chebyt),
        ("chebyshev_polynomial_u", mpmath.chebyu),
        ("hermite_polynomial_h", mpmath.hermite),
        ("laguerre_polynomial_l", lambda n, x: mpmath.laguerre(n, 0, x)),
        ("legendre_polynomial_p", mpmath.legendre),
    ],
)
def test_polynomials(device, name, definition):
    pairs = [(x, n) for x in (-1.5, -1, 0.3, 1) for n in (0, 2, 7, 70)]
    actual = Runner(device)(f"special_{name}", *columns(pairs))
    check(actual, [definition(n, x) for x, n in pairs], 1e-13)


def test_a_degree_that_would_take_hours_gives_nan(device):
    x, n = columns([(0.5, 1e18), (0.5, math.inf)])
    assert Runner(device)("special_legendre_polynomial_p", x, n).isnan().all()

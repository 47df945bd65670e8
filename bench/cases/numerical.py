"""Complex numbers, Fourier transforms, factorisations and special functions."""

from typing import Any

import torch
from torch import Tensor

from .case import COLUMNS, ROWS, Family, Make, Maker

numbers = Family("complex")
fourier = Family("fourier")
solvers = Family("solvers")
special = Family("special")


def points(t: Maker, *sizes: int) -> Tensor:
    return t(*sizes or (ROWS, COLUMNS // 2), dtype=torch.complex64)


def fixed(t: Maker, *sizes: int) -> Tensor:
    """Returns float32 values whose sizes are the same on both devices."""
    return t.weight(*sizes, dtype=torch.float32)


numbers("add.Tensor mul.Tensor div.Tensor", lambda t: (points(t), points(t)))
numbers("mul.Tensor", lambda t: (points(t), t.single(ROWS, COLUMNS // 2)), "by real numbers")
numbers("abs angle sgn exp log sqrt isreal conj_physical _conj_physical", lambda t: (points(t),))
numbers("view_as_real_copy", lambda t: (points(t),))
numbers("view_as_complex_copy", lambda t: (t.single(1 << 23, 2),))
numbers("complex polar", lambda t: (t.single(ROWS, COLUMNS // 2), t.single(ROWS, COLUMNS // 2)))
numbers("sum.dim_IntList", lambda t: (points(t), [1]))
numbers("mm", lambda t: (points(t, 4096, 512), t.weight(512, 512, dtype=torch.complex64)))

fourier("fft_fft fft_ifft fft_irfft fft_hfft", lambda t: (points(t, 8192, 1024), 1024))
fourier("fft_rfft fft_ihfft", lambda t: (t.single(8192, 1024),))
fourier("fft_fft", lambda t: (points(t, 1 << 18, 32),), "rows of 32")
fourier("fft_fft", lambda t: (points(t, 8192, 1000),), "rows of 1000")
fourier("fft_fft", lambda t: (points(t, 4096, 1009),), "a prime")
fourier("fft_fft", lambda t: (points(t, 1 << 23),), "one signal")
fourier("fft_fft", lambda t: (t(4096, 1024, dtype=torch.complex128),), "complex128")
fourier("fft_rfft", lambda t: (t.single(1 << 23),), "one signal")
fourier("fft_fft2 fft_ifft2 fft_irfft2 fft_hfft2", lambda t: (points(t, 128, 256, 256), [256, 256]))
fourier("fft_rfft2 fft_ihfft2", lambda t: (t.single(128, 256, 256),))
fourier("fft_fftn fft_ifftn fft_irfftn fft_hfftn", lambda t: (points(t, 32, 64, 64, 64), [64] * 3))
fourier("fft_rfftn fft_ihfftn", lambda t: (t.single(32, 64, 64, 64), [64] * 3))
fourier("_fft_c2c", lambda t: (points(t, 16, 512, 1024), [1], 0, True), "columns")
fourier("_fft_r2c", lambda t: (t.single(16384, 400), [1], 0, False), "both sides")
fourier("_fft_c2r", lambda t: (points(t, 16384, 201), [1], 2, 400))
fourier("stft", lambda t: (t.single(16, 480000), 400, 160, 400, fixed(t, 400), False, True, True))
fourier("istft", lambda t: (points(t, 16, 257, 2000), 512, 128, 512, fixed(t, 512) * 0.1 + 1))
fourier(
    "fft_fftfreq fft_rfftfreq hann_window hamming_window blackman_window bartlett_window "
    "kaiser_window",
    lambda t: (t.few(1 << 20), {"device": torch.device(t.device)}),
)


def definite(t: Maker, count: int, n: int) -> Tensor:
    """Returns well-conditioned, positive-definite matrices."""
    x = t.single(count, n, n)
    return x @ x.mT / n + torch.eye(n, device=t.device)


def systems(count: int, n: int, *rest: Any) -> Make:
    return lambda t: (definite(t, count, n), *rest)


def with_sides(count: int, n: int, columns: int, *rest: Any) -> Make:
    return lambda t: (definite(t, count, n), t.single(count, n, columns), *rest)


def factored(operator: str, count: int) -> Make:
    return lambda t: (*t.call(operator, definite(t, 64, 128))[:count], t.single(64, 128, 16))


for size in (3, 4):
    solvers("linalg_inv linalg_cholesky linalg_det", systems(1 << 20, size), f"{size}x{size}")
    # On a GPU, PyTorch's workspace takes 256 KB for each matrix.
    solvers("linalg_eigh", systems(1 << 14, size), f"{size}x{size}")
    solvers("linalg_solve", with_sides(1 << 20, size, 1), f"{size}x{size}")
solvers("linalg_inv linalg_cholesky linalg_lu_factor linalg_eigh", systems(16, 512), "512x512")
solvers(
    "linalg_inv_ex linalg_cholesky_ex linalg_lu_factor_ex _lu_with_info linalg_lu linalg_slogdet "
    "_linalg_slogdet logdet cholesky_inverse linalg_ldl_factor linalg_ldl_factor_ex geqrf "
    "linalg_eigvalsh _linalg_eigh linalg_svdvals linalg_matrix_exp linalg_cond pinverse "
    "linalg_pinv.atol_rtol_float linalg_matrix_rank.atol_rtol_float",
    systems(64, 128),
)
solvers("_linalg_det", systems(4096, 16))
solvers("linalg_qr qr linalg_svd _linalg_svd svd linalg_eig linalg_eigvals", systems(64, 64))
solvers("linalg_solve linalg_solve_ex _linalg_solve_ex linalg_lstsq", with_sides(64, 128, 16))
solvers("linalg_solve_triangular", with_sides(64, 128, 128, {"upper": False}))
solvers("triangular_solve cholesky_solve", lambda t: with_sides(64, 128, 16)(t)[::-1])
solvers("linalg_lu_solve", factored("linalg_lu_factor", 2))
solvers("linalg_ldl_solve", factored("linalg_ldl_factor", 2))
solvers("ormqr", factored("geqrf", 2))
solvers("lu_solve", lambda t: (t.single(64, 128, 16), *factored("linalg_lu_factor", 2)(t)[:2]))
solvers("lu_unpack", lambda t: factored("linalg_lu_factor", 2)(t)[:2])
solvers("linalg_householder_product", lambda t: factored("geqrf", 2)(t)[:2])
solvers("linalg_matrix_power", systems(64, 128, 5))
solvers("linalg_matrix_norm", systems(1024, 128, 1))
solvers("nuclear_norm", lambda t: (fixed(t, 256, 256),))
solvers("frobenius_norm.dim", systems(1024, 128, [1, 2]))
solvers("linalg__powsum", lambda t: (t.single(ROWS, COLUMNS), 2, [1]))
solvers("linalg_tensorinv", lambda t: (definite(t, 1, 256).view(16, 16, 256),))
solvers("linalg_tensorsolve", lambda t: (definite(t, 1, 256).view(16, 16, 256), fixed(t, 16, 16)))
solvers("chain_matmul", lambda t: ([t.single(4096, 64), fixed(t, 64, 1024), fixed(t, 1024, 256)],))


def spread(t: Maker) -> Tensor:
    """Returns positive values on both sides of the places where the functions change method."""
    return t.unit(ROWS, 1024).float() * 10


special(
    "special_erfcx special_log_ndtr special_airy_ai special_spherical_bessel_j0 special_bessel_j0 "
    "special_bessel_j1 special_bessel_y0 special_bessel_y1 special_modified_bessel_k0 "
    "special_modified_bessel_k1 special_scaled_modified_bessel_k0 "
    "special_scaled_modified_bessel_k1 frexp.Tensor",
    lambda t: (spread(t),),
)
special("special_ndtri", lambda t: (spread(t) / 10,))
special("polygamma", lambda t: (2, spread(t)))
special("igamma igammac nextafter", lambda t: (spread(t), spread(t)))
special("special_zeta", lambda t: (spread(t) + 1, spread(t)))
for family in [
    *(f"{shift}chebyshev_polynomial_{kind}" for shift in ("", "shifted_") for kind in "tuvw"),
    *("hermite_polynomial_h", "hermite_polynomial_he"),
    *("laguerre_polynomial_l", "legendre_polynomial_p"),
]:
    special(f"special_{family}.n_scalar", lambda t: (spread(t) / 10, 6))

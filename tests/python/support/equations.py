"""Checks the factorisations that are not unique by the equations that define them."""

import torch
from bridge import widened
from comparison import assert_close, largest_magnitude


def assert_equation(left, right, dtype, terms):
    """Both sides are in 64 bits. Their factors were rounded to `dtype`, in about n steps."""
    if left.numel() > 0:
        assert_close(left.to(dtype), right, terms=terms * max(left.shape[-1] / 8, 1))


def assert_orthonormal(columns):
    wide = widened(columns)
    identity = torch.eye(wide.shape[-1], dtype=wide.dtype)
    products = wide.mH @ wide
    assert_equation(products, identity.expand_as(products), columns.dtype, 1)


def assert_same_sets(ours, theirs, terms):
    """The eigenvalues of a general matrix come in no order, and are less exact than its norm."""
    if ours.numel() > 0:
        distances = (ours.unsqueeze(-1) - theirs.cpu().unsqueeze(-2)).abs()
        farthest = max(distances.amin(-1).max(), distances.amin(-2).max())
        assert farthest <= 1000 * torch.finfo(ours.dtype).eps * terms


def hermitian(call, ours, theirs):
    values, vectors = ours
    assert_close(values, theirs[0].cpu())
    if vectors.dim() > 1:
        matrix = widened(call.tensors[0])
        lower = (matrix if call["UPLO"].upper() == "L" else matrix.mH).tril(-1)
        whole = lower + lower.mH + matrix.diagonal(0, -2, -1).real.diag_embed()
        wide = widened(vectors)
        scaled = wide * widened(values).unsqueeze(-2)
        assert_equation(whole @ wide, scaled, vectors.dtype, largest_magnitude([values]))
        assert_orthonormal(vectors)


def general(call, ours, theirs):
    terms = largest_magnitude([ours[0], call["self"]])
    assert_same_sets(ours[0], theirs[0], terms)
    if len(ours) > 1:
        values, vectors = widened(ours)
        matrix = widened(call["self"]).to(vectors.dtype)
        assert_equation(matrix @ vectors, vectors * values.unsqueeze(-2), ours[1].dtype, terms)
        assert_close(ours[1].norm(dim=-2), torch.ones(values.shape))


def singular(call, ours, theirs):
    u, values, vh = ours
    assert_close(values, theirs[1].cpu())
    if call["compute_uv"] is False:
        assert not u.any() and not vh.any()
        return
    vh, count = vh.mH if call.name == "svd" else vh, values.shape[-1]
    product = widened(u[..., :count]) * widened(values).unsqueeze(-2) @ widened(vh[..., :count, :])
    assert_equation(product, widened(call.tensors[0]), u.dtype, largest_magnitude([values]))
    assert_orthonormal(u)
    assert_orthonormal(vh.mH)


# Each takes the call, Tenon's results and PyTorch's.
EQUATIONS = {
    **dict.fromkeys(["linalg_eigh", "_linalg_eigh"], hermitian),
    **dict.fromkeys(["linalg_eig", "linalg_eigvals", "_linalg_eigvals"], general),
    **dict.fromkeys(["linalg_svd", "_linalg_svd", "svd"], singular),
}

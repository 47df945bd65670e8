"""Operators, and cases of them, that PyTorch's OpInfo database has no samples for."""

import itertools

import pytest
import tenon
import torch
from bridge import torch_operator
from runner import Runner

pytestmark = pytest.mark.filterwarnings("ignore")

ENDS = [8, 8, 24, 32]  # The second group is empty.


@pytest.mark.parametrize(
    ("left", "right"),
    [([32, 16], [4, 16, 24]), ([4, 24, 16], [16, 32]), ([16, 32], [32, 24])],
    ids=["rows", "columns", "sum"],
)
def test_grouped_mm(run, dtype, left, right):
    a, b = torch.randn(left, dtype=dtype), torch.randn(right, dtype=dtype)
    offs = torch.tensor(ENDS, dtype=torch.int32)
    groups = [slice(*bounds) for bounds in itertools.pairwise([0, *ENDS])]
    x, y = a.double(), b.double()
    if b.dim() == 3:
        expected = torch.cat([x[rows] @ y[i] for i, rows in enumerate(groups)])
    elif a.dim() == 3:
        expected = torch.cat([x[i] @ y[:, columns] for i, columns in enumerate(groups)], 1)
    else:
        expected = torch.stack([x[:, terms] @ y[terms] for terms in groups])
    torch.testing.assert_close(torch._grouped_mm(x.float(), y.float(), offs), expected.float())
    run.agrees("_grouped_mm", a, b, offs, expected=expected)


@pytest.mark.parametrize(("groups", "depth", "columns"), [(3, 328, 520), (70, 64, 8)])
def test_grouped_mm_of_experts(device, dtype, groups, depth, columns):
    x, weights = torch.randn(700, depth).to(dtype), torch.randn(groups, columns, depth).to(dtype)
    offs = torch.randint(600, [groups], dtype=torch.int32).sort()[0]
    offs[1] = offs[0]
    expert = torch.searchsorted(offs, torch.arange(700), right=True)
    padded = torch.cat([weights, torch.zeros_like(weights[:1])]).double()
    expected = (x.double() @ padded.mT)[expert, torch.arange(700)]
    Runner(device).agrees("_grouped_mm", x, weights.mT, offs, expected=expected)
    with pytest.raises(tenon.Error, match="offs that rise"):
        Runner(device)("_grouped_mm", x, weights.mT, offs.flip(0))


def test_grouped_mm_at_the_edges(run):
    a, b = torch.randn(6, 4), torch.randn(2, 4, 3)
    run.agrees("_grouped_mm", a.view(2, 3, 4), b, expected=a.view(2, 3, 4).double() @ b.double())
    assert not run("_grouped_mm", a, b, torch.tensor([1, 4]))[4:].any()
    for ends in ([3, 2], [-1, 2], [2, 7]):
        with pytest.raises(tenon.Error, match="offs that rise from 0 to at most 6"):
            run("_grouped_mm", a, b, torch.tensor(ends))
    with pytest.raises(tenon.Error, match="expected offs of shape"):
        run("_grouped_mm", a, b, torch.tensor([1, 2, 3]))


@pytest.mark.parametrize(
    ("shape", "dim"), [([5, 4, 3], 0), ([5, 4, 3], 1), ([5, 4, 3], 2), ([5, 4], -1), ([5], 0)]
)
def test_weight_norm(run, dtype, shape, dim):
    v = torch.randn(shape, dtype=dtype)
    run.agrees("_weight_norm", v, torch.randn_like(torch.norm_except_dim(v, 2, dim)), dim)


@pytest.mark.parametrize("name", ["tril_indices", "triu_indices"])
def test_every_small_triangle(device, name):
    for sizes in itertools.product(range(4), range(4), range(-5, 6)):
        ours = getattr(tenon.ops, name).default(*sizes, device=device)
        assert torch.from_dlpack(ours).tolist() == torch_operator(name)(*sizes).tolist()


def test_histc_of_integers_and_of_what_is_not_finite(run):
    assert run("histc", torch.tensor([3, 0, 3, 9, 1]), 4, 0, 3).tolist() == [1, 1, 0, 2]
    x = torch.tensor([0, torch.nan, torch.inf, 1, -torch.inf])
    assert run("histc", x, 2, 0, 1).tolist() == [1, 1]
    with pytest.raises(tenon.Error, match="finite range"):
        run("histc", x)


def test_other_names(run):
    x = torch.randn(2, 3, 4)
    for name in ("swapaxes", "swapdims", "swapaxes_", "swapdims_"):
        assert run(name, x, 0, -1).equal(x.transpose(0, 2))
    assert run("adjoint", x).equal(x.mT)
    run.agrees("special_expit", x)

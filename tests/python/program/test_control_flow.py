"""Loops, scans, maps, vmap and autocast regions in exported programs."""

import pytest
import tenon
import torch
from exported import Function, assert_agrees, both_forms, error_of, export, in_tenon, load
from torch._higher_order_ops import associative_scan, scan, while_loop
from torch._higher_order_ops.map import map as map_rows
from torch.export import Dim

pytestmark = pytest.mark.filterwarnings("ignore")


def until_large(x, w):
    return while_loop(lambda y: y.abs().sum() < 1000, lambda y: (y * 2 + (y @ w).tanh(),), (x,))


def counted(x, w):
    start = torch.zeros((), dtype=torch.int64)
    return while_loop(lambda i, y: i < 3, lambda i, y: (i + 1, (y @ w).tanh() + i), (start, x))


def recurrent(x, w, **options):
    def step(state, row):
        return (state @ w + row).tanh(), state * 2

    return scan(step, x[0].clone(), x, **options)


def nested(x, w):
    def row(y, w):
        return torch.cond(y.sum() > 0, lambda: y @ w, lambda: y.cos())

    return map_rows(row, x, w)


def linear_recurrence(x, w):
    def combine(earlier, later):
        return earlier[0] * later[0], earlier[1] * later[0] + later[1]

    return associative_scan(combine, (x.sigmoid(), x @ w), 0, combine_mode="generic")


BODIES = {
    "while a condition holds": until_large,
    "while, never entered": lambda x, w: until_large(x + 1000, w),
    "while with a counter": counted,
    "scan": recurrent,
    "scan in reverse": lambda x, w: recurrent(x, w, reverse=True),
    "map": lambda x, w: map_rows(lambda y, w: ((y @ w).relu(), y.sum()), x, w),
    "cond in a map": nested,
    "associative scan": linear_recurrence,
    "vmap": lambda x, w: torch.vmap(lambda y: (y @ w).tanh())(x),
    "vmap of columns": lambda x, w: torch.vmap(torch.dot, in_dims=(1, None))(w, x[0]),
    "vmap in vmap": lambda x, w: torch.vmap(lambda y: torch.vmap(lambda z: (y * z).sum())(w))(x),
}


def skip_if_not_exportable(name):
    if ("vmap" in name or "associative" in name) and torch.__version__ < "2.12":
        pytest.skip("this release of PyTorch cannot save a graph with vmap")


@both_forms
@pytest.mark.parametrize("name", BODIES)
def test_agrees(device, tmp_path, name, decomposed):
    if not decomposed:
        skip_if_not_exportable(name)
    module = Function(lambda self, x: BODIES[name](x, self.w), w=torch.randn(3, 3))
    inputs = (torch.randn(5, 3),)
    path = export(tmp_path, module, inputs, decomposed=decomposed)
    assert_agrees(load(path, device), module, inputs)


@pytest.mark.parametrize("name", ["while a condition holds", "scan", "map", "vmap"])
def test_the_length_may_change(device, tmp_path, name):
    skip_if_not_exportable(name)
    module = Function(lambda self, x: BODIES[name](x, self.w), w=torch.randn(3, 3))
    program = load(export(tmp_path, module, (torch.randn(5, 3),), ({0: Dim.DYNAMIC},)), device)
    for rows in 2, 9:
        assert_agrees(program, module, (torch.randn(rows, 3),), calls=1)


def test_an_associative_scan_of_elements(device, tmp_path):
    """PyTorch's public function exports this operator only for CUDA tensors."""

    def body(self, x):
        return torch.ops.higher_order.associative_scan(lambda a, b: [a + b], [x], ())

    x = torch.randn(11, 3)
    [sums] = in_tenon(load(export(tmp_path, Function(body), (x,), strict=True), device), (x,))
    torch.testing.assert_close(sums, x.cumsum(0))


def test_an_autocast_region(device, tmp_path):
    def body(self, x):
        with torch.autocast("cpu", torch.bfloat16):
            low = self.layer(x).relu() @ x.T
            with torch.autocast("cpu", enabled=False):
                exact = x @ x.T
            return low, exact, torch.nn.functional.mse_loss(low, exact)

    module, x = Function(body, layer=torch.nn.Linear(16, 16)), torch.randn(8, 16)
    actual = in_tenon(load(export(tmp_path, module, (x,)), device), (x,))
    for ours, theirs, bound in zip(actual, module(x), [1e-2, 1e-6, 1e-2], strict=True):
        assert ours.dtype == theirs.dtype and error_of(ours, theirs.detach()) < bound


def test_vmap_that_shares_random_numbers_is_refused(tmp_path):
    noisy = torch.vmap(lambda y: y + torch.rand(3), randomness="same")
    path = export(tmp_path, Function(lambda self, x: noisy(x)), (torch.ones(2, 3),))
    with pytest.raises(tenon.Error, match="randomness"):
        load(path)

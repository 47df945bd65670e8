"""Sorting and selection, on keys and lengths that reach each method of both back ends."""

from math import inf, nan

import pytest
import torch
from bridge import to_torch
from runner import Runner
from tenon import manual_seed, ops


def with_specials(x):
    x[..., 3::97], x[..., 5::89], x[..., 7::83], x[..., 9::79] = nan, -inf, -0.0, 0.0
    return x


KEYS = {
    "normal": lambda *shape: with_specials(torch.randn(shape)),
    "bfloat16": lambda *shape: torch.randn(shape).bfloat16(),
    "float64 that nearly tie": lambda *shape: (
        torch.randn(shape).double().round() + torch.rand(shape).double() * 1e-12
    ),
    "small and huge integers": lambda *shape: (
        torch.randint(999, shape) << torch.randint(2, shape) * 53
    ),
    "a narrow range of int32": lambda *shape: torch.randint(-400, 400, shape).int(),
    "two values": lambda *shape: torch.randint(2, shape).to(torch.int8),
    "descending": lambda *shape: torch.randn(shape).sort(descending=True)[0],
}


SHAPES = [[300, 3], [50, 13], [40, 64], [9, 65], [5, 1500], [3, 4096], [3, 20_001], [1, 140_000]]


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("keys", KEYS)
def test_sorting_and_selection(device, keys, shape):
    run, x = Runner(device), KEYS[keys](*shape)
    length = shape[1]
    for descending in False, True:
        order = x.argsort(stable=True, descending=descending)
        values, indices = run("sort", x, 1, descending)
        assert indices.equal(order)
        assert values.view(torch.uint8).equal(x.gather(1, order).view(torch.uint8))
        assert run("sort", x.T, 0, descending)[1].equal(order.T)
        for k in 1, min(length, 70), length // 3, length - 1:
            assert run("topk", x, k, 1, descending)[1].equal(order[:, :k])
    order = x.argsort(stable=True)
    for k in 1, length // 2, length:
        assert run("kthvalue", x, k)[1].equal(order[:, k - 1])
    middle = ((x == x).sum(1, keepdim=True) - 1) // 2
    assert run("nanmedian.dim", x, 1, True)[1].equal(order.gather(1, middle))


@pytest.mark.parametrize("count", [0, 1, 100, 60_000])
def test_a_permutation_sorts_its_random_keys(device, count):
    manual_seed(1)
    keys = Runner(device)("random_", torch.empty(count, dtype=torch.int64))
    manual_seed(1)
    assert to_torch(ops.randperm.default(count, device=device)).equal(keys.argsort(stable=True))


def test_searches_of_any_count(device):
    for length, count in (0, 3), (1, 1), (7, 6), (1000, 4099):
        table, needles = torch.randint(50, [2, length]).sort()[0], torch.randint(-1, 52, [2, count])
        for right in False, True:
            Runner(device).agrees("searchsorted.Tensor", table, needles, right=right)

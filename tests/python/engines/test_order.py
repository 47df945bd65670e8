"""Sorting and selection, on keys and lengths that reach each of the CPU's methods."""

from math import inf, nan

import pytest
import torch
from runner import Runner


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
    "two values": lambda *shape: torch.randint(2, shape).to(torch.int8),
    "descending": lambda *shape: torch.randn(shape).sort(descending=True)[0],
}


@pytest.mark.parametrize("shape", [[50, 13], [40, 64], [9, 65], [5, 1500], [1, 70_000]], ids=str)
@pytest.mark.parametrize("keys", KEYS)
def test_sorting_and_selection(keys, shape):
    run, x = Runner("cpu"), KEYS[keys](*shape)
    length = shape[1]
    for descending in False, True:
        order = x.argsort(stable=True, descending=descending)
        assert run("sort", x, 1, descending)[1].equal(order)
        for k in 1, length // 3, length - 1:
            assert run("topk", x, k, 1, descending)[1].equal(order[:, :k])
    order = x.argsort(stable=True)
    for k in 1, length // 2, length:
        assert run("kthvalue", x, k)[1].equal(order[:, k - 1])
    middle = ((x == x).sum(1, keepdim=True) - 1) // 2
    assert run("nanmedian.dim", x, 1, True)[1].equal(order.gather(1, middle))

"""One graph serves all the sizes of a model, even those that its example made look alike."""

import pytest
import torch
from exported import Function, assert_agrees, export, load
from torch import nn
from torch.export import Dim
from torch.nn import functional

ANY = Dim.DYNAMIC


def test_sizes_that_are_equal_only_in_the_example(device, tmp_path):
    def body(self, x, y):
        cut = x[:, :6].reshape(-1, 8)
        return self.linear(cut).relu() * 2, x.transpose(0, 1).reshape(y.shape[1], -1, 8)

    module = Function(body, linear=nn.Linear(8, 8))
    shapes = ({0: ANY, 1: Dim.AUTO}, {0: ANY, 1: Dim.AUTO})
    path = export(tmp_path, module, (torch.randn(7, 7, 8), torch.randn(7, 7, 8)), shapes)
    program = load(path, device)
    for sizes in (7, 7, 8), (6, 9, 8), (12, 8, 8):
        assert_agrees(program, module, (torch.randn(sizes), torch.randn(sizes)))


def test_sizes_as_numbers(device, tmp_path):
    def body(self, x):
        count = x.shape[2]
        ramp = torch.arange(count)[:, None] / count
        scaled = functional.scaled_dot_product_attention(x, x, x)
        return (scaled * count + ramp).tanh(), x.sum(2) / count, count * 2

    module = Function(body)
    program = load(export(tmp_path, module, (torch.randn(2, 2, 5, 8),), ({2: ANY},)), device)
    for count in 5, 9, 2:
        assert_agrees(program, module, (torch.randn(2, 2, count, 8),))


def test_heads_of_a_dynamic_size(device, tmp_path):
    module = Function(lambda self, x: functional.scaled_dot_product_attention(x * 2, x, x))
    program = load(export(tmp_path, module, (torch.randn(2, 2, 5, 8),), ({3: ANY},)), device)
    for size in 8, 32:
        assert_agrees(program, module, (torch.randn(2, 2, 5, size),))


def test_pieces_of_a_dynamic_size(device, tmp_path):
    module = Function(lambda self, x, y: torch.cat([x, -y], 1).sin() * 3)
    path = export(tmp_path, module, (torch.randn(3, 4), torch.randn(3, 4)), ({1: ANY}, {1: ANY}))
    program = load(path, device)
    for left, right in (4, 4), (2, 9):
        assert_agrees(program, module, (torch.randn(3, left), torch.randn(3, right)))


@pytest.mark.parametrize("additive", [False, True])
def test_masks_of_any_pattern(device, tmp_path, additive):
    def body(self, query, key, mask):
        return functional.scaled_dot_product_attention(query, key, key, mask)

    def inputs(queries, keys, pattern):
        behind = torch.arange(queries)[:, None] + keys - queries - torch.arange(keys)
        visible = pattern(behind).expand(2, 1, -1, -1).clone()
        visible[1, :, :, keys * 2 // 3 :] = False
        lowest = torch.finfo(torch.float32).min
        mask = torch.randn(visible.shape).masked_fill(~visible, lowest) if additive else visible
        return torch.randn(2, 3, queries, 16), torch.randn(2, 3, keys, 16), mask

    module, shapes = Function(body), ({2: ANY}, {2: ANY}, {2: ANY, 3: ANY})
    program = load(export(tmp_path, module, inputs(4, 9, lambda gap: gap >= 0), shapes), device)
    patterns = [
        lambda gap: gap >= 0,
        lambda gap: (gap >= 0) & (gap < 150),
        lambda gap: gap % 3 == 0,
        lambda gap: gap > 10**6,
    ]
    for pattern in patterns:
        for queries, keys in (2, 700), (200, 333), (70, 70):
            assert_agrees(program, module, inputs(queries, keys, pattern), calls=1)


def test_images_of_any_size(device, tmp_path):
    def body(self, x):
        y = self.first(x).relu()
        return functional.silu(self.second(y) + y)

    layers = {"first": nn.Conv2d(3, 8, 3, 2), "second": nn.Conv2d(8, 8, 3, padding=1)}
    module, shapes = Function(body, **layers), ({0: ANY, 2: ANY, 3: ANY},)
    program = load(export(tmp_path, module, (torch.randn(2, 3, 16, 16),), shapes), device)
    for sizes in (2, 3, 16, 16), (1, 3, 9, 30), (3, 3, 21, 8):
        assert_agrees(program, module, (torch.randn(sizes),))

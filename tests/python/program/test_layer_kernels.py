"""The kernels for layers with constant weights, at sizes around the edges of their tiles."""

import pytest
import torch
from exported import Function, assert_agrees, export, in_tenon, load
from torch import nn
from torch.export import Dim
from torch.nn import functional

ACTIVATIONS = [lambda x: x, torch.relu, functional.gelu, functional.silu]


@pytest.mark.parametrize(("depth", "width"), [(32, 16), (45, 101), (1031, 50), (1600, 200)])
@pytest.mark.parametrize("activation", ACTIVATIONS[:3])
def test_linear_layers(device, tmp_path, depth, width, activation):
    module = Function(
        lambda self, x, residual: activation(self.linear(x) + residual),
        linear=nn.Linear(depth, width),
    )

    def inputs(rows):
        return torch.randn(rows, depth), torch.randn(rows, width)

    path = export(tmp_path, module, inputs(5), dynamic=({0: Dim.DYNAMIC},) * 2)
    program = load(path, device)
    for rows in 2, 3, 4, 7, 13, 24, 25, 64, 65, 211:
        assert_agrees(program, module, inputs(rows))


@pytest.mark.parametrize(
    ("channels", "outputs", "options"),
    [
        (3, 32, {"kernel_size": 7, "stride": 2, "padding": 3}),
        (20, 7, {"kernel_size": 1}),
        (70, 100, {"kernel_size": 3, "padding": 1}),
        (48, 70, {"kernel_size": 3, "padding": (1, 0)}),
        (32, 400, {"kernel_size": 3, "padding": 2}),
        (16, 200, {"kernel_size": (3, 2), "dilation": (2, 3), "padding": (0, 2)}),
        (700, 65, {"kernel_size": 1, "stride": (2, 3), "bias": False}),
    ],
)
@pytest.mark.parametrize("activation", [ACTIVATIONS[1], ACTIVATIONS[3]])
@pytest.mark.parametrize("size", [(1, 5, 7), (3, 17, 12)])
def test_convolutions(device, tmp_path, channels, outputs, options, activation, size):
    def body(self, x):
        return activation(self.first(x) + self.second(x))

    layers = {name: nn.Conv2d(channels, outputs, **options) for name in ("first", "second")}
    module, x = Function(body, **layers), torch.randn(size[0], channels, *size[1:])
    assert_agrees(load(export(tmp_path, module, (x,)), device), module, (x,))


def test_a_fused_relu_keeps_nan(device, tmp_path):
    def body(self, x):
        return self.conv(x).relu(), self.linear(x).relu()

    module = Function(body, conv=nn.Conv2d(4, 20, 1), linear=nn.Linear(32, 20))
    x = torch.randn(1, 4, 9, 32)
    x[0, 1, 2, 3] = torch.nan
    results = in_tenon(load(export(tmp_path, module, (x,)), device), (x,))
    for actual, expected in zip(results, module(x), strict=True):
        assert torch.equal(actual.isnan(), expected.isnan())

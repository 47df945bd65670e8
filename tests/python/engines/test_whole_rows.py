"""The kernels that move or filter whole rows, at sizes on both sides of a vector's width."""

from math import inf, nan

import pytest
import torch
from runner import Runner

plain = Runner("cpu")
IMAGES = [[2, 1, 9, 5], [2, 3, 23, 37], [1, 20, 6, 50], [1, 70, 11, 3], [1, 2, 4, 300]]
each_image = pytest.mark.parametrize("shape", IMAGES, ids=str)


@pytest.fixture(params=["contiguous", "channels_last"])
def run(device, request):
    return Runner(device, request.param)


def same_bits(run, name, *arguments):
    actual, expected = run(name, *arguments), getattr(torch.ops.aten, name)(*arguments)
    assert actual.contiguous().view(torch.uint8).equal(expected.contiguous().view(torch.uint8))


@each_image
@pytest.mark.parametrize("size", [[3, 4], [31, 67], [40, 19]], ids=str)
def test_resizing(run, shape, size):
    x, grad = torch.randn(shape), torch.randn(*shape[:2], *size)
    for name in "upsample_bilinear2d", "upsample_bicubic2d", "_upsample_bicubic2d_aa":
        # PyTorch's float32 positions are the reference, as they differ from its float64 ones.
        forward, backward = (getattr(torch.ops.aten, name + end) for end in ("", "_backward"))
        run.agrees(name, x, size, False, expected=forward(x, size, False))
        expected = backward(grad, size, shape, False)
        run.agrees(f"{name}_backward", grad, size, shape, False, expected=expected)
    same_bits(run, "_upsample_nearest_exact2d", x, size)
    same_bits(run, "upsample_nearest2d", x.bfloat16(), size)


def test_a_large_image_that_is_widened_in_parts(run):
    run.agrees("max_pool2d_with_indices", torch.randn(3, 5, 700, 900).bfloat16(), [2, 2])


def test_resizing_volumes(run):
    x = torch.randn(2, 3, 5, 6, 21)
    for size in [9, 13, 40], [2, 17, 8]:
        run.agrees("upsample_trilinear3d", x, size, True)
        run.agrees("upsample_trilinear3d_backward", torch.randn(2, 3, *size), size, x.shape, True)


def test_a_nan_reaches_only_the_pixels_that_read_it(run):
    x = torch.randn(1, 3, 20, 130)
    x[0, 1, 7, 40], x[0, 2, 0, 129] = nan, inf
    run.agrees("avg_pool2d", x, [3, 3], [2, 2], [1, 1])
    run.agrees("adaptive_avg_pool2d", x, [3, 7])


@each_image
def test_padding(run, shape):
    x, amounts = torch.randn(shape), [2, 1, -1, 3]
    x[..., 0] = -0.0
    for name in "reflection_pad2d", "replication_pad2d":
        for kind in torch.uint8, torch.float32, torch.float64:
            same_bits(run, name, x.to(kind), amounts)
        run.agrees(f"{name}_backward", torch.randn_like(run(name, x, amounts)), x, amounts)


@each_image
def test_pooling(run, shape):
    x = torch.randint(-2, 2, shape).float()  # The few values make ties.
    window = [3, 2], [2, 1], [1, 1]
    for settings in (True, False, None), (False, True, 5):
        out, *_ = run.agrees("avg_pool2d", x, *window, *settings)
        run.agrees("avg_pool2d_backward", torch.randn_like(out), x, *window, *settings)
    run.agrees("_adaptive_avg_pool2d_backward", torch.randn(*shape[:2], 4, 7), x)
    x[x == -2] = -inf
    x[torch.rand(shape) < 0.1] = nan
    run.agrees("max_pool2d_with_indices", x, *window, [1, 2], True)
    run.agrees("max_pool2d", x, *window)
    run.agrees("adaptive_max_pool2d", x, [2, 3])
    run.agrees("max_pool3d_with_indices", x.unsqueeze(0), [1, 2, 3], [1, 1, 2])


@pytest.mark.parametrize("shape", [[2, 3, 14, 37], [1, 5, 40, 12], [2, 4, 300]], ids=str)
def test_depthwise_planes(shape):
    rank, channels = len(shape) - 2, shape[1]
    x, weight, bias = (
        torch.randn(shape),
        torch.randn(channels, 1, *[3, 5][-rank:]),
        torch.randn(channels),
    )
    for padding, dilation in ([1, 2], [1, 1]), ([3, 4], [2, 2]):
        settings = [1] * rank, padding[-rank:], dilation[-rank:], False, [0] * rank, channels
        plain.agrees("convolution", x, weight, bias, *settings)


@pytest.mark.parametrize(("sizes", "mode"), [([19, 37], 2), ([7, 9, 11], 0)])
def test_grids(sizes, mode):
    name = f"grid_sampler_{len(sizes)}d"
    x, grid = torch.randn(2, 3, *sizes), torch.randn(2, *sizes, len(sizes)) * 0.7
    [out] = plain.agrees(name, x, grid, mode, 0, False)
    plain.agrees(f"{name}_backward", out, x, grid, mode, 0, False, [True, True])


def test_filters_that_repeat_along_a_long_row():
    x = torch.randn(2, 3, 1001)
    plain.agrees("max_pool1d_with_indices", x, [3], [2], [1])
    plain.agrees("avg_pool1d", x, [4], [3], [2], True, False)
    plain.agrees("upsample_linear1d", x, [4004], False)
    same_bits(plain, "upsample_nearest1d", x, [2002])


@pytest.mark.parametrize("width", [1, 5, 16, 130])
def test_indexing(width):
    table, rows, index = (
        torch.randn(300, width),
        torch.randn(9000, width),
        torch.randint(300, [9000]),
    )
    expanded = index[:, None].expand(-1, width)
    same_bits(plain, "index_select", table, 0, index.int())
    same_bits(plain, "gather", table, 0, expanded)
    # Equal bits show that each entry takes its updates in order, whatever the threads.
    same_bits(plain, "index_add", table, 0, index, rows)
    same_bits(plain, "scatter_add", table.T, 1, torch.randint(300, [width, 9000]), rows.T)
    same_bits(plain, "index_copy", table, 0, index, rows)
    plain.agrees("scatter_reduce.two", table, 0, expanded, rows, "amin")


def test_copies_with_short_dimensions(run):
    x = torch.randn(2, 36, 14, 70)
    for name, factor in ("pixel_shuffle", 3), ("pixel_unshuffle", 2), ("channel_shuffle", 2):
        same_bits(run, name, x, factor)
    same_bits(run, "cat", [x[:, :9], x, x[:, :0], x * 2], 1)
    same_bits(run, "cat", [x, x + 1], 2)
    same_bits(run, "stack", [x, x + 1, x + 2], -1)
    same_bits(run, "flip", x, [1, 3])
    same_bits(run, "triu", x, 3)
    plain.agrees("add.Tensor", torch.randn(50, 41, 3), torch.randn(50, 1, 3))

"""Sizes on either side of the thresholds at which kernels choose their fast paths."""

from math import inf, nan

import pytest
import torch
from comparison import assert_close
from runner import Runner


@pytest.fixture
def plain(device):
    return Runner(device)


@pytest.mark.parametrize("length", [8, 127, 129, 771, 4099, 20001, 40000, 50257])
def test_rows(plain, dtype, length):
    x, weight, bias = (torch.randn(shape).to(dtype) for shape in ([9, length], length, length))
    plain.agrees("layer_norm", x, [length], weight, bias)
    plain.agrees("normalize", x, expected=torch.nn.functional.normalize(x.double()))
    plain.agrees("var_mean.correction", x + 10, [1])
    x[0, : length // 2], x[1], x[2, -1], x[3, 0], x[4, -1] = -inf, -inf, nan, 9, 9
    for name in ("softmax.int", "log_softmax.int", "_safe_softmax", "argmax"):
        plain.agrees(name, x, 1)


@pytest.mark.parametrize("shape", [[301, 17], [33, 1001], [5, 7, 9, 49]], ids=str)
def test_broadcasts_along_odd_rows(plain, dtype, shape):
    x = torch.randn(shape).to(dtype)
    for other in (x[0], x[..., :1].float(), x.flip(0).mT.contiguous().mT, x[..., :1, :]):
        plain.agrees("add.Tensor", x, other, dtypes=[torch.result_type(x, other)])
        plain.agrees("lt.Tensor", x, other, expected=x < other)


@pytest.mark.parametrize("kind", [torch.uint8, torch.bfloat16, torch.float32, torch.int64], ids=str)
def test_transposes(plain, kind):
    x = torch.randint(200, [3, 136, 200]).to(kind).mT
    assert plain("contiguous", x).equal(x)
    assert plain("copy", torch.empty(x.shape), x).equal(x.float())


@pytest.mark.parametrize(
    ("size", "stride", "padding"),
    [([7, 7], [1, 1], 3), ([3, 3], [2, 2], 1), ([2, 5], [1, 2], 0), ([3, 2], [1, 1], 3)],
    ids=str,
)
def test_depthwise(run, dtype, size, stride, padding):
    x, weight, bias = (torch.randn(s).to(dtype) for s in ([2, 37, 19, 23], [37, 1, *size], 37))
    [out] = run.agrees("conv2d", x, weight, bias, stride, [padding] * 2, [1, 1], 37)
    for channels in 37, 32:
        tensors = out[:, :channels], x[:, :channels], weight[:channels]
        settings = stride, [padding] * 2, [1, 1], False, [0, 0], channels
        run.agrees("convolution_backward", *tensors, [channels], *settings, [True] * 3)


def test_small_pooling_windows(run, dtype):
    x = torch.randn(2, 16, 11, 14).to(dtype)
    x[0, 3, 4, 5], x[1, 2, :4] = nan, -inf
    run.agrees("max_pool2d", x, [3, 3], [2, 2], [1, 1], [1, 1], True)
    run.agrees("max_pool2d", x, [2, 4], [1, 3], [1, 0])


def test_a_smooth_grid_whose_neighbours_share_pixels(plain, dtype):
    x, gradient = torch.randn(2, 2, 3, 21, 45).to(dtype)
    theta = torch.eye(2, 3) + 0.05 * torch.randn(2, 2, 3)
    grid = torch.nn.functional.affine_grid(theta, x.shape, align_corners=False).to(dtype)
    plain.agrees("grid_sampler_2d_backward", gradient, x, grid, 0, 1, False, [True, True])


def test_gelu_over_its_whole_range(plain):
    x = torch.cat([torch.linspace(-12, 12, 100001), torch.tensor([-1e30, -1e10, 1e10, 1e30])])
    error = plain("gelu", x).double() - torch.nn.functional.gelu(x.double())
    assert (error.abs() <= 3e-7 * x.abs().clamp(max=6)).all()


@pytest.mark.gpu
def test_large_products_of_odd_sizes():
    run = Runner("cuda")
    a, b, bias = (torch.randn(s).half() for s in ([1301, 1299], [1303, 1299], 1303))
    exact = a.float() @ b.float().t()
    assert_close(run("linear", a, b, bias), exact + bias)
    addend = torch.randn_like(exact).half()
    assert_close(run("addmm", addend, a, b.t().contiguous(), beta=9), exact + 9 * addend.float())


@pytest.mark.gpu
@pytest.mark.parametrize("width", [8193, 8198])
def test_large_products_with_only_an_odd_width(width):
    a, b, bias = (torch.randn(s).half() for s in ([2051, 256], [width, 256], width))
    assert_close(Runner("cuda")("linear", a, b, bias), a.float() @ b.float().t() + bias)


@pytest.mark.parametrize("size", [[38, 46], [45, 31], [20, 9], [100, 1]], ids=str)
@pytest.mark.parametrize("align_corners", [False, True])
def test_bilinear_enlarging(plain, dtype, size, align_corners):
    x = torch.randn(2, 7, 19, 23).to(dtype)
    plain.agrees("upsample_bilinear2d", x, size, align_corners)
    plain.agrees("upsample_bilinear2d", x[:, 1:, 4:5, 2:], size, align_corners)


@pytest.mark.parametrize("head", [24, 64, 128])
@pytest.mark.parametrize("causal", [False, True])
def test_float32_attention_keeps_float32_precision(plain, head, causal):
    q, k, v = torch.randn(3, 1, 2, 1501, head)
    v += 3  # A sum that is rounded toward zero then drifts.
    attend = torch.nn.functional.scaled_dot_product_attention
    exact = attend(q.double(), k.double(), v.double(), is_causal=causal)
    error = plain("scaled_dot_product_attention", q, k, v, is_causal=causal) - exact
    assert error.norm() / exact.norm() < 1e-6

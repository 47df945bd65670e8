"""Convolution at sizes that reach the vector kernels, the chunking and cuDNN's engines."""

import pytest
import tenon
import torch
from bridge import widened

# Each case lists the input's shape, the weight's, and the stride, padding, dilation and groups.
CASES = {
    "stem": ([2, 3, 33, 31], [16, 3, 7, 7], 2, 3, 1, 1),
    "3x3": ([2, 32, 14, 15], [24, 32, 3, 3], 1, 1, 1, 1),
    "1x1": ([3, 16, 7, 5], [40, 16, 1, 1], 1, 0, 1, 1),
    "grouped": ([2, 12, 11, 13], [18, 4, 3, 2], 2, 2, 2, 3),
    "depthwise": ([2, 16, 12, 9], [16, 1, 5, 5], 1, 2, 1, 16),
    "multiplier": ([2, 5, 9, 9], [10, 1, 3, 3], 2, 1, 1, 5),
    "1d": ([3, 16, 50], [8, 8, 5], 3, 2, 2, 2),
    "3d": ([2, 8, 5, 7, 6], [8, 8, 3, 2, 3], 2, 1, 1, 1),
}


def arguments(case, dtype, transposed):
    shape, kernel, stride, padding, dilation, groups = CASES[case]
    rank = len(shape) - 2
    if transposed:
        shape = [shape[0], kernel[0], *shape[2:]]
    x, weight = torch.randn(shape).to(dtype), torch.randn(kernel).to(dtype)
    bias = torch.randn(kernel[1] * groups if transposed else kernel[0]).to(dtype)
    extra = [stride - 1 if transposed else 0] * rank
    geometry = [stride] * rank, [padding] * rank, [dilation] * rank, transposed, extra, groups
    return x, weight, bias, geometry


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("case", CASES)
def test_forward_and_backward(run, dtype, case, transposed):
    x, weight, bias, geometry = arguments(case, dtype, transposed)
    [y] = run.agrees("convolution", x, weight, bias, *geometry)
    grad = torch.randn(y.shape).to(dtype)
    run.agrees("convolution_backward", grad, x, weight, bias.shape, *geometry, [True] * 3)


# These have few input channels in each group. Each lists what CASES does.
NARROW = {
    "stem": ([3, 3, 75, 61], [64, 3, 7, 7], 2, 3, 1, 1),
    "grey": ([2, 1, 28, 28], [8, 1, 5, 5], 1, 0, 1, 1),
    "many outputs": ([2, 4, 9, 200], [136, 4, 3, 2], 1, 4, 3, 1),
    "six channels": ([2, 6, 1, 300], [96, 6, 1, 9], 2, 0, 1, 1),
    "groups of 24": ([5, 72, 14, 14], [72, 24, 3, 3], 1, 1, 1, 3),
    "strided groups of 56": ([2, 112, 29, 29], [112, 56, 3, 3], 2, 1, 1, 2),
    "groups of 5": ([2, 15, 8, 8], [48, 5, 3, 3], 1, 1, 1, 3),
    "more tiles than blocks": ([40, 3, 100, 100], [8, 3, 3, 3], 1, 1, 1, 1),
    "large patches": ([2, 3, 70, 64], [48, 3, 16, 16], 16, 0, 1, 1),
}


@pytest.mark.parametrize("kind", [torch.half, torch.bfloat16], ids=str)
@pytest.mark.parametrize("case", NARROW)
def test_narrow_groups(run, kind, case):
    shape, kernel, stride, padding, dilation, groups = NARROW[case]
    x, weight, bias = (torch.randn(sizes).to(kind) for sizes in (shape, kernel, kernel[:1]))
    weight = torch.empty_like(weight, memory_format=torch.channels_last).copy_(weight)
    x[0, 0, 0, 0] = torch.inf  # It must reach no window but its own.
    geometry = [stride] * 2, [padding] * 2, [dilation] * 2, False, [0, 0], groups
    for image in (x, x.to(memory_format=torch.channels_last)):
        run.agrees("convolution", image, weight, bias, *geometry)


@pytest.mark.filterwarnings("ignore:Using padding")
def test_same_padding_with_an_even_kernel(run, dtype):
    x, weight = torch.randn(2, 8, 9, 10).to(dtype), torch.randn(8, 8, 4, 3).to(dtype)
    run.agrees("conv2d.padding", x, weight, None, [1, 1], "same", [1, 2])


def test_an_input_of_several_chunks(run):
    x, weight = torch.randn(3, 16, 150, 150), torch.randn(4, 16, 3, 3)
    geometry = [1, 1], [1, 1], [1, 1], False, [0, 0], 1
    [y] = run.agrees("convolution", x, weight, None, *geometry)
    run.agrees("convolution_backward", torch.randn(y.shape), x, weight, [4], *geometry, [True] * 3)


@pytest.mark.parametrize("switch", ["cudnn_benchmark", "deterministic"])
def test_switches_keep_the_result_and_repeat_it(run, switch):
    setattr(tenon.global_context(), switch, True)
    x, weight, bias, geometry = arguments("3x3", torch.half, False)
    [first] = run.agrees("convolution", x, weight, bias, *geometry)
    assert torch.equal(run("convolution", x, weight, bias, *geometry), first)


@pytest.mark.cudnn
@pytest.mark.parametrize("case", CASES)
def test_cudnn_operators(on_gpu, dtype, case):
    x, weight, bias, geometry = arguments(case, dtype, False)
    stride, padding, dilation, _, _, groups = geometry
    rest = stride, padding, dilation, groups
    plain = torch.convolution(*widened([x, weight]), None, *geometry)
    biased = torch.convolution(*widened([x, weight, bias]), *geometry)
    z = torch.randn(plain.shape).to(dtype)
    policy = False, False, False
    on_gpu.agrees(
        "cudnn_convolution", x, weight, padding, stride, dilation, groups, *policy, expected=plain
    )
    on_gpu.agrees("cudnn_convolution_relu", x, weight, bias, *rest, expected=biased.relu())
    expected = (biased + 0.5 * z.double()).relu()
    on_gpu.agrees("cudnn_convolution_add_relu", x, weight, z, 0.5, bias, *rest, expected=expected)

    x, weight, _, geometry = arguments(case, dtype, True)
    expected = torch.convolution(*widened([x, weight]), None, *geometry)
    rest = padding, geometry[4], stride, dilation, groups
    on_gpu.agrees("cudnn_convolution_transpose", x, weight, *rest, *policy, expected=expected)

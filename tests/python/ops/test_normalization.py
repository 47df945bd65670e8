"""The norms and their backward operators, at sizes that reach each kind of kernel."""

import pytest
import torch
from bridge import computed_in, to_torch, widened
from comparison import assert_close
from tenon import ops

SHAPES = [[5, 7], [4, 6, 33], [4, 32, 9, 8], [16, 8, 130, 130], [2, 16, 3, 4, 5]]
EPS = 1e-5


def batch(shape, dtype):
    """Returns an input and a gradient, and four parameters and statistics in the compute dtype."""
    x, grad = (torch.randn(2, *shape) + 0.5).to(dtype)
    return (
        x,
        grad,
        list(torch.rand(4, shape[1]).add(0.5).to(computed_in(dtype))),
    )


def with_statistics(run, dtype):
    """As in ATen, a GPU saves a mean and a deviation in the compute dtype, and the CPU does not."""
    return [dtype, *[computed_in(dtype) if run.device == "cuda" else dtype] * 2]


@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_batch_norm(run, dtype, shape, training):
    x, grad, values = batch(shape, dtype)
    dtypes = [dtype, values[0].dtype, values[0].dtype]
    _, mean, invstd = run.agrees("native_batch_norm", x, *values, training, 0.1, EPS, dtypes=dtypes)
    statistics = *values[2:], mean, invstd
    arguments = grad, x, values[0], *statistics, training, EPS, [True] * 3
    run.agrees("native_batch_norm_backward", *arguments, dtypes=dtypes)


@pytest.mark.cudnn
@pytest.mark.parametrize("shape", SHAPES[1:3] + SHAPES[4:], ids=str)
def test_cudnn_batch_norm(on_gpu, dtype, shape):
    x, grad, values = batch(shape, dtype)
    expected = torch.native_batch_norm(*widened([x, *values]), False, 0.1, EPS)[0]
    on_gpu.agrees("cudnn_batch_norm", x, *values, False, 0.1, EPS, expected=expected)

    ours, theirs = on_gpu.copy([x, *values]), widened([x, *values])
    results = [to_torch(t) for t in ops.cudnn_batch_norm.default(*ours, True, 0.1, EPS)]
    expected = torch.native_batch_norm(*theirs, True, 0.1, EPS)
    updated = [to_torch(t) for t in ours[3:]]
    for mine, exact in zip(results[:3] + updated, [*expected, *theirs[3:]], strict=True):
        assert_close(mine, exact, dtype=dtype)

    rest = values[0], None, None, *results[1:3]
    expected = torch.ops.aten.native_batch_norm_backward(
        *widened([grad, x, *rest]), True, EPS, [True] * 3
    )
    arguments, dtypes = [x, grad, *rest, EPS, results[3]], with_statistics(on_gpu, dtype)
    on_gpu.agrees("cudnn_batch_norm_backward", *arguments, expected=expected, dtypes=dtypes)


@pytest.mark.parametrize("length", [1, 7, 64, 768, 1001, 8192, 50257])
def test_rows(run, dtype, length):
    x, grad = torch.randn(2, 11, length).to(dtype)
    weight, bias = torch.randn(2, length).to(dtype)
    run.agrees("softmax.int", x * 4, 1)
    run.agrees("log_softmax.int", x * 4, 1)
    run.agrees("softmax.int", x, 0)
    run.agrees("rms_norm", x, [length], weight, EPS)
    dtypes = with_statistics(run, dtype)
    _, mean, rstd = run.agrees("native_layer_norm", x, [length], weight, bias, 0.1, dtypes=dtypes)
    run.agrees(
        "native_layer_norm_backward", grad, x, [length], mean, rstd, weight, bias, [True] * 3
    )
    run.agrees("normalize", x, expected=torch.nn.functional.normalize(x.double()))


@pytest.mark.parametrize(("shape", "groups"), [([3, 6, 5], 2), ([2, 64, 17, 16], 8)])
def test_group_norm(run, dtype, shape, groups):
    x, grad = torch.randn(2, *shape).to(dtype)
    weight, bias = torch.randn(2, shape[1]).to(dtype)
    sizes = shape[0], shape[1], x[0, 0].numel(), groups
    # ATen's statistics of groups have the input's dtype on both devices.
    _, mean, rstd = run.agrees("native_group_norm", x, weight, bias, *sizes, EPS)
    run.agrees("native_group_norm_backward", grad, x, mean, rstd, weight, *sizes, [True] * 3)

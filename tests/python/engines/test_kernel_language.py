"""The operators that are kernel programs, in shapes that reach each schedule of both back ends."""

from math import inf, nan

import pytest
import torch
from bridge import to_torch
from runner import Runner
from tenon import get_num_threads, ops, set_num_threads

# Each is a shape and the dimension to reduce.
ROWS = {
    "rows of 3": ([6001, 3], 1),
    "odd rows": ([211, 97], 1),
    "odd rows in whole vectors": ([208, 97], 1),
    "a few long rows in whole vectors": ([8, 70_001], 1),
    "aligned rows": ([72, 1024], 1),
    "a few long rows": ([3, 70_001], 1),
    "a few long aligned rows": ([2, 65_536], 1),
    "columns": ([37, 1040], 0),
    "a few long columns": ([9001, 24], 0),
    "odd columns": ([37, 1001], 0),
    "a few long odd columns": ([9001, 101], 0),
    "odd channels": ([3, 21, 17, 41], 1),
    "three columns": ([20_000, 3], 0),
    "channels": ([3, 21, 17, 40], 1),
    "one element in a row": ([20_000, 1], 1),
}
each_kind_of_row = pytest.mark.parametrize(("shape", "dim"), ROWS.values(), ids=ROWS)
narrow_and_wide = pytest.mark.parametrize(
    "kind", [torch.bfloat16, torch.float32, torch.float64], ids=str
)


@each_kind_of_row
@narrow_and_wide
def test_reductions_and_their_consumers(device, kind, shape, dim):
    run = Runner(device)
    x, grad = torch.randn(2, *shape).to(kind)
    run.agrees("logsumexp", x * 20, [dim])
    run.agrees("_softmax_backward_data", grad, x.softmax(dim), dim, kind, **exact(grad, x, dim))
    run.agrees("_log_softmax", x, dim, False)


def exact(grad, x, dim):
    y = x.softmax(dim).double()
    return {"expected": (grad - (grad * y).sum(dim, keepdim=True)) * y}


@pytest.mark.parametrize("dims", [[0], [1], [3], [0, 2], [1, 3], [0, 1, 2, 3]], ids=str)
def test_any_dimensions_in_any_layout(run, dims):
    x = torch.randn(6, 24, 10, 48) + 1
    x[x > 2.5] = nan
    run.agrees("nanmean", x, dims)
    run.agrees("logsumexp", x.nan_to_num(-inf), dims, True)


@pytest.mark.parametrize("dim", [0, 1])
def test_infinities_and_nan(device, dim):
    run = Runner(device)
    x = torch.randn(130, 160)
    rows = x.movedim(dim, 1)
    rows[0], rows[1, 5], rows[2, -1], rows[3, :100] = -inf, inf, nan, -inf
    run.agrees("logsumexp", x, [dim])
    run.agrees("_softmax", x, dim, False)
    run.agrees("_safe_softmax", x, dim)


@pytest.mark.parametrize("shape", [[700, 10], [300, 96], [67, 1400], [5, 40_000], [0, 8]], ids=str)
@narrow_and_wide
def test_totals_over_rows(device, kind, shape):
    x, grad = torch.randn(2, *shape).to(kind)
    weight, bias = torch.randn(2, shape[1]).to(kind)
    _, mean, rstd = torch.native_layer_norm(x, shape[1:], weight, bias, 1e-5)
    arguments = grad, x, shape[1:], mean, rstd, weight, bias
    Runner(device).agrees("native_layer_norm_backward", *arguments, [True] * 3)
    Runner(device).agrees("native_layer_norm_backward", *arguments, [False, True, False])


@pytest.mark.parametrize("reduction", [0, 1, 2])
def test_losses_that_broadcast(run, reduction):
    x, target = torch.randn(40, 33, 52), torch.randn(33, 1)
    run.agrees("huber_loss", x, target, reduction, 0.5)
    run.agrees("mse_loss", x, torch.randn_like(x), reduction)
    weight, positive = torch.rand(40, 1, 1), torch.rand(52)
    run.agrees("binary_cross_entropy_with_logits", x, x.sigmoid() / 2, weight, positive, reduction)


@pytest.mark.parametrize("transposed", [False, True])
@narrow_and_wide
def test_products_with_a_vector(kind, transposed):
    run = Runner("cpu")
    matrix = (torch.randn(700, 130).T if transposed else torch.randn(130, 700)).to(kind)
    vector, bias = torch.randn(700).to(kind), torch.randn(130).to(kind)
    run.agrees("linear", vector[None], matrix, bias)
    run.agrees("addmv", bias, matrix, vector, beta=0.5, alpha=-2)
    run.agrees("bmm", matrix.expand(3, -1, -1), torch.randn(3, 700, 1).to(kind))
    run.agrees("mm", torch.randn(1, 260).to(kind)[:, ::2], matrix)
    run.agrees("mm", matrix, torch.randn(700, 3).to(kind)[:, :1])
    run.agrees("dot", matrix.flatten(), matrix.flatten())


@narrow_and_wide
def test_thin_products(device, kind):
    run = Runner(device)
    a, b = torch.randn(2, 3000, 3, 4).to(kind)
    run.agrees("baddbmm", b[..., :3], a, b.mT, beta=0.5, alpha=2)
    run.agrees("mm", a.view(-1, 2).T, b.view(-1, 3)[:9000].repeat(2, 1))
    run.agrees("linalg_cross", a, b, dim=1)
    run.agrees("linalg_cross", a.view(-1, 3).repeat(2, 1), b.view(-1, 3).repeat(2, 1))


def test_the_bits_do_not_depend_on_the_threads():
    run, threads = Runner("cpu"), get_num_threads()
    x, grad, statistic = run.copy([*torch.randn(2, 300, 1000), torch.rand(300, 1)])

    def results(count):
        set_num_threads(count)
        gradients = ops.native_layer_norm_backward.default(
            grad, x, [1000], statistic, statistic, None, None, [True] * 3
        )
        return [to_torch(t) for t in (*gradients, ops.mse_loss.default(x, grad))]

    try:
        assert all(map(torch.equal, results(1), results(3)))
    finally:
        set_num_threads(threads)

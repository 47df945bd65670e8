"""The engines at sizes beyond OpInfo's: vector bodies, tails, split reductions and many blocks."""

import pytest
import torch
from bridge import computed_in
from runner import Runner

SHAPES = [[3, 100003], [100003, 3], [513, 1024], [64, 40, 72]]


@pytest.fixture(params=SHAPES, ids=str)
def shape(request):
    return request.param


def test_pointwise(run, dtype, shape):
    x, y = torch.randn(2, *shape).to(dtype)
    run.agrees("add.Tensor", x, y, alpha=2)
    run.agrees("mul.Tensor", x, y[0])
    run.agrees("sub.Tensor", x, y[..., :1].float(), dtypes=[computed_in(dtype)])
    run.agrees("gelu", x[..., 1:])
    run.agrees("where.self", x > 0, x, y, expected=torch.where(x > 0, x, y))
    run.agrees("contiguous", x.transpose(0, -1))
    run.agrees("cat", [x, y[..., 1:]], -1)


def test_reductions(run, dtype, shape):
    x = torch.randn(shape).to(dtype)
    for dims in ([0], [-1], [0, -1], []):
        run.agrees("sum.dim_IntList", x, dims)
        run.agrees("var_mean.correction", x, dims or None)
        run.agrees("amax", x, dims)
        run.agrees("linalg_vector_norm", x, 2, dims or None)
    for dim in (0, -1, None):
        run.agrees("argmax", x, dim)


@pytest.mark.parametrize("kind", [torch.bfloat16, torch.float32, torch.int64], ids=str)
@pytest.mark.parametrize("dim", [0, -1])
def test_scans_and_order(device, kind, shape, dim):
    run = Runner(device)
    x = torch.randn(shape).mul(50).to(kind)
    run.agrees("cumsum", x, dim)
    run.agrees("cummax", x, dim)
    values, indices = run.agrees("sort.stable", x, stable=True, dim=dim, descending=True)
    count = min(shape[dim], 70)
    run.agrees("topk", x, count, dim, expected=[t.narrow(dim, 0, count) for t in (values, indices)])


def test_selection(run, shape):
    x = torch.randint(-500, 500, shape)
    index = torch.randint(shape[0], [shape[0] * 2])
    run.agrees("nonzero", x.relu())
    run.agrees("masked_select", x, x > 0)
    run.agrees("_unique2", x, True, True, True)
    [rows] = run.agrees("index_select", x, 0, index)
    run.agrees("index_add", x.float(), 0, index, rows.float())
    run.agrees("scatter_reduce.two", x, 0, x.remainder(shape[0]), x, "amax")
    run.agrees("embedding_dense_backward", rows.flatten(1).float(), index, shape[0], 1, True)


@pytest.mark.parametrize(
    ("m", "k", "n"), [(1, 512, 1000), (129, 67, 33), (256, 4096, 64), (5, 1, 7), (4, 0, 3)]
)
def test_products(run, dtype, m, k, n):
    a, b, bias = (
        torch.randn(3, m, k).to(dtype),
        torch.randn(3, n, k).to(dtype),
        torch.randn(n).to(dtype),
    )
    run.agrees("linear", a, b[0], bias)
    run.agrees("bmm", a, b.mT)
    run.agrees("matmul", a.mT.contiguous().mT, b[1].t())
    run.agrees("addmm", bias, a[0], b[0].t().contiguous(), beta=0.5, alpha=2)
    run.agrees("_addmm_activation", bias, a[0], b[0].t())

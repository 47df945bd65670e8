"""In deterministic mode, an operator gives the same bits on every run, or says why it cannot."""

import tenon
import torch
from bridge import to_torch
from tenon import ops


def calls(device):
    """Gives calls that combine many elements into each result, so that a change of order shows."""

    def ours(tensor):
        return ops._to_copy.default(tenon.from_dlpack(tensor), device=device)

    def noise(*sizes, kind=torch.float32):
        return ours(torch.randn(sizes).to(kind))

    rows, table = noise(50_000, 16), noise(4, 16)
    index, each = ours(torch.randint(4, [50_000])), ours(torch.randint(4, [50_000, 16]))
    zeros = ours(torch.zeros(50_000, 16).copysign(torch.randn(50_000, 16)))
    image, small, filters = noise(16, 32, 24, 24), noise(16, 32, 5, 5), noise(32, 32, 3, 3)
    places, grid = ours(torch.randint(25, [16, 32, 24, 24])), noise(16, 24, 24, 2)
    pooled, maxima = ops.max_pool2d_with_indices.default(image, [5], [1], [2])
    q = noise(2, 4, 2048 if device == "cuda" else 128, 64, kind=torch.bfloat16)
    attended = ops._scaled_dot_product_efficient_attention.default(q, q, q, None, True)
    passes = ([1], [1], [1], False, [0], 1, [True] * 3)
    return {
        "sum": lambda: ops.sum.dim_IntList(rows, [0]),
        "cumsum": lambda: ops.cumsum.default(rows, 0),
        "mm": lambda: ops.mm.default(ops.t.default(rows), rows),
        "scatter": lambda: ops.scatter.src(table, 0, each, rows),
        "scatter_add": lambda: ops.scatter_add.default(table, 0, each, rows),
        "scatter_amax": lambda: ops.scatter_reduce.two(
            table, 0, each, zeros, "amax", include_self=False
        ),
        "index_copy": lambda: ops.index_copy.default(table, 0, index, rows),
        "index_put": lambda: ops.index_put.default(table, [index], rows),
        "index_add": lambda: ops.index_add.default(table, 0, index, rows),
        "embedding": lambda: ops.embedding_dense_backward.default(rows, index, 4, -1, False),
        "unpool": lambda: ops.max_unpool2d.default(image, places, [5, 5]),
        "max_pool": lambda: ops.max_pool2d_with_indices_backward.default(
            pooled, image, [5], [1], [2], [1], False, maxima
        ),
        "upsample": lambda: ops.upsample_bilinear2d_backward.default(
            image, [24, 24], small.shape, False
        ),
        "grid": lambda: ops.grid_sampler_2d_backward.default(
            image, small, grid, 0, 0, True, [True] * 2
        ),
        "batch_norm": lambda: ops.native_batch_norm.default(
            image, None, None, None, None, True, 0.1, 1e-5
        ),
        "convolution": lambda: ops.convolution_backward.default(
            image, image, filters, [32], *passes
        ),
        "attention": lambda: ops._scaled_dot_product_efficient_attention_backward.default(
            q, q, q, q, None, *attended, 0.0, [True, True, True, False]
        ),
    }


def bits(results):
    tensors = results if isinstance(results, tuple) else (results,)
    present = [to_torch(t) for t in tensors if t is not None]
    return [t.contiguous().view(torch.uint8).numpy().tobytes() for t in present]


def test_the_same_bits_or_a_reason(device):
    context = tenon.global_context()
    context.deterministic = context.cudnn_benchmark = True
    refused, varied = set(), set()
    for name, call in calls(device).items():
        try:
            first = bits(call())
        except tenon.Error as error:
            assert "deterministic algorithms were asked for, but on CUDA" in str(error)
            refused.add(name)
            continue
        if any(bits(call()) != first for _ in range(10)):
            varied.add(name)
    assert not varied
    atomic = {"scatter_add", "index_add", "embedding", "max_pool", "grid"}
    assert refused == (atomic if device == "cuda" else set())

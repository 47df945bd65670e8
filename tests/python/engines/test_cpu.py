"""The CPU's vector code, its cache of blocks, its threads and oneDNN."""

import os
import subprocess
import sys
import time
import timeit
from concurrent.futures import ThreadPoolExecutor
from math import inf, nan, pi

import pytest
import tenon
import torch
from bridge import operator, to_torch
from comparison import assert_close
from runner import Runner

plain = Runner("cpu")
WIDE = torch.logspace(-37, 38, 200001)
SIGNED = torch.cat([-WIDE, WIDE, torch.linspace(-30, 30, 200001)])
UNIT = torch.cat([SIGNED[SIGNED.abs() < 1], torch.linspace(-1, 1, 200001)[1:-1]])


@pytest.mark.parametrize(
    ("name", "x", "bound"),
    [
        ("exp", torch.linspace(-87, 88, 400001), 2),
        ("expm1", SIGNED[SIGNED < 88], 4),
        ("log", WIDE, 4),
        ("log1p", SIGNED[SIGNED > -1], 4),
        ("tanh", SIGNED, 4),
        ("sigmoid", SIGNED[SIGNED > -87], 4),
        ("erf", SIGNED, 4),
        ("sin", SIGNED, 4),
        ("cos", SIGNED, 4),
        ("tan", torch.cat([SIGNED, torch.arange(20000) * (pi / 2)]), 6),
        ("asin", UNIT, 4),
        ("acos", UNIT, 4),
        ("atan", SIGNED, 4),
        ("sinh", SIGNED[SIGNED.abs() < 89], 4),
        ("cosh", SIGNED[SIGNED.abs() < 89], 4),
        ("asinh", SIGNED, 4),
        ("acosh", WIDE + 1, 4),
        ("atanh", UNIT, 4),
        ("exp2", torch.linspace(-126, 127, 400001), 4),
        ("log2", WIDE, 2),
        ("log10", WIDE, 2),
        ("erfc", SIGNED[SIGNED < 9.1], 6),
        ("erfinv", torch.cat([UNIT, 1 - torch.arange(1, 9999) * 2**-24]), 6),
        ("lgamma", WIDE[WIDE < 1e36], 1),
        ("digamma", WIDE, 1),
        ("special_i0e", SIGNED, 6),
        ("special_i1e", SIGNED, 6),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_error_bounds(name, x, bound):
    """The bounds, which docs/architecture.md states, are in units of 2^-23 of the result."""
    x = x.sort().values  # Sorting puts whole vectors into each function's fast range.
    exact = getattr(torch.ops.aten, name)(x.double())
    assert ((plain(name, x) - exact).abs() <= bound * 2**-23 * exact.abs()).all()


@pytest.mark.parametrize(("name", "bound"), [("pow", 1), ("fmod", 0), ("hypot", 2), ("atan2", 4)])
def test_error_bounds_with_two_arguments(name, bound):
    x, y = torch.randn(2, 200_000) * 10 ** torch.linspace(-1, 1, 200_000)
    x, y = (x.abs(), y / 4) if name == "pow" else (x, y.flip(0))
    exact = getattr(torch, name)(x.double(), y.double())
    overload = {"pow": "pow.Tensor_Tensor", "fmod": "fmod.Tensor"}.get(name, name)
    assert ((plain(overload, x, y) - exact).abs() <= bound * 2**-23 * exact.abs()).all()


def test_powers_and_logarithms_of_whole_numbers_are_exact():
    whole = torch.arange(-64.0, 64)
    assert plain("exp2", whole).equal(2**whole)
    assert plain("log2", 2**whole).equal(whole)
    assert plain("pow.Tensor_Tensor", whole + 65, torch.tensor([3.0])).equal((whole + 65) ** 3)
    assert plain("log10", (10 ** torch.arange(10)).repeat(16).float())[:10].equal(whole[64:74])


@pytest.mark.parametrize("shape", [[10**8], [10**8 // 16, 16]], ids=str)
def test_long_sums(shape):
    total = tenon.ops.sum.dim_IntList(tenon.ops.full.default(shape, 0.1), [0])
    assert (torch.from_dlpack(total) / (0.1 * shape[0]) - 1).abs().max() < 2e-7


def test_freed_blocks_are_reused_within_the_limit():
    def address(elements):
        return torch.from_dlpack(tenon.ops.empty.memory_format([elements])).data_ptr()

    tenon.empty_host_cache()
    assert address(1 << 24) == address((1 << 24) - 5)
    assert tenon.host_cache_bytes() == 64 << 20
    try:
        tenon.set_host_cache_limit(10 << 20)
        assert tenon.host_cache_bytes() == 0
        for step in range(1, 60):
            address(step << 16)
            assert 0 < tenon.host_cache_bytes() <= 10 << 20
    finally:
        tenon.set_host_cache_limit(1 << 30)


THREADS = """
import os, tenon
{}
x = tenon.ops.ones.default([4, 32, 64, 64])
tenon.ops.exp.default(tenon.ops.conv2d.default(x, tenon.ops.ones.default([32, 32, 3, 3])))
for dtype in (tenon.float32, tenon.float64):
    square = tenon.ops.ones.default([512, 512], dtype=dtype)
    tenon.ops.mm.default(square, square)
print(tenon.get_num_threads(), len(os.listdir("/proc/self/task")))
"""


@pytest.mark.parametrize(
    ("prefix", "statement", "count"),
    [
        (["OMP_NUM_THREADS=3"], "", 3),
        (["OMP_NUM_THREADS=3"], "tenon.set_num_threads(1)", 1),
        ([], "tenon.set_num_threads(5)", 5),
        (["taskset", "-c", str(min(os.sched_getaffinity(0)))], "", 1),
    ],
)
def test_one_pool_of_threads(prefix, statement, count):
    command = [
        "env",
        "-u",
        "OMP_NUM_THREADS",
        *prefix,
        sys.executable,
        "-c",
        THREADS.format(statement),
    ]
    assert subprocess.check_output(command, text=True).split() == [str(count)] * 2


@pytest.mark.parametrize("mask_kind", [None, torch.bool, torch.float32], ids=str)
def test_attention_over_several_blocks(mask_kind):
    query, key, value = torch.randn(2, 150, 4, 20).transpose(1, 2), *torch.randn(2, 2, 2, 211, 20)
    options = {"enable_gqa": True, "is_causal": mask_kind is None}
    mask = None if mask_kind is None else (torch.rand(2, 1, 150, 211) * 3).floor().to(mask_kind)
    if mask_kind is torch.bool:
        mask[0, 0, 7], mask[1, 0, :, :100] = False, False
    plain.agrees("scaled_dot_product_attention", query, key, value[..., :19], mask, **options)


@pytest.mark.parametrize("as_numbers", [False, True])
def test_attention_under_a_mask_of_padding(as_numbers):
    query, key, value = torch.randn(3, 3, 2, 300, 16)
    keep = torch.arange(300) < torch.tensor([300, 100, 1]).view(3, 1, 1, 1)
    keep[0, ..., :200] = False
    plain.agrees(
        "scaled_dot_product_attention", query, key, value, keep.log() if as_numbers else keep
    )


def test_pooling_and_reductions_by_vectors():
    x = torch.randn(3, 37, 41, 23).contiguous(memory_format=torch.channels_last) + 100
    plain.agrees("avg_pool2d", x, [3, 2], [2, 1], [1, 1], True, False)
    plain.agrees("adaptive_avg_pool2d", x, [5, 7])
    for dims in ([0, 2, 3], [1], [2], [0, 1, 2, 3]):
        plain.agrees("var_mean.correction", x, dims)
        plain.agrees("linalg_vector_norm", x, 2, dims)
    x[1, 20, 3, 4] = nan
    plain.agrees("max_pool2d", x, [3, 3], [2, 2], [1, 1], [2, 1])
    plain.agrees("argmin", x, 1)


@pytest.mark.skipif(not tenon.has_onednn(), reason="this build has no oneDNN")
@pytest.mark.parametrize(
    ("name", "shapes"),
    [("linear", ([16, 576], [1536, 576])), ("conv2d", ([1, 64, 56, 56], [64, 64, 1, 1]))],
)
def test_onednn_does_not_stall_on_bfloat16(name, shapes):
    """On a CPU without bfloat16, oneDNN's own casts would make these 10 to 100 times slower."""
    context, threads = tenon.global_context(), tenon.get_num_threads()
    arguments = plain.copy([torch.randn(shape).bfloat16() for shape in shapes])
    enabled, seconds = context.onednn_enabled, {}
    tenon.set_num_threads(1)
    try:
        for context.onednn_enabled in (True, False):
            timer = timeit.Timer(lambda: operator(name)(*arguments), timer=time.thread_time)
            seconds[context.onednn_enabled] = min(timer.repeat(9, 1))
    finally:
        context.onednn_enabled = enabled
        tenon.set_num_threads(threads)
    assert seconds[True] < 5 * seconds[False]


def test_threads_that_race_to_pack_a_weight_agree(tmp_path):
    module, x = torch.nn.Conv2d(256, 256, 3).eval(), torch.randn(1, 256, 5, 5)
    torch.export.save(torch.export.export(module, (x,)), tmp_path / "model.pt2")
    for _ in range(5):
        program = tenon.Program.load(tmp_path / "model.pt2", "cpu")
        with ThreadPoolExecutor(4) as pool:
            for [result] in pool.map(program, [x] * 8):
                assert_close(to_torch(result), module(x).detach())


@pytest.mark.parametrize("shape", [[700, 3], [90, 17], [70, 100], [3, 5000]], ids=str)
def test_reductions_of_short_and_long_rows(shape):
    x = torch.randint(-20, 20, shape).float()  # The few values make ties.
    for dim in 0, 1:
        plain.agrees("var_mean.correction", x, [dim])
        plain.agrees("linalg_vector_norm", x, 1, [dim])
    x[1, -1] = x[2, 0] = x[2, 1] = nan
    for dim in 0, 1:
        plain.agrees("aminmax", x, dim=dim)
        plain.agrees("max.dim", x, dim)
        plain.agrees("argmin", x, dim)


@pytest.mark.parametrize("coordinates", [3, 40, 130])
def test_distances(device, coordinates):
    run = Runner(device)
    a, b = torch.randn(2, 61, coordinates), torch.randn(45, coordinates)
    for order in 1, 2, inf:
        run.agrees("cdist", a, b, order)
        run.agrees("pdist", b, order)
    # A matrix product alone would lose the distances of points that nearly coincide.
    near = b + 1e-3 * torch.randn_like(b)
    assert_close(run("cdist", b, near).diagonal(), (b - near).norm(dim=1), elementwise=True)
    assert not run("cdist", b, b).diagonal().any()

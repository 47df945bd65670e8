"""What graphs can do that a rewrite could break, and what the stages make of them."""

import copy
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
import tenon
import torch
from bridge import to_torch
from exported import Function, assert_agrees, both_forms, error_of, export, in_tenon, load, regions
from torch import nn
from torch.export import Dim
from torch.nn import functional


def writes_through_a_view(self, x):
    y = self.conv(x)
    y.view(2, -1)[:, ::3] += 1
    y.flatten(1).relu_()
    return y


def writes_to_a_copy(self, x):
    y = self.conv(x)
    y.permute(0, 2, 3, 1).reshape(-1, 4).zero_()  # A view, were y channels-last.
    return y


def reads_between_writes(self, x):
    mask = torch.zeros(6)
    mask[:2] = 1
    first = x * mask
    mask[2:4] = 2
    return first + x * mask


def writes_after_a_read(self, x):
    y = x + 1
    before = y * 2
    view = y[0]
    y.relu_()
    return before + 1, view


def writes_through_dropout(self, x):
    y = x * 2
    functional.dropout(y, 0.5, training=False).add_(1)
    torch.einsum("nchw->nhwc", y).mul_(3)
    return y


def writes_to_a_constant(self, x):
    start = torch.tensor([1.0, 2, 3, 4, 5, 6])
    start += x[0, 0, 0]
    return start


def in_place_keeps_its_dtype(self, x):
    return (x * 1).add_(x.double()), (x * 1).gt_(0)


def reads_strides(self, x):
    return self.conv(x).as_strided([5, 7], [9, 2], 3) + 0


def shares_a_convolution(self, x):
    y = self.conv(x)
    return self.norm(y) + y, self.conv(x).relu() + self.conv(y)


def long_chain(self, x):
    y = x
    for step in range(30):
        y = torch.where(y > step / 9, y.sin(), y * x + step / 30) * y.sigmoid()
    return y


def without_gradients(self, x):
    with torch.no_grad():
        y = x.cos()
        with torch.autocast("cpu", enabled=False):
            y = y + x
    return y * 2


def depends_on_data(self, x):
    places = (x > 0).nonzero()
    count = (x > 0).sum().item()
    torch._check(count >= 0)
    return places.float().sum(0) * 2, torch.arange(count).sum(), x[x > 0] + 1


def branches(self, x):
    return torch.cond(x.sum() > 0, lambda t: t.view(2, -1).sin(), lambda t: t.view(2, -1) * 2, (x,))


def returns_odd_things(self, x):
    y = x * 2
    return x, y, y, y[1], None, 3, self.conv.bias.detach(), x[:0] + 1


GRAPHS = [
    writes_through_a_view,
    writes_to_a_copy,
    reads_between_writes,
    writes_after_a_read,
    writes_through_dropout,
    writes_to_a_constant,
    in_place_keeps_its_dtype,
    reads_strides,
    shares_a_convolution,
    long_chain,
    without_gradients,
    depends_on_data,
    branches,
    returns_odd_things,
]


@both_forms
@pytest.mark.parametrize("body", GRAPHS)
def test_graph(body, decomposed, device, tmp_path):
    module = Function(body, conv=nn.Conv2d(4, 4, 3, padding=1), norm=nn.BatchNorm2d(4))
    x = torch.randn(2, 4, 5, 6)
    path = export(tmp_path, module, (x,), decomposed=decomposed)
    program = load(path, device)
    if decomposed:  # Decomposing turns a dropout that returns its input into a copy.
        module = torch.export.load(path).module()
    for given in (x, -x, x.mT.contiguous().mT):
        for ours, theirs in zip(
            in_tenon(program, (given,)),
            torch.utils._pytree.tree_leaves(module(given.contiguous())),
            strict=True,
        ):
            assert (
                ours is None
                if theirs is None
                else error_of(ours, torch.as_tensor(theirs).detach()) < 1e-4
            )
            assert not torch.is_tensor(theirs) or ours.dtype == theirs.dtype


def counter(training):
    def body(self, x):
        self.total[1:] += x
        self.calls += 1
        return self.total, self.norm(
            x.expand(4, 3) * torch.arange(4)[:, None]
        ) * self.calls + self.norm.running_mean

    return Function(body, total=torch.ones(4), calls=torch.tensor(0), norm=nn.BatchNorm1d(3)).train(
        training
    )


@both_forms
def test_buffers_persist_and_reset(decomposed, device, tmp_path):
    module, x = counter(training=not decomposed), torch.randn(3)
    program = load(export(tmp_path, copy.deepcopy(module), (x,), decomposed=decomposed), device)
    first = program(x)[0]
    program.reset()
    assert_agrees(program, module, (x,), calls=4)
    assert to_torch(first).equal(torch.cat([torch.ones(1), 1 + x]))


@both_forms
def test_an_input_is_updated(decomposed, device, tmp_path):
    module = Function(lambda self, x: x.mul_(2).sum())
    program = load(export(tmp_path, module, (torch.ones(3, 4),), decomposed=decomposed), device)
    x = torch.ones(4, 3).t()
    assert [float(in_tenon(program, (x,))[0]) for _ in range(3)] == [24, 48, 96]
    assert x.eq(8).all()


def test_random_operators_draw_at_each_call(device, tmp_path):
    module = Function(lambda self, x: x + torch.rand(50) + torch.zeros(50).uniform_())
    program = load(export(tmp_path, module, (torch.zeros(50),)), device)
    assert len({float(in_tenon(program, (torch.zeros(50),))[0].sum()) for _ in range(4)}) == 4


def test_an_assertion_about_elements_is_checked_at_each_call(device, tmp_path):
    def body(self, x):
        torch._assert_async(x.sum() > 0, "the sum must be positive")
        return x + 1

    module = Function(body)
    program = load(export(tmp_path, module, (torch.ones(3),)), device)
    assert_agrees(program, module, (torch.ones(3),))
    with pytest.raises(tenon.Error, match="must be positive" if device == "cpu" else "is false"):
        in_tenon(program, (-torch.ones(3),))
    assert_agrees(program, module, (torch.ones(3),))


def test_a_block_is_two_convolution_regions(device, tmp_path):
    module = Function(
        lambda self, x: (self.second(self.norm(self.first(x)).relu_()).add_(x).relu_(), x.exp())[0],
        first=nn.Conv2d(8, 8, 3, padding=1, bias=False),
        norm=nn.BatchNorm2d(8),
        second=nn.Conv2d(8, 8, 1),
    )
    x = torch.randn(2, 8, 6, 6)
    path = export(tmp_path, module, (x,))
    program = load(path, device)
    assert regions(program, x) == ["convolution relu", "convolution add.Tensor relu"]
    assert program(x)[0].stride() == x.stride()
    assert "batch_norm" in regions(load(path, device, disable=["fold_batch_norm"]), x)
    assert "exp" in regions(load(path, device, disable=["dead_code"]), x)


@pytest.mark.parametrize("width", [64, 776, 20])
def test_products_chains_and_norms(width, device, tmp_path):
    def body(self, x):
        gated = self.a(x).sigmoid() * self.b(x) + self.shift
        y = self.d(functional.gelu(self.c(self.norm(gated)), approximate="tanh")) + gated
        y = y * 0.5
        return y * (y.pow(2).mean(-1, keepdim=True) + 1e-6).rsqrt() * self.shift

    layers = {name: nn.Linear(width, width) for name in "abcd"}
    module = Function(body, **layers, norm=nn.LayerNorm(width), shift=torch.randn(width))
    x = torch.randn(3, 7, width)
    program = load(export(tmp_path, module, (x,)), device)
    assert_agrees(program, module, (x,))
    projections = ["linear"] * (1 if width % 8 == 0 else 2)
    assert regions(program, x) == [
        *projections,
        "sigmoid mul.Tensor add.Tensor layer_norm",
        "linear gelu",
        "linear add.Tensor",
        "mul.Tensor rms_norm",
    ]


@pytest.mark.parametrize("kind", [torch.float32, torch.bfloat16], ids=str)
def test_a_fused_relu_keeps_nan(kind, device, tmp_path):
    module = Function(
        lambda self, x: (self.conv(x).relu(), (self.other(x) + x).relu(), self.linear(x).relu()),
        conv=nn.Conv2d(32, 32, 1),
        other=nn.Conv2d(32, 32, 3, padding=1),
        linear=nn.Linear(32, 32),
    ).to(kind)
    x = torch.randn(1, 32, 32, 32).to(kind)
    x[0, 1, 2, 3] = torch.nan
    results = in_tenon(load(export(tmp_path, module, (x,)), device), (x,))
    counts = [int(result.isnan().sum()) for result in results]
    assert counts == [int(result.isnan().sum()) for result in module(x)]


@both_forms
def test_multihead_attention_copies_nothing(decomposed, device, tmp_path):
    module = Function(
        lambda self, x: self.norm(x + self.attention(x, x, x, need_weights=False)[0]),
        attention=nn.MultiheadAttention(32, 4, batch_first=True),
        norm=nn.LayerNorm(32),
    )
    x = torch.randn(3, 5, 32)
    program = load(export(tmp_path, module, (x,), decomposed=decomposed), device)
    assert_agrees(program, module, (x,))
    if not decomposed:
        found = [names for names in regions(program, x) if names != "rearrange"]
        assert found == [
            "linear",
            "scaled_dot_product_attention",
            "linear reshape add.Tensor",
            "layer_norm",
        ]


@pytest.mark.parametrize("seed", range(6))
def test_random_runs_of_views(seed, tmp_path):
    def step(self, x, chance):
        dim, kind = chance.randrange(x.dim()), chance.randrange(7)
        if kind < 2:
            return x.permute(chance.sample(range(x.dim()), x.dim()))
        if kind == 2 and x.shape[dim] % 2 == 0:
            return x.unflatten(dim, chance.choice([(2, -1), (-1, 2)]))
        if kind == 3 and x.shape[dim] > 2:
            return x[
                (slice(None),) * dim + (slice(chance.randrange(2), None, chance.choice([1, 2])),)
            ]
        if kind == 4 and x.shape[-1] == 4 and x.dim() > 1:
            return self.linear(x)
        return x.flatten(dim, min(dim + 1, x.dim() - 1)) if kind == 5 else x.contiguous()

    def body(self, x):
        chance, results = random.Random(seed), []
        for _ in range(40):
            y = x.transpose(0, 1).contiguous()
            for _ in range(6):
                y = step(self, y, chance)
            results.append(y.neg())
        return results

    module, x = Function(body, linear=nn.Linear(4, 6)), torch.randn(4, 6, 3, 4)
    program = load(export(tmp_path, module, (x,)), disable=["share_subexpressions"])
    assert "rearrange" in regions(program, x)
    assert_agrees(program, module, (x,))


DECISIONS = {
    "equal to the largest": lambda t: (t / 3 == (t / 3).amax()).sum(),
    "after two steps": lambda t: (t / 3 * 5 == (t / 3 * 5).amax()).sum(),
    "floor": lambda t: (t / 3 * 3).floor(),
    "to an integer": lambda t: (t / 7 * 7).long(),
    "remainder": lambda t: (t / 3 * 6) % 1,
    "sign of a difference": lambda t: (t / 3 * t - (t / 3 * t).flip(0).flip(0)).sign(),
    "choice": lambda t: torch.where(t / 3 * 3 >= t, t, -t),
}


@pytest.mark.parametrize("kind", [torch.bfloat16, torch.float16, torch.float32], ids=str)
def test_fusion_changes_no_decision(kind, device, tmp_path):
    module = Function(lambda self, t: [decide(t) for decide in DECISIONS.values()])
    for t in (torch.tensor([0.5, 1], dtype=kind), torch.arange(1, 200, dtype=kind)):
        results = in_tenon(load(export(tmp_path, module, (t,)), device), (t,))
        for name, ours, theirs in zip(DECISIONS, results, module(t), strict=True):
            assert ours.equal(theirs), name


@both_forms
def test_a_squeeze_of_a_dynamic_size(decomposed, device, tmp_path):
    def body(self, x):
        places = (x[:, 0] > 0).nonzero().squeeze()
        return self.head(x).squeeze(), self.head(x).squeeze() * 2 + 1, places

    module = Function(body, head=nn.Linear(4, 1))
    path = export(tmp_path, module, (torch.ones(3, 4),), ({0: Dim.AUTO},), decomposed)
    program, loader = load(path, device), torch.export.load(path).module()
    for x in (torch.ones(1, 4), torch.eye(4), torch.ones(3, 4)):
        assert_agrees(program, loader, (x,))
    assert decomposed or [part.shape for part in program(torch.ones(1, 4))] == [()] * 3


def writes_through_strides(self, x):
    y = x * 2
    y.as_strided([2], [3]).mul_(2)
    return y


UNUSUAL = {
    "promote_types": lambda self, x: x + torch.tensor(x.shape).sum(),
    "fill_diagonal_": lambda self, x: (x * 2).fill_diagonal_(2),
    "as_strided_scatter": writes_through_strides,
    "embedding_renorm": lambda self, x: functional.embedding(x.argmax(1), self.table, max_norm=1),
    "random fills": lambda self, x: (x * 1).exponential_() + (x * 1).uniform_() >= 0,
    "rrelu": lambda self, x: functional.rrelu(x, 0.25, 0.25, training=True) + functional.rrelu(x),
    "copy_strided": lambda self, x: x.t().index_fill(0, torch.tensor([1]), 3),
    "running statistics": lambda self, x: self.norm(x) + self.norm.running_mean,
}


@both_forms
@pytest.mark.parametrize("name", UNUSUAL)
def test_operators_that_export_brings_in(name, decomposed, device, tmp_path):
    module = Function(UNUSUAL[name], table=torch.randn(4, 4) * 2, norm=nn.BatchNorm1d(4))
    module, x = module.train(), torch.randn(4, 4)
    try:
        with torch.no_grad():
            path = export(tmp_path, copy.deepcopy(module), (x,), ({0: Dim.AUTO},), decomposed)
    except AssertionError:
        if torch.__version__ >= "2.13":
            raise
        pytest.skip("this release of PyTorch cannot decompose it")
    assert_agrees(load(path, device), module, (x,))


def test_integers_beyond_int64(device, tmp_path):
    module = Function(lambda self, x: (x.clamp(max=2**63), x * 2**63, x.long() * (2**64 - 1)))
    results = in_tenon(load(export(tmp_path, module, (torch.ones(1),)), device), (torch.ones(1),))
    assert [result.item() for result in results] == [1, 2**63, -1]


def test_the_back_end_is_the_one_that_ran(device, tmp_path):
    def body(self, x):
        return self.conv(x), x @ x.mT, self.linear(x.double()), x.long() @ x.long().mT

    module = Function(body, conv=nn.Conv2d(8, 8, 1, groups=2), linear=nn.Linear(8, 8).double())
    x, context = torch.ones(1, 8, 8, 8), tenon.global_context()
    program = load(export(tmp_path, module, (x,)), device)

    def backends():
        found = {" ".join(part.operators): part.backend for part in reversed(program.profile(x))}
        return [found[name] for name in ("convolution", "matmul", "linear")]

    gemm = "BLAS" if device == "cpu" else "cuBLASLt"
    flag, vendor = ("onednn", "oneDNN") if device == "cpu" else ("cudnn", "cuDNN")
    if getattr(tenon, f"has_{flag}")():
        assert backends() == [vendor, gemm, gemm]
    setattr(context, f"{flag}_enabled", False)
    try:
        assert backends() == ["native", gemm, gemm]
    finally:
        setattr(context, f"{flag}_enabled", True)
    assert program.profile(x)[-1].backend == "native"  # No vendor multiplies integers.


def test_infinite_arguments(device, tmp_path):
    module = Function(
        lambda self, x: x.masked_fill(x < 0, -torch.inf).masked_fill(x > 1, torch.inf)
    )
    x = torch.tensor([-1.0, 0.5, 2])
    [y] = in_tenon(load(export(tmp_path, module, (x,)), device), (x,))
    assert y.tolist() == [-torch.inf, 0.5, torch.inf]


def test_what_sizes_alone_decide_is_folded(device, tmp_path):
    def body(self, x):
        mask = x.new_zeros(x.shape[0])
        mask[1::2] = 5
        return x + (mask + torch.arange(x.shape[0]))

    path = export(tmp_path, Function(body), (torch.ones(6),), ({0: Dim.AUTO},))
    assert_agrees(load(path, device), Function(body), (torch.ones(9),))
    program = load(path, device, disable="compile_once")
    assert_agrees(program, Function(body), (torch.ones(9),))
    assert regions(program, torch.ones(9)) == ["add.Tensor"]


@pytest.mark.parametrize("score", [lambda x: x.softmax(-1), lambda x: x.sigmoid() * 2])
def test_ranked_scores_do_not_tie_in_a_narrow_dtype(score, device, tmp_path):
    logits = torch.arange(8.0) / 4096
    path = export(tmp_path, Function(lambda self, x: tuple(score(x).topk(3))), (logits,))
    values, indices = in_tenon(load(path, device, dtype=tenon.bfloat16), (logits,))
    assert values.dtype == torch.bfloat16 and indices.tolist() == [7, 6, 5]


def test_positions_keep_their_precision_in_a_narrow_dtype(device, tmp_path):
    def body(self, x):
        hidden = (torch.arange(2000) > 5000).float().neg().add(1) * torch.finfo(torch.float32).min
        return x * self.gain * torch.arange(2000.0).sin(), (x * 0 + hidden).softmax(0)

    module, x = Function(body, gain=nn.Parameter(torch.ones(1))), torch.ones(2000)
    path = export(tmp_path, module, (x,))
    for dtype in (tenon.float16, tenon.bfloat16, tenon.float64):
        for ours, theirs in zip(
            in_tenon(load(path, device, dtype=dtype), (x,)), module(x), strict=True
        ):
            assert (
                str(ours.dtype) == f"torch.{dtype.name}" and error_of(ours, theirs.detach()) < 4e-3
            )


@pytest.fixture
def layer(device, tmp_path):
    module = nn.Sequential(
        nn.Linear(8, 32), nn.ReLU(), nn.Linear(32, 32), nn.Tanh(), nn.Linear(32, 4)
    )
    path = export(tmp_path, module, (torch.randn(2, 8),), ({0: Dim("batch")},))
    return module.requires_grad_(False), load(path, device, cached_shapes=2)


def test_outputs_outlive_later_calls(layer):
    module, program = layer
    inputs = torch.randn(5, 3, 8)
    for x, (y,) in zip(inputs, [program(x) for x in inputs], strict=True):
        assert error_of(to_torch(y), module(x)) < 1e-5


def test_threads_with_more_shapes_than_the_cache_holds(layer):
    module, program = layer
    inputs = [torch.randn(1 + call // 20 % 5, 8) for call in range(400)]
    with ThreadPoolExecutor(8) as pool:
        for x, (y,) in zip(
            inputs, pool.map(lambda x: in_tenon(program, (x,)), inputs), strict=True
        ):
            assert error_of(y, module(x)) < 1e-5


def test_running_into_the_callers_tensors(layer):
    module, program = layer
    x, wide = torch.randn(3, 8), torch.zeros(3, 9)
    program.run_into([x], [wide[:, 2:6]])
    assert error_of(wide, functional.pad(module(x), [2, 3])) < 1e-5
    with pytest.raises(tenon.Error, match=r"expected output 0 to be float32 of shape \[3, 4\]"):
        program.run_into([x], [wide])


class Guarded(nn.Module):
    def forward(self, x, batch, times, flag=True):
        assert x.shape[0] % 3 == 0
        return x.view(3, -1).sum() * times + batch["Odd"].sum() + (
            x[:, 0] + batch["same"]
        ).sum(), x.shape[0] / 4


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    inputs = (torch.ones(6, 4), {"Odd": torch.ones(5), "same": torch.ones(6)}, 3, True)
    dims = (
        {0: Dim.AUTO},
        {"Odd": {0: 2 * Dim("half", max=9) + 1}, "same": {0: Dim.AUTO}},
        Dim.AUTO,
        None,
    )
    return load(export(tmp_path_factory.mktemp("guarded"), Guarded(), inputs, dims))


def test_inputs_by_name_and_numbers(guarded):
    assert [info.name for info in guarded.inputs] == ["x", "batch_odd", "batch_same", "times"]
    total, quarter = guarded(
        torch.ones(9, 4), times=2, batch_same=torch.ones(9), batch_odd=torch.ones(7)
    )
    assert (float(to_torch(total)), float(to_torch(quarter))) == (97, 2.25)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"x": torch.ones(6, 5)}, r"expected x.size\(1\) to be 4, got 5; export"),
        ({"x": torch.ones(6)}, r"input x to have 2 dimensions"),
        ({"x": torch.ones(6, 4).double()}, "input x of dtype float32, got float64"),
        ({"batch_odd": torch.ones(6)}, r"batch_odd.size\(0\) to be 1 plus a multiple of 2, got 6"),
        ({"batch_odd": torch.ones(21)}, "at most 19, got 21"),
        ({"batch_same": torch.ones(9)}, r"batch_same.size\(0\)"),
        ({"x": torch.ones(7, 4), "batch_same": torch.ones(7)}, r"% 3.*size\(0\) is 7"),
        ({"y": torch.ones(1)}, "no input named y; the inputs are x, batch_odd"),
        ({"times": None}, "the input times is missing"),
    ],
)
def test_wrong_inputs(guarded, changes, message):
    inputs = {
        "x": torch.ones(6, 4),
        "batch_odd": torch.ones(5),
        "batch_same": torch.ones(6),
        "times": 3,
    }
    with pytest.raises(tenon.Error, match=message):
        guarded(**{name: value for name, value in (inputs | changes).items() if value is not None})

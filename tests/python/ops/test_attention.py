"""Attention and its gradients, against the plain formula in float64."""

from math import inf, nan

import pytest
import tenon
import torch
from comparison import assert_close, largest_magnitude
from runner import Runner

SDPA = "scaled_dot_product_attention"
EFFICIENT = "_scaled_dot_product_efficient_attention"
CUDNN = "_scaled_dot_product_cudnn_attention"
HALVES = [torch.float16, torch.bfloat16]
# Each lists the batch, the heads, the key heads, the queries, the keys, and the sizes of a key and
# of a value.
SHAPES = [
    (2, 4, 4, 70, 70, 64, 64),
    (1, 6, 2, 33, 200, 40, 24),
    (3, 2, 1, 130, 9, 7, 5),
    (2, 2, 2, 1, 77, 128, 128),
    (1, 2, 2, 256, 128, 256, 256),
    (1, 2, 1, 700, 600, 16, 16),
    (2, 6, 2, 1, 1500, 64, 40),
    (2, 2, 2, 3, 525, 32, 32),
]
MASKS = ["none", "causal", "bool", "padding", "additive"]


class Problem:
    def __init__(self, shape, dtype, masking="none"):
        batch, heads, shared, queries, keys, size, value_size = shape

        def draw(*sizes):  # The heads are interleaved, as a projection leaves them.
            return torch.randn(batch, sizes[1], sizes[0], sizes[2]).to(dtype).transpose(1, 2)

        self.inputs = (
            draw(heads, queries, size),
            draw(shared, keys, size),
            draw(shared, keys, value_size),
        )
        self.gradient = draw(heads, queries, value_size)
        self.causal = masking == "causal"
        self.mask = None
        if masking == "bool":
            self.mask = torch.rand(batch, 1, queries, keys) < 0.6
            self.mask[0, 0, 0] = False
        elif masking == "padding":
            self.mask = torch.arange(keys) < torch.randint(1, keys, (batch, 1, 1, 1))
        elif masking == "additive":
            self.mask = torch.randn(1, heads, queries, keys).to(dtype)

    def exact(self, scale=None, factors=1):
        """Returns the output, and then the gradients for the inputs and for an additive mask."""
        wide = [tensor.double().requires_grad_() for tensor in self.inputs]
        query, key, value = (t.repeat_interleave(wide[0].size(1) // t.size(1), 1) for t in wide)
        scores = query @ key.mT * (scale or query.size(3) ** -0.5)
        if self.causal:
            scores = scores.masked_fill(torch.ones(scores.shape[2:]).triu(1).bool(), -inf)
        elif self.mask is not None and self.mask.is_floating_point():
            wide.append(self.mask.double().requires_grad_())
            scores = scores + wide[3]
        elif self.mask is not None:
            scores = scores.masked_fill(~self.mask, -inf)
        out = (torch.ops.aten._safe_softmax(scores, 3) * factors) @ value
        return out.detach(), *torch.autograd.grad(out, wide, self.gradient.double())

    def efficient(self, run, dropout=0.0, scale=None):
        options = {"is_causal": self.causal, "scale": scale}
        saved = run(EFFICIENT, *self.inputs, self.mask, True, dropout, **options)
        arguments = self.gradient, *self.inputs, self.mask, *saved, dropout, [True] * 4
        return saved[0], *run(f"{EFFICIENT}_backward", *arguments, **options)

    def cudnn(self, run, dropout=0.0, scale=None):
        options = {"is_causal": self.causal, "scale": scale}
        out, rows, _, _, *rest = run(CUDNN, *self.inputs, self.mask, True, dropout, **options)
        saved = out, rows, rest[2], rest[3], self.mask, None, None, rest[0], rest[1]
        arguments = self.gradient, *self.inputs, *saved, dropout
        return out, *run(f"{CUDNN}_backward", *arguments, **options)


def check(actual, expected):
    assert len(actual) >= 4
    for ours, theirs in zip(actual, expected, strict=False):
        # With one visible key, the scores' gradient is 0, because two large terms cancel.
        cancelled = not theirs.any()
        assert_close(ours, theirs, terms=largest_magnitude([expected[3]]) if cancelled else 0)


@pytest.mark.parametrize("masking", MASKS)
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_results_and_gradients(device, dtype, shape, masking):
    run, problem = Runner(device), Problem(shape, dtype, masking)
    expected = problem.exact()
    options = {"is_causal": problem.causal, "enable_gqa": True}
    run.agrees(SDPA, *problem.inputs, problem.mask, expected=expected[0], **options)
    check(problem.efficient(run), expected)


@pytest.mark.cudnn
@pytest.mark.parametrize("masking", MASKS)
@pytest.mark.parametrize(
    "shape", [(2, 4, 2, 100, 256, 64, 64), (1, 3, 3, 72, 72, 128, 128), SHAPES[3]], ids=str
)
def test_through_cudnn(shape, masking):
    problem = Problem(shape, HALVES[shape[1] % 2], masking)
    check(problem.cudnn(Runner("cuda"), scale=0.1), problem.exact(0.1))


@pytest.mark.gpu
@pytest.mark.parametrize("masking", ["causal", "padding"])
def test_a_problem_that_fills_a_gpu(masking):
    problem = Problem((9, 16, 8, 256, 256, 32, 32), torch.bfloat16, masking)
    check(problem.efficient(Runner("cuda")), problem.exact())


@pytest.mark.parametrize("hidden", [-inf, torch.finfo(torch.bfloat16).min])
@pytest.mark.parametrize("queries", [1, 80])
def test_a_mask_that_all_queries_share(device, queries, hidden):
    problem = Problem((4, 4, 2, queries, 900, 32, 32), torch.bfloat16)
    problem.mask = torch.zeros(4, 1, 1, 900).bfloat16()
    problem.mask[0, ..., 130:] = problem.mask[1, ..., :700] = problem.mask[2] = hidden
    problem.mask[3, ..., 200:210] = 3
    expected = problem.exact()[0]
    Runner(device).agrees(SDPA, *problem.inputs, problem.mask, expected=expected, enable_gqa=True)


def test_any_layout_and_scale(run, dtype):
    problem = Problem(SHAPES[1], dtype, "additive")
    check(problem.efficient(run, scale=-0.1), problem.exact(-0.1))
    run.agrees(
        SDPA, *problem.inputs, expected=problem.exact()[0], attn_mask=problem.mask, enable_gqa=True
    )


def test_the_other_forms(device):
    run, problem = Runner(device), Problem(SHAPES[0], torch.float32, "causal")
    expected, name = problem.exact(), "_scaled_dot_product_flash_attention"
    saved = run.agrees(f"{name}_for_cpu", *problem.inputs, 0.0, True)
    check(
        [
            saved[0],
            *run(f"{name}_for_cpu_backward", problem.gradient, *problem.inputs, *saved, 0.0, True),
        ],
        expected,
    )
    saved = run(name, *problem.inputs, 0.0, True)
    arguments = problem.gradient, *problem.inputs, *saved[:6], 0.0, True, *saved[6:8]
    check([saved[0], *run(f"{name}_backward", *arguments)], expected)


def check_dropout(run, form, dtype):
    """The values are the identity matrix, so the output shows which weights were dropped."""
    problem = Problem((2, 2, 2, 160, 128, 128, 128), dtype)
    query, key, value = problem.inputs
    problem.inputs = query * 0, key, torch.eye(128, dtype=dtype).expand_as(value).contiguous()
    tenon.manual_seed(1)
    kept = form(problem, run, 0.25)[0] != 0
    assert kept.float().mean() == pytest.approx(0.75, abs=0.01)
    assert not (kept[0] == kept[1]).all() and not (kept[:, 0] == kept[:, 1]).all()
    assert not (kept == (form(problem, run, 0.25)[0] != 0)).all()
    problem.inputs = query, key, value
    tenon.manual_seed(1)
    check(form(problem, run, 0.25), problem.exact(factors=kept.double() / 0.75))


def test_dropout_is_the_same_in_both_passes(device, dtype):
    check_dropout(Runner(device), Problem.efficient, dtype)


@pytest.mark.cudnn
def test_dropout_through_cudnn():
    check_dropout(Runner("cuda"), Problem.cudnn, torch.float16)


@pytest.mark.parametrize(
    "shapes",
    [
        ([5, 8], [6, 8], [6, 3]),
        ([2, 3, 1, 5, 8], [3, 4, 6, 8], [1, 6, 3]),
        ([2, 0, 5, 8], [2, 0, 6, 8], [2, 0, 6, 8]),
        ([2, 2, 5, 8], [2, 2, 0, 8], [2, 2, 0, 4]),
    ],
    ids=str,
)
def test_broadcast_and_empty_inputs(run, shapes):
    inputs = [torch.randn(shape) for shape in shapes]
    weights = (inputs[0] @ inputs[1].mT / 8**0.5).softmax(-1)
    assert_close(run(SDPA, *inputs), weights @ inputs[2])


@pytest.fixture(params=["general", pytest.param("cudnn", marks=pytest.mark.cudnn)])
def attend(request, device):
    if request.param == "general":
        return lambda *args, **kwargs: Runner(device)(SDPA, *args, **kwargs)
    return lambda q, k, v, mask=None, **kwargs: Runner("cuda")(
        CUDNN, q, k, v, mask, False, **kwargs
    )[0]


@pytest.mark.parametrize("keys", [3, 8])
def test_masked_rows(attend, dtype, keys):
    query, key = torch.zeros(1, 1, 2, 8, dtype=dtype), torch.ones(1, 1, keys, 8, dtype=dtype)
    value = key * torch.tensor([3, 6, 12, 7, 7, 7, 7, 7])[:keys, None]

    def rows(*args, **kwargs):
        return attend(query, key, value, *args, **kwargs)[0, 0, :, 0].tolist()

    assert rows(torch.arange(keys) < torch.tensor([[0], [2]])) == [0, 4.5]
    assert rows(is_causal=True) == [3, 4.5]
    lowest = torch.full([2, keys], torch.finfo(dtype).min, dtype=dtype)
    assert rows(lowest) == pytest.approx([7, 7], rel=4 * torch.finfo(dtype).eps)


@pytest.mark.parametrize("size", [4, 8])
def test_a_nan_query_is_not_a_masked_row(attend, dtype, size):
    ones = torch.ones(1, 1, 3, size, dtype=dtype)
    assert attend(ones * nan, ones, ones).isnan().all()


def test_wrong_arguments_are_named():
    run, x = Runner("cpu"), torch.ones(2, 4, 5, 8)
    for arguments, options, message in [
        ((x, x[:, :2], x[:, :2]), {}, "to broadcast"),
        ((x, x[:, :3], x[:, :3]), {"enable_gqa": True}, "heads that divide"),
        ((x, x, x[:, :, :4]), {}, r"\[2, 4, 4, 8\]"),
        ((x, x.double(), x), {}, "key of dtype"),
        ((x, x, x, torch.ones(5, 6)), {}, "mask that broadcasts"),
        ((x, x, x), {"dropout_p": 2.0}, "dropout_p"),
    ]:
        with pytest.raises(tenon.Error, match=message):
            run(SDPA, *arguments, **options)

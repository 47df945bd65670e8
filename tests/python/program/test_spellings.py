"""A model's spelling does not decide what runs, and a near miss of a pattern keeps its meaning."""

import math

import pytest
import torch
from bridge import to_torch
from exported import Function, assert_agrees, both_forms, error_of, export, in_tenon, load, regions
from torch import nn
from torch.export import Dim
from torch.nn import functional

ATTENTION = "scaled_dot_product_attention"


def operators(program, *inputs):
    return " ".join(regions(program, *inputs)).split()


def compiled(folder, device, module, *inputs, decomposed=False):
    """Checks a module's results, and returns the operators that run."""
    program = load(export(folder, module, inputs, decomposed=decomposed), device)
    assert_agrees(program, module, inputs)
    return operators(program, *inputs)


def compiled_narrow(folder, device, module, *inputs, decomposed=False):
    """Does the same for 16-bit results."""
    program = load(export(folder, module, inputs, decomposed=decomposed), device)
    expected, actual = module(*inputs).detach(), in_tenon(program, inputs)[0]
    assert actual.dtype == expected.dtype
    assert error_of(actual, expected) < 2 * torch.finfo(expected.dtype).eps
    return operators(program, *inputs)


def test_equal_nodes_run_once(device, tmp_path):
    module = Function(lambda self, x: x.cumsum(0).sin() + x.cumsum(0).cos() + x.cumsum(1))
    assert compiled(tmp_path, device, module, torch.randn(4, 4)).count("cumsum") == 2


def test_nodes_that_only_look_equal_stay_apart(device, tmp_path):
    def body(self, x):
        written, kept = x.exp(), x.exp()
        written[0] = 5
        return [
            written + kept,
            (1 / (x * 0.0)).sign() - (1 / (x * -0.0)).sign(),
            (x.long() * 2).neg(),
            (x.long() * 2.0).neg(),
        ]

    compiled(tmp_path, device, Function(body), torch.rand(3, 4) + 2)
    module = Function(lambda self, x: torch.rand_like(x) - torch.rand_like(x))
    program = load(export(tmp_path, module, (torch.ones(99),)), device)
    assert in_tenon(program, (torch.ones(99),))[0].std() > 0.2


def test_equal_outputs_share_no_memory(device, tmp_path):
    def body(self, x):
        y = x.exp()
        return y, x.exp(), y * 1, functional.pad(y, [0, 0])

    program = load(export(tmp_path, Function(body), (torch.ones(3),)), device)
    for _ in range(3):
        results = program(torch.ones(3))
        assert len({torch.from_dlpack(result).data_ptr() for result in results}) == 4


def test_what_changes_nothing_does_not_run(device, tmp_path):
    def body(self, x):
        return (functional.pad(x, [0, 0]).roll(0, 1) * 1).double().float().expand(3, 4).cumsum(0)

    assert compiled(tmp_path, device, Function(body), torch.randn(3, 4)) == ["cumsum"]


def test_a_cast_that_rounds_on_purpose_still_rounds(device, tmp_path):
    def body(self, x):
        return (x * 2).bfloat16().float() - x * 2, x * 4 - (x * 4).half()

    compiled(tmp_path, device, Function(body), torch.randn(99))


def test_casts_join_a_chain(device, tmp_path):
    module = Function(lambda self, x: (x.float().exp() + 1).log().to(x.dtype).relu())
    x = torch.randn(5, 40).bfloat16()
    compiled_narrow(tmp_path, device, module, x)
    assert len(regions(load(export(tmp_path, module, (x,)), device), x)) == 1


ROOT = math.sqrt(2 / math.pi)
GELUS = {
    "with a cube": lambda x: 0.5 * x * (1 + torch.tanh(ROOT * (x + 0.044715 * x.pow(3.0)))),
    "factored": lambda x: x * 0.5 * (torch.tanh(x * 0.7978845608 * (1 + 0.044715 * x * x)) + 1),
    "exact": lambda x: x * (torch.erf(x / math.sqrt(2)) + 1) / 2,
}
NOT_GELUS = {
    "another constant": lambda x: 0.5 * x * (1 + torch.tanh(ROOT * (x + 0.0448 * x.pow(3.0)))),
    "another gate": lambda x: x * (torch.erf(x.flip(0) / math.sqrt(2)) + 1) / 2,
}


@pytest.mark.parametrize("name", GELUS | NOT_GELUS)
def test_gelu(name, device, tmp_path):
    formula = (GELUS | NOT_GELUS)[name]
    module = Function(lambda self, x: formula(self.layer(x)), layer=nn.Linear(8, 16))
    assert ("gelu" in compiled(tmp_path, device, module, 3 * torch.randn(9, 8))) == (name in GELUS)


@pytest.mark.parametrize("kind", [torch.float32, torch.bfloat16], ids=str)
def test_a_decomposed_silu(kind, device, tmp_path):
    module, x = Function(lambda self, x: functional.silu(x).cumsum(0)), torch.randn(3, 40).to(kind)
    assert compiled_narrow(tmp_path, device, module, x, decomposed=True) == ["silu", "cumsum"]


def inverse_rms(x):
    return (x.pow(2).mean(-1, keepdim=True) + 1e-6).rsqrt()


RMS_NORMS = {
    "weight last": lambda x, w: w * (x.float() * inverse_rms(x.float())).to(x.dtype),
    "narrow factor": lambda x, w: w * (x * inverse_rms(x.float())).to(x.dtype),
    "wide weight": lambda x, w: (x.float() * inverse_rms(x.float()) * (1 + w.float())).type_as(x),
}


@both_forms
@pytest.mark.parametrize("kind", [torch.bfloat16, torch.float16], ids=str)
@pytest.mark.parametrize("name", RMS_NORMS)
def test_an_rms_norm_takes_its_casts(name, kind, decomposed, device, tmp_path):
    module = Function(lambda self, x: RMS_NORMS[name](x, self.w), w=torch.randn(24).to(kind))
    x = (1000 * torch.randn(5, 24)).to(kind)  # The squares would overflow float16.
    assert compiled_narrow(tmp_path, device, module, x, decomposed=decomposed) == ["rms_norm"]


def test_a_batch_norm_joins_its_activation(device, tmp_path):
    norm = nn.BatchNorm2d(6)
    for values in (norm.running_mean, norm.running_var, norm.weight.data, norm.bias.data):
        values.uniform_(0.5, 2)
    module, x = Function(lambda self, x: self.norm(x).relu(), norm=norm), torch.randn(2, 6, 3, 5)
    assert "batch_norm" not in compiled(tmp_path, device, module, x)
    assert "batch_norm" not in compiled_narrow(tmp_path, device, module.bfloat16(), x.bfloat16())


@both_forms
def test_projections_merge_and_take_a_later_bias(decomposed, device, tmp_path):
    def body(self, x):
        return self.out(self.a(x) * self.b(x)) + self.bias

    layers = {"a": nn.Linear(8, 16), "b": nn.Linear(8, 16), "out": nn.Linear(16, 8, bias=False)}
    module, x = Function(body, **layers, bias=torch.randn(8)), torch.randn(3, 5, 8)
    program = load(export(tmp_path, module, (x,), decomposed=decomposed), device)
    assert_agrees(program, module, (x,))
    first, _, last = [names for names in regions(program, x) if names != "rearrange"]
    assert first == "linear" and last.startswith("linear")


def test_a_transposed_residual_is_copied_once(device, tmp_path):
    def body(self, x):
        y = x.mT + 1
        for layer in self.layers:
            y = y + layer(self.norm(y))
        return y

    layers = nn.ModuleList(nn.Linear(8, 8) for _ in range(3))
    module, x = Function(body, layers=layers, norm=nn.LayerNorm(8)), torch.randn(2, 8, 5)
    program = load(export(tmp_path, module, (x,)), device)
    assert_agrees(program, module, (x,))
    assert regions(program, x).count("linear add.Tensor") == 3


def rotated(x):
    return torch.cat([-x[..., 8:], x[..., :8]], -1)


CATS = {
    "rotary": lambda x, y: x * y[0].cos() + rotated(x) * y[0].sin(),
    "read twice": lambda x, y: (lambda joined: joined * joined + x)(rotated(x)),
    "pieces of one row": lambda x, y: torch.cat([x[:1].exp(), y[1:2], x[2:]]).relu() * y[:, :1, :1],
    "two": lambda x, y: rotated(x) * rotated(y),
    "broadcast": lambda x, y: rotated(x[0]) * y,
    "read elsewhere": lambda x, y: (lambda joined: joined.sin() + joined.cumsum(0))(rotated(x)),
    "promoting": lambda x, y: torch.cat([x[:1].half(), y[1:]]) + x,
}


@pytest.mark.parametrize("name", CATS)
def test_a_chain_reads_the_pieces_of_a_cat(name, device, tmp_path):
    module = Function(lambda self, x, y: CATS[name](x, y))
    inputs = (torch.randn(5, 4, 16).transpose(0, 1), torch.randn(4, 5, 16))
    program = load(export(tmp_path, module, inputs), device)
    assert_agrees(program, module, inputs)
    assert ("cat" not in regions(program, *inputs)) == (name in list(CATS)[:3])


LAYERS = {
    "stem": lambda: nn.Conv2d(3, 16, 3, stride=2),
    "depthwise": lambda: nn.Conv2d(24, 24, 5, padding=2, groups=24),
    "1x1": lambda: nn.Conv2d(16, 40, 1),
}


@pytest.mark.parametrize("activation", [nn.ReLU, nn.SiLU, nn.Hardswish])
@pytest.mark.parametrize("name", LAYERS)
def test_a_convolution_takes_its_activation(name, activation, device, tmp_path):
    module = nn.Sequential(LAYERS[name](), activation())
    x = 5 * torch.randn(2, module[0].in_channels, 13, 11)
    for kind in (torch.float32, torch.bfloat16):
        module, given = module.to(kind), x.to(kind)
        program = load(export(tmp_path, module, (given,)), device)
        assert len(regions(program, given)) == 1
        [actual] = in_tenon(program, (given,))
        assert error_of(actual, module(given).detach()) < max(1e-4, torch.finfo(kind).eps)
        given = given.clone()
        given[0, 0, 4, 4] = math.nan
        assert in_tenon(program, (given,))[0].isnan().equal(module(given).isnan())


def test_one_dimensional_convolutions(device, tmp_path):
    module = nn.Sequential(
        nn.Conv1d(1, 16, 10, stride=5),
        nn.GELU(),
        nn.Conv1d(16, 16, 3, padding=2, dilation=2, groups=16),
        nn.Conv1d(16, 48, 1),
        nn.Conv1d(48, 48, 4, groups=2),
    )
    path = export(tmp_path, module, (torch.randn(2, 1, 99),), ({0: Dim.AUTO, 2: Dim.AUTO},))
    for x in (torch.randn(2, 1, 99), torch.randn(3, 1, 40)):
        assert_agrees(load(path, device), module, (x,))


def heads(queries=7, keys=7, count=4):
    return [torch.randn(4, size, count, 16).transpose(1, 2) for size in (queries, keys, keys)]


def triangle(rows=7, columns=7, diagonal=0):
    return torch.ones(rows, columns, dtype=torch.bool).tril(diagonal)


def in_windows(self, q, k, v):
    scores = (q * 0.25) @ k.mT.contiguous() + self.bias
    scores = scores.view(2, 2, 4, 7, 7) + self.bias[:2, None] * 3
    return scores.view(4, 4, 7, 7).softmax(-1) @ v


def in_three_dimensions(self, q, k, v):
    q, k, v = (each.flatten(0, 1) for each in (q, k, v))
    return torch.bmm(torch.bmm(q, k.transpose(1, 2)).div(4).softmax(2), v)


def causal(self, q, k, v):
    scores = (q @ k.transpose(-2, -1)) * 0.25
    return scores.masked_fill(~triangle(), -math.inf).softmax(-1) @ v


def returns_its_weights(self, q, k, v):
    weights = (q @ k.mT).softmax(-1)
    return weights @ v, weights


SPELT_OUT = [in_windows, in_three_dimensions, causal, lambda self, q, k, v: (q @ k).softmax(-1) @ v]
NOT_ATTENTION = [
    returns_its_weights,
    lambda self, q, k, v: (q @ k.mT).softmax(-2) @ v,
    lambda self, q, k, v: ((q @ k.mT + self.bias) * 0.5).softmax(-1) @ v,
    lambda self, q, k, v: (q @ k.mT).reshape(4, 4, 49).softmax(-1).view(4, 4, 7, 7) @ v,
]


@both_forms
@pytest.mark.parametrize("body", SPELT_OUT + NOT_ATTENTION)
def test_spelt_out_attention(body, decomposed, device, tmp_path):
    q, k, v = heads()
    k = k.mT.contiguous() if body is SPELT_OUT[-1] else k
    module = Function(body, bias=torch.randn(4, 7, 7))
    found = compiled(tmp_path, device, module, q, k, v, decomposed=decomposed)
    assert (ATTENTION in found) == (body in SPELT_OUT)


def test_a_plain_softmax_of_a_hidden_row_stays_nan(device, tmp_path):
    def body(self, q, k, v, mask):
        fixed = (q @ k.mT).masked_fill(~triangle(diagonal=-1), -math.inf).softmax(-1) @ v
        return fixed, (k @ q.mT + mask).softmax(-1) @ v

    inputs = (*heads(), torch.where(triangle(diagonal=-1), 0, -math.inf))
    for result in in_tenon(load(export(tmp_path, Function(body), inputs), device), inputs):
        assert result[:, :, 0].isnan().all() and result[:, :, 1:].isfinite().all()


LOWEST = torch.finfo(torch.float32).min
MASKS = {
    "causal": lambda padding: triangle(7, 9),
    "causal by the lowest value": lambda padding: torch.where(triangle(7, 9), 0, LOWEST),
    "causal and padded": lambda padding: triangle(7, 9) & padding,
    "padded": lambda padding: torch.ones(7, 1, dtype=torch.bool) & padding,
    "from the last key": lambda padding: triangle(7, 9, diagonal=2),
    "a weak triangle": lambda padding: torch.where(triangle(7, 9), 0, -2.0),
    "one row of a triangle": lambda padding: triangle(1, 9).expand(7, 9),
    "causal in one head": lambda padding: torch.stack([triangle(7, 9, i) for i in range(4)]),
    "nothing hidden": lambda padding: torch.zeros(7, 9),
}


@both_forms
@pytest.mark.parametrize("name", MASKS)
def test_masks(name, decomposed, device, tmp_path):
    def body(self, q, k, v, padding):
        mask = MASKS[name](padding[:, None, None])
        return functional.scaled_dot_product_attention(q * 0.5, k, v, mask)

    padding = torch.rand(4, 9) < 0.7
    padding[0] = False
    found = compiled(tmp_path, device, Function(body), *heads(7, 9), padding, decomposed=decomposed)
    assert set(found) - {"unsqueeze", "rearrange", "clone"} == {ATTENTION}


REPEATS = {
    "expanded": lambda t: t[:, :, None].expand(-1, -1, 2, -1, -1).flatten(1, 2),
    "interleaved": lambda t: t.repeat_interleave(2, 1),
    "tiled": lambda t: t[:, None].expand(-1, 2, -1, -1, -1).flatten(1, 2),
}


@both_forms
@pytest.mark.parametrize("name", REPEATS)
def test_repeated_heads_at_any_length(name, decomposed, device, tmp_path):
    def body(self, q, k, v):
        mask = triangle(q.shape[2], q.shape[2])
        return functional.scaled_dot_product_attention(q, REPEATS[name](k), REPEATS[name](v), mask)

    def inputs(length):
        return (heads(length)[0], *heads(keys=length, count=2)[1:])

    module, dynamic = Function(body), ({2: Dim.AUTO},) * 3
    program = load(export(tmp_path, module, inputs(7), dynamic, decomposed), device)
    for length in (7, 2, 33):
        assert_agrees(program, module, inputs(length))


def test_decomposed_attention_runs_in_its_narrow_dtype(device, tmp_path):
    module = Function(lambda self, *inputs: functional.scaled_dot_product_attention(*inputs))
    inputs = [each.bfloat16() for each in heads()]
    found = compiled_narrow(tmp_path, device, module, *inputs, decomposed=True)
    assert ATTENTION in found and "_to_copy" not in found


def test_large_outputs_outlive_later_calls(device, tmp_path):
    def body(self, x):
        y = x.exp()
        large = self.layer(y)
        return large, y, large[:3] + y[:3, :1], x

    module, x = Function(body, layer=nn.Linear(8, 4096)), torch.randn(1100, 8)
    program = load(export(tmp_path, module, (x,)), device)
    calls = [(given, program(given)) for given in (x, -x, x / 2, x / 3)]
    for given, results in calls:
        for ours, theirs in zip(results, module(given), strict=True):
            assert error_of(to_torch(ours), theirs.detach()) < 1e-4


@pytest.mark.parametrize("along_channels", [True, False])
def test_a_layer_scale_joins_its_linear_layer(device, tmp_path, along_channels):
    def body(self, x):
        y = self.linear(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)
        return y * self.scale + x

    scale = nn.Parameter(torch.randn((8, 1, 1) if along_channels else (8,)))
    module = Function(body, linear=nn.Linear(8, 8), scale=scale)
    x = torch.randn(2, 8, 8, 8).contiguous(memory_format=torch.channels_last)
    assert ("mul.Tensor" in compiled(tmp_path, device, module, x)) != along_channels
    if along_channels:
        assert "linear add.Tensor" in regions(load(export(tmp_path, module, (x,)), device), x)


def test_attention_that_names_a_back_end(device, tmp_path):
    def body(self, query, key):
        visible = torch.ones(32, 32, dtype=torch.bool).tril()
        bias = torch.where(visible, torch.scalar_tensor(0.0), torch.scalar_tensor(-math.inf))
        attend = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu
        return attend(query, key, key, attn_mask=bias)[0]

    inputs = torch.randn(2, 2, 3, 32, 16).unbind()
    assert ATTENTION in compiled(tmp_path, device, Function(body), *inputs)

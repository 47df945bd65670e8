"""Changing the dtype costs rounding, and nothing else."""

import copy

import pytest
import tenon
import torch
import transformers
from bridge import DTYPES
from exported import Function, both_forms, error_of, export, in_pytorch, in_tenon, load, regions
from torch import nn
from torch.nn import functional
from transformers.models.cohere.modeling_cohere import CohereLayerNorm
from transformers.models.gemma3n.modeling_gemma3n import Gemma3nRMSNorm

CHANGES = [
    (torch.float32, torch.bfloat16),
    (torch.float32, torch.float16),
    (torch.float32, torch.float64),
    (torch.bfloat16, torch.float16),
    (torch.bfloat16, torch.float32),
    (torch.float64, torch.float32),
]


def assert_only_rounds(make, device, folder, decomposed, changes=CHANGES):
    """`make` takes the file's dtype, and returns a module and its inputs."""
    for old in dict.fromkeys(old for old, _ in changes):
        module, inputs = make(old)
        path = export(folder, copy.deepcopy(module), copy.deepcopy(inputs), decomposed=decomposed)
        for new in [new for source, new in changes if source == old]:
            program, eager = load(path, device, dtype=DTYPES[new]), copy.deepcopy(module)
            tolerance = 4 * max(torch.finfo(old).eps, torch.finfo(new).eps)
            for _ in range(3):
                actual = in_tenon(program, copy.deepcopy(inputs))
                for ours, theirs in zip(
                    actual, in_pytorch(eager, copy.deepcopy(inputs)), strict=True
                ):
                    assert ours.dtype == (new if theirs.dtype == old else ours.dtype)
                    assert error_of(ours, theirs) <= tolerance, f"{old} as {new}: {ours}"


def lowest(tensor):
    return torch.finfo(tensor.dtype).min


def attend(scores, mask):
    """Returns attention's weights, which the identity passes on as its values."""
    keys = (scores[:, None] * torch.ones(8, dtype=scores.dtype) / 8)[None, None]
    values = torch.eye(8, dtype=scores.dtype)[None, None, :4]
    query = keys.new_ones(1, 1, 2, 8)
    return functional.scaled_dot_product_attention(query, keys, values, mask[None], scale=1.0)


# Each takes scores, an additive mask that hides them all, and a mask of zeros that means the same.
HIDING = {
    "additive input": lambda s, mask, keep: (s + mask).softmax(-1),
    "scaled floats": lambda s, mask, keep: (s + (1 - keep) * lowest(s)).softmax(-1),
    "scaled bools": lambda s, mask, keep: (s + (1 - (keep > 0).type_as(s)) * -1e30).softmax(-1),
    "clipped": lambda s, mask, keep: (s + mask + mask).clip(min=lowest(s)).softmax(-1),
    "filled": lambda s, mask, keep: s.masked_fill(keep == 0, lowest(s)).softmax(-1),
    "filled in place": lambda s, mask, keep: (s * 1).masked_fill_(keep == 0, -1e9).softmax(-1),
    "added in place": lambda s, mask, keep: (s * 1).add_(mask).softmax(-1),
    "factory": lambda s, mask, keep: (s + torch.full_like(s, lowest(s))).softmax(-1),
    "logarithms": lambda s, mask, keep: (s + mask).log_softmax(-1).exp(),
    "spelt out": lambda s, mask, keep: (e := (s + mask - (s + mask).amax()).exp()) / e.sum(),
    "addend": lambda s, mask, keep: torch.addmm(mask[None], s[None], s.new_ones(4, 4).triu())[
        0
    ].softmax(-1),
    "attention": lambda s, mask, keep: attend(s, mask)[0, 0, 0, :4],
}


@both_forms
@pytest.mark.parametrize("name", HIDING)
def test_softmax_of_hidden_scores(name, decomposed, device, tmp_path):
    def make(dtype):
        layer = nn.Linear(4, 4, bias=False, dtype=dtype)
        nn.init.eye_(layer.weight)
        module = Function(lambda self, x, *masks: HIDING[name](self.layer(x), *masks), layer=layer)
        scores = torch.tensor([-20, -20, 3, 20], dtype=dtype)
        inputs = scores, torch.full_like(scores, lowest(scores)), torch.zeros_like(scores)
        assert in_pytorch(module, inputs)[0].tolist() == pytest.approx([0.25] * 4, rel=1e-2)
        return module, inputs

    assert_only_rounds(make, device, tmp_path, decomposed)


def test_a_mask_of_minus_a_billion(device, tmp_path):
    module = Function(lambda self, s, keep: (s + (1 - keep.type_as(s)) * -1e9).softmax(-1))
    inputs = torch.tensor([1.0, 2, 3, 4]), torch.zeros(4, dtype=torch.bool)
    [weights] = in_tenon(
        load(export(tmp_path, module, inputs), device, dtype=tenon.float16), inputs
    )
    assert weights.tolist() == [0.25] * 4


def test_inputs_may_come_in_the_new_dtype(device, tmp_path):
    module = Function(lambda self, s, mask: (s + mask).softmax(-1))
    path = export(tmp_path, module, (torch.ones(4), torch.zeros(4)))
    program = load(path, device, dtype=tenon.float16)
    assert [info.dtype for info in program.inputs + program.outputs] == [tenon.float16] * 3
    scores = torch.full([4], -20, dtype=torch.float16)
    assert (
        in_tenon(program, (scores, torch.full_like(scores, lowest(scores))))[0].tolist()
        == [0.25] * 4
    )


@pytest.mark.parametrize("attention", ["eager", "sdpa"])
def test_a_llama_with_a_left_padded_mask(attention, device, tmp_path):
    sizes = {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4}
    config = transformers.LlamaConfig(
        vocab_size=100, intermediate_size=96, use_cache=False, **sizes
    )
    module = transformers.LlamaModel(config).eval()
    module.set_attn_implementation(attention)
    seen = torch.ones(2, 1, 8, 8, dtype=torch.bool).tril()
    seen[0, :, :, :3] = False
    mask = torch.where(seen, 0, torch.finfo(torch.float32).min)
    inputs = {"input_ids": torch.randint(100, [2, 8]), "attention_mask": mask}
    path, [expected] = export(tmp_path, module, inputs), in_pytorch(module, inputs)
    for dtype in (torch.bfloat16, torch.float16):
        [actual] = in_tenon(load(path, device, dtype=DTYPES[dtype]), inputs)
        assert error_of(actual, expected) < 2 * torch.finfo(dtype).eps


def mean(y):
    return y.mean(-1, keepdim=True)


NORMS = {
    "product": lambda y: y * (mean(y * y) + 1e-6).rsqrt(),
    "power": lambda y: y * (mean(y.pow(2)) + 1e-6).pow(-0.5),
    "root": lambda y: y / (mean(y.square()) + 1e-6).sqrt(),
    "vector norm": lambda y: y * 2 / (y * y).sum(-1, keepdim=True).sqrt().clamp(min=1e-12),
    "moments": lambda y: (y - mean(y)) / (mean(y * y) - mean(y) ** 2).sqrt(),
    "variance": lambda y: y / y.var(-1, correction=0, keepdim=True).sqrt(),
    "inner product": lambda y: y * 2 / (y @ y.mT).sqrt(),
    "convolution": lambda y: y / functional.conv1d(y * y, y.new_ones(1, 1, 4) / 4).sqrt(),
    "in place": lambda y: (y * 1).div_(mean((y * 1).mul_(y)).sqrt_()),
}


@pytest.mark.sliced(5)
@both_forms
@pytest.mark.parametrize("casts", [True, False], ids=["float", "plain"])
@pytest.mark.parametrize("name", NORMS)
def test_a_norm_of_large_values(name, casts, decomposed, device, tmp_path):
    def body(self, x):
        y = self.layer(x)
        return NORMS[name](y.float() if casts else y).to(x.dtype)

    def make(dtype):
        layer = nn.Linear(4, 4, bias=False, dtype=dtype)
        nn.init.eye_(layer.weight)
        module, x = Function(body, layer=layer), torch.tensor([[300, -300, 1, -1]], dtype=dtype)
        assert in_pytorch(module, (x,))[0][0, 0].item() == pytest.approx(1.414, rel=1e-2)
        return module, (x,)

    changes = [(torch.float32, torch.float16), (torch.bfloat16, torch.float16)]
    assert_only_rounds(make, device, tmp_path, decomposed, changes)


@both_forms
@pytest.mark.parametrize("kind", [CohereLayerNorm, Gemma3nRMSNorm])
def test_the_norms_of_transformers(kind, decomposed, device, tmp_path):
    def make(dtype):
        return kind(4).to(dtype), (torch.tensor([[300, -300, 1, -1]], dtype=dtype),)

    assert_only_rounds(make, device, tmp_path, decomposed, CHANGES[:2] + CHANGES[3:5])


def writes_through_view_as(self, x):
    z = torch.zeros(6, dtype=x.dtype)
    z.view_as(x).copy_(x)
    return z


def writes_a_slice_of_zeros(self, x):
    z = torch.zeros(3, 3, dtype=x.dtype)
    z[1:] = x
    z.type_as(x).mul_(2)
    return z


def counts_calls(self, x):
    self.count += 1
    return (self.count - 4096) * x


ARITHMETIC = {
    "view_as": writes_through_view_as,
    "slice": writes_a_slice_of_zeros,
    "bits": lambda self, x: x.float().view(torch.int32),
    "from bits": lambda self, x: x.float().view(torch.int32).add(1 << 23).view(torch.float32),
    "tiny offset": lambda self, x: (x * 0 + 1e-12).log(),
    "complement": lambda self, x: (1 - (x + 4).sigmoid()).log(),
    "unlikely": lambda self, x: (x * 10).softmax(-1).log(),
    "large and back": lambda self, x: (x * 1e6 + 1e5) / 1e6,
    "small and back": lambda self, x: x * 1e-9 * 1e9,
    "integers": lambda self, x: (x + torch.arange(3) * 100_000) / 100_000,
    "large weight": lambda self, x: functional.linear(x, self.large) / 1e6,
    "tiny weight": lambda self, x: functional.linear(x, self.tiny) * 1e9,
    "counter": counts_calls,
}


@both_forms
@pytest.mark.parametrize("name", ARITHMETIC)
def test_arithmetic(name, decomposed, device, tmp_path):
    def make(dtype):
        weights = {"large": 1e6, "tiny": 1e-9}
        parts = {key: nn.Parameter(torch.full([2, 3], value)) for key, value in weights.items()}
        module = Function(ARITHMETIC[name], **parts, count=torch.tensor(4096.0))
        return module.to(dtype), (torch.arange(1, 7, dtype=dtype).view(2, 3),)

    assert_only_rounds(make, device, tmp_path, decomposed, CHANGES[:2] + CHANGES[5:])
    if name in ("view_as", "slice", "bits", "from bits"):
        assert_only_rounds(make, device, tmp_path, decomposed, CHANGES[2:5])


def test_an_input_that_a_layer_cannot_take_is_an_error(device, tmp_path):
    path = export(tmp_path, nn.Linear(2, 2), (torch.ones(2),))
    program = load(path, device, dtype=tenon.float16)
    with pytest.raises(tenon.Error, match="float16 cannot hold" if device == "cpu" else "is false"):
        in_tenon(program, (torch.tensor([1e5, 0]),))


@pytest.mark.parametrize("kind", [tenon.bfloat16, tenon.float16], ids=str)
def test_ordinary_layers_stay_fused(kind, device, tmp_path):
    def body(self, x):
        for _ in range(2):
            y = self.up(self.norm(x))
            x = x + self.down(0.5 * y * (1 + (0.8 * (y + 0.04 * y.pow(3))).tanh()))
        return x

    layers = {"up": nn.Linear(16, 32), "down": nn.Linear(32, 16), "first": nn.Linear(16, 16)}
    module = Function(lambda self, x: body(self, self.first(x)), **layers, norm=nn.LayerNorm(16))
    x = torch.randn(5, 16)
    path = export(tmp_path, module, (x,))
    assert (
        len(regions(load(path, device, dtype=kind), x)) == len(regions(load(path, device), x)) == 9
    )

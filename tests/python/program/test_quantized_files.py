"""Files that torchao or PT2E quantised, against PyTorch's run of the same graph."""

import copy

import pytest
import tenon
import torch
from exported import Function, both_forms, error_of, export, in_pytorch, in_tenon, load, regions
from torch import nn
from torch.export import Dim
from torch.nn import functional
from torchao import quantization as ao
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e
from torchao.quantization.pt2e.quantizer import x86_inductor_quantizer as x86

pytestmark = pytest.mark.filterwarnings("ignore")

HAS_VNNI = torch.cpu._is_vnni_supported()
ASYMMETRIC = {"mapping_type": ao.MappingType.ASYMMETRIC}
CONFIGS = {
    "int8": (ao.Int8WeightOnlyConfig(), "int8"),
    "int8 in groups": (ao.Int8WeightOnlyConfig(granularity=ao.PerGroup(32)), "int8"),
    "int4": (ao.IntxWeightOnlyConfig(torch.int4, ao.PerGroup(32)), "int4"),
    "asymmetric int4": (ao.IntxWeightOnlyConfig(torch.int4, ao.PerGroup(64), **ASYMMETRIC), "int4"),
    "int4 in small groups": (ao.IntxWeightOnlyConfig(torch.int4, ao.PerGroup(16)), "int8"),
    "float8": (ao.Float8WeightOnlyConfig(), "float8"),
    "dynamic int8": (ao.Int8DynamicActivationInt8WeightConfig(), "int8"),
}


class Block(nn.Module):
    """Its layers all read the input, so that no rounding of an activation is passed on."""

    def __init__(self):
        super().__init__()
        self.gate, self.up, self.out = (nn.Linear(192, 192) for _ in range(3))
        self.other = nn.Linear(192, 40, bias=False)

    def forward(self, x):
        gated = functional.silu(self.gate(x)) * self.up(x)
        return gated, functional.gelu(self.out(x * 2) + x), self.other(-x)


def assert_close(program, module, inputs, allowed):
    for ours, theirs in zip(in_tenon(program, inputs), in_pytorch(module, inputs), strict=True):
        assert ours.dtype == theirs.dtype and error_of(ours, theirs) < allowed


def operators(program, *inputs):
    return " ".join(regions(program, *inputs)).split()


@pytest.mark.sliced(3)
@pytest.mark.parametrize("name", CONFIGS)
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_torchao(device, tmp_path, name, dtype):
    module, (config, form) = Block().to(dtype).eval(), CONFIGS[name]
    ao.quantize_(module, config)
    x = torch.randn(2, 70, 192).to(dtype)
    program = load(export(tmp_path, module, (x,), [{1: Dim.DYNAMIC}], decomposed=True), device)
    for length in 70, 2, 7, 7, 7:
        inputs = (torch.randn(2, length, 192).to(dtype),)
        assert_close(program, module, inputs, max(2 * torch.finfo(dtype).eps, 1e-5))
    found = operators(program, x)
    assert f"linear.{form}" in found
    assert not {"linear", "mm", "addmm", "_int_mm", "amax"} & set(found)


@pytest.mark.parametrize("name", ["int8", "int4", "dynamic int8"])
def test_torchao_in_another_dtype_and_without_the_passes(device, tmp_path, name):
    module, inputs = Block().eval(), (torch.randn(3, 192),)
    ao.quantize_(module, CONFIGS[name][0])
    path = export(tmp_path, module, inputs, decomposed=True)
    for disabled in ["quantized_layers"], ["fuse_products"], tenon.Program.optimizations():
        assert_close(load(path, device, disable=disabled), module, inputs, 1e-5)
    for dtype in tenon.bfloat16, tenon.float16:
        results = in_tenon(load(path, device, dtype=dtype), inputs)
        assert error_of(results[0], in_pytorch(module, inputs)[0]) < 0.03


def test_a_pickled_weight_is_refused_with_the_remedy(tmp_path):
    module = nn.Linear(64, 64)
    ao.quantize_(module, ao.Int8WeightOnlyConfig())
    with pytest.raises(tenon.Error, match=r"never unpickles.*run_decompositions\(\)"):
        load(export(tmp_path, module, (torch.ones(2, 64),)))


@pytest.mark.parametrize("dims", [[1], [0, 1]], ids=["by rows", "whole"])
def test_dynamic_float8(device, tmp_path, dims):
    """torchao's configuration needs a GPU, so this spells what it exports."""

    def quantized(x):
        scale = (x.abs().amax(dims, keepdim=True) / 448).float()
        return (x.float() / scale).clamp(-448, 448).to(torch.float8_e4m3fn), scale

    def body(self, x):
        values, scale = quantized(x)
        weight = self.values.t(), scale, self.scale.t(), self.bias
        return torch._scaled_mm(values, *weight, out_dtype=torch.bfloat16)

    values, scale = quantized(torch.randn(128, 256))
    module = Function(body, values=values, scale=scale, bias=torch.randn(128).bfloat16())
    x = torch.randn(40, 256).bfloat16()
    program = load(export(tmp_path, module, (x,), decomposed=True), device)
    rows, row_scale = quantized(x)
    expected = functional.linear(
        rows.float() * row_scale, values.float() * scale, module.bias.float()
    )
    assert error_of(in_tenon(program, (x,))[0], expected) < 4e-3


LEVELS = torch.randint(16, [128, 256], generator=torch.Generator().manual_seed(0))
BY_HAND = {
    "unsigned": lambda self, x: functional.linear(x, (self.unsigned.float() - 131) * self.rows),
    "by columns": lambda self, x: x @ (self.columns.float() / self.rows.t()),
    "tied": lambda self, x: (
        functional.linear(x, self.signed * self.rows).sum(-1, keepdim=True)
        + functional.embedding(torch.arange(5), self.signed * self.rows) * x
    ),
    "int8pack": lambda self, x: torch._weight_int8pack_mm(x, self.signed, self.rows[:, 0]),
    "int4pack": lambda self, x: torch._weight_int4pack_mm_for_cpu(x, self.blocks, 64, self.groups),
}


def by_hand(body):
    signed = torch.randint(-128, 128, [128, 256], dtype=torch.int8)
    return Function(
        body,
        signed=signed,
        unsigned=signed.view(torch.uint8).clone(),
        columns=signed.t().contiguous(),
        rows=torch.rand(128, 1) + 0.5,
        blocks=torch._convert_weight_to_int4pack_for_cpu(LEVELS.int(), 1),
        groups=torch.randn(4, 128, 2),
    )


@both_forms
@pytest.mark.parametrize("name", BY_HAND)
def test_other_spellings(device, tmp_path, name, decomposed, pytestconfig):
    if name == "int4pack" and pytestconfig.getoption("--cpu-target"):
        pytest.skip("PyTorch packs for this CPU's own vectors")
    module, inputs = by_hand(BY_HAND[name]), (torch.randn(5, 256),)
    program = load(export(tmp_path, module, inputs, decomposed=decomposed), device)
    assert_close(program, module, inputs, 1e-5)
    assert any(each.startswith("linear.int") for each in operators(program, *inputs))


def test_a_pattern_without_a_kernel_is_expanded_at_each_call(device, tmp_path):
    def body(self, x):
        levels = torch.stack([self.unsigned & 15, self.unsigned >> 4], -1).flatten(1)
        return x @ self.table[levels.long()].t()

    module, inputs = by_hand(body), (torch.randn(5, 512),)
    module.register_buffer("table", torch.randn(16))
    program = load(export(tmp_path, module, inputs), device)
    assert_close(program, module, inputs, 1e-5)
    assert "index.Tensor" in operators(program, *inputs)


def with_pt2e(module, x, **options):
    config = x86.get_default_x86_inductor_quantization_config(**options)
    graph = torch.export.export(copy.deepcopy(module).eval(), (x,), strict=True).module()
    observed = prepare_pt2e(graph, x86.X86InductorQuantizer().set_global(config))
    observed(x)
    return convert_pt2e(observed)


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(
            nn.Conv2d(3, 32, 7, 2, 3), nn.BatchNorm2d(32), nn.ReLU(), nn.MaxPool2d(2)
        )
        self.inner = nn.Sequential(
            nn.Conv2d(32, 48, 1),
            nn.ReLU6(),
            nn.Conv2d(48, 48, 3, padding=1, groups=48),
            nn.Hardswish(),
            nn.Conv2d(48, 32, 3, padding=2, dilation=2),
        )
        self.head = nn.Sequential(nn.Linear(32, 64), nn.GELU(), nn.Linear(64, 10))

    def forward(self, x):
        x = self.stem(x)
        return self.head((self.inner(x) + x).relu().flatten(2).transpose(1, 2))


@both_forms
def test_pt2e(device, tmp_path, decomposed):
    x = torch.randn(2, 3, 40, 40)
    module = with_pt2e(Network(), x)
    program = load(export(tmp_path, module, (x,), decomposed=decomposed), device)
    # A sum that is within rounding of a tie moves an activation by a whole level.
    for _ in range(3):
        assert_close(program, module, (torch.randn_like(x),), 3e-3)
    assert "linear.int8" in operators(program, x)
    if device == "cuda" or (HAS_VNNI and tenon.global_context().onednn_enabled):
        assert operators(program, x).count("convolution.int8") == (4 if device == "cpu" else 3)


@pytest.mark.parametrize("dtype", [torch.int8, torch.uint8])
@pytest.mark.parametrize("zero", [0, 37])
@pytest.mark.parametrize("groups", [1, 4])
def test_one_integer_convolution(device, tmp_path, dtype, zero, groups):
    ops, limits = (
        torch.ops.quantized_decomposed,
        (torch.iinfo(dtype).min, torch.iinfo(dtype).max, dtype),
    )

    def body(self, x, residual):
        weight = ops.dequantize_per_channel(
            self.weight, self.scales, None, 0, -128, 127, torch.int8
        )
        x, residual = (ops.dequantize_per_tensor(y, 0.02, zero, *limits) for y in (x, residual))
        sums = functional.conv2d(x, weight, self.bias, (1, 2), 1, groups=groups) + residual
        return ops.quantize_per_tensor(sums.relu(), 0.05, zero, *limits)

    weight = torch.randint(-128, 128, [32, 16 // groups, 3, 3], dtype=torch.int8)
    module = Function(body, weight=weight, scales=torch.rand(32) / 999, bias=torch.randn(32))
    inputs = tuple(
        torch.randint(limits[0], limits[1] + 1, [2, 9, *sizes], dtype=dtype).permute(0, 3, 1, 2)
        for sizes in ([12, 16], [6, 32])
    )
    program = load(export(tmp_path, module, inputs), device)
    distance = (in_tenon(program, inputs)[0].int() - module(*inputs).int()).abs()
    assert distance.max() <= 1 and distance.float().mean() < 1e-3


def test_pt2e_with_dynamic_activations(device, tmp_path):
    x = torch.randn(2, 9, 192)
    module = with_pt2e(Block(), x, is_dynamic=True)
    program = load(export(tmp_path, module, (x,)), device)
    for scale in 1, 3, 0.1:
        assert_close(program, module, (torch.randn_like(x) * scale + 0.5,), 1e-5)
    assert "linear.int8" in operators(program, x)

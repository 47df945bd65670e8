"""The load option that quantises a model's linear layers."""

import copy

import pytest
import tenon
import torch
from decoder import Decoder, step
from exported import Function, both_forms, error_of, export, in_pytorch, in_tenon, load, regions
from footprint import export_decoder, footprint
from torch import nn
from torch.export import Dim

FORMS = {"int8": 0.01, "float8": 0.05, "int4": 0.12}  # A layer's error is below this.
each_form = pytest.mark.parametrize("form", FORMS)


def representable(rows, depth, form):
    """Returns a matrix that this form holds without rounding, even with bfloat16 scales."""
    if form == "int4":
        levels = torch.randint(-8, 8, [rows, depth // 32, 32]).float()
        levels[..., 0], levels[..., 1] = -8, 7
        return levels.flatten(1) * 2.0 ** torch.randint(-8, -5, [rows, 1])
    largest = 127 if form == "int8" else 448
    levels = (torch.randn(rows, depth) * largest / 4).clamp(-largest, largest)
    levels = levels.round() if form == "int8" else levels.to(torch.float8_e4m3fn).float()
    levels[:, 0] = largest
    return levels * 2.0 ** torch.randint(-11, -8, [rows, 1])


@pytest.mark.sliced(5)
@each_form
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
@pytest.mark.parametrize(("batch", "width"), [(1, 128), (7, 2208), (16, 576), (2, 4352)])
def test_a_token_with_weights_that_need_no_rounding(device, tmp_path, form, dtype, batch, width):
    module = Decoder(batch, length=32, width=width, size=32, layers=1, more_norms=batch == 7)
    for layer in module.modules():
        if isinstance(layer, nn.Linear):
            kind = "int8" if form == "int4" and layer.in_features % 32 else form
            layer.weight.data = representable(*layer.weight.shape, kind) / 4
    narrow = module.to(dtype)
    program = load(export(tmp_path, narrow, step(0, 1, batch)), device, weights=form)
    exact = copy.deepcopy(narrow).float()
    for position in range(3):
        inputs = step(position, 1, batch)
        error = error_of(in_tenon(program, inputs)[0], in_pytorch(exact, inputs)[0])
        assert error < max(4 * torch.finfo(dtype).eps, 1e-4)
    assert any(f"linear.{form}" in names for names in regions(program, *inputs))


@each_form
@both_forms
def test_a_layer_is_near_the_original(device, tmp_path, form, decomposed):
    def body(self, x):
        return self.layer(x).relu(), torch.addmm(self.bias, x, self.by_columns)

    parts = {
        "by_columns": nn.Parameter(torch.randn(320, 96)),
        "bias": nn.Parameter(torch.randn(96)),
    }
    module = Function(body, layer=nn.Linear(320, 200), **parts)
    path = export(tmp_path, module, (torch.randn(5, 320),), ({0: Dim.DYNAMIC},), decomposed)
    program, on_the_cpu = load(path, device, weights=form), load(path, weights=form)
    for rows in 2, 16, 17, 300:
        inputs = (torch.randn(rows, 320),)
        results = (
            in_tenon(program, inputs),
            in_tenon(on_the_cpu, inputs),
            in_pytorch(module, inputs),
        )
        for ours, reference, original in zip(*results, strict=True):
            assert 1e-4 < error_of(ours, original) < FORMS[form]
            assert error_of(ours, reference) < (2e-3 if form == "float8" else 1e-5)


def test_a_tied_embedding_keeps_eight_bits(device, tmp_path):
    module = Decoder(width=128)
    module.head.weight = module.embedding.weight
    program = load(export(tmp_path, module, step(0)), device, weights="int4")
    names = " ".join(regions(program, *step(0))).split()
    assert names.count("dequantize.int8") == 1 and "embedding" not in names
    assert error_of(in_tenon(program, step(0))[0], in_pytorch(module, step(0))[0]) < 0.1


@each_form
def test_rows_of_zeros_and_of_nan(device, tmp_path, form):
    module, x = nn.Linear(64, 64), torch.randn(20, 64)
    module.weight.data[0], module.weight.data[1, 3], x[2] = 0, torch.nan, 0
    [result] = in_tenon(load(export(tmp_path, module, (x,)), device, weights=form), (x,))
    assert torch.equal(result[:, 0], module.bias[0].expand(20)) and result[:, 1].isnan().all()
    assert torch.equal(result[2, 2:], module.bias[2:])


def test_the_file_may_be_overwritten_afterwards(tmp_path):
    module = nn.Sequential(nn.Embedding(1000, 64), nn.Linear(64, 640))
    inputs = (torch.arange(990, 1000),)
    path = export(tmp_path, module, inputs)
    program = load(path, weights="int8")
    path.write_bytes(b"")
    assert error_of(in_tenon(program, inputs)[0], module(*inputs).detach()) < FORMS["int8"]


def test_the_original_weights_are_never_all_in_memory(tmp_path):
    path, size = export_decoder(tmp_path, width=768, layers=10)
    found = footprint(path, weights="int8")
    assert found["peak"] < size / 2 and found["private"] < size / 3
    assert found["sharing"] < size / 10


def test_an_unknown_form_is_refused(tmp_path):
    with pytest.raises(tenon.Error, match="int8, int4 or float8, got 'int2'"):
        load(tmp_path / "model.pt2", weights="int2")

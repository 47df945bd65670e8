"""float8 and the wider unsigned integers, which mostly store and move numbers."""

import pytest
import safetensors.torch
import tenon
import torch
from bridge import DTYPES, FLOAT8, FOR_STORAGE, Copier, operator, to_torch, torch_operator
from exported import Function, export, in_tenon, load

each_dtype = pytest.mark.parametrize("kind", FOR_STORAGE, ids=str)


def run(device, name, /, *args, **kwargs):
    copy = Copier(device)
    return to_torch(operator(name)(*copy(args), **copy(kwargs)))


def assert_same(actual, expected):
    assert actual.dtype == expected.dtype
    wide = torch.float64 if actual.is_floating_point() else torch.int64
    torch.testing.assert_close(actual.to(wide), expected.to(wide), rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize("kind", FLOAT8, ids=str)
@pytest.mark.parametrize("wide", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
def test_every_float8_and_every_tie(device, kind, wide):
    codes = torch.arange(256).byte().view(kind)
    assert_same(run(device, "_to_copy", codes, dtype=wide), codes.to(wide))
    halves = torch.arange(-(2**15), 2**15).short().view(torch.float16).to(wide)
    values = torch.cat([halves, halves * 1.00001])
    # Releases of PyTorch differ in whether e4m3fn saturates.
    limited = values.clamp(-448, 448) if kind == torch.float8_e4m3fn else values
    assert_same(run(device, "_to_copy", values, dtype=kind), limited.to(kind))


@each_dtype
def test_casts_from_and_to_every_dtype(device, kind):
    values = torch.arange(0, 120, 0.5).view(12, 20).t()
    for other in DTYPES:
        assert_same(
            run(device, "_to_copy", values.to(kind), dtype=other), values.to(kind).to(other)
        )
        assert_same(
            run(device, "_to_copy", values.to(other), dtype=kind), values.to(other).to(kind)
        )


def test_the_largest_unsigned_integers(device):
    values = torch.tensor([2**64 - 1, 2**63, 2**63 + 2**40, 5], dtype=torch.uint64)
    assert_same(run(device, "_to_copy", values, dtype=torch.float64), values.double())
    assert_same(run(device, "_to_copy", values[1:].double(), dtype=torch.uint64), values[1:])
    assert operator("item")(Copier(device)(values[:1])) == 2**64 - 1
    assert_same(run(device, "fill.Scalar", values, 2**64 - 1), values[:1].expand(4))
    assert run(device, "eq.Scalar", values, 2**63).tolist() == [False, True, False, False]
    large = torch.tensor([2**32 - 1, 2**31], dtype=torch.uint32)
    assert_same(run(device, "_to_copy", large, dtype=torch.float64), large.double())


@each_dtype
def test_what_moves_elements(device, kind):
    wide, rows = torch.randint(7, [6, 40]).double(), torch.tensor([4, 0, 2])
    for name, *rest in [
        ("permute", [1, 0]),
        ("index_select", 0, rows),
        ("index.Tensor", [rows]),
        ("embedding", rows),
        ("gather", 0, rows[:, None]),
        ("flip", [1]),
        ("roll", [3], [1]),
        ("repeat", [2, 2]),
        ("constant_pad_nd", [1, 2], 3),
        ("masked_fill.Scalar", wide > 3, 2),
        ("ones_like",),
        ("clone",),
    ]:
        assert_same(
            run(device, name, wide.to(kind), *rest), torch_operator(name)(wide, *rest).to(kind)
        )
    assert_same(run(device, "cat", [wide.to(kind)] * 2, 1), torch.cat([wide] * 2, 1).to(kind))
    assert_same(run(device, "full", [3], 5, dtype=kind, device=device), torch.full([3], 5).to(kind))
    other = wide.flip(0)
    assert_same(run(device, "eq.Tensor", wide.to(kind), other.to(kind)), wide == other)
    assert_same(run(device, "mul.Tensor", wide.to(kind), other.to(kind)), (wide * other).to(kind))


@each_dtype
def test_other_operators_name_the_dtype(device, kind):
    x = torch.ones(4, 4).to(kind)
    for name, *args in [
        ("add.Tensor", x, x),
        ("mm", x, x),
        ("cumsum", x, 0),
        ("sort", x),
        ("amax", x),
        ("mul.Tensor", x, torch.ones(4).long()),
    ]:
        with pytest.raises(tenon.Error, match=DTYPES[kind].name):
            run(device, name, *args)


@each_dtype
def test_files(device, tmp_path, kind):
    values, path = torch.arange(12).view(3, 4).to(kind), tmp_path / "values.safetensors"
    safetensors.torch.save_file({"x": values}, path)
    tenon.save_safetensors(path, tenon.load_safetensors(path, device))
    assert_same(safetensors.torch.load_file(path)["x"], values)
    if kind in (torch.uint32, torch.uint64) and torch.__version__ < "2.12":
        pytest.skip("this PyTorch cannot export the dtype")
    module = Function(lambda self, x: (x.float() + self.table.float()).to(kind), table=values)
    [result] = in_tenon(load(export(tmp_path, module, (values.clone(),)), device), (values,))
    assert_same(result, module(values))

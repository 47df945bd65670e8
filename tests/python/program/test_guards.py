"""A guard is checked, or the file is refused."""

import collections
import dataclasses
import json
import math
import re
import zipfile

import pytest
import tenon
import torch
from exported import Function, assert_agrees, both_forms, export, in_tenon, load
from torch import nn
from torch.export import Dim
from torch.nn import functional

both_tracers = pytest.mark.parametrize("strict", [False, True], ids=["non-strict", "strict"])
ANY = {0: Dim.AUTO}

Pair = collections.namedtuple("Pair", "a b")
torch.utils._pytree._register_namedtuple(Pair, serialized_type_name="tests.Pair")


@dataclasses.dataclass
class Record:
    a: torch.Tensor
    absent: None
    b: torch.Tensor


torch.export.register_dataclass(Record, serialized_type_name="tests.Record")


def padded_mean(x):
    return (x if x.shape[0] % 4 == 0 else functional.pad(x, (0, -x.shape[0] % 4))).mean()


@both_tracers
@both_forms
def test_a_branch_on_a_size(strict, decomposed, device, tmp_path):
    module = Function(lambda self, x: padded_mean(x))
    program = load(export(tmp_path, module, (torch.ones(8),), (ANY,), decomposed, strict), device)
    assert_agrees(program, module, (torch.randn(12),))
    with pytest.raises(tenon.Error, match=r"% 4.*size\(0\) is 6"):
        program(torch.ones(6))


CONTAINERS = {
    "named tuple": (Pair, lambda held: (held.a, held.b), Pair(ANY, ANY)),
    "dataclass": (lambda a, b: Record(a, None, b), lambda held: (held.a, held.b), [ANY, ANY]),
    "odd keys": (
        lambda a, b: {"it's": a, 3: [b]},
        lambda held: (held["it's"], held[3][0]),
        {"it's": ANY, 3: [ANY]},
    ),
    "keys that differ in case": (
        lambda a, b: {"k": a, "K": b},
        lambda held: (held["k"], held["K"]),
        {"k": ANY, "K": ANY},
    ),
}


@both_tracers
@pytest.mark.parametrize("kind", CONTAINERS)
def test_a_guard_finds_its_input_in_a_container(kind, strict, tmp_path):
    pack, unpack, dims = CONTAINERS[kind]

    def body(self, fixed, held):
        first, second = unpack(held)
        return first.sum() * fixed + padded_mean(second)

    inputs = (2, pack(torch.ones(8), torch.ones(12)))
    program = load(export(tmp_path, Function(body), inputs, (None, dims), strict=strict))
    assert in_tenon(program, (torch.ones(6), torch.ones(4)))[0] == 13
    with pytest.raises(tenon.Error, match=r"% 4.*size\(0\) is 6"):
        program(torch.ones(4), torch.ones(6))


class TwoCases(nn.Module):
    def forward(self, x, X):
        return x.sum() + padded_mean(X)


@both_tracers
def test_names_that_differ_in_case(strict, tmp_path):
    inputs = {"x": torch.ones(8), "X": torch.ones(12)}
    dims = {"x": ANY, "X": ANY}
    program = load(export(tmp_path, TwoCases(), inputs, dims, strict=strict))
    assert in_tenon(program, (torch.ones(6), torch.ones(4)))[0] == 7
    with pytest.raises(tenon.Error, match="% 4"):
        program(torch.ones(4), torch.ones(6))


def with_one_guard(source, guard):
    path = source.with_name("guarded.pt2")
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            content = old.read(name)
            if name.endswith("models/model.json"):
                content = json.dumps(json.loads(content) | {"guards_code": [guard]})
            new.writestr(name, content)
    return path


class Keywords(nn.Module):
    def forward(self, x, **options):
        return x.sum() + options["extra"].sum()


def test_a_guard_finds_its_input_among_keywords(tmp_path):
    source = export(tmp_path, Keywords(), {"x": torch.ones(2), "extra": torch.ones(3)})
    program = load(with_one_guard(source, "L['options']['extra'].size()[0] == 2"))
    with pytest.raises(tenon.Error, match=r"extra.size\(0\) is 3"):
        program(torch.ones(2), torch.ones(3))


@pytest.fixture(scope="module")
def with_guard(tmp_path_factory):
    """Returns a function that saves a model of one dynamic matrix, with a given guard."""
    module, dims = Function(lambda self, x: x + 1), ({0: Dim.AUTO, 1: Dim.AUTO},)
    source = export(tmp_path_factory.mktemp("guards"), module, (torch.ones(3, 4),), dims)
    return lambda guard: with_one_guard(source, guard)


@pytest.mark.parametrize(
    "guard",
    [
        "n // 2 * 2 == n and not (n > 8 or n < 3)",
        "-n ** 2 + 2 ** -1 < -20",
        "(n & 3) | (n >> 2) ^ (1 << 1) > 2",
        "(n if n % 3 == 0 else (1 if n > 7 else 0)) > 0",
        "round(n / 7, 1) >= 0.59999999999999998",
        "round(n / 2) % 2 == 1",
        "torch._sym_sqrt(n) * 1.0000000000000001e-5 > 2.2e-05",
        "math.ceil(math.log2(n)) == 3",
        "max(n, 4, 2) - min(n, 6) == abs(4 - n) * 0",
        "(torch.sym_float(n) < math.inf) == (n > 4)",
        "x.stride()[0] > n - 3 + x.storage_offset()",
    ],
)
def test_a_guard_means_what_it_does_in_python(guard, with_guard):
    text = guard.replace("x.", "L['inputs'][0].")
    text = re.sub(r"\bn\b", "L['inputs'][0].size()[0]", text)
    program, outcomes = load(with_guard(text)), set()
    for n in range(2, 12):
        x = torch.ones(n, 4)
        holds = eval(guard, {"n": n, "x": x, "math": math, "torch": torch})
        outcomes.add(bool(holds))
        if holds:
            program(x)
        else:
            with pytest.raises(tenon.Error, match="the model was exported for"):
                program(x)
    assert outcomes == {False, True}


@pytest.mark.parametrize(
    "guard",
    [
        "L['other'].size()[0] == 3",
        "L['inputs'][0].size()[2] == 3",
        "G['flag']",
        "f(3)",
        "1 < 2 < 0",
    ],
)
def test_a_guard_that_cannot_be_read_refuses_the_file(guard, with_guard):
    with pytest.raises(tenon.Error, match="lacks a way to check the guard") as raised:
        load(with_guard(guard))
    assert guard in str(raised.value)

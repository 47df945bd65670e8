"""Expressions that must mean the same for Tenon's tensors as for PyTorch's."""

import collections
import dataclasses
import operator
import subprocess
import sys
from pathlib import Path

import numpy
import pytest
import tenon
import torch
from bridge import to_torch
from exported import Function, export, load
from torch.utils._pytree import tree_map_only

# `t` is the library, `x` and `y` are floats of shape [3, 4], and `n` is integers of shape [4].
EXPRESSIONS = """
x + y; 2 - x; x * 0.5; 1 / x; x // 0.3; 7 // n; x % 0.7; 7 % n; x ** 2; 2 ** n; x @ y.T; -x; +x
abs(x); ~n; n & 6; 6 | n; n ^ n; n << 2; 64 >> n; x < y; 0 <= x; n == 2; n != n; x * 1j; n / 2
x[1]; x[-1, 2]; x[:, 1:3]; x[..., None, ::2]; x[x > 0]; x[[2, 0]]; x[[0, 1], [3, 2]]; x[:, n - 1]
x[True]; x[[True, False, True]]; x[[]]; x[5:]; x[:10**30]; x[numpy.int64(1)]; list(x)
t.softmax(x, -1); t.softmax(x, dim=0); t.cat([x, y], 1); t.add(x, y, alpha=2); t.add(x, 1)
t.where(x > 0, x, 0.0); t.zeros(2, 3); t.ones((2,), dtype=t.int32); t.arange(5); t.arange(1, 2, 0.5)
t.full([2], 1.5); t.einsum("ij,kj->ik", [x, y]); t.clamp(x, max=0.1); t.mul(x, y, out=t.empty(0))
t.tensor([[1, 2.5]]); t.tensor(3); t.tensor([True]); t.tensor([[], []]); t.tensor([1j, 2])
t.tensor([0.1], dtype=t.float64); t.tensor(numpy.eye(2)); t.tensor([2**62])
x.sum(); x.sum(1); x.sum((0, 1), keepdim=True); x.std(0); tuple(x.max(1)); x.max(y); x.view(2, -1)
x.view(-1); x.reshape([6, 2]); x.permute(1, 0); list(x.split(2)); list(x.split([1, 3], 1)); x.mT
x.where(x > 0, y); x.to(t.float64); x.to(n); x.to("cpu", t.int8); x.half(); n.float(); x.relu_()
x.view(t.int32); x.squeeze(0); x.repeat(1, 2); x.div(y, rounding_mode="floor"); (x * 1j).imag
x.tolist(); n.tolist(); (x > 0).tolist(); (x * 1j).tolist(); x[0, 0].tolist(); x[:0].tolist()
x.bfloat16().tolist(); n[1].item(); x.size(); x.size(-1); x.ndim; x.dim(); x.numel()
x.cpu().numpy().tolist(); x * numpy.float32(2)
"""
STATEMENTS = """
x += y; x -= 1; x *= y[0]; x /= 2; x **= 2; n //= 2; n %= 3; n <<= 1; n |= 8; x[0] = 1
x[:, 1] = y[:, 0]; x[x > 0] = 0; x[[0, 2]] = y[:2]; x[1:, ...] *= 2; x.T[0] += 1
"""


def split(text):
    return text.strip().replace("\n", "; ").split("; ")


def both_sides(device):
    theirs = {"x": torch.randn(3, 4), "y": torch.randn(3, 4), "n": torch.arange(1, 5)}
    ours = {name: tenon.tensor(value, device=device) for name, value in theirs.items()}
    return ours | {"t": tenon, "numpy": numpy}, theirs | {"t": torch, "numpy": numpy}


@pytest.mark.parametrize("text", split(EXPRESSIONS))
def test_expressions(device, text):
    if "out=" in text and device != "cpu":
        text = text.replace("empty(0)", "empty(0, device=str(x.device))")
    ours, theirs = (eval(text, names) for names in both_sides(device))
    torch.testing.assert_close(tree_map_only(tenon.Tensor, to_torch, ours), theirs)


@pytest.mark.parametrize("text", split(STATEMENTS))
def test_statements_write_in_place(device, text):
    ours, theirs = both_sides(device)
    before = ours[text[0]]
    exec(text, ours)
    exec(text, theirs)
    assert ours[text[0]] is before
    torch.testing.assert_close(to_torch(before), theirs[text[0]])


def test_other_libraries_arrays_are_arguments():
    assert (tenon.ones(2) + torch.ones(2)).tolist() == [2, 2]
    assert isinstance(tenon.ones(2) + numpy.ones(2), numpy.ndarray)
    assert tenon.relu(torch.tensor([-1, 1])).tolist() == [0, 1]


def test_a_tensor_is_still_a_key_and_is_not_none():
    x = tenon.ones(2)
    assert {x: 1}[x] == 1 and x in [x] and not operator.eq(x, None)


def test_mistakes_are_named():
    x = tenon.ones(2)
    with pytest.raises(TypeError, match=r"(?s)softmax takes \(Tensor, str\).*softmax.int\("):
        tenon.softmax(x, "last")
    with pytest.raises(TypeError, match="unsupported operand"):
        x + "1"
    with pytest.raises(TypeError, match="float"):
        x[0.5]
    with pytest.raises(tenon.Error, match="got 2"):
        x[2]
    with pytest.raises(tenon.Error, match="lists of 1 items each at dim 1"):
        tenon.tensor([[1], [2, 3]])
    assert "softmax.int(Tensor self, int dim" in tenon.softmax.__doc__


def test_the_stubs_type_functions_and_methods(tmp_path):
    (tmp_path / "use.py").write_text(
        "import tenon\n"
        "x: tenon.Tensor = (tenon.softmax(tenon.zeros(2, 3), -1) + 1)[0].view(1, 3).max(1)[0].T\n"
        "tenon.relu(x, 'extra')\n"
    )
    command = sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", "use.py"
    variables = {"MYPYPATH": str(Path(tenon.__file__).parents[1])}
    done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert {line.split(":")[1] for line in done.stdout.splitlines() if ": error" in line} == {"3"}


@dataclasses.dataclass
class Scores:
    logits: torch.Tensor
    layers: list


Pair = collections.namedtuple("Pair", "low high")
torch.export.register_dataclass(Scores, serialized_type_name="tests.Scores")
torch.utils._pytree._register_namedtuple(Pair, serialized_type_name="tests.Pair")


def test_outputs_keep_their_names_and_nesting(tmp_path):
    x = torch.ones(1)

    def outputs_of(body):
        return load(export(tmp_path, Function(lambda self, x: body(x)), (x,)))(x)

    outputs = outputs_of(lambda x: Scores(x + 1, [(x + 2, None), {"range": Pair(x + 3, x + 4)}]))
    assert isinstance(outputs, list) and [each and each.item() for each in outputs] == [
        2,
        3,
        None,
        4,
        5,
    ]
    assert tree_map_only(tenon.Tensor, int, outputs.nested) == {
        "logits": 2,
        "layers": [(3, None), {"range": {"low": 4, "high": 5}}],
    }
    assert outputs["logits"] is outputs.logits is outputs[0]
    with pytest.raises(KeyError, match="logits, layers"):
        outputs["scores"]
    assert outputs_of(lambda x: x * 7).nested.item() == 7


def test_a_program_from_bytes(tmp_path):
    content = export(tmp_path, Function(lambda self, x: x * 2), (torch.ones(1),)).read_bytes()
    assert tenon.Program.from_bytes(content)(torch.ones(1))[0].item() == 2
    with pytest.raises(tenon.Error, match="the model in memory: the archive is damaged"):
        tenon.Program.from_bytes(content[:-100])


@pytest.mark.gpu
def test_a_stream_is_current_in_its_block():
    stream = tenon.Stream()
    with stream:
        assert tenon.Stream.current().cuda_stream == stream.cuda_stream != 0
        x = tenon.ones(1000, device="cuda") * 2
    tenon.Stream.current().wait_stream(stream)
    assert tenon.Stream.current().cuda_stream == 0 and x.sum().item() == 2000

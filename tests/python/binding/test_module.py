"""The Python module, DLPack, and files shared with the safetensors library."""

import ast
import gc
import subprocess
import sys
import threading
import time
import weakref
from pathlib import Path

import huggingface_hub
import numpy
import pytest
import safetensors.torch
import tenon
import torch
from bridge import DTYPES, Copier, to_torch
from tenon import ops


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=60)


@pytest.mark.parametrize("kind", DTYPES, ids=str)
def test_dlpack_shares_memory_both_ways(device, kind):
    base = torch.zeros(4, 6, dtype=kind, device=device)
    view = base[1:, ::2].t()
    ours = tenon.from_dlpack(view)
    assert (ours.shape, ours.stride(), ours.dtype) == (view.shape, view.stride(), DTYPES[kind])
    ops.fill_.Scalar(ours, 1)
    back = torch.from_dlpack(ours)
    assert (back.data_ptr(), back.stride()) == (view.data_ptr(), view.stride())
    assert base.float().sum() == 9


def test_shared_memory_lives_as_long_as_either_side_needs_it():
    array = numpy.arange(4.0)
    alive = weakref.ref(array)
    shared = numpy.from_dlpack(ops.slice.Tensor(tenon.from_dlpack(array), 0, 2))
    del array
    gc.collect()
    assert shared.tolist() == [2, 3] and alive() is not None
    del shared
    gc.collect()
    assert alive() is None


@pytest.mark.gpu
def test_dlpack_orders_the_streams():
    large = tenon.from_dlpack(torch.ones(4096, 4096, device="cuda"))
    for value in range(1, 4):  # The first round compiles kernels, which hides a race.
        with torch.cuda.stream(torch.cuda.Stream()):
            x = torch.zeros(1 << 20, device="cuda")
            torch.cuda._sleep(100_000_000)
            ours = tenon.from_dlpack(x.fill_(value))
            for _ in range(10):
                ops.mm.default(large, large)
            assert torch.from_dlpack(ops.mul.Tensor(ours, 2)).eq(2 * value).all()


def test_a_long_call_releases_the_gil():
    x = ops.randn.default([1 << 21])
    worker = threading.Thread(target=ops.sort.default, args=[x])
    ticks = 0
    worker.start()
    while worker.is_alive():
        time.sleep(0.001)
        ticks += 1
    assert ticks > 5


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: ops.relu.default(), "self is missing"),
        (lambda x: ops.relu.default(x, x), "relu"),
        (lambda x: ops.add.Tensor(x, x, beta=2), "beta"),
        (lambda x: ops.relu.default(object()), "object"),
        (lambda x: ops.view.default(x, [1.5]), "size"),
        (lambda x: ops.add.Tensor(x, 2**70), str(2**70)),
        (lambda x: ops.zeros.default([1], device="gpu"), "gpu"),
        (lambda x: tenon.from_dlpack([1]), "__dlpack__"),
        (lambda x: tenon.from_dlpack(torch.ones(1, dtype=torch.complex32)), "no dtype"),
        (lambda x: tenon.from_dlpack(numpy.arange(4)[::-1]), "negative"),
    ],
)
def test_a_bad_argument_is_named(call, message):
    with pytest.raises(tenon.Error, match=message):
        call(ops.ones.default([2]))


def test_it_needs_neither_pytorch_nor_numpy():
    code = "import sys; sys.modules.update(torch=None, numpy=None); from tenon import ops"
    done = python(f"{code}; print(ops.item.default(ops.sum.default(ops.arange.default(5))))")
    assert (done.stdout, done.stderr) == ("10\n", "")


def test_the_package_and_its_stub_name_every_dtype():
    tree = ast.parse(Path(tenon.__file__).with_name("_native.pyi").read_text())
    [stub] = [node for node in tree.body if getattr(node, "name", "") == "dtype"]
    declared = {line.targets[0].id: line.value.value for line in stub.body}
    assert declared == {dtype.name: dtype.value for dtype in tenon.dtype}
    assert all(getattr(tenon, dtype.name) is dtype for dtype in tenon.dtype)


def test_the_stubs_declare_every_overload():
    def overloads(scope, prefix=""):
        for group in (node for node in scope.body if isinstance(node, ast.ClassDef)):
            yield from overloads(group, f"{group.name}::")
            for function in (node for node in group.body if isinstance(node, ast.FunctionDef)):
                yield f"{prefix}{group.name}.{function.name}".removesuffix(".default")

    tree = ast.parse(Path(tenon.__file__).with_name("ops.pyi").read_text())
    declared = set(overloads(tree))
    assert declared == set(tenon.schemas()) - {"random_.from", "random.from"}  # They need getattr.


def test_a_sharded_checkpoint_loads(device, tmp_path):
    tensors = {f"слой.{i}": torch.randn(i, 100) for i in range(6)}
    huggingface_hub.save_torch_state_dict(tensors, tmp_path, max_shard_size=2500)
    assert len(list(tmp_path.glob("*.safetensors"))) > 1
    loaded = tenon.load_safetensors(tmp_path / "model.safetensors.index.json", device)
    torch.testing.assert_close({k: to_torch(v) for k, v in loaded.items()}, tensors, rtol=0, atol=0)


def test_a_message_may_quote_any_bytes(tmp_path):
    (tmp_path / "file").write_bytes((3).to_bytes(8, "little") + b'{"\xff')
    with pytest.raises(tenon.Error, match="not valid JSON"):
        tenon.load_safetensors(tmp_path / "file")


def test_safetensors_travel_both_ways(device, tmp_path):
    kinds = [kind for kind in DTYPES if kind != torch.complex128]  # The format lacks it.
    tensors = {f"{kind} é/層": torch.randn(3, 5).mul(50).to(kind) for kind in kinds}
    tensors |= {"empty": torch.ones(0, 3), "scalar": torch.tensor(2.5)}
    safetensors.torch.save_file(tensors, tmp_path / "theirs", metadata={"format": "pt"})
    tenon.save_safetensors(tmp_path / "ours", Copier(device)(tensors))
    loaded = tenon.load_safetensors(tmp_path / "theirs", device)
    for copy in (
        {k: to_torch(v) for k, v in loaded.items()},
        safetensors.torch.load_file(tmp_path / "ours"),
    ):
        torch.testing.assert_close(copy, tensors, rtol=0, atol=0)

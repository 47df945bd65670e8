"""Exported models through the installed command, and through the README's lines."""

import json
import os
import re
import select
import signal
import subprocess
import sys
import time

import numpy
import pytest
import torch
from commands import ROOT, attempt, failure, run
from safetensors.torch import load_file, save_file


class Network(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.features = torch.nn.Sequential(torch.nn.Conv2d(3, 8, 3), torch.nn.ReLU())

    def forward(self, image, scale):
        return self.features(image), image.sum((1, 2, 3)) * scale


@pytest.fixture
def model(tmp_path):
    torch.manual_seed(0)
    inputs = {"image": torch.randn(2, 3, 9, 9), "scale": torch.randn(1)}
    module, dims = Network(), ({0: torch.export.Dim("batch")}, None)
    torch.export.save(
        torch.export.export(module, (*inputs.values(),), dynamic_shapes=dims), tmp_path / "m.pt2"
    )
    save_file(inputs, tmp_path / "in.safetensors")
    return tmp_path / "m.pt2", module(**inputs)


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-5), ("bfloat16", 0.03)])
def test_run(prefix, device, model, tmp_path, dtype, tolerance):
    files = "--inputs", tmp_path / "in.safetensors", "--outputs", tmp_path / "out.safetensors"
    run(
        prefix / "bin/tenon",
        "run",
        model[0],
        *files,
        "--device",
        device,
        "--dtype",
        dtype,
        "--no-tf32",
    )
    outputs = load_file(files[-1])
    assert sorted(outputs) == ["0", "1"] and outputs["0"].dtype == getattr(torch, dtype)
    for name, expected in zip("01", model[1], strict=True):
        assert (outputs[name] - expected).abs().max() <= tolerance * expected.abs().max()


def test_run_keeps_float32_whole(prefix, device, tmp_path):
    module, x = torch.nn.Conv2d(64, 64, 1, bias=False), torch.full([8, 64, 32, 32], 1 + 2**-12)
    torch.nn.init.dirac_(module.weight)
    torch.export.save(torch.export.export(module, (x,)), tmp_path / "m.pt2")
    save_file({"input": x}, tmp_path / "in")
    files = tmp_path / "m.pt2", "--inputs", tmp_path / "in", "--outputs", tmp_path / "out"
    run(prefix / "bin/tenon", "run", *files, "--device", device)
    assert load_file(tmp_path / "out")["0"].equal(x)


def test_a_wrong_input_writes_nothing(prefixes, model, tmp_path):
    save_file({"image": torch.ones(2, 3, 9, 9)}, tmp_path / "in.safetensors")
    files = "--inputs", tmp_path / "in.safetensors", "--outputs", tmp_path / "out.safetensors"
    assert "the input scale is missing" in failure(
        prefixes["cpu"] / "bin/tenon", "run", model[0], *files
    )
    assert not files[-1].exists()


def test_inspect_prints_the_graph_before_and_after_the_passes(prefixes, model):
    text = run(prefixes["cpu"] / "bin/tenon", "inspect", model[0], "--graph")
    before, after = text.split("Graph as read:\n")[1].split("Graph after the passes:\n")
    assert "%image: float32[2?, 3, 9, 9] = input" in before
    assert re.search(r"= conv2d\(%image, .*# features.0\n.* = relu\(%conv2d\)", before)
    assert "convolution_region{convolution + relu; stride=[1], padding=[0]" in after


class Positives(torch.nn.Module):
    def forward(self, x):
        return x.nonzero()


def test_the_commands_say_why_a_plan_is_not_replayed(prefix, device, model, tmp_path):
    tenon, options = prefix / "bin/tenon", ("--device", device)
    usual = "yes" if device == "cuda" else "no, as only a GPU replays"
    assert f"Replayed:   {usual}" in run(tenon, "bench", model[0], *options, "--seconds", "0")
    module = torch.nn.Sequential(Positives())
    torch.export.save(torch.export.export(module, (torch.ones(3),)), tmp_path / "dynamic.pt2")
    for command in ("inspect", "bench"):
        text = run(tenon, command, tmp_path / "dynamic.pt2", *options)
        assert "nonzero in 0 needs the values of elements on the host" in text


def test_npy_files(prefixes, model, tmp_path):
    inputs = load_file(tmp_path / "in.safetensors")
    numpy.save(tmp_path / "image.npy", numpy.asfortranarray(inputs["image"].numpy()))
    numpy.save(tmp_path / "scale.npy", inputs["scale"].numpy().astype(">f4"))
    command = prefixes["cpu"] / "bin/tenon", "run", model[0], "--outputs", tmp_path / "out.npy"
    given = "--inputs", f"scale={tmp_path}/scale.npy", "--inputs", tmp_path / "image.npy"
    run(*command, *given)
    for index, expected in enumerate(model[1]):
        torch.testing.assert_close(
            torch.tensor(numpy.load(tmp_path / f"out.{index}.npy")), expected
        )

    whole = (tmp_path / "image.npy").read_bytes()
    for content, cause in [(whole[:-1], "cut short"), (b"1,2,3", "not a .npy file")]:
        (tmp_path / "image.npy").write_bytes(content)
        assert cause in failure(*command, *given)
    numpy.save(tmp_path / "image.npy", numpy.array([None]))
    assert "no plain numbers" in failure(*command, *given)


@pytest.mark.parametrize(
    "array", [numpy.array(True), numpy.ones((0, 2), "u2"), numpy.array([1j], ">c8")]
)
def test_an_npy_file_comes_back_the_same(prefixes, tmp_path, array):
    example = torch.tensor(array.astype(array.dtype.newbyteorder("=")))
    torch.export.save(torch.export.export(torch.nn.Identity(), (example,)), tmp_path / "m.pt2")
    numpy.save(path := tmp_path / "a.npy", array)
    run(
        prefixes["cpu"] / "bin/tenon",
        "run",
        tmp_path / "m.pt2",
        "--inputs",
        path,
        "--outputs",
        path,
    )
    numpy.testing.assert_array_equal(numpy.load(path), example.numpy(), strict=True)


def test_a_long_load_shows_progress_on_a_terminal(prefixes, tmp_path):
    """The load takes long because the process runs for only a fiftieth of the time."""
    path, (screen, terminal) = tmp_path / "m.pt2", os.openpty()
    torch.export.save(torch.export.export(torch.nn.Linear(8192, 8192), (torch.ones(8192),)), path)
    command = [prefixes["cpu"] / "bin/tenon", "bench", path, "--seconds", "0"]
    with subprocess.Popen(command, stderr=terminal, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None and not select.select([screen], [], [], 0.002)[0]:
            process.send_signal(signal.SIGSTOP)
            time.sleep(0.1)
            process.send_signal(signal.SIGCONT)
    os.set_blocking(screen, False)
    assert re.search(rb"Loading m.pt2: [\d.]+ s\r\x1b\[K$", os.read(screen, 1000))


class Cancelling(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.before, self.after = torch.nn.Linear(16, 16), torch.nn.Linear(16, 16)
        self.norm = torch.nn.LayerNorm(16)
        self.before.bias.data += 100

    def forward(self, x):
        return self.after(self.norm(self.before(x)))


def test_compare_finds_the_layer_that_loses_digits(prefix, device, tmp_path):
    torch.export.save(torch.export.export(Cancelling(), (torch.ones(8, 16),)), tmp_path / "m.pt2")
    command = prefix / "bin/tenon", "compare", tmp_path / "m.pt2", "--device", device
    assert float(re.search(r"0: error (\S+)", run(*command))[1]) < 1e-4
    text = run(*command, "--dtype", "bfloat16")
    assert float(re.search(r"0: error (\S+)", text)[1]) > 0.05
    assert "layer_norm" in text.partition("rise")[2].splitlines()[1]


class HalfComplex(torch.nn.Module):
    def forward(self, x):
        return torch.complex(x.half(), x.half())


def test_inspect_names_the_source_of_an_absent_dtype(prefixes, tmp_path):
    module = torch.nn.Sequential(torch.nn.ReLU(), HalfComplex())
    torch.export.save(torch.export.export(module, (torch.ones(4),)), tmp_path / "m.pt2")
    outcome = attempt(prefixes["cpu"] / "bin/tenon", "inspect", tmp_path / "m.pt2")
    assert outcome.returncode == 1
    assert "complex32 tensors (first in aten.complex.default in 1)" in outcome.stdout


def test_inspect(prefixes, model):
    text = run(prefixes["cpu"] / "bin/tenon", "inspect", model[0])
    assert "image: float32 [dynamic (2), 3, 9, 9]" in text and "1: float32 [dynamic (2)]" in text
    assert "features.0.weight: float32 [8, 3, 3, 3]" in text
    assert re.search(r"convolution +\w+ +convolution \+ relu +in features.0", text)


def test_inspect_says_when_one_graph_serves_all_sizes(prefixes, tmp_path):
    module, x = torch.nn.Linear(300, 300), (torch.ones(4, 300),)
    for shapes in None, ({0: torch.export.Dim.DYNAMIC},):
        torch.export.save(torch.export.export(module, x, dynamic_shapes=shapes), tmp_path / "m.pt2")
        text = run(prefixes["cpu"] / "bin/tenon", "inspect", tmp_path / "m.pt2", "--graph")
        assert ("One graph serves all sizes" in text) == (shapes is not None)


@pytest.mark.parametrize(("form", "error"), [("int8", 0.01), ("int4", 0.12), ("float8", 0.05)])
def test_the_commands_quantise_weights(prefix, device, tmp_path, form, error):
    module, x, path = torch.nn.Linear(256, 128), torch.randn(2, 256), tmp_path / "m.pt2"
    torch.export.save(torch.export.export(module, (x,)), path)
    save_file({"input": x}, tmp_path / "in")
    tenon, options = prefix / "bin/tenon", ("--device", device, "--weights", form)
    run(tenon, "run", path, "--inputs", tmp_path / "in", "--outputs", tmp_path / "out", *options)
    difference = load_file(tmp_path / "out")["0"] - module(x)
    assert error / 10 < difference.norm() / module(x).norm() < error
    assert re.search(rf"Quantised \(1\).*\n.*{form}", run(tenon, "inspect", path, *options))
    assert "int4" in failure(tenon, "inspect", path, "--weights", "int3")


def test_inspect_lists_all_that_is_unsupported(prefixes, tmp_path):
    class Sampler(torch.nn.Module):
        def forward(self, x):
            return torch.binomial(torch._standard_gamma(x), x)

    torch.export.save(torch.export.export(Sampler(), (torch.eye(2),)), tmp_path / "m.pt2")
    done = attempt(prefixes["cpu"] / "bin/tenon", "inspect", tmp_path / "m.pt2")
    assert done.returncode == 1 and "x: float32 [2, 2]" in done.stdout
    assert "Unsupported:\n  aten._standard_gamma.default\n  aten.binomial.default\n" in done.stdout


def test_bench(prefix, device, model, tmp_path):
    options = "--device", device, "--seconds", "0.05", "--trace", tmp_path / "trace.json"
    text = run(prefix / "bin/tenon", "bench", model[0], *options)
    assert all(
        word in text for word in ("Latency:", "Throughput:", "Memory:", "convolution + relu")
    )
    events = json.loads(options[-1].read_text())["traceEvents"]
    assert events[0]["name"] == "convolution + relu" and all(event["dur"] > 0 for event in events)


def test_the_readme_goes_from_pytorch_to_cpp(prefixes, tmp_path):
    blocks = re.findall(r"```\w+\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    python, cpp = (
        next(block for block in blocks if call in block) for call in ("export(", "Program::load")
    )
    assert len([line for line in (python + cpp).splitlines() if line]) <= 10
    (tmp_path / "export.py").write_text(
        python + "print(int(model(torch.ones(1, 3, 224, 224)).argmax()))"
    )
    (tmp_path / "main.cpp").write_text(cpp)
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.22)\nproject(app CXX)\nfind_package(Tenon REQUIRED)\n"
        "add_executable(app main.cpp)\ntarget_link_libraries(app PRIVATE tenon::program)\n"
    )
    run(
        "cmake",
        "-S",
        tmp_path,
        "-B",
        tmp_path / "build",
        "-GNinja",
        f"-DCMAKE_PREFIX_PATH={prefixes['cpu']}",
    )
    run("cmake", "--build", tmp_path / "build")
    expected = run("env", "-C", tmp_path, sys.executable, "export.py")
    assert run("env", "-C", tmp_path, "build/app") == expected

"""Each way of getting Tenon, from outside the checkout. The git URLs take the last commit."""

import shutil
import sys
from pathlib import Path

import pytest
import skimage.data
import torch
from builds import assert_no_warnings, build
from commands import ROOT, failure, run
from example_programs import build_example
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file, save_file

URL = ROOT.as_uri()


def assert_classifies(program):
    weights = hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")
    labels = hf_hub_download("microsoft/resnet-50", "config.json")
    photograph = Path(skimage.data.data_dir, "coffee.png")
    assert "espresso" in run(program, weights, photograph, "--labels", labels, "--device", "cpu")


def package(kind, folder):
    run("cpack", "--config", build("cpu") / "CPackConfig.cmake", "-G", kind, "-B", folder)
    return next(path for path in folder.iterdir() if path.is_file())


def test_the_archive(tmp_path):
    shutil.unpack_archive(package("TGZ", tmp_path / "made"), tmp_path)
    assert_classifies(build_example("classify", next(tmp_path.glob("tenon-cpu-*")), tmp_path))


def test_the_deb(tmp_path):
    deb = package("DEB", tmp_path / "made")
    depends = run("dpkg-deb", "--field", deb, "Depends")
    assert all(name in depends for name in ("libhwy", "libopenblas0-openmp", "libzip"))
    run("dpkg-deb", "--extract", deb, tmp_path)
    assert "the cpu variant" in run(tmp_path / "usr/bin/tenon", "info")
    assert_classifies(build_example("classify", tmp_path / "usr", tmp_path))


@pytest.mark.parametrize("variant", run(ROOT / "scripts/variants").split()[::2])
def test_a_static_build(variant, tmp_path, monkeypatch):
    prefix = tmp_path / "moved"
    folder = build(f"static-{variant}", "-DBUILD_SHARED_LIBS=OFF", preset=variant)
    run("cmake", "--install", folder, "--prefix", tmp_path / "installed")
    (tmp_path / "installed").rename(prefix)
    assert not list(prefix.glob("lib*/*.so*"))
    monkeypatch.setenv("LDFLAGS", "-Wl,--gc-sections")
    assert_classifies(build_example("classify", prefix, tmp_path / "classify"))
    assert "1.7081" in run(build_example("plugin", prefix, tmp_path / "plugin").with_name("direct"))

    (tmp_path / "main.cpp").write_text("""
#include <tenon/tenon.h>
#include <iostream>
int main() {
  std::cout << tenon::call("sum", {tenon::ones(3)})[0].toTensor().item<int>() << ' '
            << tenon::operators().size() << ' ' << tenon::build_info().variant << ' '
            << tenon::Program::optimizations()[0];
}""")
    flags = run(
        "pkg-config",
        "--cflags",
        "--libs",
        "tenon-program",
        PKG_CONFIG_PATH=prefix / "lib/pkgconfig",
    ).split()
    run(
        "c++",
        "-std=c++20",
        tmp_path / "main.cpp",
        *flags,
        "-Wl,--gc-sections",
        "-o",
        tmp_path / "app",
    )
    count = len(run(prefix / "bin/tenon", "ops").splitlines())
    folders = ":".join(str(Path(flag).parent) for flag in flags if flag.startswith("/"))
    assert run(tmp_path / "app", LD_LIBRARY_PATH=folders) == f"3 {count} {variant} dead_code"

    plugin = (
        build("cpu", "-DTENON_BUILD_TESTS=ON", targets=["audio"]) / "examples/plugin/libaudio.so"
    )
    assert "another copy of Tenon" in failure(prefix / "bin/tenon", "ops", "--plugin", plugin)


def test_fetch_content_with_clang(tmp_path):
    """FetchContent ends in add_subdirectory. With CUDA on the machine, Clang compiles that too."""
    for example in ("classify", "plugin"):
        shutil.copytree(ROOT / "examples" / example, tmp_path / example)
    (tmp_path / "CMakeLists.txt").write_text(f"""
cmake_minimum_required(VERSION 3.22)
project(app CXX)
include(FetchContent)
FetchContent_Declare(Tenon GIT_REPOSITORY {URL} GIT_TAG {run("git", "rev-parse", "HEAD")})
FetchContent_MakeAvailable(Tenon)
add_subdirectory(classify)
add_subdirectory(plugin)
""")
    folder = tmp_path / "build"
    run(
        "cmake",
        "-S",
        tmp_path,
        "-B",
        folder,
        "-GNinja",
        f"-DPython_EXECUTABLE={sys.executable}",
        CXX="clang++",
    )
    output = run("cmake", "--build", folder, "-v")
    assert_no_warnings(output)
    [command] = [line for line in output.splitlines() if line.endswith("classify/resnet.cpp")]
    assert not {"-Wextra", "-fopenmp", "-O3"} & set(command.split()) and "cuda" not in command
    assert "-O3" in output  # Tenon is optimised though the dependent chose no build type.
    assert_classifies(folder / "classify/classify")
    assert "1.7081" in run(folder / "plugin/direct")


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_pip(source, tmp_path, monkeypatch):
    # The other builds use this name, so ccache serves this one too.
    monkeypatch.setenv("CXX", "c++")
    monkeypatch.delenv("PYTHONPATH")
    wanted = f"git+{URL}"
    if source == "wheel":
        # This builds an sdist, and then the wheel from that.
        run(sys.executable, "-I", "-m", "build", "--outdir", tmp_path, ROOT)
        wanted = next(tmp_path.glob("*.whl"))
    programs = tmp_path / "venv/bin"
    run(sys.executable, "-m", "venv", programs.parent)
    run(programs / "pip", "install", wanted)

    module, x = torch.nn.Linear(4, 3), torch.randn(2, 4)
    model, inputs, outputs = (str(tmp_path / name) for name in ("model.pt2", "in", "out"))
    torch.export.save(torch.export.export(module, (x,)), model)
    save_file({"input": x}, inputs)
    script = f"""import tenon
[y] = tenon.Program.load({model!r})(**tenon.load_safetensors({inputs!r}))
tenon.save_safetensors({outputs!r}, {{"0": y}})"""
    for command in (
        ["python", "-I", "-c", script],
        ["tenon", "run", model, "--inputs", inputs, "--outputs", outputs],
    ):
        run(programs / command[0], *command[1:])
        torch.testing.assert_close(load_file(outputs)["0"], module(x))
        Path(outputs).unlink()
    [prefix] = programs.parent.glob("lib/*/site-packages/tenon")
    plugin = build_example("plugin", prefix, tmp_path).with_name("libaudio.so")
    run(
        programs / "python",
        "-I",
        "-c",
        f"import tenon; tenon.load_library('{plugin}'); tenon.ops.audio.snake",
    )

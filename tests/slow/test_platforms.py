"""Builds for another processor, and with the oldest supported CUDA toolkit."""

import pytest
from builds import build, from_conda_forge
from commands import ROOT, run


def test_aarch64_under_qemu():
    folder = build(
        "aarch64",
        f"--toolchain={ROOT}/cmake/aarch64.toolchain.cmake",
        "-DTENON_BUILD_TESTS=ON",
        "-DTENON_USE_ONEDNN=OFF",
    )
    assert "NEON" in run("qemu-aarch64", folder / "bin/tenon", "info")
    run("ctest", "--test-dir", folder, "--output-on-failure", "--parallel", "2")


@pytest.fixture(scope="module")
def toolkit():
    parts = "cuda-nvcc-tools cuda-nvcc-dev_linux-64 cuda-cudart-dev cuda-cudart-static "
    parts += "cuda-nvrtc-dev libcublas-dev libcublas-static"
    folder = from_conda_forge("cuda-12.8", "cuda-version=12.8", *parts.split())
    return (
        f"-DCUDAToolkit_ROOT={folder}/targets/x86_64-linux",
        f"-DCUDAToolkit_NVCC_EXECUTABLE={folder}/bin/nvcc",
    )


def test_cuda_12_8_builds_and_compiles_every_kernel(toolkit):
    folder = build(
        "cuda12", *toolkit, "-DTENON_BUILD_TESTS=ON", "-DTENON_STATIC_CUDA=OFF", preset="cuda"
    )
    assert "CUDA:      12.8" in run(folder / "bin/tenon", "info")
    run("ctest", "--test-dir", folder, "--output-on-failure", "--parallel", "2")


def test_static_cuda(toolkit):
    folder = build(
        "cuda12", *toolkit, "-DTENON_STATIC_CUDA=ON", preset="cuda", targets=["tenon_command"]
    )
    needed = run("readelf", "-d", folder / "lib/libtenon.so")
    assert "libnvrtc" in needed and "libcudart" not in needed and "libcublas" not in needed
    assert "linked statically" in run(folder / "bin/tenon", "info")

"""Finding the toolkit and cuDNN, on mock trees. No GPU and no CUDA are needed."""

import re

import pytest
from commands import ROOT, failure, run

# Without a compiler CMake starts in a tenth of a second. FindCUDAToolkit needs one.
PROJECT = """
cmake_minimum_required(VERSION 3.22)
project(mock LANGUAGES {languages})
list(PREPEND CMAKE_MODULE_PATH "{root}/cmake")
{body}
"""
FIND_CUDNN = """
find_package(CUDNN)
if(NOT CUDNN_FOUND)
  message(FATAL_ERROR "${CUDNN_PROBLEM}")
endif()
get_target_property(linked CUDNN::cudnn INTERFACE_LINK_LIBRARIES)
message(STATUS "found ${CUDNN_VERSION}|${CUDNN_FOUND_INCLUDE_DIR}|${linked}")
"""
BACKENDS = """
include(Backends)
message(STATUS "${TENON_CUDA_SUMMARY} for ${TENON_CUDA_ARCHITECTURES} with ${TENON_CUDA_LIBRARIES}")
"""


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def cudnn(root, version="9.5.1", header="include/cudnn_version.h", library="lib/libcudnn.so.9"):
    parts = zip(["MAJOR", "MINOR", "PATCHLEVEL"], version.split("."), strict=True)
    header = write(root / header, "".join(f"#define CUDNN_{k} {v}\n" for k, v in parts))
    return [version, str(header.parent), library and str(write(root / library))]


def configure(folder, body, languages, options):
    write(
        folder / "project/CMakeLists.txt", PROJECT.format(languages=languages, root=ROOT, body=body)
    )
    definitions = [f"-D{name}={value}" for name, value in options.items()]
    run("cmake", "-E", "rm", "-rf", folder / "build")
    return "cmake", "-S", folder / "project", "-B", folder / "build", "-GNinja", *definitions


@pytest.fixture
def search(tmp_path, monkeypatch):
    """Returns a maker of CMake commands that search a machine whose root folder is `tmp_path`."""
    for name in ("CUDNN_ROOT", "CONDA_PREFIX", "CMAKE_PREFIX_PATH"):
        monkeypatch.delenv(name, raising=False)
    machine = {
        "CMAKE_SYSROOT": tmp_path,
        "CMAKE_LIBRARY_ARCHITECTURE": "x86_64-linux-gnu",
        "CUDAToolkit_BIN_DIR": tmp_path / "cuda/bin",
        "CUDAToolkit_VERSION_MAJOR": 12,
        "Python_SITELIB": tmp_path / "site-packages",
    }
    return lambda **options: configure(tmp_path, FIND_CUDNN, "NONE", machine | options)


def found(command, **variables):
    return re.search("found (.*)", run(*command, **variables))[1].split("|")


def test_in_the_toolkit(search, tmp_path):
    assert cudnn(tmp_path / "cuda", library="lib64/libcudnn.so.9") == found(search())


def test_in_an_archive(search, tmp_path):
    expected = cudnn(tmp_path / "cudnn linux")
    assert found(search(CUDNN_ROOT=tmp_path / "cudnn linux")) == expected
    assert found(search(), CUDNN_ROOT=tmp_path / "cudnn linux") == expected


@pytest.mark.parametrize("machine", ["x86_64-linux-gnu", "aarch64-linux-gnu"])
@pytest.mark.parametrize("name", ["cudnn_version.h", "cudnn_version_v9.h"])
def test_in_debians_folders(search, tmp_path, machine, name):
    expected = cudnn(
        tmp_path / "usr", "9.5.1", f"include/{machine}/{name}", f"lib/{machine}/libcudnn.so.9"
    )
    assert found(search(CMAKE_LIBRARY_ARCHITECTURE=machine)) == expected
    assert (tmp_path / "build/cudnn/9.5.1/cudnn_version.h").exists()


def test_in_a_wheel(search, tmp_path):
    assert cudnn(tmp_path / "site-packages/nvidia/cudnn") == found(search())


def test_in_a_conda_prefix(search, tmp_path):
    assert cudnn(tmp_path / "env") == found(search(), CONDA_PREFIX=tmp_path / "env")


def test_in_the_windows_installers_folders(search, tmp_path):
    def install(version, cuda):
        root = tmp_path / "Program Files/NVIDIA/CUDNN" / f"v{version[:-2]}"
        return cudnn(root, version, f"include/{cuda}/cudnn_version.h", f"lib/{cuda}/x64/cudnn.lib")

    installed = [
        install(*each) for each in [("9.9.0", "12.9"), ("9.10.2", "12.9"), ("9.10.2", "13.0")]
    ]
    assert found(search(WIN32=1), ProgramFiles=tmp_path / "Program Files") == installed[1]


def test_the_users_choice_wins_over_the_toolkits(search, tmp_path):
    theirs, ours, third = (
        cudnn(tmp_path / name, f"9.{i}.0") for i, name in enumerate(["cuda", "a", "b"])
    )
    assert found(search()) == theirs
    assert found(search(CUDNN_ROOT=tmp_path / "a")) == ours
    paths = {"CUDNN_INCLUDE_DIR": third[1], "CUDNN_LIBRARY": third[2]}
    assert found(search(CUDNN_ROOT=tmp_path / "a", **paths)) == third
    assert "set both" in failure(*search(CUDNN_LIBRARY=third[2]))
    assert "no cudnn_version.h" in failure(*search(CUDNN_ROOT=tmp_path / "none"))


def test_a_header_is_never_paired_with_anothers_library(search, tmp_path):
    cudnn(tmp_path / "cuda", "9.1.0", library=None)
    assert f"{tmp_path}/cuda (headers but no libcudnn.so.9)" in failure(*search())
    assert cudnn(tmp_path / "usr") == found(search())
    (tmp_path / "cuda/lib").mkdir()
    (tmp_path / "cuda/lib/libcudnn.so.9").symlink_to(write(tmp_path / "libcudnn.so.9.2.0"))
    assert "is of 9.1.0, but" in failure(*search(CUDNN_ROOT=tmp_path / "cuda"))


def test_a_version_too_old(search, tmp_path):
    cudnn(tmp_path / "cuda", "8.9.7")
    assert "cudnn_version.h is '8.9.7', not 9" in failure(*search())


def test_static_libraries(search, tmp_path):
    cudnn(tmp_path / "cuda")
    assert "no libcudnn_graph_static.a" in failure(*search(CUDNN_STATIC=1))
    parts = [
        str(write(tmp_path / f"cuda/lib/libcudnn_{part}_static.a")) for part in ("graph", "ops")
    ]
    assert found(search(CUDNN_STATIC=1))[2].split(";")[:3] == ["-Wl,--whole-archive", *parts]


@pytest.fixture
def toolkit(tmp_path):
    def command(nvcc="12.8", headers=12080, libraries=(), **options):
        root = tmp_path / "cuda"
        banner = f"Cuda compilation tools, release {nvcc}, V{nvcc}.1"
        write(root / "bin/nvcc", f"#!/bin/sh\necho '{banner}'\n").chmod(0o755)
        write(root / "include/cuda_runtime.h")
        write(root / "include/cublas_v2.h")
        write(root / "include/cuda_runtime_api.h", f"#define CUDART_VERSION  {headers}\n")
        for name in ("cudart.so", "nvrtc.so", "cublasLt.so", *libraries):
            write(root / f"lib64/lib{name}")
        options |= {"CUDAToolkit_ROOT": root, "TENON_USE_CUDA": "ON", "TENON_USE_CUDNN": "OFF"}
        return configure(tmp_path, BACKENDS, "CXX", options)

    return command


def test_the_oldest_toolkit_and_chosen_architectures(toolkit, tmp_path):
    output = run(*toolkit(CMAKE_CUDA_ARCHITECTURES="86-real;90"))
    assert f"12.8.1 in {tmp_path}/cuda/lib64 for 86,90 with CUDA::cublasLt;" in output


def test_a_toolkit_too_old(toolkit):
    assert "is 12.6.1, older than 12.8" in failure(*toolkit("12.6", 12060))


def test_nvcc_and_headers_that_disagree(toolkit):
    assert re.search("is of CUDA 13.0.1, while .*api.h is of 12.8", failure(*toolkit("13.0")))


def test_a_static_toolkit(toolkit):
    assert "libcublasLt_static is missing" in failure(*toolkit(TENON_STATIC_CUDA="ON"))
    static = ["cudart_static.a", "cublasLt_static.a", "culibos.a"]
    output = run(*toolkit(libraries=static, TENON_STATIC_CUDA="ON"))
    assert "CUDA::cublasLt_static;CUDA::cudart_static" in output

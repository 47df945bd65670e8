"""The rules that the three builds obey."""

import json
import re
import sys

import pytest
import yaml
from commands import ROOT, failure, library_in, run


def symbols(prefix):
    return run("nm", "-DC", "--defined-only", "--format=just-symbols", library_in(prefix))


def shared_files(prefix):
    paths = [*prefix.glob("include/**/*.*"), *prefix.glob("share/**/*.*")]
    files = [path for path in paths if not path.is_symlink()]  # Bazel's links lead to libraries.
    return {path.relative_to(prefix): path.read_bytes() for path in files}


def configure(folder, *options):
    return (
        "cmake",
        "-S",
        ROOT,
        "-B",
        folder,
        "-GNinja",
        f"-DPython_EXECUTABLE={sys.executable}",
        *options,
    )


def test_symbols_and_headers_are_the_same(prefix, prefixes):
    assert "tenon::hasCuDNN()" in symbols(prefix)
    assert symbols(prefix) == symbols(prefixes["cpu"])
    assert shared_files(prefix) == shared_files(prefixes["cpu"])


def test_headers_need_only_the_standard_library(prefixes):
    for header in prefixes["cpu"].glob("include/**/*.*"):
        text = header.read_text()
        assert "_ENABLED" not in text
        for name in re.findall(r'#include [<"](.*)[>"]', text):
            own = ("tenon/", "ATen/", "torch/") if "torch" in header.parts else "tenon/"
            assert name.startswith(own) or re.fullmatch(r"[a-z_]+|std(def|int)\.h", name), header


def test_one_program_runs_against_each(prefix, variant):
    folder = library_in(prefix).parent
    output = run(
        ROOT / "build/cpu/bin/tenon-tests", LD_LIBRARY_PATH=folder, TENON_EXPECTED_VARIANT=variant
    )
    assert "OK ] Variant.SaysWhatItHas" in output


def test_each_needs_only_its_own_back_ends(prefix, variant):
    needed = " ".join(re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", library_in(prefix))))
    assert bool(re.search("cuda|cublas|nvrtc", needed)) == (variant != "cpu")
    assert ("cudnn" in needed) == (variant == "cudnn")
    assert "libcuda.so" not in needed  # Otherwise it could not start without a driver.


def test_the_library_is_small(prefix, tmp_path):
    run("strip", "-o", tmp_path / "stripped", library_in(prefix))
    assert (tmp_path / "stripped").stat().st_size < 20e6


@pytest.mark.parametrize("cudnn", ["AUTO", "ON"])
def test_cuda_off_turns_cudnn_off(tmp_path, cudnn):
    output = run(*configure(tmp_path, "-DTENON_USE_CUDA=OFF", f"-DTENON_USE_CUDNN={cudnn}"))
    assert "the cpu variant" in output and "cuDNN: no: TENON_USE_CUDA is OFF" in output
    assert not re.search(r"libcud|src/cudnn/", (tmp_path / "build.ninja").read_text())


def test_onednn_can_be_off(tmp_path):
    assert "oneDNN: no: TENON_USE_ONEDNN is OFF" in run(
        *configure(tmp_path, "-DTENON_USE_ONEDNN=OFF")
    )
    assert not re.search(r"libdnnl|src/onednn/", (tmp_path / "build.ninja").read_text())


def test_a_config_with_cudnn_but_no_cuda_does_not_compile(tmp_path):
    def compiler(cuda):
        text = (ROOT / "Config.h.in").read_text().replace("@TENON_CUDNN_ENABLED@", "1")
        text = re.sub("@TENON_(CUSPARSELT|CUFFT|CUSOLVER|MPI|NCCL)_ENABLED@", "0", text)
        (tmp_path / "Config.h").write_text(text.replace("@TENON_CUDA_ENABLED@", cuda))
        return "c++", "-fsyntax-only", "-xc++", tmp_path / "Config.h"

    run(*compiler("1"))
    assert "with cuDNN but without CUDA" in failure(*compiler("0"))


def test_missing_cuda_stops_on_and_is_explained_by_auto(tmp_path):
    hidden = "-DCMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit=ON"
    assert "CUDA:  no: no CUDA Toolkit was found" in run(*configure(tmp_path, hidden))
    message = failure(*configure(tmp_path, hidden, "-DTENON_USE_CUDA=ON"))
    assert "/usr/local/cuda" in message and "cuda-downloads" in message


@pytest.mark.parametrize("variant", ["cuda"], indirect=True)
def test_missing_cudnn_stops_on_and_is_explained_by_auto(tmp_path, variant):
    empty = f"-DCUDNN_ROOT={tmp_path}/none"
    output = run(*configure(tmp_path, empty))
    assert f"the {variant} variant" in output and "no cuDNN 9 was found" in output
    message = failure(*configure(tmp_path, empty, "-DTENON_USE_CUDNN=ON"))
    assert f"{tmp_path}/none (no cudnn_version.h)" in message and "pip install" in message


def test_the_installed_command(prefix, variant):
    command = prefix / "bin/tenon"
    info = json.loads(run(command, "info", "--json"))
    assert (info["variant"], bool(info["cuda"])) == (variant, variant != "cpu")
    assert f"the {variant} variant" in run(command, "info")
    declared = yaml.load((prefix / "share/tenon/Declarations.yaml").read_bytes(), yaml.CSafeLoader)
    assert len(run(command, "ops").splitlines()) == info["operators"] == len(declared)
    assert "relu(Tensor self) -> Tensor" in run(command, "ops", "relu").splitlines()
    assert "nonsense" in failure(command, "ops", "nonsense")

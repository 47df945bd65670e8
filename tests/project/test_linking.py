"""What a dependent of the installed libraries needs, and what it is spared."""

import json
import re
import shutil
import sys

import pytest
from commands import ROOT, failure, library_in, run
from test_libtorch import TORCH

PROGRAM = """
#include <tenon/tenon.h>
#include <iostream>
int main() {
  std::cout << tenon::call("sum", {tenon::ones(3)})[0].toTensor().item<int>() << ' '
            << tenon::Program::optimizations()[0];
}
"""


@pytest.fixture
def source(tmp_path):
    (tmp_path / "main.cpp").write_text(PROGRAM)
    return tmp_path / "main.cpp"


@pytest.fixture
def moved(prefix, tmp_path):
    return shutil.copytree(prefix, tmp_path / "moved", symlinks=True)


def test_the_exported_symbols_are_the_listed_ones(prefixes):
    """After adding to the API, run scripts/list-symbols. No line may ever be removed."""
    listed = (ROOT / "cmake/exported-symbols.txt").read_text()
    assert run(ROOT / "scripts/list-symbols", library_in(prefixes["cpu"]).parent) == listed
    for name in (f"libtenon{part}.so" for part in ("", "_program", "_nn", "_distributed")):
        library = library_in(prefixes["cpu"]).with_name(name)
        assert f"soname: [{name}.1]" in run("readelf", "-d", library)


def test_find_package_in_a_moved_prefix_adds_no_flags(moved, source, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.22)\nproject(app CXX)\nfind_package(Tenon 0.1 REQUIRED)\n"
        "add_executable(app main.cpp)\ntarget_link_libraries(app tenon::program -Wl,--as-needed)\n"
    )
    build = tmp_path / "build"
    run("cmake", "-S", tmp_path, "-B", build, "-GNinja", f"-DCMAKE_PREFIX_PATH={moved}")
    commands = run("cmake", "--build", build, "-v").replace(str(tmp_path), "")
    assert not re.search(r"cud|openmp|fmt| -D| -f", commands)
    assert run(build / "app") == "3 dead_code"
    assert run(moved / "bin/tenon", "ops", "relu")


def test_pkg_config(moved, source, tmp_path):
    folder = library_in(moved).parent
    flags = run(
        "pkg-config", "--cflags", "--libs", "tenon-program", PKG_CONFIG_PATH=folder / "pkgconfig"
    )
    assert all(str(moved) in flag or flag.startswith("-ltenon") for flag in flags.split())
    run("c++", "-std=c++20", source, *flags.split(), "-o", tmp_path / "app")
    assert run(tmp_path / "app", LD_LIBRARY_PATH=folder) == "3 dead_code"


BESIDE_LIBTORCH = """
#include <ATen/core/Tensor.h>
#include <ATen/ops/conv2d.h>
#include <ATen/ops/ones.h>
#include <tenon/tenon.h>
#include <iostream>
template <class Tensor>
void report(const Tensor& matrix, const Tensor& images, const Tensor& filters) {
  for (const Tensor& result : {matrix.mm(matrix), conv2d(images, filters, {}, 1, "valid", 1, 3)})
    std::cout << result.sum().template item<int>() << ' ';
}
tenon::Tensor shared(const at::Tensor& theirs) {
  return tenon::from_blob(theirs.data_ptr(), theirs.sizes().vec())
      .to(tenon::Device(std::string("cpu")));
}
int main() {
  const at::Tensor matrix = at::ones({64, 64}, at::Device(std::string("cpu"))),
                   images = at::ones({2, 6, 20, 20}), filters = at::ones({6, 2, 3, 3});
  report(matrix, images, filters);
  report(shared(matrix), shared(images), shared(filters));
}
"""


def test_beside_libtorch(prefixes, source, tmp_path):
    """Both libraries bring a oneDNN. The two export some equal names, and the first loaded wins."""
    source.write_text(BESIDE_LIBTORCH)
    prefix, app = prefixes["cpu"], tmp_path / "app"
    roots = [(prefix, library_in(prefix).parent), (TORCH, TORCH / "lib")]
    flags = [
        flag
        for root, lib in roots
        for flag in (f"-I{root}/include", f"-L{lib}", f"-Wl,-rpath,{lib}")
    ]
    run("c++", "-std=c++20", source, *flags, "-ltorch_cpu", "-lc10", "-ltenon", "-o", app)
    libraries = json.loads(run(prefix / "bin/tenon", "info", "--json"))["libraries"]
    for first in "", libraries.get("oneDNN", {}).get("loaded_path", ""):
        for isa in "ALL", "AVX2":  # With AVX-512, products do not go through oneDNN's GEMM.
            assert run(app, LD_PRELOAD=first, ONEDNN_MAX_CPU_ISA=isa) == "262144 69984 " * 2


def test_the_other_string_abi_is_refused(prefixes, source):
    command = "c++", "-std=c++20", "-E", f"-I{prefixes['cpu']}/include", source
    assert "C++11 string ABI" in failure(*command, "-D_GLIBCXX_USE_CXX11_ABI=0")


def test_every_header_asks_for_cxx20_before_any_other_error(prefixes):
    include = prefixes["cpu"] / "include"
    headers = sorted(set(include.glob("tenon/*.h")) - {include / "tenon/c_api.h"})
    assert len(headers) > 20
    for header in headers:
        command = "c++", "-std=c++17", "-fsyntax-only", "-Wfatal-errors", f"-I{include}"
        assert "Tenon needs C++20" in failure(*command, "-include", header, "-xc++", "/dev/null")


def test_the_libraries_that_were_found_are_the_ones_loaded(prefix, variant):
    libraries = json.loads(run(prefix / "bin/tenon", "info", "--json", LD_LIBRARY_PATH=""))[
        "libraries"
    ]
    assert ("cuDNN" in libraries) == (variant == "cudnn")
    for library in libraries.values():
        assert library["loaded_version"] == library["built_version"]
        assert (ROOT / library["loaded_path"]).samefile(library["built_path"])
        assert library["loaded_path"] in run(prefix / "bin/tenon", "info", LD_LIBRARY_PATH="")


def test_the_library_is_small_and_starts_without_cufft(prefix, tmp_path):
    run("strip", library_in(prefix), "-o", tmp_path / "stripped")
    assert (tmp_path / "stripped").stat().st_size < 12e6
    assert not re.search("cufft|cusolver", run("ldd", library_in(prefix)))


@pytest.mark.parametrize("order", ["tenon, torch", "torch, tenon"])
def test_python_shares_a_process_with_pytorch(variant, order):
    script = f"""
import {order}
x = torch.ones(64, 64)
ours = tenon.from_dlpack(x)
assert torch.from_dlpack(tenon.ops.mm.default(ours, ours)).equal(x @ x)
torch.backends.cudnn.version()  # Refuses a cuDNN older than its own.
print(*{{line.split()[-1] for line in open("/proc/self/maps") if "libcublasLt" in line}})
"""
    loaded = run(sys.executable, "-c", script, PYTHONPATH=ROOT / "build" / variant / "python")
    assert len(loaded.split()) <= 1 and (not loaded.strip() or str(TORCH.parent) in loaded)


@pytest.mark.parametrize("variant", ["cudnn"], indirect=True)
def test_a_part_of_cudnn_that_cannot_be_loaded_is_named(variant, prefix, tmp_path):
    libraries = json.loads(run(prefix / "bin/tenon", "info", "--json"))["libraries"]
    shutil.copy(libraries["cuDNN"]["loaded_path"], tmp_path)
    (tmp_path / "libcudnn_ops.so.9").write_text("damaged")
    program = ROOT / "build" / variant / "bin/tenon-internal-tests"
    message = failure(program, "--gtest_filter=Releases.ALibrary*", LD_LIBRARY_PATH=tmp_path)
    assert f"{tmp_path}/libcudnn.so.9 needs libcudnn_ops.so.9, which cannot be loaded" in message


FOR_LIBTORCH = """
#include <torch/torch.h>
int main() {
  torch::nn::Linear layer(2, 1);
  layer(torch::tensor({{1., 2.}, {3., 4.}})).sum().backward();
  std::cout << layer->weight.grad().sum().item<int>();
}
"""


def test_libtorchs_headers_come_with_their_own_target_and_package(moved, tmp_path):
    (tmp_path / "main.cpp").write_text(FOR_LIBTORCH)
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.22)\nproject(app CXX)\nfind_package(Tenon REQUIRED)\n"
        "add_executable(app main.cpp)\ntarget_link_libraries(app tenon::torch)\n"
    )
    build, folder = tmp_path / "build", library_in(moved).parent
    run("cmake", "-S", tmp_path, "-B", build, "-GNinja", f"-DCMAKE_PREFIX_PATH={moved}")
    run("cmake", "--build", build)
    assert run(build / "app") == "10"
    flags = run(
        "pkg-config", "--cflags", "--libs", "tenon-torch", PKG_CONFIG_PATH=folder / "pkgconfig"
    )
    run("c++", "-std=c++20", tmp_path / "main.cpp", *flags.split(), "-o", tmp_path / "app")
    assert run(tmp_path / "app", LD_LIBRARY_PATH=folder) == "10"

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
    """After adding to the API, run scripts/list-symbols. A line may never go."""
    listed = (ROOT / "cmake/exported-symbols.txt").read_text()
    assert run(ROOT / "scripts/list-symbols", library_in(prefixes["cpu"]).parent) == listed
    assert "[libtenon.so.0]" in run("readelf", "-d", library_in(prefixes["cpu"]))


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


def test_beside_libtorch(prefixes, source, tmp_path):
    source.write_text("""
#include <ATen/ops/ones.h>
#include <ATen/core/Tensor.h>
#include <tenon/tenon.h>
#include <iostream>
int main() {
  const at::Tensor theirs = at::ones({64, 64}, at::Device(std::string("cpu")));
  const auto ours = tenon::from_blob(theirs.data_ptr(), {64, 64})
                        .to(tenon::Device(std::string("cpu")));
  std::cout << theirs.mm(theirs).sum().item<int>() << ' ' << ours.mm(ours).sum().item<int>();
}""")
    roots = [(prefixes["cpu"], library_in(prefixes["cpu"]).parent), (TORCH, TORCH / "lib")]
    flags = [
        flag
        for root, lib in roots
        for flag in (f"-I{root}/include", f"-L{lib}", f"-Wl,-rpath,{lib}")
    ]
    run(
        "c++",
        "-std=c++20",
        source,
        *flags,
        "-ltorch_cpu",
        "-lc10",
        "-ltenon",
        "-o",
        tmp_path / "app",
    )
    assert run(tmp_path / "app") == "262144 262144"


def test_the_other_string_abi_is_refused(prefixes, source):
    command = "c++", "-std=c++20", "-E", f"-I{prefixes['cpu']}/include", source
    assert "C++11 string ABI" in failure(*command, "-D_GLIBCXX_USE_CXX11_ABI=0")


def test_the_libraries_that_were_found_are_the_ones_loaded(prefix, variant):
    libraries = json.loads(run(prefix / "bin/tenon", "info", "--json", LD_LIBRARY_PATH=""))[
        "libraries"
    ]
    assert ("cuDNN" in libraries) == (variant == "cudnn")
    for library in libraries.values():
        assert library["loaded_version"] == library["built_version"]
        assert (ROOT / library["loaded_path"]).samefile(library["built_path"])
        assert library["loaded_path"] in run(prefix / "bin/tenon", "info", LD_LIBRARY_PATH="")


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

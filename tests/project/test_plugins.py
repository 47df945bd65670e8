"""Operators from outside, built against the installed package."""

import shutil
import sys

import pytest
import torch
from commands import ROOT, attempt, failure, library_in, run
from example_programs import build_example
from safetensors.torch import load_file

YAML = """
- func: halves(Tensor self, Tensor? extra=None, int[] at=[0], *, str mode="a") -> (Tensor, Tensor)
  doc: Gives self twice, the second with extra added.
  dispatch: {All: halves_anywhere}
- func: scale_(Tensor(a!) self, Scalar factor=2) -> Tensor(a!)
  doc: Multiplies in place.
- func: scale_.each(Tensor(a!)[] tensors, float? factor) -> ()
  doc: Multiplies each in place.
  native: scale_each
- func: compile(str source) -> int
  doc: Compiles a kernel named go.
- func: "every(Tensor?[] a, int[]? b, float[] c, float[]? d, Scalar? e, int? f, bool? g, str? h,
    ScalarType i, Device j, Layout k, MemoryFormat l, MemoryFormat? m, Generator? n, bool o,
    ScalarType? dtype, Layout? layout, Device? device, bool? pin_memory) -> int"
  doc: Takes the remaining types.
"""
SOURCE = """
#include <more/native.h>
namespace more::native {
std::array<TensorSpec, 2> halves_meta(const Tensor& self, const Tensor&, IntArrayRef,
                                      std::string_view) {
  const TensorSpec spec{self.sizes().vec(), self.scalar_type()};
  return {spec, spec};
}
void halves_anywhere(const Tensor& self, const Tensor& extra, IntArrayRef, std::string_view,
                     const Tensor& out0, const Tensor& out1) {
  out0.copy_(self);
  out1.copy_(extra.defined() ? self.add(extra) : self);
}
void scale_(const Tensor& self, const Scalar& factor) { self.mul_(factor); }
void scale_each(TensorList tensors, std::optional<double> factor) {
  for (const Tensor& tensor : tensors) tensor.mul_(factor.value_or(10));
}
int64_t every(ArrayRef<std::optional<Tensor>>, OptionalIntArrayRef, ArrayRef<double>,
              OptionalArrayRef<double>, const std::optional<Scalar>&, std::optional<int64_t>,
              std::optional<bool>, std::optional<std::string_view>, ScalarType, Device, Layout,
              MemoryFormat, std::optional<MemoryFormat>, const std::optional<Generator>&, bool,
              TensorOptions) {
  return 0;
}
int64_t compile(std::string_view source) {
  tenon::extension::CudaKernel(source, "go<float>").compile(90);
  return 1;
}
}
"""
PROJECT = """
cmake_minimum_required(VERSION 3.22)
project(more CXX)
find_package(Tenon REQUIRED)
add_compile_options(-Wall -Wextra -Werror)
tenon_add_operators(more YAML more.yaml SOURCES more.cpp)
"""


@pytest.fixture(scope="module")
def example(prefixes, tmp_path_factory):
    folder = build_example("plugin", prefixes["cpu"], tmp_path_factory.mktemp("plugin")).parent
    run(sys.executable, ROOT / "examples/plugin/export_model.py", folder)
    return folder


def build(prefix, folder, yaml=YAML, source=SOURCE, project=PROJECT):
    for name, text in {"CMakeLists.txt": project, "more.yaml": yaml, "more.cpp": source}.items():
        (folder / name).write_text(text)
    options = f"-DCMAKE_PREFIX_PATH={prefix}", f"-DPython_EXECUTABLE={sys.executable}"
    run("cmake", "-S", folder, "-B", folder / "build", "-GNinja", *options)
    return "cmake", "--build", folder / "build"


@pytest.fixture(scope="module")
def more(prefixes, tmp_path_factory):
    folder = tmp_path_factory.mktemp("more")
    run(*build(prefixes["cpu"], folder))
    return folder / "build/libmore.so"


def in_python(script, variant="cpu", **variables):
    return run(
        sys.executable, "-c", script, PYTHONPATH=ROOT / "build" / variant / "python", **variables
    )


def test_the_example_runs_a_model(example, prefix, device, tmp_path):
    tenon, model, out = prefix / "bin/tenon", example / "model.pt2", tmp_path / "out"
    arguments = (
        "--device",
        device,
        "--inputs",
        example / "inputs.safetensors",
        "--outputs",
        out,
    )
    assert "lacks audio.snake.default" in failure(tenon, "run", model, *arguments)
    run(tenon, "run", "--plugin", example / "libaudio.so", model, *arguments)
    torch.testing.assert_close(load_file(out), load_file(example / "expected.safetensors"))
    assert "1.7081\n 1.4134" in run(example / "direct")


def test_every_kind_of_signature_from_python(more, example):
    in_python(f"""
import numpy, pytest, tenon
from tenon import ops
for path in [{str(more)!r}, {str(example / "libaudio.so")!r}] * 2:
    tenon.load_library(path)
x = ops.ones.default([1])
assert [ops.item.default(t) for t in ops.more.halves.default(x, x, mode="other")] == [1, 2]
assert ops.more.scale_.default(x).is_alias_of(x) and ops.more.scale_.each([x, x], None) is None
assert ops.item.default(x) == 200
with pytest.raises(tenon.Error, match="snake.*has no gradient"):
    ops.audio.snake.default(tenon.ones(1, 1, 2).requires_grad_(), x).sum().backward()
constant = tenon.from_dlpack(numpy.frombuffer(bytes(4), "float32"))
with pytest.raises(tenon.Error, match="expected tensors to be writable"):
    ops.more.scale_.each([x, constant], None)
assert ops.item.default(x) == 200
wave, rates = (ops.empty.memory_format(sizes, device="meta") for sizes in ([2, 3, 4], [3]))
assert ops.audio.snake.default(wave, rates).shape == (2, 3, 4)
with pytest.raises(tenon.Error, match="audio::snake: expected frequency on meta like self"):
    ops.audio.snake.default(wave, x)
with pytest.raises(tenon.Error, match="expected self of dtype float32 or float64, got int64"):
    ops.audio.snake.default(ops.arange.default(3), x)
""")


@pytest.mark.parametrize("variant", ["cuda"], indirect=True)
def test_cuda_source_goes_through_the_compiler_and_its_cache(more, variant, tmp_path):
    source = (ROOT / "examples/plugin/snake.cu").read_text().replace("snake", "go")
    script = f"""
import pytest, tenon
tenon.load_library({str(more)!r})
assert tenon.ops.more.compile.default({source!r}) == 1
with pytest.raises(tenon.Error, match="nonsense"):
    tenon.ops.more.compile.default("template <class T> __global__ void go() {{ nonsense; }}")
"""
    in_python(script, variant, TENON_KERNEL_CACHE=tmp_path / "kernels")
    assert len(list((tmp_path / "kernels").iterdir())) == 1


def test_what_cannot_load(more, prefixes, tmp_path):
    listing = prefixes["cpu"] / "bin/tenon", "ops", "more::", "--plugin"
    assert "more::scale_.each(Tensor(a!)[] tensors" in run(*listing, more)
    twin = shutil.copy(more, tmp_path / "twin.so")
    assert "another plug-in has already added more::halves" in failure(
        *listing, more, "--plugin", twin
    )
    assert "is not a plug-in" in failure(*listing, library_in(prefixes["cpu"]))
    assert "No such file" in failure(*listing, "absent.so")


def test_a_plugin_wins_over_an_operator_that_tenon_has_outside_aten(prefixes, tmp_path):
    yaml = "- {func: 'choose_qparams_per_token(int x) -> int', doc: Adds one.}"
    source = """#include <quantized_decomposed/native.h>
int64_t quantized_decomposed::native::choose_qparams_per_token(int64_t x) { return x + 1; }"""
    project = PROJECT.replace("more YAML", "quantized_decomposed YAML")
    run(*build(prefixes["cpu"], tmp_path, yaml, source, project))
    in_python(f"""
import tenon
tenon.load_library({str(tmp_path / "build/libquantized_decomposed.so")!r})
assert tenon.ops.quantized_decomposed.choose_qparams_per_token.default(2) == 3
""")


def build_for_version(version, prefix, folder, source=SOURCE):
    other = shutil.copytree(prefix, folder / "prefix", symlinks=True)
    config = next(other.glob("lib*/cmake/Tenon/TenonConfig.cmake"))
    config.write_text(config.read_text() + f"set_property(GLOBAL PROPERTY TENON_VERSION {version})")
    run(*build(other, folder, source=source))
    return folder / "build/libmore.so"


def test_a_plugin_for_a_later_tenon(prefixes, tmp_path):
    plugin = build_for_version("0.99.0", prefixes["cpu"], tmp_path)
    message = failure(prefixes["cpu"] / "bin/tenon", "ops", "--plugin", plugin)
    assert "built for Tenon 0.99, and this is 0." in message


@pytest.fixture(scope="module")
def earlier(prefixes, tmp_path_factory):
    """A plug-in that says it is for release 0.1, and that prints when it is loaded."""
    source = SOURCE + '#include <cstdio>\nconst int printed = std::fputs("loaded", stderr);\n'
    return build_for_version("0.1.0", prefixes["cpu"], tmp_path_factory.mktemp("earlier"), source)


def with_earlier_soname(library, copy):
    """Changes a library's soname, or its dependency on Tenon, to that of release 0.1."""
    copy.write_bytes(library.read_bytes().replace(b"libtenon.so.1\0", b"libtenon.so.0\0"))
    assert "[libtenon.so.0]" in run("readelf", "-d", copy)
    return copy


@pytest.mark.parametrize("installed", [False, True])
def test_a_plugin_for_the_earlier_soname_is_never_loaded(earlier, installed, prefixes, tmp_path):
    plugin = with_earlier_soname(earlier, tmp_path / "libmore.so")
    if installed:
        with_earlier_soname(library_in(prefixes["cpu"]), tmp_path / "libtenon.so.0")
    found = attempt("ldd", plugin, LD_LIBRARY_PATH=tmp_path).stdout
    assert (f"libtenon.so.0 => {tmp_path}" in found) == installed
    command = prefixes["cpu"] / "bin/tenon", "ops", "--plugin", plugin
    message = failure(*command, LD_LIBRARY_PATH=tmp_path)
    assert "built for libtenon.so.0, and this is Tenon 0." in message and "rebuild it" in message
    assert not message.startswith("loaded")


def test_a_plugin_for_an_earlier_abi_is_refused_by_its_version_too(earlier, prefixes):
    message = failure(prefixes["cpu"] / "bin/tenon", "ops", "--plugin", earlier)
    assert message.startswith("loaded")
    assert "built for Tenon 0.1, and this is 0." in message and "build it again" in message


@pytest.mark.parametrize("length", [0, 10, 64])
def test_a_plugin_that_is_cut_short(more, length, prefixes, tmp_path):
    (tmp_path / "cut.so").write_bytes(more.read_bytes()[:length])
    message = failure(prefixes["cpu"] / "bin/tenon", "ops", "--plugin", tmp_path / "cut.so")
    assert "file too short" in message or "cannot read file data" in message


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("{func: 'compile(str x) -> int', doc: Again.}", "'compile' is already defined on line 10"),
        ("{func: 'f(Tensor self) -> Tensor', doc: F., formula: self}", "a plug-in has no formulas"),
    ],
)
def test_a_wrong_entry(entry, cause, prefixes, tmp_path):
    assert f"more.yaml:16: {cause}" in failure(
        *build(prefixes["cpu"], tmp_path, f"{YAML}- {entry}")
    )

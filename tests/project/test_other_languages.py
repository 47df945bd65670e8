"""The C API from outside: the examples in C and Rust, and a program through ctypes."""

import ctypes
import inspect
import sys

import pytest
import torch
from commands import ROOT, failure, library_in, run


@pytest.fixture(scope="module")
def layer():
    torch.manual_seed(0)
    return torch.nn.Linear(3, 4).requires_grad_(False)


@pytest.fixture(scope="module")
def model(layer, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.pt2"
    torch.export.save(torch.export.export(layer, (torch.ones(3),)), path)
    return path


@pytest.fixture(scope="module")
def folder(prefixes):
    return library_in(prefixes["cpu"]).parent


def flags(folder, *options):
    path = folder / "pkgconfig"
    return run("pkg-config", *options, "--libs", "tenon-program", PKG_CONFIG_PATH=path).split()


def numbers(text):
    return torch.tensor([float(line) for line in text.split()])


def test_c(folder, layer, model, tmp_path):
    strict = "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-fsanitize=address"
    program, source = tmp_path / "run_model", ROOT / "examples/c/run_model.c"
    run("cc", *strict, source, *flags(folder, "--cflags"), "-lstdc++", "-o", program)
    printed = run(program, model, LD_LIBRARY_PATH=folder)
    torch.testing.assert_close(numbers(printed), layer(torch.ones(3)).softmax(-1))


def test_rust(folder, layer, model, tmp_path):
    program, source = tmp_path / "run_model", ROOT / "examples/rust/run_model.rs"
    run("rustc", "--edition", "2021", "-Dwarnings", source, *flags(folder), "-o", program)
    printed = run(program, model, "1", "-2", "0.5", LD_LIBRARY_PATH=folder)
    torch.testing.assert_close(numbers(printed), layer(torch.tensor([1, -2, 0.5])))
    assert "input" in failure(program, model, "1", LD_LIBRARY_PATH=folder)


def run_a_session_from_memory(library, path):
    """Prints the model's result for ones, after the bytes and the first handle have gone."""
    tenon, size, ref = ctypes.CDLL(library), ctypes.c_size_t, ctypes.byref
    program, session, tensor = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p()
    with open(path, "rb") as file:
        data = ctypes.create_string_buffer(content := file.read())
    load = tenon.tenon_program_load_from_memory
    assert load(data, size(len(content) // 2), None, size(0), None, ref(program)) == 1
    assert load(data, size(len(content)), None, size(0), None, ref(program)) == 0
    ctypes.memset(data, 0, len(content))
    assert tenon.tenon_program_session(program, None, ref(session)) == 0
    tenon.tenon_program_free(program)
    ones, results = (ctypes.c_float * 3)(1, 1, 1), (ctypes.c_float * 4)()
    shape = ref(ctypes.c_int64(3)), size(1)
    assert tenon.tenon_tensor_from_bytes(ones, size(12), b"float32", *shape, ref(tensor)) == 0
    words = ctypes.c_uint64 * 5  # These are a value's kind, name, count and payload.
    outputs = words()
    assert tenon.tenon_program_run(session, words(1, 0, 0, tensor.value), size(1), outputs) == 0
    first = ctypes.c_void_p(words.from_address(outputs[3])[3])
    assert tenon.tenon_tensor_to_bytes(first, results, size(16)) == 0
    print(*results)


def test_a_program_from_memory(folder, layer, model):
    arguments = str(folder / "libtenon_program.so"), str(model)
    source = inspect.getsource(run_a_session_from_memory)
    printed = run(
        sys.executable, "-c", f"import ctypes\n{source}run_a_session_from_memory{arguments}"
    )
    torch.testing.assert_close(numbers(printed), layer(torch.ones(3)))

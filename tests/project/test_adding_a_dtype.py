"""When a dtype is added, the compiler points at each place that must handle it.

The tests add a dtype to a copy of the headers, in the order in which a contributor would.
"""

import json
import re
import shlex
import shutil

import pytest
from commands import ROOT, attempt

HEADER = "include/tenon/scalar_type.h"
TABLE = "src/core/dtype_table.h"
ENUMERATOR = [(HEADER, "  BFloat16 = 15,\n", "  Bits16 = 22,\n")]
PUBLIC_CASES = [
    (HEADER, "case kBool: return include_bool;", "case ScalarType::Bits16: return true;"),
    (HEADER, "case kFloat: case kDouble: return true;", "case ScalarType::Bits16:"),
    (HEADER, "case kChar: return 1;", "case ScalarType::Bits16: return 2;"),
    (
        HEADER,
        "struct CppTypeToScalarType;",
        "template <> struct CppTypeToScalarType<char16_t>"
        " { static constexpr ScalarType value = ScalarType::Bits16; };",
    ),
]
VISIT = [
    ("src/core/dtypes.h", "switch (type) {", "case ScalarType::Bits16: return visit(char16_t{});")
]


def row(size=2):
    text = f"""{{ScalarType::Bits16, DtypeKind::kInteger, {size}, kLong, 99, {{16, 1, 0, 65535}},
        {{"bits16", "Bits16", "short unsigned int", "unsigned short", "B16"}}}},"""
    return [(TABLE, '"F64"}},', text)]


def insert(copy, edits):
    for path, anchor, addition in edits:
        text = (copy / path).read_text()
        assert text.count(anchor) == 1, f"{path}: {anchor}"
        (copy / path).write_text(text.replace(anchor, anchor + addition))


@pytest.fixture
def copy(tmp_path):
    for folder in "include", "src":
        shutil.copytree(ROOT / folder, tmp_path / folder)
    return tmp_path


def errors(copy, source, variant="cpu"):
    """Returns the errors from compiling a source as the build does, but against the copy."""
    commands = json.loads((ROOT / "build" / variant / "compile_commands.json").read_text())
    entry = next((each for each in commands if each["file"].endswith(f"/{source}")), None)
    if entry is None:
        pytest.skip(f"this build does not compile {source}")
    compiler, *flags = shlex.split(entry["command"].partition(" -o ")[0])
    includes = f"-I{copy}/include", f"-I{copy}/src"
    done = attempt(compiler, *includes, *flags, "-fsyntax-only", entry["file"], LC_ALL="C")
    found = [line for line in done.stderr.splitlines() if " error: " in line]
    assert bool(found) == (done.returncode != 0), done.stderr
    return found


def unhandled(lines):
    """Returns the file of each switch that lacks the new dtype, which must be the only error."""
    assert all(re.search(r"'k?Bits16' not handled in switch", line) for line in lines), lines
    return [line.partition(":")[0].rpartition("/")[2] for line in lines]


def test_the_public_header_and_then_the_table_must_have_it(copy):
    source = "src/core/dtypes.cpp"
    insert(copy, ENUMERATOR)
    assert unhandled(errors(copy, source)).count("scalar_type.h") == 3
    insert(copy, PUBLIC_CASES)
    assert "has no row in core/dtype_table.h" in " ".join(errors(copy, source))
    insert(copy, row())
    visitor = "src/core/scalar.cpp"  # This calls visit_dtype().
    assert set(unhandled(errors(copy, visitor))) == {"dtypes.h"}
    insert(copy, VISIT)
    assert not errors(copy, source) and not errors(copy, visitor)


def test_a_row_must_agree_with_the_public_header_and_the_kernels(copy):
    insert(copy, ENUMERATOR + PUBLIC_CASES + row(size=16) + VISIT)
    assert "disagree about a dtype" in " ".join(errors(copy, "src/core/dtypes.cpp"))
    assert "portable/base.h and" in " ".join(errors(copy, "src/native/engines/reduction.cpp"))
    assert "8 bytes at most" in " ".join(errors(copy, "src/native/engines/each.cpp"))


@pytest.mark.parametrize(
    ("variant", "source", "place"),
    [
        ("cpu", "src/native/engines/reduction.cpp", "dtypes.h"),
        ("cpu", "src/onednn/primitive.cpp", "primitive.cpp"),
        ("cpu", "python/dlpack.cpp", "dlpack_arrays.h"),
        ("cuda", "src/cuda/blas.cpp", "blas.cpp"),
        ("cudnn", "src/cudnn/handle.cpp", "handle.cpp"),
    ],
    indirect=["variant"],
)
def test_each_back_end_must_handle_it(copy, variant, source, place):
    insert(copy, ENUMERATOR + PUBLIC_CASES + row() + VISIT)
    assert unhandled(errors(copy, source, variant)) == [place]


def test_the_kernels_must_store_it(copy):
    header = "src/native/portable/dtypes.h"
    for_kernels = [
        (header, "  kBFloat16 = 15,\n", "  kBits16 = 22,\n"),
        (header, "switch (dtype) {", "case ScalarType::Bits16: return Dtype::kBits16;"),
    ]
    insert(copy, ENUMERATOR + PUBLIC_CASES + row() + VISIT + for_kernels)
    assert set(unhandled(errors(copy, "src/native/cpu/reducer_code.cpp"))) == {"reducers.h"}


def test_the_generator_must_list_it(copy):
    insert(copy, ENUMERATOR + PUBLIC_CASES + row() + VISIT)
    [error] = errors(copy, "generated/native/dtype_checks.cpp")
    assert "DTYPES in codegen/model.py must list every dtype" in error

"""What the generator writes, and what it says about a wrong entry."""

import sys

import pytest
from commands import ROOT, failure, run

GENERATOR = sys.executable, "-m", "codegen"
GOOD = """\
- func: twice(Tensor self) -> Tensor
  doc: Doubles each élément.
  variants: [function, method, inplace, out]
  formula: self + self
"""


def generated(folder, contents):
    folder.mkdir()
    (folder / "in.yaml").write_bytes(contents)
    run(*GENERATOR, "sources", folder / "in.yaml", folder / "out")
    return {path.name: path.read_text() for path in folder.glob("out/**/*.*")}


def test_one_entry_gives_every_form(tmp_path):
    files = generated(tmp_path / "a", GOOD.encode())
    assert "twice_out(" in files["functions.h"]
    assert "twice_(" in files["tensor_methods.inc"]
    assert "twice.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)" in files["Declarations.yaml"]
    assert "class twice_" in files["ops.pyi"]


def test_a_file_saved_on_windows_gives_the_same(tmp_path):
    windows = GOOD.replace("\n", "\r\n").encode("utf-8-sig")
    assert generated(tmp_path / "a", windows) == generated(tmp_path / "b", GOOD.encode())


@pytest.mark.parametrize(
    ("entry", "line", "cause"),
    [
        ("func: f(Tensr self) -> Tensor\n  doc: x", 5, "Tensr"),
        ("func: f(Tensor self -> Tensor\n  doc: x", 5, "expected"),
        ("func: f(Tensor a, Tensor a) -> Tensor\n  doc: x", 5, "'a'"),
        ("func: f(Tensor self) -> Tensor", 5, "'doc' is missing"),
        ("func: f(Tensor self) -> Tensor\n  docs: x", 5, "unknown key 'docs'"),
        ("func: f(Tensor self) -> Tensor\n  doc: x\n  doc: y", 7, "given twice"),
        ("func: twice(Tensor self) -> Tensor\n  doc: x", 5, "already defined on line 1"),
        ("func: f(Tensor x) -> Tensor\n  doc: x\n  variants: [method]", 5, "'Tensor self'"),
        ("func: f(Tensor x) -> Tensor\n  doc: x\n  formula: x + y", 5, "uses 'y'"),
        ("func: f(Tensor x) -> Tensor\n  doc: x\n  dtypes: [complex]", 5, "dtype 'complex'"),
        ("func: f(Tensor x) -> Tensor\n  doc: x\n  dispatch: {MPS: f}", 5, "got MPS"),
        ("func: f(Tensor x) -> Tensor\n  like: g", 5, "earlier entry"),
        ("func: f(Tensor x) -> Tensor\n  doc: a: b", 6, "not allowed"),
    ],
)
def test_a_wrong_entry_fails_with_its_line_and_cause(tmp_path, entry, line, cause):
    source = tmp_path / "in.yaml"
    source.write_text(f"{GOOD}- {entry}\n")
    message = failure(*GENERATOR, "sources", source, tmp_path / "out")
    assert message.startswith(f"{source}:{line}: ") and cause in message
    assert not (tmp_path / "out").exists()


def test_the_reference_page_is_current(tmp_path):
    run(*GENERATOR, "reference", "native_functions.yaml", tmp_path / "page.md")
    same = (tmp_path / "page.md").read_bytes() == (ROOT / "docs/operators.md").read_bytes()
    assert same, "run: python3 -m codegen reference native_functions.yaml docs/operators.md"

"""What the generator writes, and what it says about a wrong entry."""

import sys

import pytest
import yaml
from commands import ROOT, failure, run

GENERATOR = sys.executable, "-m", "codegen"
GOOD = """\
- func: twice(Tensor self) -> Tensor
  doc: Doubles each élément.
  variants: [function, method, inplace, out]
  formula: self + self
"""
PLAIN = "func: f(Tensor x) -> Tensor\n  doc: x"
FILL = "func: f_(Tensor(a!) self) -> Tensor(a!)\n  doc: x"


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


def test_an_operator_that_writes_gets_a_functional_form(tmp_path):
    entries = f"""\
- {FILL}
  tags: [random]
  autogen: [f.two, f.two_out]
- func: g(Tensor x, Tensor(a!) count) -> (Tensor, Tensor)
  doc: x
  autogen: [g_functional]
"""
    listed = yaml.safe_load(generated(tmp_path / "a", entries.encode())["Declarations.yaml"])
    assert {each["schema_string"]: each["tags"] for each in listed} == {
        "aten::f_(Tensor(a!) self) -> Tensor(a!)": ["random"],
        "aten::f.two(Tensor self) -> Tensor": ["fresh", "random"],
        "aten::f.two_out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)": ["random"],
        "aten::g(Tensor x, Tensor(a!) count) -> (Tensor, Tensor)": [],
        "aten::g_functional(Tensor x, Tensor count) -> (Tensor, Tensor, Tensor count_out)": [
            "fresh"
        ],
    }


def test_an_alias_inherits_and_an_internal_formula_has_no_function(tmp_path):
    entries = f"""\
{GOOD}  tags: [well_conditioned]
- func: doubled(Tensor self) -> Tensor
  alias_of: twice
- func: hidden(Tensor self) -> Tensor
  doc: x
  flags: [internal]
  formula: self
"""
    files = generated(tmp_path / "a", entries.encode())
    tags = {each["name"]: each["tags"] for each in yaml.safe_load(files["Declarations.yaml"])}
    assert tags["doubled"] == ["fresh", "well_conditioned"] and tags["doubled_"] == [
        "well_conditioned"
    ]
    assert "Op::doubled_, Op::twice_, Op::doubled," in files["operator_table.cpp"]
    assert "hidden" in files["formulas.h"] and "hidden" not in files["functions.h"]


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
        ("func: f(Tensor x) -> Tensor\n  doc: x\n  dtypes: [octonion]", 5, "dtype 'octonion'"),
        ("func: f(Tensor x) -> Tensor\n  doc: x\n  dispatch: {MPS: f}", 5, "got MPS"),
        ("func: f(Tensor x) -> Tensor\n  like: g", 5, "earlier entry"),
        ("func: f(Tensor x) -> Tensor\n  doc: a: b", 6, "not allowed"),
        (f"{PLAIN}\n  tags: [pure]", 5, "unknown name in 'tags' 'pure'"),
        (f"{PLAIN}\n  tags: fresh", 5, "'tags' cannot be 'fresh'"),
        (f"{PLAIN}\n  tags: [fresh, view]", 5, "at most one of the tags fresh, view"),
        (f"{PLAIN}\n  tags: [selects, bounded]", 5, "at most one of the tags selects"),
        (f"{PLAIN}\n  shape_only: [y]", 5, "unknown name in 'shape_only' 'y'"),
        ("func: f(Tensor x, int n) -> Tensor\n  doc: x\n  shape_only: [n]", 5, "one of x"),
        (f"{PLAIN}\n  alias_of: g", 5, "'alias_of' must name an earlier entry"),
        ("func: f(Tensor self, int n) -> Tensor\n  alias_of: twice", 5, "parameter types"),
        (f"{PLAIN}\n  flags: [internal]", 5, "only a formula can be internal"),
        (f"{PLAIN}\n  autogen: [g]", 5, "an operator that writes"),
        ("func: f(Tensor(a!) x) -> ()\n  doc: x\n  autogen: [g]", 5, "that has results"),
        (f"{FILL}\n  autogen: [f, g.out]", 5, "got [f, g.out]"),
        (f"{FILL}\n  autogen: []", 5, "got []"),
        (f"{FILL}\n  autogen: [twice]", 5, "already defined on line 1"),
        ("func: f(Tensor(a!) x) -> Tensor\n  doc: x\n  autogen: [g, g.out]", 5, "can have an out"),
        (
            "func: f_(Tensor(a!) x, Tensor(b!) y) -> Tensor(a!)\n  doc: x\n  autogen: [f]",
            5,
            "writes only one argument",
        ),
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


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("gradients: {thrice: {self: grad}}", "no entry of native_functions.yaml matches 'thrice'"),
        ("gradients: {twice: {other: grad}}", "in the schema's order, got 'other'"),
        ("composites: [twice]", "twice is no composite"),
        ("gradients: {twice: {self: grad}}\nconstants: [tw*]", "twice is listed twice"),
    ],
)
def test_a_wrong_derivative_fails_with_its_cause(tmp_path, table, cause):
    source, derivatives = tmp_path / "in.yaml", tmp_path / "derivatives.yaml"
    source.write_text(GOOD)
    derivatives.write_text(table)
    message = failure(*GENERATOR, "sources", source, tmp_path / "out", "--derivatives", derivatives)
    assert message.startswith(f"{derivatives}: ") and cause in message
    assert not (tmp_path / "out").exists()

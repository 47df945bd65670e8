"""The public functions and methods, and the table behind tenon::call."""

import re
import textwrap
from dataclasses import dataclass

from . import cpp, entries, formulas
from .model import Form, Kind, Overload
from .schema import Argument


@dataclass(frozen=True)
class Public:
    comment: tuple[str, ...]
    declaration: str
    definition: str
    call: str


@dataclass(frozen=True)
class Row:
    """One overload in the table."""

    name: str
    schema: str
    doc: str
    enumerator: str
    canonical: str
    functional: str
    tags: tuple[str, ...]
    shape_only: int  # One bit for each argument.
    formula_chooser: tuple[str, ...]  # The body of Operator::formula, for a pointwise operator.
    # Name, keyword only, written, and the default as a Value.
    arguments: tuple[tuple[str, bool, bool, str], ...]
    function: str
    unboxer: str


def comment(overload: Overload) -> tuple[str, ...]:
    return tuple(textwrap.wrap(overload.entry.doc, 94)) if overload.form is Form.PLAIN else ()


def _public(overload: Overload, method: bool) -> Public:
    schema = overload.schema
    listed = [p for p in cpp.public_parameters(overload) if not (method and p.name == "self")]
    words = ["*this" if method and p.name == "self" else p.name for p in cpp.parameters(schema)]
    result, name = cpp.result_type(schema), cpp.public_name(overload)
    owner, suffix = ("Tensor::", " const") if method else ("", "")
    return Public(
        comment(overload),
        f"{result} {name}({cpp.declared(listed, overload.entry.no_default)}){suffix}",
        f"{result} {owner}{name}({', '.join(map(str, listed))}){suffix}",
        f"ops::{cpp.unique_name(schema)}({', '.join(words)})",
    )


def functions(overloads: list[Overload]) -> list[Public]:
    return [_public(overload, method=False) for overload in overloads if overload.function]


def methods(overloads: list[Overload]) -> list[Public]:
    return [_public(overload, method=True) for overload in overloads if overload.method]


def boxed_default(argument: Argument) -> str:
    text = cpp.default_value(argument)
    if text is None:
        return ""
    return f"std::vector<int64_t>{text}" if text.startswith("{") else text


def _unboxer(overload: Overload) -> str:
    """Calls an entry point of this signature on boxed arguments. Equal signatures share one."""
    listed = cpp.parameters(overload.schema)
    pointer = f"{cpp.result_type(overload.schema)} (*)({', '.join(p.type for p in listed)})"
    words = [f"arguments.get<{cpp.stored_type(p)}>({p.position})" for p in listed]
    call = f"reinterpret_cast<{pointer}>(function)({', '.join(words)})"
    return f"box({call})" if overload.schema.results else f"({call}, std::vector<Value>())"


def _formula_chooser(overload: Overload) -> tuple[str, ...]:
    entry = overload.entry
    if entry.kind is not Kind.POINTWISE or overload.form is not Form.PLAIN:
        return ()
    conditions = " ".join(case.when for case in entry.cases)
    lines = []
    for p in cpp.parameters(entry.schema):
        if re.search(rf"\b{p.name}\b", conditions):
            value = f"arguments.get<{cpp.stored_type(p)}>({p.position})"
            absent = ".value_or(Tensor())" if entries.is_optional_tensor(p) else ""
            lines.append(f"const auto {p.name} = {value}{absent};")
    for case in entry.cases:
        result = f"return &formulas::{formulas.formula_name(entry, case)};"
        lines.append(f"if ({case.when}) {result}" if case.when else result)
    return (*lines, "return nullptr;") if entry.cases[-1].when else tuple(lines)


def rows(overloads: list[Overload]) -> list[Row]:
    found = [
        Row(
            overload.schema.full_name,
            str(overload.schema),
            overload.entry.doc,
            cpp.enumerator(overload.schema),
            cpp.enumerator(overload.canonical.schema),
            cpp.enumerator(
                overload.entry.schema if overload.form is Form.INPLACE else overload.schema
            ),
            tuple("k" + tag.title().replace("_", "") for tag in overload.tags),
            sum(
                1 << position
                for position, argument in enumerate(overload.schema.arguments)
                if argument.name in overload.entry.shape_only
            ),
            _formula_chooser(overload),
            tuple(
                (a.name, a.keyword_only, a.type.written, boxed_default(a))
                for a in overload.schema.arguments
            ),
            f"ops::{cpp.unique_name(overload.schema)}",
            _unboxer(overload),
        )
        for overload in overloads
    ]
    return sorted(found, key=lambda row: row.name)

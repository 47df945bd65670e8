"""Prepares the public functions and methods, and the table behind tenon::call."""

import re
import textwrap
from dataclasses import dataclass
from typing import NamedTuple

from . import cpp, entries, formulas
from .model import Form, Kind, Overload, dtypes_of
from .schema import Argument, Schema


@dataclass(frozen=True)
class Public:
    """Holds the C++ of one public function or method, which only calls its entry point."""

    comment: tuple[str, ...]
    namespace: str  # It lies inside `tenon`, and is empty for ATen's operators.
    declaration: str
    definition: str
    call: str


class BoxedArgument(NamedTuple):
    """Describes an argument to tenon::call."""

    name: str
    keyword_only: bool
    written: bool
    default: str  # This C++ converts to a Value. It is empty for a required argument.


@dataclass(frozen=True)
class Row:
    """Holds one overload's row of the operator table."""

    name: str
    schema: str
    doc: str
    enumerator: str
    canonical: str
    functional: str
    tags: tuple[str, ...]
    shape_only: int  # This mask has one bit for each argument.
    dtypes: str
    formula_chooser: tuple[str, ...]  # These lines are the body of Operator::formula.
    arguments: tuple[BoxedArgument, ...]
    function: str
    unboxer: str


def comment(overload: Overload) -> tuple[str, ...]:
    """Returns the lines of the doc comment, which only the plain form has."""
    return tuple(textwrap.wrap(overload.entry.doc, 94)) if overload.form is Form.PLAIN else ()


def _public(overload: Overload, method: bool) -> Public:
    schema = overload.schema
    listed = [p for p in cpp.public_parameters(overload) if not (method and p.name == "self")]
    words = ["*this" if method and p.name == "self" else p.name for p in cpp.parameters(schema)]
    result, name = cpp.result_type(schema), cpp.public_name(overload)
    owner, suffix = ("Tensor::", " const") if method else ("", "")
    declared = cpp.declared(listed, overload.entry.no_default)
    return Public(
        comment=comment(overload),
        namespace=schema.namespace,
        declaration=f"{result} {name.rpartition('::')[2]}({declared}){suffix}",
        definition=f"{result} {owner}{name}({', '.join(map(str, listed))}){suffix}",
        call=f"ops::{cpp.unique_name(schema)}({', '.join(words)})",
    )


def functions(overloads: list[Overload]) -> list[Public]:
    return [_public(overload, method=False) for overload in overloads if overload.function]


def methods(overloads: list[Overload]) -> list[Public]:
    return [_public(overload, method=True) for overload in overloads if overload.method]


def namespaces(overloads: list[Overload]) -> dict[str, list[str]]:
    """Returns the functions of libtorch's namespaces, which drop an operator's prefix."""
    found: dict[str, list[str]] = {"fft": [], "linalg": [], "special": []}
    for overload in overloads:
        name = cpp.public_name(overload)
        prefix, _, rest = name.partition("_")
        if overload.function and prefix in found:
            listed = cpp.public_parameters(overload)
            declared = cpp.declared(listed, overload.entry.no_default)
            call = f"::tenon::{name}({', '.join(parameter.name for parameter in listed)})"
            result = cpp.result_type(overload.schema)
            found[prefix].append(f"inline {result} {rest}({declared}) {{ return {call}; }}")
    return found


def _boxed_default(argument: Argument) -> str:
    text = cpp.default_value(argument)
    if text is None:
        return ""
    return f"std::vector<int64_t>{text}" if text.startswith("{") else text


def boxed_arguments(schema: Schema) -> tuple[BoxedArgument, ...]:
    return tuple(
        BoxedArgument(a.name, a.keyword_only, a.type.written, _boxed_default(a))
        for a in schema.arguments
    )


def _unboxer(schema: Schema) -> str:
    """Returns the C++ that calls an entry point on boxed arguments. Equal signatures share it."""
    values = ", ".join(map(cpp.unboxed, cpp.parameters(schema)))
    call = f"reinterpret_cast<{cpp.function_pointer_type(schema)}>(function)({values})"
    return f"box({call})" if schema.results else f"({call}, std::vector<Value>())"


def _formula_chooser(overload: Overload) -> tuple[str, ...]:
    """Returns the C++ that picks a pointwise operator's formula from its boxed arguments."""
    entry = overload.entry
    if entry.kind is not Kind.POINTWISE or overload.form is not Form.PLAIN:
        return ()
    conditions = " ".join(case.when for case in entry.cases)
    lines = []
    for p in cpp.parameters(entry.schema):
        if re.search(rf"\b{p.name}\b", conditions):
            absent = ".value_or(Tensor())" if entries.is_optional_tensor(p) else ""
            lines.append(f"const auto {p.name} = {cpp.unboxed(p)}{absent};")
    for case in entry.cases:
        result = f"return &formulas::{formulas.formula_name(entry, case)};"
        lines.append(f"if ({case.when}) {result}" if case.when else result)
    if entry.cases[-1].when:
        lines.append("return nullptr;")
    return tuple(lines)


def _row(overload: Overload) -> Row:
    entry, schema = overload.entry, overload.schema
    functional = entry.schema if overload.form is Form.INPLACE else schema
    shape_only = [i for i, a in enumerate(schema.arguments) if a.name in entry.shape_only]
    return Row(
        name=schema.full_name,
        schema=str(schema),
        doc=entry.doc,
        enumerator=cpp.enumerator(schema),
        canonical=cpp.enumerator(overload.canonical.schema),
        functional=cpp.enumerator(functional),
        tags=tuple("k" + tag.title().replace("_", "") for tag in overload.tags),
        shape_only=sum(1 << position for position in shape_only),
        dtypes=cpp.dtype_set(dtypes_of(entry)),
        formula_chooser=_formula_chooser(overload),
        arguments=boxed_arguments(schema),
        function=f"ops::{cpp.unique_name(schema)}",
        unboxer=_unboxer(schema),
    )


def rows(overloads: list[Overload]) -> list[Row]:
    """Returns the rows of the operator table, sorted by name."""
    return sorted(map(_row, overloads), key=lambda row: row.name)

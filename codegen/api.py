"""The public functions and methods, and the table behind tenon::call."""

import textwrap
from dataclasses import dataclass

from . import cpp
from .model import Form, Overload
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
    kind: str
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


def rows(overloads: list[Overload]) -> list[Row]:
    found = [
        Row(
            overload.schema.full_name,
            str(overload.schema),
            overload.entry.doc,
            overload.entry.kind.name.title(),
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

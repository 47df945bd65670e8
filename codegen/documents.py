"""What describes the operators to tools and people: Declarations.yaml, stubs and the reference."""

import keyword
from collections import defaultdict
from typing import Any

import yaml

from . import cpp
from .model import DTYPE_GROUPS, DTYPES, Entry, Kind, Overload
from .schema import Argument, Schema, Type

_PYTHON_TYPES = {
    **{"Tensor": "tenon.Tensor", "Scalar": "Number", "Generator": "tenon.Generator"},
    **{
        "ScalarType": "tenon.dtype",
        "Layout": "tenon.layout",
        "MemoryFormat": "tenon.memory_format",
    },
    # Overloads have names such as `int`, which hide the built-in types inside their class.
    **{"SymInt": "builtins.int", "SymBool": "builtins.bool", "Device": "builtins.str"},
    **{name: f"builtins.{name}" for name in ("int", "float", "bool", "str")},
}


def dtypes_of(entry: Entry) -> tuple[str, ...]:
    if entry.kind is not Kind.POINTWISE:
        return entry.dtypes
    return tuple(name for name in DTYPES if any(name in case.dtypes for case in entry.cases))


def dtypes_in_words(entry: Entry) -> str:
    left = list(dtypes_of(entry))
    words = []
    for group, members in DTYPE_GROUPS.items():
        if set(members) <= set(left):
            words.append(group)
            left = [name for name in left if name not in members]
    return ", ".join(words + left)


def _declaration(overload: Overload) -> dict[str, Any]:
    schema = overload.schema
    return {
        "name": cpp.public_name(overload),
        "operator_name": schema.name,
        "overload_name": schema.overload,
        "schema_string": f"aten::{schema}",
        "doc": overload.entry.doc,
        "kind": overload.entry.kind.value,
        "form": overload.form.value,
        "tags": list(overload.tags),
        "method_of": ["namespace"] * overload.function + ["Tensor"] * overload.method,
        "dtypes": list(dtypes_of(overload.entry)),
        "arguments": [
            {"name": p.name, "type": p.type} | ({} if p.default is None else {"default": p.default})
            for p in cpp.public_parameters(overload)
        ],
        "returns": cpp.result_type(schema),
    }


def declarations(overloads: list[Overload]) -> str:
    return yaml.safe_dump([_declaration(overload) for overload in overloads], sort_keys=False)


def _python_type(kind: Type, result: bool) -> str:
    text = _PYTHON_TYPES[kind.base]
    if kind.is_list:
        item = f"{text} | None" if kind.optional_items else text
        listed = f"list[{item}]" if result else f"Sequence[{item}]"
        text = f"{text} | {listed}" if text == "builtins.int" and not result else listed
    elif kind.base == "Tensor" and not result and not kind.written:
        text += " | Number"
    return f"{text} | None" if kind.optional else text


def _python_parameter(argument: Argument) -> str:
    name = argument.name + "_" * keyword.iskeyword(argument.name)
    default = "" if argument.default is None else " = ..."
    return f"{name}: {_python_type(argument.type, result=False)}{default}"


def _python_method(schema: Schema) -> str:
    words = [_python_parameter(a) for a in schema.arguments if not a.keyword_only]
    if keywords := [_python_parameter(a) for a in schema.arguments if a.keyword_only]:
        words += ["*", *keywords]
    results = [_python_type(result.type, result=True) for result in schema.results]
    result = f"tuple[{', '.join(results)}]" if len(results) > 1 else "".join(results) or "None"
    return f"def {schema.overload or 'default'}({', '.join(words)}) -> {result}: ..."


def python_stubs(overloads: list[Overload]) -> dict[str, list[str]]:
    """The methods of each operator's class. One named after a keyword needs getattr."""
    methods = defaultdict(list)
    for overload in overloads:
        if not keyword.iskeyword(overload.schema.overload):
            methods[overload.schema.name].append(_python_method(overload.schema))
    return dict(sorted(methods.items()))

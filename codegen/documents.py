"""Describes the operators in Declarations.yaml, the Python stubs and the reference."""

import keyword
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import yaml

from . import cpp
from .model import DTYPE_GROUPS, Entry, Overload, dtypes_of
from .schema import Argument, Schema, Type

_PYTHON_TYPES = {
    "Tensor": "tenon.Tensor",
    "Scalar": "Number",
    "Generator": "tenon.Generator",
    "ScalarType": "tenon.dtype",
    "Layout": "tenon.layout",
    "MemoryFormat": "tenon.memory_format",
    # Overloads have names such as `int`, which hide the built-in types inside their class.
    "SymInt": "builtins.int",
    "SymBool": "builtins.bool",
    "Device": "builtins.str",
    **{name: f"builtins.{name}" for name in ("int", "float", "bool", "str")},
}


def dtypes_in_words(entry: Entry) -> str:
    """Lists the entry's dtypes, with the name of a group wherever it has the whole group."""
    left = list(dtypes_of(entry))
    words = []
    for group, members in DTYPE_GROUPS.items():
        if set(members) <= set(left):
            words.append(group)
            left = [name for name in left if name not in members]
    return ", ".join(words + left)


def _declared_argument(parameter: cpp.Parameter) -> dict[str, str]:
    fields = {"name": parameter.name, "type": parameter.type}
    if parameter.default is not None:
        fields["default"] = parameter.default
    return fields


def _declaration(overload: Overload) -> dict[str, Any]:
    schema = overload.schema
    owners = {"namespace": overload.function, "Tensor": overload.method}
    return {
        "name": cpp.public_name(overload),
        "operator_name": schema.name,
        "overload_name": schema.overload,
        "schema_string": str(schema) if schema.namespace else f"aten::{schema}",
        "doc": overload.entry.doc,
        "kind": overload.entry.kind.value,
        "form": overload.form.value,
        "tags": list(overload.tags),
        "method_of": [owner for owner, has_it in owners.items() if has_it],
        "dtypes": list(dtypes_of(overload.entry)),
        "arguments": [_declared_argument(p) for p in cpp.public_parameters(overload)],
        "returns": cpp.result_type(schema),
    }


def declarations(overloads: list[Overload]) -> str:
    return yaml.safe_dump([_declaration(overload) for overload in overloads], sort_keys=False)


def _parameter_type(kind: Type) -> str:
    text = _PYTHON_TYPES[kind.base]
    if kind.is_list:
        item = f"{text} | None" if kind.optional_items else text
        # A single integer may stand for a list of integers.
        text = f"{text} | Sequence[{item}]" if text == "builtins.int" else f"Sequence[{item}]"
    elif kind.base == "Tensor" and not kind.written:
        text += " | Number"
    return f"{text} | None" if kind.optional else text


def _result_type(kind: Type) -> str:
    text = _PYTHON_TYPES[kind.base]
    item = f"{text} | None" if kind.optional_items else text
    return f"list[{item}]" if kind.is_list else text


def _python_parameter(argument: Argument) -> str:
    name = f"{argument.name}_" if keyword.iskeyword(argument.name) else argument.name
    default = "" if argument.default is None else " = ..."
    return f"{name}: {_parameter_type(argument.type)}{default}"


def python_result(schema: Schema) -> str:
    types = [_result_type(result.type) for result in schema.results]
    if len(types) > 1:
        return f"tuple[{', '.join(types)}]"
    return types[0] if types else "None"


def python_parameters(arguments: Sequence[Argument]) -> list[str]:
    words = [_python_parameter(a) for a in arguments if not a.keyword_only]
    keywords = [_python_parameter(a) for a in arguments if a.keyword_only]
    return [*words, "*", *keywords] if keywords else words


def _python_method(schema: Schema) -> str:
    parameters = ", ".join(python_parameters(schema.arguments))
    return f"def {schema.overload or 'default'}({parameters}) -> {python_result(schema)}: ..."


def python_stubs(overloads: list[Overload]) -> dict[str, dict[str, list[str]]]:
    """Returns the methods of each operator's class, by namespace.

    An overload whose name is a Python keyword gets no method, since only getattr can reach it.
    """
    methods: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for overload in sorted(overloads, key=lambda each: each.schema.name):
        if not keyword.iskeyword(overload.schema.overload):
            namespace, _, name = overload.schema.name.rpartition("::")
            methods[namespace][name].append(_python_method(overload.schema))
    return methods

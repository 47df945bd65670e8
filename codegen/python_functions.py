"""Describes the operators as Python's functions and methods, which choose among overloads."""

import json
import keyword
from collections import defaultdict
from dataclasses import replace

from .documents import python_parameters, python_result
from .model import Form, Overload
from .schema import Argument

# tenon/_tensor.py makes these properties, or gives them other parameters than their schemas'.
_BY_HAND = {"mT", "mH", "real", "imag", "size", "stride", "to", "item", "numel", "dim"}


def _by_name(overloads: list[Overload]) -> dict[str, list[Overload]]:
    groups = defaultdict(list)
    for overload in overloads:
        if not overload.schema.namespace and not overload.schema.name.startswith("_"):
            groups[overload.schema.name].append(overload)
    return groups


def _place_of_self(overload: Overload) -> int:
    return [argument.name for argument in overload.schema.arguments].index("self")


def _parameter(argument: Argument) -> tuple[str | bool, ...]:
    """Returns the fields of _Parameter in tenon/functions.py."""
    kind = argument.type
    return (
        f"{argument.name}_" if keyword.iskeyword(argument.name) else argument.name,
        kind.base,
        kind.optional,
        kind.is_list,
        kind.length is not None and kind.base in ("int", "SymInt"),
        argument.default is None,
        argument.keyword_only,
    )


def _doc(group: list[Overload]) -> str:
    sentences = dict.fromkeys(each.entry.doc for each in group)
    schemas = [str(each.schema) for each in group if each.form is not Form.OUT]
    return "\n".join([*sentences, "", *schemas])


def signatures(overloads: list[Overload]) -> str:
    """Returns the table from which tenon/functions.py makes its functions, as JSON."""
    table = {
        name: {
            "doc": _doc(group),
            "is_function": any(each.function for each in group),
            "place_of_self": next((_place_of_self(each) for each in group if each.method), None),
            "overloads": {
                each.schema.full_name: [_parameter(a) for a in each.schema.arguments]
                for each in group
            },
        }
        for name, group in _by_name(overloads).items()
    }
    return json.dumps(table, separators=(",", ":"))


def _declarations(overload: Overload, as_method: bool) -> list[str]:
    """A last list of integers gets a second declaration, which takes them one by one."""
    arguments = [a for a in overload.schema.arguments if not (as_method and a.name == "self")]
    forms = [python_parameters(arguments)]
    positional = [a for a in arguments if not a.keyword_only]
    if (
        len(positional) == 1
        and positional[0].type.is_list
        and "int" in positional[0].type.base.lower()
    ):
        keywords = [replace(a, keyword_only=False) for a in arguments if a.keyword_only]
        forms.append([f"*{positional[0].name}: builtins.int", *python_parameters(keywords)])
    head, result = ["self"] * as_method, python_result(overload.schema)
    return [
        f"def {overload.schema.name}({', '.join(head + words)}) -> {result}:" for words in forms
    ]


def stubs(overloads: list[Overload], as_methods: bool) -> list[str]:
    """Returns the lines that declare the functions or the methods."""
    lines = []
    for name, group in _by_name(overloads).items():
        listed = any(each.method if as_methods else each.function for each in group)
        if not listed or (as_methods and name in _BY_HAND):
            continue
        declared = [
            (text, each.entry.doc)
            for each in group
            if each.method or not as_methods
            for text in _declarations(each, as_methods)
        ]
        for text, doc in declared:
            lines += ["@overload"] * (len(declared) > 1) + [text, f"    {doc!r}"]
    return lines

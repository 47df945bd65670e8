"""The formulas of pointwise operators, ready for the templates."""

import re
from dataclasses import dataclass

from . import cpp
from .model import Case, Entry
from .schema import Argument

_NUMBER = re.compile(r"(?<![\w.])\d+(\.\d*)?(e-?\d+)?")
_RESULT_RULES = {"common": "kCommon", "floating": "kFloating", "bool": "kBool"}


@dataclass(frozen=True)
class Body:
    """What is compiled for the CPU. Formulas with the same text share one."""

    arity: int
    floating: str
    integral: str


@dataclass(frozen=True)
class Formula:
    name: str
    body: Body
    names: tuple[str, ...]
    promoted: int  # One bit for each operand that takes part in type promotion.
    dtypes: str
    result: str


def inputs(entry: Entry) -> list[Argument]:
    """The arguments that reach a formula: all but the strings, which only choose a case."""
    return [argument for argument in entry.schema.arguments if argument.type.base != "str"]


def formula_name(entry: Entry, case: Case) -> str:
    name = cpp.unique_name(entry.schema)
    return name if len(entry.cases) == 1 else f"{name}_{entry.cases.index(case)}"


def _spelt(text: str, names: tuple[str, ...]) -> str:
    """The formula over operands x0, x1... of type T, and with constants of that type."""
    text = _NUMBER.sub(r"T(\g<0>)", " ".join(text.split()))
    return re.sub(r"\b[a-z_]\w*\b(?!\()", lambda match: f"x{names.index(match[0])}", text)


def formulas(entries: list[Entry]) -> list[Formula]:
    found = []
    for entry in entries:
        names = tuple(argument.name for argument in inputs(entry))
        promoted = sum(1 << i for i, name in enumerate(names) if name in entry.operands)
        for case in entry.cases:
            body = Body(len(names), _spelt(case.floating, names), _spelt(case.integral, names))
            dtypes, rule = cpp.dtype_set(case.dtypes), _RESULT_RULES[case.result]
            found.append(Formula(formula_name(entry, case), body, names, promoted, dtypes, rule))
    return found

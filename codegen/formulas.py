"""Prepares the formulas of pointwise operators for the templates."""

import re
from dataclasses import dataclass

from . import cpp
from .model import Case, Entry
from .schema import Argument

# A name that is not called is a variable, which must be one of the arguments.
VARIABLE = re.compile(r"\b[a-z_]\w*\b(?!\()")
_NUMBER = re.compile(r"(?<![\w.])\d+(\.\d*)?(e-?\d+)?")
_RESULT_RULES = {"common": "kCommon", "floating": "kFloating", "bool": "kBool"}


@dataclass(frozen=True)
class Body:
    """Holds the code that is compiled for the CPU. Formulas with the same text share one body."""

    arity: int
    floating: str
    integral: str


@dataclass(frozen=True)
class Formula:
    name: str
    body: Body
    names: tuple[str, ...]
    promoted: int  # This mask has a bit for each operand that takes part in type promotion.
    dtypes: str
    takes_bools: bool
    result: str


def inputs(entry: Entry) -> list[Argument]:
    """Returns the arguments that reach a formula. Strings do not, as they only choose a case."""
    return [argument for argument in entry.schema.arguments if argument.type.base != "str"]


def formula_name(entry: Entry, case: Case) -> str:
    name = cpp.unique_name(entry.schema)
    return name if len(entry.cases) == 1 else f"{name}_{entry.cases.index(case)}"


def _spelt(text: str, names: tuple[str, ...]) -> str:
    """Rewrites a formula over the operands x0, x1... of type T, with constants of that type."""
    text = _NUMBER.sub(r"T(\g<0>)", " ".join(text.split()))
    return VARIABLE.sub(lambda match: f"x{names.index(match[0])}", text)


def formulas(entries: list[Entry]) -> list[Formula]:
    found = []
    for entry in entries:
        names = tuple(argument.name for argument in inputs(entry))
        promoted = sum(1 << i for i, name in enumerate(names) if name in entry.operands)
        for case in entry.cases:
            body = Body(len(names), _spelt(case.floating, names), _spelt(case.integral, names))
            formula = Formula(
                name=formula_name(entry, case),
                body=body,
                names=names,
                promoted=promoted,
                dtypes=cpp.dtype_set(case.dtypes),
                takes_bools="bool" in case.dtypes and bool(body.integral),
                result=_RESULT_RULES[case.result],
            )
            found.append(formula)
    return found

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

# These floating formulas belong to no operator. Each is one step of the CPU's interpreter where a
# composite would take several. The operands are the variables, in order of appearance.
_COMPOUNDS = {
    "scaled_difference": "(value - center) * scale",
    "affine_difference": "(value - center) * scale + shift",
    "squared_difference": "(left - right) * (left - right)",
    "affine_pair": "first * first_scale + (second * second_scale + shift)",
    "sum_of_products": "a * b + c * d",
    "difference_of_products": "a * b - c * d",
    "product_or_zero": "where(factor == 0, factor, factor * value)",
    "share": "where(size == 0, of_zero, where(abs(part) == size, copysign(1, part), part / size))",
    "half_quotient": "where(is_inf(value) || divisor == 0, value, value / (2 * divisor))",
    "number_or_zero": "where(value != value, 0, value)",
    "finite_or": "where(x != x, nan, where(is_inf(x), where(x > 0, above, below), x))",
}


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
    complex: str = ""  # This is C++ over the operands x[0], x[1]... of type ComplexValue.
    has_real_result: bool = False


def inputs(entry: Entry) -> list[Argument]:
    """Returns the arguments that reach a formula. Strings do not, as they only choose a case."""
    return [argument for argument in entry.schema.arguments if argument.type.base != "str"]


def formula_name(entry: Entry, case: Case) -> str:
    name = cpp.unique_name(entry.schema)
    return name if len(entry.cases) == 1 else f"{name}_{entry.cases.index(case)}"


def _spelt(text: str, names: tuple[str, ...], operand: str = "x{}") -> str:
    """Rewrites a formula over the operands x0, x1... of type T, with constants of that type."""
    text = _NUMBER.sub(r"T(\g<0>)", " ".join(text.split()))
    return VARIABLE.sub(lambda match: operand.format(names.index(match[0])), text)


def _compound(name: str, text: str) -> Formula:
    names = tuple(dict.fromkeys(VARIABLE.findall(text)))
    return Formula(
        name=name,
        body=Body(len(names), _spelt(text, names), ""),
        names=names,
        promoted=0,
        dtypes="kFloatingDtypes",
        takes_bools=False,
        result=_RESULT_RULES["common"],
    )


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
                complex=_spelt(case.complex, names, "x[{}]"),
                has_real_result="real_result" in entry.flags,
            )
            found.append(formula)
    return found + [_compound(name, text) for name, text in _COMPOUNDS.items()]

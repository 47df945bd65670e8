"""The cases of the broad suite, in a module for each group of families."""

from . import (
    convolution,
    detection,
    elementwise,
    images,
    indexing,
    layout,
    norms,
    numerical,
    quantized,
    reductions,
    sequences,
)
from .case import Case, Family, Maker

_MODULES = [
    elementwise,
    layout,
    indexing,
    reductions,
    convolution,
    images,
    norms,
    sequences,
    quantized,
    numerical,
    detection,
]
CASES = [
    case
    for module in _MODULES
    for family in vars(module).values()
    if isinstance(family, Family)
    for case in family.cases
]

__all__ = ["CASES", "Case", "Maker"]

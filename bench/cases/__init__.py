"""The cases of the broad suite, in a module for each group of families."""

from . import convolution, elementwise, images, indexing, layout, norms, reductions, sequences
from .case import Case, Family, Maker

_MODULES = [elementwise, layout, indexing, reductions, convolution, images, norms, sequences]
CASES = [
    case
    for module in _MODULES
    for family in vars(module).values()
    if isinstance(family, Family)
    for case in family.cases
]

__all__ = ["CASES", "Case", "Maker"]

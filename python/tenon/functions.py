"""The operators as functions that choose their overload, as in `tenon.softmax(x, -1)`."""

import json
import numbers
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from . import _native
from ._native import Tensor

# The generator writes this. It gives each name its doc, its overloads, and whether it is a method.
_TABLE: dict[str, dict[str, Any]] = json.loads(
    Path(__file__).with_name("signatures.json").read_bytes()
)

_NUMBERS = {"bool", "int", "float", "complex"}
# This maps a type in a schema to the kinds of value that it takes.
_ACCEPTED = {
    "Scalar": _NUMBERS,
    "SymInt": {"int"},
    "SymBool": {"bool"},
    "float": {"float", "int"},
    "Device": {"str"},
    "ScalarType": {"dtype"},
    "Layout": {"layout"},
    "MemoryFormat": {"memory_format"},
}

_Kind = str | frozenset[Any]  # A list's kind is the set of its items' kinds.


class _Parameter(NamedTuple):
    name: str
    base: str
    is_optional: bool
    is_list: bool
    takes_one_item: bool
    is_required: bool
    is_keyword_only: bool

    def accepts(self, kind: _Kind, is_lenient: bool) -> bool:
        """A lenient match lets a number stand for a tensor, and an integer for a bool."""
        accepted = _ACCEPTED.get(self.base, {self.base})
        if is_lenient:
            accepted = accepted | {"Tensor": _NUMBERS, "bool": {"int"}}.get(self.base, set())
        if isinstance(kind, frozenset):
            return self.is_list and kind <= accepted | {"NoneType"}
        if kind == "NoneType":
            return self.is_optional
        return kind in accepted and (self.takes_one_item or not self.is_list)


class _Choice(NamedTuple):
    overload: str
    packs_from: int | None  # The arguments from this position on form one list, as in view(2, 3).


def _kind(value: Any) -> _Kind:
    if isinstance(value, Tensor):
        return "Tensor"
    if isinstance(value, list | tuple):
        return frozenset(map(_kind, value))
    if type(value).__name__ not in _NUMBERS and isinstance(value, numbers.Complex):  # NumPy's.
        is_real = isinstance(value, numbers.Real)
        return "int" if isinstance(value, numbers.Integral) else "float" if is_real else "complex"
    return type(value).__name__


def _fits(
    parameters: list[_Parameter],
    args: tuple[_Kind, ...],
    kwargs: dict[str, _Kind],
    is_lenient: bool,
) -> bool:
    given = {
        p.name: kind for p, kind in zip(parameters, args, strict=False) if not p.is_keyword_only
    }
    if len(given) < len(args) or given.keys() & kwargs.keys():
        return False
    given |= kwargs
    return given.keys() <= {p.name for p in parameters} and all(
        p.accepts(given[p.name], is_lenient) if p.name in given else not p.is_required
        for p in parameters
    )


@cache
def _choose(name: str, args: tuple[_Kind, ...], kwargs: tuple[tuple[str, _Kind], ...]) -> _Choice:
    overloads = {
        overload: [_Parameter(*each) for each in parameters]
        for overload, parameters in _TABLE[name]["overloads"].items()
    }
    for is_lenient in False, True:
        for overload, parameters in overloads.items():
            if _fits(parameters, args, dict(kwargs), is_lenient):
                return _Choice(overload, None)
    for overload, parameters in overloads.items():
        last = sum(not p.is_keyword_only for p in parameters) - 1
        packed = (*args[:last], frozenset(args[last:]))
        if set(args[last:]) == {"int"} and _fits(parameters, packed, dict(kwargs), False):
            return _Choice(overload, last)
    schemas = "".join(f"\n  {_native.schemas()[overload]}" for overload in overloads)
    words = [*map(_describe, args), *(f"{key}={_describe(kind)}" for key, kind in kwargs)]
    raise TypeError(f"no overload of {name} takes ({', '.join(words)}). It has:{schemas}")


def _describe(kind: _Kind) -> str:
    return kind if isinstance(kind, str) else f"[{', '.join(sorted(map(_describe, kind)))}]"


def _imported(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_imported(item) for item in value]
    is_foreign = not isinstance(value, Tensor) and hasattr(value, "__dlpack__")
    return _native.from_dlpack(value) if is_foreign else value


def _call(name: str, *args: Any, **kwargs: Any) -> Any:
    args = tuple(map(_imported, args))
    kwargs = {key: _imported(value) for key, value in kwargs.items()}
    kinds = tuple((key, _kind(value)) for key, value in kwargs.items())
    overload, packs_from = _choose(name, tuple(map(_kind, args)), kinds)
    if packs_from is not None:
        args = (*args[:packs_from], args[packs_from:])
    return _native.call(overload, args, kwargs)


def _bound(name: str, place_of_self: int = 0) -> Callable[..., Any]:
    """Returns a function. As a method, it moves its first argument to `place_of_self`."""

    def function(*args: Any, **kwargs: Any) -> Any:
        if place_of_self > 0:
            args = (*args[1 : place_of_self + 1], args[0], *args[place_of_self + 1 :])
        return _call(name, *args, **kwargs)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = _TABLE[name]["doc"]
    return function


def _functions() -> dict[str, Callable[..., Any]]:
    return {name: _bound(name) for name, entry in _TABLE.items() if entry["is_function"]}


def _methods() -> dict[str, Callable[..., Any]]:
    places = {name: entry["place_of_self"] for name, entry in _TABLE.items()}
    return {name: _bound(name, place) for name, place in places.items() if place is not None}


class _Methods:
    """The generated stub declares the methods here. This stands in for that where it is absent."""

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(name)

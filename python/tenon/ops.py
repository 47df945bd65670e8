"""Every operator as `name.overload`; the overload without a name is `default`."""

from collections.abc import Callable as _Callable
from types import SimpleNamespace as _Namespace
from typing import Any as _Any

from . import _native


def _overload(name: str, schema: str) -> _Callable[..., _Any]:
    def call(*args: _Any, **kwargs: _Any) -> _Any:
        return _native.call(name, args, kwargs)

    call.__name__ = call.__qualname__ = name
    call.__doc__ = schema
    return call


def _refresh() -> None:
    for name, schema in _native.schemas().items():
        operator, _, suffix = name.partition(".")
        members = globals()
        for part in operator.split("::"):
            members = vars(members.setdefault(part, _Namespace()))
        members.setdefault(suffix or "default", _overload(name, schema))


_refresh()


def __getattr__(name: str) -> _Any:
    raise AttributeError(f"Tenon has no operator {name}")

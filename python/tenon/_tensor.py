"""Gives Tensor its arithmetic, its methods and its conversions."""

import importlib
from collections.abc import Callable, Iterator
from typing import Any

from . import _native
from ._native import Error, Tensor, dtype
from .functions import _NUMBERS, _call, _imported, _kind, _methods

_ARITHMETIC = {
    "add": "add",
    "sub": "sub",
    "mul": "mul",
    "truediv": "div",
    "floordiv": "floor_divide",
    "mod": "remainder",
    "pow": "pow",
    "matmul": "matmul",
    "and": "bitwise_and",
    "or": "bitwise_or",
    "xor": "bitwise_xor",
    "lshift": "bitwise_left_shift",
    "rshift": "bitwise_right_shift",
}
_UNARY = {"neg": "neg", "pos": "positive", "abs": "abs", "invert": "bitwise_not"}
_PROPERTIES = {"T": "numpy_T", "mT": "mT", "mH": "mH", "real": "real", "imag": "imag"}
_CASTS = {
    "bool": dtype.bool,
    "int": dtype.int32,
    "long": dtype.int64,
    "half": dtype.float16,
    "bfloat16": dtype.bfloat16,
    "float": dtype.float32,
    "double": dtype.float64,
}


def tensor(data: Any, dtype: dtype | None = None, device: str | None = None) -> Tensor:
    """Copies a number, nested lists of numbers, or an array. Python's floats become float32."""
    if hasattr(data, "__dlpack__"):
        return to(_imported(data), dtype=dtype, device=device, copy=True)
    shape, level = [], [data]
    while level and all(isinstance(item, list | tuple | range) for item in level):
        shape.append(len(level[0]))
        if any(len(item) != shape[-1] for item in level):
            raise Error(f"expected lists of {shape[-1]} items each at dim {len(shape) - 1}")
        level = [inner for item in level for inner in item]
    kinds = set(map(_kind, level))
    if not kinds <= _NUMBERS:
        raise Error("expected numbers, in lists that all nest equally deep")
    names = {"complex": "complex64", "float": "float32", "int": "int64", "bool": "bool"}
    widest = next((kind for kind in names if kind in kinds), "float")
    if widest == "complex":
        parts = [part for item in level for part in (item.real, item.imag)]
        flat = _call("view_as_complex", _call("view", _native.from_floats(parts), [-1, 2]))
    elif widest == "float":
        flat = _native.from_floats([float(item) for item in level])
    else:
        flat = _native.from_integers([int(item) for item in level])
    wanted = _native.dtype[names[widest]] if dtype is None else dtype
    return to(_call("view", flat, shape), dtype=wanted, device=device)


def to(self: Tensor, *targets: Any, **options: Any) -> Tensor:
    """Converts to a dtype, a device, or those of another tensor. It copies only if it must."""
    for target in targets:
        if isinstance(target, Tensor):
            options |= {"dtype": target.dtype, "device": target.device}
        else:
            options["dtype" if isinstance(target, dtype) else "device"] = target
    result: Tensor = _native.call("to.dtype_layout", (self,), options)
    return result


def _binary(name: str, is_reflected: bool = False) -> Callable[[Tensor, Any], Any]:
    def method(self: Tensor, other: Any) -> Any:
        # NumPy computes with a tensor and one of its arrays, and programs count on its result.
        if hasattr(other, "__array_function__") and not name.endswith("_"):
            return NotImplemented
        other = _imported(other)
        if _kind(other) not in {"Tensor", *_NUMBERS}:
            return NotImplemented
        result = _call(name, other, self) if is_reflected else _call(name, self, other)
        return self if name.endswith("_") else result

    return method


def _unary(name: str) -> Callable[[Tensor], Any]:
    return lambda self: _native.call(name, (self,), {})


def _cast(target: dtype) -> Callable[[Tensor], Tensor]:
    return lambda self: to(self, target)


def _index_items(index: Any) -> list[Any]:
    def item(value: Any) -> Any:
        if isinstance(value, list | tuple | range):
            return tensor(value, None if value else dtype.int64)
        return _imported(value)

    return [item(value) for value in (index if isinstance(index, tuple) else [index])]


def _rows(self: Tensor) -> Iterator[Tensor]:
    return (_call("select", self, 0, row) for row in range(len(self)))


def _size(self: Tensor, dim: int | None = None) -> Any:
    return self.shape if dim is None else self.shape[dim]


def _numpy(self: Tensor) -> Any:
    """Shares a CPU tensor with NumPy, and copies a GPU's."""
    return importlib.import_module("numpy").asarray(self)


def _members() -> dict[str, Any]:
    members: dict[str, Any] = {
        name: method for name, method in _methods().items() if not hasattr(Tensor, name)
    }
    for special, name in _ARITHMETIC.items():
        members[f"__{special}__"] = _binary(name)
        members[f"__r{special}__"] = _binary(name, is_reflected=True)
        if special != "matmul":
            members[f"__i{special}__"] = _binary(f"{name}_")
    members |= {f"__{name}__": _binary(name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
    members |= {f"__{special}__": _unary(name) for special, name in _UNARY.items()}
    members |= {alias: property(_unary(name)) for alias, name in _PROPERTIES.items()}
    members |= {name: _cast(target) for name, target in _CASTS.items()}
    return members | {
        "__hash__": object.__hash__,
        "__getitem__": lambda self, index: _native.index(self, _index_items(index)),
        "__setitem__": lambda self, index, value: _native.index_put(
            self,
            _index_items(index),
            tensor(value) if isinstance(value, list) else _imported(value),
        ),
        "__iter__": _rows,
        "ndim": property(lambda self: len(self.shape)),
        "dim": lambda self: len(self.shape),
        "size": _size,
        "to": to,
        "cpu": lambda self: to(self, "cpu"),
        "cuda": lambda self: self if self.device.startswith("cuda") else to(self, "cuda"),
        "numpy": _numpy,
    }


for _name, _member in _members().items():
    setattr(Tensor, _name, _member)

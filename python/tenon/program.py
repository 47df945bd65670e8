"""Running a model that `torch.export.save` wrote."""

import os
from collections.abc import Iterable, Sequence
from typing import Any

from . import _native
from ._native import Error, RegionInfo, Tensor, TensorInfo


def _tensor(value: Any) -> Tensor:
    if isinstance(value, int):
        tensor: Tensor = _native.call("scalar_tensor", (value,), {"dtype": _native.dtype.int64})
        return tensor
    return value if isinstance(value, Tensor) else _native.from_dlpack(value)


def _filled(nesting: Any, outputs: Sequence[Tensor | None]) -> Any:
    if isinstance(nesting, int):
        return outputs[nesting]
    if isinstance(nesting, dict):
        return {name: _filled(part, outputs) for name, part in nesting.items()}
    return type(nesting)(_filled(part, outputs) for part in nesting)


class Outputs(list[Tensor | None]):
    """A run's outputs in order. Those that the model named are also keys and attributes."""

    _nesting: Any = ()

    @property
    def nested(self) -> Any:
        """The outputs as the model nested them. A class with fields becomes a dict."""
        return _filled(self._nesting, self)

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(key, str):
            return super().__getitem__(key)
        fields = self._nesting if isinstance(self._nesting, dict) else {}
        if key not in fields:
            raise KeyError(f"no output is named {key}; the names are [{', '.join(fields)}]")
        return _filled(fields[key], self)

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError as error:
            raise AttributeError(*error.args) from None


class Program:
    """A loaded model. Its inputs may be Tenon's tensors, arrays with DLPack, or integers."""

    def __init__(self, native: _native.Program) -> None:
        self._native = native
        self.inputs: list[TensorInfo] = native.inputs
        self.outputs: list[TensorInfo] = native.outputs
        self.device: str = native.device
        self._nesting = native.nesting

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        device: str = "cpu",
        dtype: _native.dtype | None = None,
        disable: Iterable[str] = (),
        cached_shapes: int = 8,
        map_weights: bool = False,
        share_weights_with: "Program | None" = None,
        weights: str | None = None,
    ) -> "Program":
        """Loads a .pt2 file. `weights` quantises its linear layers to int8, int4 or float8."""
        options = (disable, cached_shapes, map_weights, share_weights_with, weights)
        return cls._load(os.fsdecode(path), device, dtype, *options)

    @classmethod
    def from_bytes(
        cls,
        content: bytes,
        device: str = "cpu",
        dtype: _native.dtype | None = None,
        disable: Iterable[str] = (),
        cached_shapes: int = 8,
        share_weights_with: "Program | None" = None,
        weights: str | None = None,
    ) -> "Program":
        """Loads the bytes of a .pt2 file."""
        options = (disable, cached_shapes, False, share_weights_with, weights)
        return cls._load(bytes(memoryview(content)), device, dtype, *options)

    @classmethod
    def _load(cls, source: str | bytes, device: str, *options: Any) -> "Program":
        dtype, disable, cached_shapes, map_weights, lender, weights = options
        if weights not in (None, "int8", "int4", "float8"):
            raise Error(f"expected weights of int8, int4 or float8, got {weights!r}")
        quantization = _native.Quantization[weights or "none"]
        names = [disable] if isinstance(disable, str) else list(disable)
        shared = lender._native if lender is not None else None
        rest = (dtype, names, cached_shapes, map_weights, shared, quantization)
        return cls(_native.Program.load(source, device, *rest))

    @staticmethod
    def optimizations() -> list[str]:
        """Returns the names that `disable` takes."""
        return _native.Program.optimizations()

    def __call__(self, /, *inputs: Any, **named: Any) -> Outputs:
        outputs = Outputs(self._run(inputs, named))
        outputs._nesting = self._nesting
        return outputs

    def _run(self, inputs: Sequence[Any], named: dict[str, Any]) -> list[Tensor | None]:
        if not named or len(inputs) > len(self.inputs):
            return self._native.run([_tensor(value) for value in inputs])
        for info, value in zip(self.inputs, inputs, strict=False):
            if info.name in named:
                raise Error(f"the input {info.name} was given twice")
            named[info.name] = value
        return self._native.run_named({name: _tensor(value) for name, value in named.items()})

    def run_into(self, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        targets = [None if output is None else _tensor(output) for output in outputs]
        self._native.run_into([_tensor(value) for value in inputs], targets)

    def profile(self, *inputs: Any) -> list[RegionInfo]:
        """Runs once, and returns each region with its time."""
        return self._native.profile([_tensor(value) for value in inputs])

    def why_not_replayed(self, *inputs: Any) -> str:
        """Returns what keeps such calls from replaying a CUDA graph, or an empty string."""
        return self._native.why_not_replayed([_tensor(value) for value in inputs])

    def session(self, other: "Program | None" = None) -> "Program":
        """Returns a program with these weights, and with new buffers or those of `other`."""
        return Program(self._native.session(other._native if other is not None else None))

    def reset(self) -> None:
        """Restores the file's values in the buffers that calls update."""
        self._native.reset()

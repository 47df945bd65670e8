"""Runs a case of the broad suite in Tenon and in PyTorch, and compares the two."""

import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import tenon
import torch
import torch.ao.quantization.fx._decomposed  # This defines quantized_decomposed.
import torchvision  # noqa: F401 (This defines its operators.)
from cases import Case, Maker

Call = Callable[[], Any]
# This limits the norm of the difference divided by the norm of the result. PyTorch's bfloat16
# kernels round between their steps, and its float32 convolutions on a GPU run in TF32.
TOLERANCES = {"cpu": 1e-3, "cuda": 3e-2}


def overload(namespace: Any, name: str) -> Any:
    """The name may start with another library's namespace, which PyTorch keeps beside ATen's."""
    library, _, stem = name.partition(".")[0].rpartition("::")
    if library:
        namespace = getattr(torch.ops if namespace is torch.ops.aten else namespace, library)
    return getattr(getattr(namespace, stem), name.partition(".")[2] or "default")


def converted(value: Any, convert: Callable[[Any], Any]) -> Any:
    if isinstance(value, dict):
        return {key: converted(item, convert) for key, item in value.items()}
    if isinstance(value, list):
        return [converted(item, convert) for item in value]
    if isinstance(value, tuple):
        return tuple(converted(item, convert) for item in value)
    return convert(value)


def to_tenon(value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        return tenon.from_dlpack(value)
    if isinstance(value, torch.dtype | torch.memory_format):
        return getattr(tenon, str(value).removeprefix("torch."))
    return str(value) if isinstance(value, torch.device) else value


def to_pytorch(value: Any) -> Any:
    return torch.from_dlpack(value) if isinstance(value, tenon.Tensor) else value


def bound(function: Any, arguments: tuple[Any, ...]) -> Call:
    if arguments and isinstance(arguments[-1], dict):
        return partial(function, *arguments[:-1], **arguments[-1])
    return partial(function, *arguments)


def in_tenon(name: str, *arguments: Any) -> Call:
    return bound(overload(tenon.ops, name), converted(arguments, to_tenon))


def is_comparable(case: Case, device: str) -> bool:
    """Whether the installed PyTorch has the case's operator on this device."""
    exists = case.peer is not None or "::" in case.stem or hasattr(torch.ops.aten, case.stem)
    exists &= tenon.has_cusparselt() or not case.stem.startswith("_cslt_")
    return exists and case.only in ("", device)


def prepare(case: Case, device: str) -> tuple[Call, Call]:
    """Returns Tenon's call and PyTorch's, each with its own copy of the arguments."""
    ours = Maker(device, lambda *given: converted(in_tenon(*given)(), to_pytorch))
    theirs = Maker(device, lambda name, *rest: overload(torch.ops.aten, name)(*rest))
    peer = case.peer or overload(torch.ops.aten, case.operator)
    return in_tenon(case.operator, *case.make(ours)), bound(peer, case.make(theirs))


def comparable(case: Case, result: torch.Tensor) -> torch.Tensor:
    """Returns a result in 64 bits, without the signs and order that its operator leaves open."""
    if case.stem.endswith(("svd", "eig", "eigvals")):
        result = result.abs().sort().values
    return result.to(torch.complex128 if result.is_complex() else torch.float64)


def disagreement(case: Case, device: str, ours: Call, theirs: Call) -> str:
    """Returns how the results differ, or nothing if they agree.

    Every result of a gradient counts. Other operators' later results are left out, since they hold
    indices of ties and each library's own saved state. Random results need only the same shape.
    """
    pairs = [(converted(ours(), to_pytorch), theirs())]
    if isinstance(pairs[0][1], tuple | list):
        pairs = list(zip(*pairs[0], strict=True))[: None if "backward" in case.stem else 1]
    for mine, expected in pairs:
        if not isinstance(expected, torch.Tensor):
            if isinstance(expected, bool) and mine != expected:
                return f"expected {expected}, got {mine}"
        elif mine is None or (mine.shape, mine.dtype) != (expected.shape, expected.dtype):
            return f"expected a {expected.dtype} result of shape {list(expected.shape)}"
        elif case.family != "random":
            values, exact = (comparable(case, each) for each in (mine, expected))
            error = (values - exact).norm() / exact.norm().clamp_min(1e-30)
            if not error < TOLERANCES[device]:
                return f"the results differ by {error:.1e}"
    return ""


def microseconds(calls: tuple[Call, ...], device: str, seconds: float) -> list[float]:
    """Returns each call's median time by the wall clock, over rounds in which they take turns."""

    def one_round(call: Call, count: int) -> float:
        start = time.perf_counter()
        for _ in range(count):
            call()
        if device != "cpu":
            torch.cuda.synchronize()
        return (time.perf_counter() - start) / count

    rounds = 5
    counts = [max(int(seconds / rounds / one_round(call, 2)), 1) for call in calls]
    times = [list(map(one_round, calls, counts)) for _ in range(rounds)]
    return [1e6 * statistics.median(each) for each in zip(*times, strict=True)]

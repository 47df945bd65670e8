"""Steering AOTAutograd's graphs towards the operators that Tenon has."""

import contextlib
import functools
import operator
from collections.abc import Iterator
from typing import Any

import torch
from torch._C import DispatchKey
from torch._decomp import get_decompositions
from torch._decomp.decompositions import upsample_compute_output_size
from torch.fx import Graph, Node
from torch.fx.node import map_arg

from .support import value_of

DECOMPOSITIONS = get_decompositions([torch.ops.aten._weight_norm_interface])

_RESAMPLERS = [
    *(f"upsample_{kind}" for kind in ("linear1d", "bilinear2d", "bicubic2d", "trilinear3d")),
    *(f"{kind}{n}d" for kind in ("upsample_nearest", "_upsample_nearest_exact") for n in (1, 2, 3)),
]
_TRACING_KEYS = (DispatchKey.Autograd, DispatchKey.CompositeImplicitAutograd)


@contextlib.contextmanager
def resampling_kept_whole() -> Iterator[None]:
    """Keeps tracing from expanding each interpolation into dozens of gathers and products."""
    with contextlib.ExitStack() as stack:
        for name in _RESAMPLERS:
            packet = getattr(torch.ops.aten, name)
            resample = functools.partial(_resample, packet.default)
            stack.enter_context(_traced_as(packet.default, {}))
            stack.enter_context(_traced_as(packet.vec, dict.fromkeys(_TRACING_KEYS, resample)))
        yield


@contextlib.contextmanager
def _traced_as(overload: Any, kernels: dict[DispatchKey, Any]) -> Iterator[None]:
    original = overload.py_kernels
    overload.py_kernels = {k: v for k, v in original.items() if k not in _TRACING_KEYS} | kernels
    overload._dispatch_cache.clear()
    try:
        yield
    finally:
        overload.py_kernels = original
        overload._dispatch_cache.clear()


def _resample(overload: Any, image: torch.Tensor, size: Any, *rest: Any) -> Any:
    *flags, factors = rest
    sizes = upsample_compute_output_size(image.shape, size, factors)
    return overload(image, sizes, *flags, *(factors or ()))


def split_sums_of_sizes(graph: Graph) -> None:
    """Replaces each sum of several sizes by additions of two."""

    def add(*terms: Any) -> Node:
        node = graph.call_function(operator.add, terms)
        node.meta["val"] = sum(map_arg(terms, value_of))
        return node

    for node in graph.find_nodes(op="call_function", target=torch.sym_sum):
        with graph.inserting_before(node):
            terms = node.args[0] if len(node.args) == 1 else node.args
            node.replace_all_uses_with(functools.reduce(add, terms))
        graph.erase_node(node)

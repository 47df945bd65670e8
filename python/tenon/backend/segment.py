"""Running one segment as a program, on PyTorch's tensors."""

import functools
import weakref
from collections.abc import Sequence
from typing import Any

import torch
from torch.fx import Node

from .. import _native
from ..program import _tensor
from .description import describe
from .partition import Subgraph
from .support import dtype_of, value_of

# A model that is compiled layer by layer calls one segment with each layer's weights.
_MOST_WEIGHT_SETS = 64


class LiveSegment(torch.nn.Module):  # type: ignore[misc]
    """Reads the weights where PyTorch keeps them, so it sees every change."""

    def __init__(self, part: Subgraph) -> None:
        super().__init__()
        self._input_count = len(part.inputs)
        self._is_cuda = part.device.type == "cuda"
        program = _load(part, part.weights, {})
        layouts = [_layout_of(value_of(weight)) for weight in part.weights]

        # Dynamo has checked all but the addresses. Each session captures CUDA graphs of its own.
        @functools.lru_cache(_MOST_WEIGHT_SETS)
        def bound_to(*addresses: int) -> tuple[_native.Program, list[_native.Tensor]]:
            pairs = zip(addresses, layouts, strict=True)
            return program.session(None), [_native.view_of_address(at, *rest) for at, rest in pairs]

        self._bound_to = bound_to

    def forward(self, *given: Any) -> list[torch.Tensor]:
        program, weights = self._bound_to(*map(torch.Tensor.data_ptr, given[self._input_count :]))
        return _run(program, [*map(_view_of, given[: self._input_count]), *weights], self._is_cuda)


class FrozenSegment(torch.nn.Module):  # type: ignore[misc]
    """Folds and packs copies of the weights, and does so again when PyTorch counts a write."""

    def __init__(self, part: Subgraph) -> None:
        super().__init__()
        self._part = part
        written = {
            node.args[0] for node in part.nodes if node.target is torch.ops.aten.copy_.default
        }
        self._written = [weight for weight in part.weights if weight in written]
        nodes, frozen = part.inputs + part.weights, set(part.weights) - written
        self._frozen = {node: i for i, node in enumerate(nodes) if node in frozen}
        self._passed = [i for i, node in enumerate(nodes) if node not in frozen]
        self._loaded: dict[tuple[int, ...], tuple[list[tuple[int, int]], _native.Program]] = {}

    def forward(self, *given: Any) -> list[torch.Tensor]:
        program = self._program_for([given[i] for i in self._frozen.values()])
        inputs = [_view_of(given[i]) for i in self._passed]
        return _run(program, inputs, self._part.device.type == "cuda")

    def _program_for(self, weights: list[torch.Tensor]) -> _native.Program:
        key = tuple(map(id, weights))
        # A tensor that was made in inference mode has no version counter.
        stamps = [(x.data_ptr(), 0 if x.is_inference() else x._version) for x in weights]
        known = self._loaded.get(key)
        if known is not None and known[0] == stamps:
            return known[1]
        if known is None:
            for weight in weights:
                weakref.finalize(weight, self._loaded.pop, key, None)
        program = _load(self._part, self._written, dict(zip(self._frozen, weights, strict=True)))
        self._loaded[key] = stamps, program
        return program


def _load(part: Subgraph, resident: list[Node], frozen: dict[Node, Any]) -> _native.Program:
    parameters = {**part.constants, **frozen}
    return _native.load_traced(
        describe(part, part.inputs + resident, list(parameters)),
        {node.name: _view_of(tensor) for node, tensor in parameters.items()},
        {node.name for node in resident},
        str(part.device),
    )


def _layout_of(tensor: torch.Tensor) -> tuple[Sequence[int], Sequence[int], _native.dtype, str]:
    return tuple(tensor.shape), tensor.stride(), dtype_of(tensor), str(tensor.device)


def _view_of(value: Any) -> _native.Tensor:
    if isinstance(value, int):
        return _tensor(value)
    return _native.view_of_address(value.data_ptr(), *_layout_of(value))


def _run(program: _native.Program, inputs: list[_native.Tensor], is_cuda: bool) -> list[Any]:
    if _native.get_num_threads() != torch.get_num_threads():
        _native.set_num_threads(torch.get_num_threads())
    context = _native.global_context()
    context.deterministic = torch.are_deterministic_algorithms_enabled()
    if is_cuda:
        context.cublas_allow_tf32 = torch.backends.cuda.matmul.fp32_precision == "tf32"
        context.cudnn_allow_tf32 = torch.backends.cudnn.conv.fp32_precision == "tf32"
    return [torch.from_dlpack(result) for result in program.run(inputs)]

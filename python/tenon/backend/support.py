"""Which nodes of a functional ATen graph Tenon can run with PyTorch's results."""

import functools
import operator
from typing import Any

import torch
from torch.fx import Node
from torch.utils._pytree import tree_leaves

from .. import _native

ARITHMETIC = {
    **{
        getattr(operator, name): f"_operator.{name}"
        for name in "add sub mul floordiv mod truediv pow neg".split()
    },
    torch.sym_float: "torch.sym_float",
    torch.sym_max: "torch.sym_max",
    torch.sym_min: "torch.sym_min",
}
_NUMBERS = (int, float, torch.SymInt, torch.SymFloat)
_LITERALS = (int, float, complex, str, type(None), torch.device, torch.memory_format)
_DTYPES = {getattr(torch, name): dtype for name, dtype in _native.dtype.__members__.items()}


def value_of(node: Node) -> Any:
    """Returns the fake tensor or the symbolic number that tracing gave a node."""
    return node.meta.get("val")


def example_of(size: Any) -> Any:
    """Returns the value that a number had while tracing, or None if it depends on data."""
    return size.node.hint if isinstance(size, torch.SymInt | torch.SymFloat) else size


def dtype_of(tensor: torch.Tensor) -> _native.dtype:
    return _DTYPES[tensor.dtype]


def named_arguments(node: Node) -> dict[str, Any]:
    names = [parameter.name for parameter in node.target._schema.arguments]
    return {**dict(zip(names, node.args, strict=False)), **node.kwargs}


def used_results(node: Node) -> list[Any]:
    value = value_of(node)
    if not isinstance(value, tuple | list):
        return [value]
    return [value[user.args[1]] for user in node.users if user.target is operator.getitem]


def device_of(node: Node) -> torch.device:
    return tree_leaves(value_of(node))[0].device


def obstacle(node: Node, schemas: dict[str, str]) -> str | None:
    """Returns why PyTorch must run a call, as a clause that follows "because", or else None."""
    if node.target in ARITHMETIC:
        numbers = [value_of(node), *map(value_of, node.all_input_nodes)]
        return None if all(map(_is_known, numbers)) else "it depends on a tensor's values"
    if not isinstance(node.target, torch._ops.OpOverload):
        return "Tenon lacks it"
    name = node.target.name().removeprefix("aten::")
    if name not in schemas:
        return "Tenon lacks it"
    given = named_arguments(node)
    if _parameters(schemas[name]) != _parameters(str(node.target._schema)):
        return "its parameters differ from Tenon's"
    if torch.Tag.nondeterministic_seeded in node.target.tags and _draws_numbers(name, given):
        return "its random numbers come from PyTorch's generator"
    if not all(map(_is_describable, tree_leaves(given))):
        return "Tenon lacks the type of an argument"
    operands = [value_of(operand) for operand in node.all_input_nodes]
    results = used_results(node)
    if not all(map(_is_known, operands + results)):
        return "a size depends on data, or Tenon lacks the kind of a tensor"
    if node.target is torch.ops.aten.sym_size.int:
        return None
    if not results or not all(isinstance(result, torch.Tensor) for result in results):
        return "it does not return tensors"
    # As in PyTorch, a CPU tensor of no dimensions may go with tensors on any device.
    tensors = [x for x in operands if isinstance(x, torch.Tensor) and not (x.is_cpu and not x.ndim)]
    if any(tensor.device != device_of(node) for tensor in tensors + results):
        return "it spans two devices"
    return None


@functools.cache
def _parameters(schema: str) -> list[str]:
    return [parameter.name for parameter in torch._C.parse_schema(schema).arguments]


def _draws_numbers(name: str, given: dict[str, Any]) -> bool:
    return "attention" not in name or given.get("dropout_p", 0) != 0


def _is_describable(argument: Any) -> bool:
    if isinstance(argument, torch.dtype):
        return argument in _DTYPES
    return isinstance(argument, (Node, *_LITERALS)) or argument is torch.strided


def _is_known(value: Any) -> bool:
    """Whether this is a number or a plain tensor whose description depends on no data."""
    if not isinstance(value, torch.Tensor):
        return isinstance(value, _NUMBERS) and example_of(value) is not None
    return (
        value.dtype in _DTYPES
        and value.layout is torch.strided
        and (value.is_cpu or (value.is_cuda and _native.has_cuda()))
        and not (value.is_conj() or value.is_neg() or value.is_nested)
        and all(map(_is_known, [*value.shape, *value.stride(), value.storage_offset()]))
    )

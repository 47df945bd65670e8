"""Describing a segment in the JSON schema of a .pt2 file's graph, which Tenon reads from memory."""

import itertools
import json
import math
import operator
from collections.abc import Sequence
from typing import Any

import torch
from torch._export.serde.serialize import _TORCH_TO_SERIALIZE_DTYPE as DTYPE_CODES
from torch._export.serde.serialize import _TORCH_TO_SERIALIZE_LAYOUT as LAYOUT_CODES
from torch._export.serde.serialize import _TORCH_TO_SERIALIZE_MEMORY_FORMAT as FORMAT_CODES
from torch.fx import Node

from .partition import Subgraph
from .support import ARITHMETIC, example_of, named_arguments, value_of

Json = dict[str, Any]


def describe(part: Subgraph, inputs: Sequence[Node], parameters: Sequence[Node]) -> str:
    writer = _Writer()
    graph = {
        "inputs": [writer.define(node.name, value_of(node)) for node in [*inputs, *parameters]],
        "nodes": [writer.call(node) for node in part.nodes if node.target is not operator.getitem],
        "outputs": [writer.argument(node) for node in part.outputs],
        **writer.tables,
    }
    signature = {
        "input_specs": [{"user_input": {}} for _ in inputs]
        + [{"parameter": {"parameter_name": node.name}} for node in parameters],
        "output_specs": [{"user_output": {}} for _ in part.outputs],
    }
    module = {"graph": graph, "signature": signature}
    return json.dumps({"graph_module": module, "range_constraints": {}, "verifiers": ["ATEN"]})


class _Writer:
    def __init__(self) -> None:
        self.tables: dict[str, Json] = {
            f"{kind}_values": {} for kind in ("tensor", "sym_int", "sym_float")
        }
        self._names: dict[Node, str] = {}  # A getitem node stands for one of its source's results.
        self._symbols = itertools.count()

    def call(self, node: Node) -> Json:
        if node.target in ARITHMETIC:
            target, given = ARITHMETIC[node.target], dict(zip("ab", node.args, strict=False))
        else:
            target, given = f"torch.ops.{node.target}", named_arguments(node)
        value = value_of(node)
        if isinstance(value, tuple | list):
            outputs = [self.define(f"{node.name}.{i}", item) for i, item in enumerate(value)]
            for user in node.users:
                self._names[user] = f"{node.name}.{user.args[1] % len(value)}"
            if len(node.target._schema.returns) == 1:
                outputs = [{"as_optional_tensors": outputs}]
        else:
            outputs = [self.define(node.name, value)]
        return {
            "target": target,
            "inputs": [{"name": name, "arg": self.argument(item)} for name, item in given.items()],
            "outputs": outputs,
            # A call that the model made itself gets the strides that PyTorch would give it.
            "metadata": {"torch_fn": node.target.__name__},
        }

    def define(self, name: str, value: Any) -> Json:
        if isinstance(value, torch.Tensor):
            self.tables["tensor_values"][name] = {
                "dtype": DTYPE_CODES[value.dtype],
                "sizes": [self._size(size) for size in value.shape],
                "strides": [{"as_int": example_of(stride)} for stride in value.stride()],
                "storage_offset": {"as_int": example_of(value.storage_offset())},
            }
        elif isinstance(value, int | torch.SymInt):
            self.tables["sym_int_values"][name] = self._size(value)
        elif value is not None:
            self.tables["sym_float_values"][name] = {}
        return _reference(name, value)

    def argument(self, value: Any) -> Json:
        match value:
            case Node():
                return _reference(self._names.get(value, value.name), value_of(value))
            case list() | tuple():
                items = [self.argument(item) for item in value]
                has_tensors = any("as_tensor" in item for item in items)
                return {"as_optional_tensors" if has_tensors else "as_sym_ints": items}
            case bool():
                return {"as_bool": value}
            case int():
                return {"as_int": value}
            case float():
                return {"as_float": _real(value)}
            case complex():
                return {"as_complex": {"real": _real(value.real), "imag": _real(value.imag)}}
            case str():
                return {"as_string": value}
            case torch.dtype():
                return {"as_scalar_type": DTYPE_CODES[value]}
            case torch.layout():
                return {"as_layout": LAYOUT_CODES[value]}
            case torch.memory_format():
                return {"as_memory_format": FORMAT_CODES[value]}
            case torch.device():
                return {"as_device": {}}
        return {"as_none": True}

    def _size(self, size: Any) -> Json:
        if isinstance(size, int) or size.node.expr.is_number:
            return {"as_int": example_of(size)}
        # Dynamo checks how the sizes relate, so each can have a symbol of its own.
        symbol = f"s{next(self._symbols)}"
        return {"as_expr": {"expr_str": symbol, "hint": {"as_int": example_of(size)}}}


def _reference(name: str, value: Any) -> Json:
    if value is None:
        return {"as_none": True}
    return {"as_tensor": {"name": name}} if isinstance(value, torch.Tensor) else {"as_name": name}


def _real(number: float) -> float | str:
    return number if math.isfinite(number) else json.dumps(number)

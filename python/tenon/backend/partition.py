"""Splitting a functional graph into Tenon's segments and the nodes that PyTorch runs.

A program returns tensors of its own, never views. So views and arithmetic on sizes belong to no
segment: they are *shared*, and each side that reads one computes it from its base.
"""

import operator
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import torch
from torch.fx import Graph, GraphModule, Node
from torch.multiprocessing.reductions import StorageWeakRef

from .. import _native
from .support import ARITHMETIC, device_of, example_of, obstacle, used_results, value_of

_aten = torch.ops.aten
# These see beyond a tensor's own elements, and a program is given only the elements of its inputs.
_READ_STORAGE = {_aten.as_strided, _aten.as_strided_copy, _aten.as_strided_scatter}


@dataclass
class Subgraph:
    """One segment, with the shared nodes that it reads. Its nodes are those of the whole graph."""

    device: torch.device
    inputs: list[Node]
    weights: list[Node]  # These are inputs too, which come after the others.
    constants: dict[Node, torch.Tensor]
    nodes: list[Node]
    outputs: list[Node]


class Partition:
    def __init__(self, module: GraphModule, weight_positions: Iterable[int]) -> None:
        self.segments: list[list[Node]] = []
        self.reasons: dict[Node, str] = {}  # These say why PyTorch runs the calls left to it.
        self._module = module
        self._schemas = _native.schemas()
        self._segment_of: dict[Node, int] = {}
        self._shared: set[Node] = set()
        self._tenon_storages: set[StorageWeakRef] = set()
        self._pytorch_tensor_counts: Counter[StorageWeakRef] = Counter()
        inputs = module.graph.find_nodes(op="placeholder")
        self._weights = {inputs[i] for i in weight_positions if _has_fixed_layout(inputs[i])}
        self._open_device: torch.device | None = None  # The last segment can grow while it is set.
        for node in module.graph.nodes:
            self._place(node)

    def assemble(self, make_segment: Callable[[Subgraph], torch.nn.Module]) -> GraphModule:
        """Returns a module that computes what the original does, and calls the segments for it."""
        graph = Graph()
        copies: dict[Node, Node] = {}

        def copy_of(node: Node) -> Node:
            if node not in copies:
                copies[node] = graph.node_copy(node, copy_of)
            return copies[node]

        outputs = self._segment_outputs()
        for node in self._module.graph.nodes:
            index = self._segment_of.get(node)
            if index is None and node not in self._shared:
                copy_of(node)
            elif index is not None and node is self.segments[index][0]:
                part = self._subgraph(index, outputs)
                name = f"tenon_{index}"
                self._module.add_module(name, make_segment(part))
                call = graph.call_module(name, tuple(map(copy_of, part.inputs + part.weights)))
                for position, output in enumerate(part.outputs):
                    copies[output] = graph.call_function(operator.getitem, (call, position))
        return GraphModule(self._module, graph)

    def _place(self, node: Node) -> None:
        source = node.args[0] if node.target is operator.getitem else None
        if source in self._segment_of:
            self._segment_of[node] = self._segment_of[source]
        elif source in self._shared:
            self._shared.add(node)
        elif node.op != "call_function" or source is not None:
            self._pytorch_tensor_counts.update(_storages([value_of(node)]))
        elif reason := obstacle(node, self._schemas) or self._obstacle_in_context(node):
            self.reasons[node] = reason
            self._pytorch_tensor_counts.update(_storages([value_of(node)]))
            self._open_device = None
        elif _computes_a_size(node) or node.target.is_view:
            self._shared.add(node)
        else:
            if self._open_device != device_of(node):
                self._open_device = device_of(node)
                self.segments.append([])
            self.segments[-1].append(node)
            self._segment_of[node] = len(self.segments) - 1
            self._tenon_storages.update(_storages(used_results(node)))

    def _obstacle_in_context(self, node: Node) -> str | None:
        for operand in node.all_input_nodes:
            if operand not in self._shared and isinstance(
                value_of(operand), float | torch.SymFloat
            ):
                return "it takes a float that varies"
        if _computes_a_size(node):
            return None
        first = _storages(map(value_of, node.all_input_nodes[:1]))
        if node.target.overloadpacket in _READ_STORAGE and not self._tenon_storages.issuperset(
            first
        ):
            return "it reads the storage of a tensor from PyTorch"
        if node.target._schema.is_mutable:
            # AOTAutograd ends the graph with a copy_ into each input that the model writes.
            is_update = node.target is _aten.copy_.default and node.args[0].op == "placeholder"
            if not is_update or node.users or self._pytorch_tensor_counts[first[0]] > 1:
                return "it writes memory that other tensors share"
        elif not node.target.is_view and not all(map(_is_dense, used_results(node))):
            return "its result has gaps in memory"
        return None

    def _bases(self, node: Node) -> set[Node]:
        """Returns the node itself, or for a shared one the nodes that it is computed from."""
        if node not in self._shared:
            return {node}
        return set().union(*map(self._bases, node.all_input_nodes))

    def _segment_outputs(self) -> set[Node]:
        """Returns the nodes that are read outside their own segment."""
        return {
            base
            for node in self._module.graph.nodes
            if node not in self._shared
            for operand in node.all_input_nodes
            for base in self._bases(operand)
            if self._segment_of.get(base) not in (None, self._segment_of.get(node))
        }

    def _subgraph(self, index: int, outputs: set[Node]) -> Subgraph:
        part = Subgraph(device_of(self.segments[index][0]), [], [], {}, [], [])
        seen: set[Node] = set()

        def visit(node: Node) -> None:
            if node in seen:
                return
            seen.add(node)
            if node in self._shared or self._segment_of.get(node) == index:
                for operand in node.all_input_nodes:
                    visit(operand)
                part.nodes.append(node)
            elif node.op == "get_attr":
                part.constants[node] = operator.attrgetter(node.target)(self._module)
            else:
                (part.weights if node in self._weights else part.inputs).append(node)

        for node in self.segments[index]:
            visit(node)
            for item in node.users:
                if item.target is operator.getitem:
                    visit(item)
        part.outputs = [node for node in part.nodes if node in outputs]
        return part


def _computes_a_size(node: Node) -> bool:
    return node.target in ARITHMETIC or node.target is _aten.sym_size.int


def _storages(values: Iterable[Any]) -> list[StorageWeakRef]:
    tensors = [x for x in values if isinstance(x, torch.Tensor) and x.layout is torch.strided]
    return [StorageWeakRef(tensor.untyped_storage()) for tensor in tensors]


def _has_fixed_layout(node: Node) -> bool:
    value = value_of(node)
    if not isinstance(value, torch.Tensor) or value.layout is not torch.strided:
        return False
    return all(isinstance(number, int) for number in [*value.shape, *value.stride()])


def _is_dense(tensor: torch.Tensor) -> bool:
    pairs = zip(map(example_of, tensor.stride()), map(example_of, tensor.shape), strict=True)
    filled = 1
    for stride, size in sorted(pairs):
        if size > 1 and stride != filled and filled > 0:
            return False
        filled *= size
    return bool(example_of(tensor.storage_offset()) == 0)

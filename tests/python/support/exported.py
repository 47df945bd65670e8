"""Exporting a module, and comparing Tenon's run of it with PyTorch's."""

import os

import pytest
import tenon
import torch
from bridge import to_torch
from torch.utils._pytree import tree_leaves, tree_map_only

# The library reads this as it runs its first pass.
os.environ["TENON_VERIFY_GRAPHS"] = "1"

both_forms = pytest.mark.parametrize("decomposed", [False, True], ids=["default", "decomposed"])


def export(folder, module, inputs, dynamic=None, decomposed=False, strict=False):
    """`inputs` is a tuple, or a dict by name."""
    args, kwargs = ((), inputs) if isinstance(inputs, dict) else (inputs, {})
    if isinstance(module, Function) and dynamic:
        dynamic = {"inputs": dynamic}
    program = torch.export.export(module, args, kwargs, dynamic_shapes=dynamic, strict=strict)
    path = folder / f"model{len(list(folder.iterdir()))}.pt2"
    torch.export.save(program.run_decompositions() if decomposed else program, path)
    return path


@torch.no_grad()
def in_pytorch(module, inputs):
    return tree_leaves(module(**inputs) if isinstance(inputs, dict) else module(*inputs))


def in_tenon(program, inputs):
    results = program(**inputs) if isinstance(inputs, dict) else program(*inputs)
    return [None if result is None else to_torch(result) for result in results]


def error_of(actual, expected):
    """Returns the norm of the difference divided by the norm of the expected result."""
    expected = torch.as_tensor(expected).double()
    assert actual.shape == expected.shape
    return float((actual.double() - expected).norm() / expected.norm().clamp(min=1e-30))


def varied(inputs, call):
    """Returns copies of the inputs, with other values for each call but the first."""

    def vary(tensor):
        moved = tensor.roll(call, 0) if tensor.dim() > 0 else tensor.clone()
        if tensor.is_floating_point():
            return moved * (1 + call / 4)
        # A mask stays a mask, and an index stays in range.
        return moved if tensor.max() <= 1 else (moved + call) % (tensor.max() + 1)

    return tree_map_only(torch.Tensor, vary, inputs)


def assert_agrees(program, module, inputs, calls=3):
    """Compares several calls. On a GPU the second captures a graph, and the third replays it."""
    for call in range(calls):
        actual = in_tenon(program, varied(inputs, call))
        for ours, theirs in zip(actual, in_pytorch(module, varied(inputs, call)), strict=True):
            assert ours is None if theirs is None else error_of(ours, theirs) < 1e-4
            assert not torch.is_tensor(theirs) or ours.dtype == theirs.dtype


def load(path, device="cpu", **options):
    return tenon.Program.load(path, device, **options)


def regions(program, *inputs):
    """Returns the operators of each region, without those that only make views."""
    views = {"reshape", "permute", "transpose.int", "narrow"}
    found = [" ".join(region.operators) for region in program.profile(*inputs)]
    return [names for names in found if names not in views]


class Function(torch.nn.Module):
    """Wraps `body(self, *inputs)` as a module with these layers, parameters and buffers."""

    def __init__(self, body, **parts):
        super().__init__()
        self.body = body
        for name, part in parts.items():
            is_buffer = isinstance(part, torch.Tensor) and not isinstance(part, torch.nn.Parameter)
            self.register_buffer(name, part) if is_buffer else setattr(self, name, part)
        self.eval()

    def forward(self, *inputs):
        return self.body(self, *inputs)

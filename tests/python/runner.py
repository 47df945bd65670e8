"""Calling Tenon with PyTorch's CPU tensors as arguments and results."""

import tenon
import torch
from bridge import Copier, leaves, operator, to_torch, torch_operator, widened
from comparison import difference

LAYOUTS = ["contiguous", "channels_last", "sliced"]


def laid_out(value, layout):
    """Tensors with the same values. A sliced one is strided, and starts one element in."""
    if isinstance(value, list | tuple):
        return [laid_out(item, layout) for item in value]
    if not isinstance(value, torch.Tensor) or layout == "contiguous":
        return value
    if layout == "sliced":
        return value.new_zeros([*value.shape, 2])[..., 1].copy_(value)
    return value.movedim(1, -1).contiguous().movedim(-1, 1) if value.dim() > 2 else value


class Runner:
    def __init__(self, device, layout="contiguous"):
        self.device, self.layout = device, layout

    def copy(self, value):
        return Copier(self.device)(laid_out(value, self.layout))

    def __call__(self, name, *args, **kwargs):
        result = operator(name)(*self.copy(args), **self.copy(kwargs))
        results = [to_torch(r) if isinstance(r, tenon.Tensor) else r for r in leaves(result)]
        return results if isinstance(result, list | tuple) else results[0]

    def agrees(self, name, *args, expected=None, **kwargs):
        """With PyTorch's float64 results on the CPU, to the precision of the first argument."""
        if expected is None:
            expected = torch_operator(name)(*widened(args), **widened(kwargs))
        actual = leaves(self(name, *args, **kwargs))
        dtype = leaves(args)[0].dtype
        for index, theirs in enumerate(leaves(expected)):
            if theirs is not None and theirs.numel() > 0:
                problem = difference(
                    actual[index], theirs, dtype=dtype if dtype.is_floating_point else None
                )
                assert not problem, f"{name}, result {index}: {problem}"
        return actual

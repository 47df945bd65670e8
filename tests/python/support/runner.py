"""Calling Tenon with PyTorch's CPU tensors as arguments and results."""

import tenon
import torch
from bridge import Copier, is_inexact, leaves, operator, to_torch, torch_operator, widened
from cancellation import rounding_noise
from comparison import difference
from entries import is_elementwise
from trial import by_name, tensors_in

LAYOUTS = ["contiguous", "channels_last", "sliced"]


def laid_out(value, layout):
    """Returns the same values in this layout. A sliced tensor is strided, with an offset of 1."""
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

    def agrees(self, name, *args, expected=None, dtypes=None, **kwargs):
        """Compares with PyTorch's float64 results on the CPU, to the first argument's precision.

        Floating results must have the dtype of the first floating argument, unless `dtypes` lists
        theirs.
        """
        actual = leaves(self(name, *args, **kwargs))
        floats = [t.dtype for t in tensors_in(args) if t.is_floating_point()]
        dtype = floats[0] if floats else None
        given = by_name(name, args, kwargs)

        def compute(arguments):
            return leaves(torch_operator(name)(**arguments))

        exact = compute(widened(given)) if expected is None else leaves(expected)
        for index, theirs in enumerate(exact):
            if theirs is None or theirs.numel() == 0:
                continue
            wanted = (
                dtypes[index] if dtypes else dtype if theirs.is_floating_point() else theirs.dtype
            )
            mine = actual[index]
            assert mine.dtype == wanted, f"{name}, result {index}: {mine.dtype}, not {wanted}"
            options = {"elementwise": True} if is_elementwise(name) else {"dtype": dtype}
            problem = difference(mine, theirs, **options)
            if problem and expected is None and is_inexact(mine.dtype):
                noise = rounding_noise(name, lambda a, i=index: compute(a)[i], given, dtype)
                problem = difference(mine, theirs, noise=noise, **options)
            assert not problem, f"{name}, result {index}: {problem}"
        return actual

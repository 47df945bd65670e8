"""What it means for a result of Tenon's to equal one of PyTorch's."""

import torch
from bridge import DTYPES

# Two units in the last place for the 16-bit floats, which compute in float32 and round once. The
# wider ones leave room for sums taken in another order.
TOLERANCES = {
    torch.float16: 2e-3,
    torch.bfloat16: 1.6e-2,
    torch.float32: 2e-5,
    torch.float64: 1e-11,
}


def difference(actual, expected, *, elementwise=False, dtype=None):
    """A description of the worst difference, or None if all are within the dtype's tolerance.

    An element's error counts against its own size. Where elements come from sums, whose terms may
    cancel, it counts against the largest element too.
    """
    if actual.shape != expected.shape:
        return f"shape {actual.shape}, not {expected.shape}"
    if actual.is_floating_point():
        tolerance = TOLERANCES[dtype or actual.dtype]
        # Rounding first turns what the dtype cannot hold into infinities.
        actual, expected = actual.double(), expected.to(actual.dtype).double()
        sizes = expected.abs().nan_to_num(0, 0, 0)
        floor = 1 if elementwise or sizes.numel() == 0 else max(1, sizes.max().item())
        close = (actual - expected).abs() <= tolerance * (sizes + floor) / 2
        wrong = ~(close | (actual == expected) | (actual.isnan() & expected.isnan()))
    else:
        wrong = actual != expected
    if not wrong.any():
        return None
    first = tuple(wrong.nonzero()[0].tolist())
    count = f"{wrong.sum().item()} of {wrong.numel()}"
    return f"{count} differ; at {first} it is {actual[first].item()}, not {expected[first].item()}"


def assert_close(actual, expected, **options):
    problem = difference(actual, expected, **options)
    assert problem is None, problem


def significant_strides(shape, strides):
    """The stride of a size-1 dimension, and those of an empty tensor, mean nothing."""
    return [
        stride for size, stride in zip(shape, strides, strict=True) if size > 1 and 0 not in shape
    ]


def assert_same_metadata(actual, expected, *, strides=True):
    assert actual.shape == tuple(expected.shape), f"shape {actual.shape}, not {expected.shape}"
    assert actual.dtype == DTYPES[expected.dtype], f"{actual.dtype}, not {expected.dtype}"
    ours, theirs = (significant_strides(t.shape, t.stride()) for t in (actual, expected))
    assert not strides or ours == theirs, f"strides {actual.stride()}, not {expected.stride()}"

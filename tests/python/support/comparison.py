"""What it means for a result of Tenon's to equal one of PyTorch's."""

import torch
from bridge import DTYPES, is_inexact, widened

# The 16-bit floats compute in float32 and round once, so they get two units in the last place. The
# wider ones leave room for sums that are taken in another order.
TOLERANCES = {
    torch.float8_e4m3fn: 0,
    torch.float8_e5m2: 0,
    torch.float16: 2e-3,
    torch.bfloat16: 1.6e-2,
    torch.float32: 2e-5,
    torch.float64: 1e-11,
    torch.complex64: 2e-5,
    torch.complex128: 1e-11,
}


def magnitudes(tensor):
    """Returns the absolute values in float64, with 0 for those that are not finite."""
    return (widened(tensor) if tensor.is_complex() else tensor.double()).abs().nan_to_num(0, 0, 0)


def largest_magnitude(tensors):
    return max((magnitudes(t).max().item() for t in tensors if t.numel() > 0), default=0)


def difference(actual, expected, *, elementwise=False, dtype=None, terms=0, noise=0):
    """Describes the first difference, or returns None if all are within the dtype's tolerance.

    An element's error counts against its own size. Unless `elementwise`, the elements are sums of
    terms as large as the largest of them, so the error counts against that one too. Where every
    element cancels, the caller gives the size of the `terms`, or the `noise` from cancellation.py.
    """
    if actual.shape != expected.shape:
        return f"shape {actual.shape}, not {expected.shape}"
    if is_inexact(actual.dtype):
        tolerance, limits = TOLERANCES[dtype or actual.dtype], torch.finfo(actual.dtype)
        # Rounding first turns what the dtype cannot hold into infinities.
        actual, expected = widened(actual), widened(expected.to(actual.dtype))
        scale = torch.as_tensor(terms, dtype=torch.float64)
        if not elementwise:
            scale = scale.clamp(min=largest_magnitude([expected]))
        subnormal_step = limits.tiny * limits.eps
        bound = (
            tolerance / 2 * magnitudes(expected) + tolerance / 2 * scale + noise + subnormal_step
        )
        close = (actual - expected).abs() <= bound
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
    """Returns the strides that matter, leaving out size-1 dimensions and empty tensors."""
    return [
        stride for size, stride in zip(shape, strides, strict=True) if size > 1 and 0 not in shape
    ]


def assert_same_metadata(actual, expected, *, strides=True):
    assert actual.shape == tuple(expected.shape), f"shape {actual.shape}, not {expected.shape}"
    assert actual.dtype == DTYPES[expected.dtype], f"{actual.dtype}, not {expected.dtype}"
    ours, theirs = (significant_strides(t.shape, t.stride()) for t in (actual, expected))
    assert not strides or ours == theirs, f"strides {actual.stride()}, not {expected.stride()}"

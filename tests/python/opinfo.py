"""Feeding the samples of PyTorch's OpInfo database to both libraries."""

import contextlib
import random
import warnings

from bridge import DTYPES
from shadow import shadowed

with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    from torch.testing._internal.common_methods_invocations import op_db

ENTRIES = {entry.full_name: entry for entry in op_db}


def dtypes_of(entry, device):
    return [dtype for dtype in DTYPES if dtype in entry.supported_dtypes(device)]


def run_samples(entry, device, dtype, limit=None):
    """Compares the samples, or `limit` of them, contiguous and not. Returns the calls compared."""
    samples = list(entry.sample_inputs(device, dtype))
    if limit is not None and len(samples) > limit:
        samples = random.Random(f"{entry.full_name} {dtype}").sample(samples, limit)
    # What the as_strided family reads depends on the storage.
    if not entry.name.startswith("as_strided"):
        samples += [sample.noncontiguous() for sample in samples]
    calls = 0
    for sample in samples:
        # Where PyTorch refuses a call, the shadow has checked that Tenon does too.
        with shadowed() as shadow, contextlib.suppress(RuntimeError, IndexError):
            entry(sample.input, *sample.args, **sample.kwargs)
        calls += shadow.calls
    return calls


def run_error_inputs(entry, device):
    for case in entry.error_inputs(device) if entry.error_inputs_func else ():
        sample = case.sample_input
        with shadowed(), contextlib.suppress(case.error_type):
            entry(sample.input, *sample.args, **sample.kwargs)

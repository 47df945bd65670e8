"""Feeding the samples of PyTorch's OpInfo database to both libraries."""

import contextlib
import math
import warnings

import torch
from bridge import DTYPES, FOR_STORAGE
from shadow import Shadow, shadowed

with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    from torch.testing._internal.common_methods_invocations import op_db

ENTRIES = {entry.full_name: entry for entry in op_db}


def dtypes_of(entry, device):
    """Returns the dtypes that both libraries have, with float32 first if it is among them."""
    dtypes = [dtype for dtype in reversed(DTYPES) if dtype in entry.supported_dtypes(device)]
    dtypes = [dtype for dtype in dtypes if dtype not in FOR_STORAGE]
    # PyTorch answers conj() of a real tensor without calling an operator.
    first = torch.complex64 if entry.name == "conj" else torch.float32
    return sorted(dtypes, key=lambda dtype: dtype != first)


def sliced(items, count, chance):
    """Returns `count` of the items at random, or all of them if `chance` is None."""
    return items if chance is None else chance.sample(items, min(count, len(items)))


def sliced_dtypes(dtypes, count, chance):
    """Returns a random slice of the dtypes that always includes the first."""
    return [dtypes[0], *sliced(dtypes[1:], count - 1, chance)]


def spread(samples):
    """Returns up to a hundred samples, evenly spaced, which no seed changes."""
    return samples[:: math.ceil(len(samples) / 100) or 1]


def run_samples(entry, samples, shadow):
    for sample in samples:
        # Where PyTorch refuses a call, the shadow has checked that Tenon does too.
        with shadowed(shadow), contextlib.suppress(RuntimeError, IndexError):
            entry(sample.input, *sample.args, **sample.kwargs)


def run_error_inputs(entry, device):
    for case in entry.error_inputs(device) if entry.error_inputs_func else ():
        sample = case.sample_input
        with shadowed(Shadow()), contextlib.suppress(case.error_type):
            entry(sample.input, *sample.args, **sample.kwargs)

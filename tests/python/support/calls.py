"""Checking single calls of operators."""

import evidence
import tenon
import torch
from bridge import Copier, to_torch, torch_operator
from comparison import difference
from shadow import Shadow, examine
from trial import Trial, by_name

TORCH_DTYPES = {dtype: getattr(torch, dtype.name) for dtype in tenon.dtype}
ON_THE_HOST = {"lengths", "input_lengths", "target_lengths", "batch_sizes", "high"}


class Caller:
    def __init__(self, device):
        self.device = device

    def __call__(self, name, *args, **kwargs):
        """Checks one call, and returns PyTorch's results."""
        if self.device != "cpu":
            self.alone(name, *args, **kwargs)
            return torch_operator(name)(*args, **kwargs)
        shadow = Shadow(probes=True)
        with torch.inference_mode():
            results = shadow.compare(torch_operator(name), args, kwargs)
        evidence.FOUND |= shadow.evidence
        return results

    def alone(self, name, *args, **kwargs):
        """Checks one call without PyTorch. Returns its results, with zeros for meta tensors."""
        given = by_name(name, args, kwargs)
        if self.device != "cpu":  # A trial leaves Tenon's own tensors where they are.
            given |= {key: Copier()(given[key]) for key in ON_THE_HOST.intersection(given)}
        trial = Trial(name, given, self.device)
        evidence.FOUND |= examine(trial, lambda i, out: difference(out, trial.outcome[i]), True)
        return [self.fetched(result) for result in trial.results]

    def fetched(self, result):
        if not isinstance(result, tenon.Tensor):
            return result
        if result.device == "meta":
            return torch.zeros(result.shape, dtype=TORCH_DTYPES[result.dtype])
        return to_torch(result)

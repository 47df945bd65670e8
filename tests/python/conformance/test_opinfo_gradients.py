"""PyTorch's gradients and second derivatives, in float64, for the samples of OpInfo.

The reference is always PyTorch on the CPU. Without --all, the seed picks a slice of the entries.
"""

import contextlib

import pytest
import torch
from bridge import described
from mirror import Differentiation, Incomparable
from opinfo import ENTRIES, sliced, spread
from test_opinfo import NAMES

# docs/training.md gives the reasons.
WITHOUT_GRADIENTS = {
    *("_segment_reduce.lengths", "_segment_reduce.offsets", "native_group_norm"),
    *("as_strided_scatter", "linalg.norm.subgradients_at_zero", "nn.functional.one_hot"),
    *("normal", "normal.number_mean", "nn.functional.multi_head_attention_forward"),
}
WITHOUT_SECOND_DERIVATIVES = {
    "grid_sampler_2d",
    "grid_sampler_3d",
    "nn.functional.grid_sample",
    "nn.functional.ctc_loss",
}
SLICE_SAMPLES = 6

DIFFERENTIABLE = [
    name
    for name in NAMES
    if name in ENTRIES and ENTRIES[name].supports_autograd and name not in WITHOUT_GRADIENTS
]
TWICE = [
    name
    for name in DIFFERENTIABLE
    if ENTRIES[name].supports_gradgrad and name not in WITHOUT_SECOND_DERIVATIVES
]

pytestmark = pytest.mark.filterwarnings("ignore")


def compare(entry, device, order, chance):
    def function(given, args, kwargs):
        return sample.output_process_fn_grad(entry(given, *args, **kwargs))

    compared = 0
    for dtype in {torch.float64, torch.complex128} & entry.supported_backward_dtypes("cpu"):
        samples = spread(list(entry.sample_inputs("cpu", dtype, requires_grad=True)))
        enough = compared + (len(samples) if chance is None else SLICE_SAMPLES)
        for sample in sliced(samples, len(samples), chance):
            arguments = (sample.input, sample.args, sample.kwargs)
            try:
                with contextlib.suppress(Incomparable):
                    Differentiation(function, arguments, device).compare(order)
                    compared += 1
            except Exception as error:
                raise AssertionError(f"{described(arguments)}: {error}") from error
            if compared == enough:
                break
    assert compared > 0, "no sample was compared"


@pytest.mark.sliced(3)
@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_gradients(name, device, chance):
    compare(ENTRIES[name], device, 1, chance)


@pytest.mark.sliced(6)
@pytest.mark.parametrize("name", TWICE)
def test_second_derivatives(name, device, chance):
    compare(ENTRIES[name], device, 2, chance)


def test_enough_entries_are_compared():
    assert len(DIFFERENTIABLE) >= 450
    assert len(TWICE) >= 300

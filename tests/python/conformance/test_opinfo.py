"""PyTorch's own test cases. Without --all, each entry gets a slice of them that the seed picks."""

import copy
from pathlib import Path

import pytest
from opinfo import ENTRIES, dtypes_of, run_error_inputs, run_samples, sliced, sliced_dtypes, spread
from shadow import EvidenceShadow, Shadow

NAMES = Path(__file__).with_name("opinfo_entries.txt").read_text().split()
SLICE_DTYPES = 3
SLICE_SAMPLES = 6

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.parametrize("name", NAMES)
def test_entry(name, device, chance):
    if name not in ENTRIES:
        pytest.skip("this release of PyTorch has no such entry")
    entry = ENTRIES[name]
    dtypes = dtypes_of(entry, device)
    if not dtypes:
        pytest.skip("PyTorch has no dtype for it on this device")
    first, plain, probing = EvidenceShadow(), Shadow(), Shadow(probes=device == "cpu")
    for dtype in sliced_dtypes(dtypes, SLICE_DTYPES, chance):
        samples = list(entry.sample_inputs(device, dtype))
        if dtype == dtypes[0]:
            run_samples(entry, copy.deepcopy(spread(samples)), first)  # A call may write to them.
        samples = sliced(samples, SLICE_SAMPLES, chance)
        # These are left out, because what the as_strided family reads depends on the storage.
        if not name.startswith("as_strided"):
            run_samples(entry, [sample.noncontiguous() for sample in samples], plain)
        run_samples(entry, samples, probing if dtype == dtypes[0] else plain)
    assert first.evidence or plain.evidence, "no call was compared"
    run_error_inputs(entry, device)

"""PyTorch's own test cases. Without --all, each entry gets a seeded slice of them."""

import random
from pathlib import Path

import pytest
from opinfo import ENTRIES, dtypes_of, run_error_inputs, run_samples

NAMES = Path(__file__).with_name("opinfo_entries.txt").read_text().split()
SLICE_DTYPES = 3
SLICE_SAMPLES = 6

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.parametrize("name", NAMES)
def test_entry(name, device, pytestconfig):
    if name not in ENTRIES:
        pytest.skip("this release of PyTorch has no such entry")
    entry = ENTRIES[name]
    dtypes, limit = dtypes_of(entry, device), None
    if not dtypes:
        pytest.skip("PyTorch has no dtype for it on this device")
    if not pytestconfig.getoption("--all"):
        dtypes = random.Random(name).sample(dtypes, min(SLICE_DTYPES, len(dtypes)))
        limit = SLICE_SAMPLES
    assert sum(run_samples(entry, device, dtype, limit) for dtype in dtypes) > 0
    run_error_inputs(entry, device)

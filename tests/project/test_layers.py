"""Each folder includes only what docs/architecture.md allows it."""

import re

import pytest
from commands import ROOT

NATIVE = {"core", "cuda", "native", "native/portable"}
ALLOWED = {
    "src/core": {"core"},
    "src/cuda": {"core", "cuda"},
    "src/cudnn": {"core", "cuda", "cudnn"},
    "src/native": NATIVE,
    "src/native/portable": {"native/portable"},
    "src/native/cpu": NATIVE | {"native/cpu"},
    "src/native/cuda": NATIVE | {"native/cuda"},
    "src/native/cudnn": NATIVE | {"cudnn"},
    "src/onednn": {"core", "onednn"},
    "src/native/onednn": NATIVE | {"onednn"},
    "src/io": NATIVE,
    "src/program": {"core", "native", "program"},
    **{
        folder: set()
        for folder in (
            "include/tenon",
            "tools",
            "python",
            "bench",
            "examples/classify",
            "examples/plugin",
            "examples/train",
        )
    },
}
# The portable kernels' one door to each compiler.
PRELUDES = {"native/engines/host_prelude.h", "native/cuda/prelude.cuh"}


def test_every_source_folder_has_a_rule():
    folders = {str(path.parent.relative_to(ROOT)) for path in ROOT.glob("src/**/*.cpp")}
    assert folders <= set(ALLOWED)


@pytest.mark.parametrize("folder", ALLOWED)
def test_includes(folder):
    sources = [p for p in (ROOT / folder).iterdir() if p.suffix in (".h", ".cpp", ".cu", ".inc")]
    assert sources
    for source in sources:
        for name in set(re.findall(r'#include "(.*/.*)"', source.read_text())) - PRELUDES:
            assert name.rpartition("/")[0] in ALLOWED[folder], f"{source} includes {name}"

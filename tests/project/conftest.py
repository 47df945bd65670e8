"""Tests of the project as a whole. They use the builds that scripts/test leaves."""

import json
import os

import pytest
from commands import ROOT, library_in, run

VARIANTS = os.environ.get("TENON_VARIANTS", "cpu").split()


@pytest.fixture(scope="session")
def prefixes(tmp_path_factory):
    """Installs each variant, and returns their prefixes."""
    found = {variant: tmp_path_factory.mktemp(variant) for variant in VARIANTS}
    for variant, prefix in found.items():
        run("cmake", "--install", ROOT / "build" / variant, "--prefix", prefix)
    return found


@pytest.fixture(params=["cpu", "cuda", "cudnn"])
def variant(request):
    if request.param not in VARIANTS:
        pytest.skip(f"this machine cannot compile the {request.param} variant")
    return request.param


@pytest.fixture
def prefix(prefixes, variant):
    return prefixes[variant]


@pytest.fixture(params=["cpu", "cuda"])
def device(request, prefix, monkeypatch):
    """Returns each device for each variant, and makes programs load that variant's library."""
    if (
        request.param == "cuda"
        and not json.loads(run(prefix / "bin/tenon", "info", "--json"))["gpus"]
    ):
        pytest.skip("this variant has no GPU here")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(library_in(prefix).parent), prepend=os.pathsep)
    return request.param

"""Tests of the project as a whole. They use the builds that scripts/test leaves."""

import os

import pytest
from commands import ROOT, run

VARIANTS = os.environ.get("TENON_VARIANTS", "cpu").split()


@pytest.fixture(scope="session")
def prefixes(tmp_path_factory):
    """Where each variant is installed."""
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

"""Builds that stay under build/, so that a second run only updates them."""

import shutil
import sys

import pytest
from commands import ROOT, run


def build(name, *options, preset="cpu", targets=("all",)):
    """Configures and builds a folder under build/. Any warning fails the test."""
    folder = ROOT / "build" / name
    run(
        "cmake", "--preset", preset, "-B", folder, f"-DPython_EXECUTABLE={sys.executable}", *options
    )
    assert_no_warnings(run("cmake", "--build", folder, "--target", *targets))
    return folder


def from_conda_forge(name, *packages):
    """Returns a folder under build/ that has these packages."""
    folder = ROOT / "build" / name
    if not folder.exists():
        if not shutil.which("micromamba"):
            pytest.skip(f"micromamba, which fetches {name} from conda-forge, is not installed")
        run("micromamba", "create", "-qy", "-p", folder, "-c", "conda-forge", *packages)
    return folder


def assert_no_warnings(output):
    assert not [line for line in output.splitlines() if "warning:" in line]

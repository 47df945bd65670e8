"""Builds that stay under build/, so that a second run only updates them."""

import sys

from commands import ROOT, run


def build(name, *options, preset="cpu", targets=("all",)):
    """Configures and builds a folder under build/. Any warning fails the test."""
    folder = ROOT / "build" / name
    run(
        "cmake", "--preset", preset, "-B", folder, f"-DPython_EXECUTABLE={sys.executable}", *options
    )
    assert_no_warnings(run("cmake", "--build", folder, "--target", *targets))
    return folder


def assert_no_warnings(output):
    assert not [line for line in output.splitlines() if "warning:" in line]

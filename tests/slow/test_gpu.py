"""Tests that need a whole GPU, or NVIDIA's sanitizer."""

import json

import pytest
from builds import build
from commands import ROOT, run

# These make CUDA calls fail on purpose, start processes, or are too large for the sanitizer.
UNSANITIZED = "*OutOfMemory*:*Forked*:*Static*:*AKill*:*32768*:*ComeAndGo*:Memory.*"


@pytest.fixture(scope="module")
def programs():
    variant = run(ROOT / "scripts/variants").split()[-1]
    folder = build(variant, "-DTENON_BUILD_TESTS=ON", preset=variant) / "bin"
    if not json.loads(run(folder / "tenon", "info", "--json"))["gpus"]:
        pytest.skip("there is no GPU")
    return folder


@pytest.mark.parametrize("tool", ["memcheck", "racecheck"])
def test_under_compute_sanitizer(programs, tool):
    sanitizer = ["compute-sanitizer", f"--tool={tool}", "--error-exitcode=1"]
    left_out = f"*/cpu:{UNSANITIZED}"
    if tool == "racecheck":
        sanitizer += ["--kernel-name", "kns=tenon"]  # The vendors' products would take hours.
        left_out += ":*OneProgram*"  # It loses track of graphs that threads record at once.
    # One test runs apart, since after all the others racecheck takes minutes over its many waits.
    for chosen in (f"-{left_out}:*SharedWeights*", "*SharedWeights*/cuda"):
        run(*sanitizer, programs / "tenon-tests", f"--gtest_filter={chosen}")


def test_random_calls(programs):
    run(programs / "tenon-random-calls", "--device", "cuda", "--jobs", "12")


def test_a_full_gpu(programs):
    chosen = "--gtest_also_run_disabled_tests", "--gtest_filter=*AFullGpu*"
    assert "1 test." in run(programs / "tenon-tests", *chosen)

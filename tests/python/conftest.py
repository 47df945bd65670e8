import collections
import ctypes
import itertools
import os
import random
import subprocess

import evidence
import pytest
import tenon
import torch
from bridge import FLOATS
from entries import ROOT
from runner import LAYOUTS, Runner

# This must come first, because importing OpInfo locks these flags.
torch.backends.cudnn.allow_tf32 = False

# Highway numbers its targets by bits, the best first.
BETTER_TARGETS = {"avx2": (1 << 9) - 1, "baseline": (1 << 60) - 1}


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="run every sample, dtype and model")
    parser.addoption(
        "--seed",
        type=int,
        default=os.environ.get("TENON_TEST_SEED"),
        help="repeat a run's random choices; the default is TENON_TEST_SEED, or else the commit's",
    )
    parser.addoption(
        "--every-operator",
        action="store_true",
        help="fail if the tests that ran left an overload or a tag unchecked",
    )
    parser.addoption("--cpu-target", choices=BETTER_TARGETS, help="keep Highway to this target")
    parser.addoption("--no-onednn", action="store_true", help="use the native kernels and BLAS")
    parser.addoption("--modules", type=int, default=20, help="run this many random modules")
    parser.addoption("--first-module", type=int, help="the seed of the first random module")


def seed_of_commit():
    """Returns 0 for sources that are not in a Git checkout."""
    if not (ROOT / ".git").exists():
        return 0
    return int(subprocess.check_output(["git", "-C", ROOT, "rev-parse", "HEAD"])[:8], 16)


def pytest_configure(config):
    if config.option.seed is None:
        config.option.seed = seed_of_commit()
    if target := config.getoption("--cpu-target"):
        disable_targets = ctypes.CDLL("libhwy.so.1")._ZN3hwy14DisableTargetsEl
        disable_targets(ctypes.c_int64(BETTER_TARGETS[target]))
    tenon.global_context().onednn_enabled = not config.getoption("--no-onednn")


def drop_other_slices(config, items):
    """Keeps every n-th case of a test that is marked sliced(n), from where the seed says."""
    turns, dropped = collections.defaultdict(itertools.count), set()
    for item in items:
        if config.getoption("--cpu-target") and hasattr(item, "callspec"):
            item.add_marker(pytest.mark.sliced(3))  # The best target has run every case.
        if marker := item.get_closest_marker("sliced"):
            turn = next(turns[item.function, item.callspec.params.get("device")])
            is_named = any(item.name in argument for argument in config.args)
            if (turn + config.option.seed) % marker.args[0] and not is_named:
                dropped.add(item)
    config.hook.pytest_deselected(items=list(dropped))
    items[:] = [item for item in items if item not in dropped]


@pytest.hookimpl(tryfirst=True)  # This must run before -m selects tests by marker.
def pytest_collection_modifyitems(config, items):
    if not config.option.all:
        drop_other_slices(config, items)
    for item in items:
        if item.get_closest_marker("cudnn"):
            item.add_marker(pytest.mark.gpu)
            if not tenon.has_cudnn():
                item.add_marker(pytest.mark.skip(reason="this variant has no cuDNN"))
        if item.get_closest_marker("cusparselt"):
            item.add_marker(pytest.mark.gpu)
            if not tenon.has_cusparselt():
                item.add_marker(pytest.mark.skip(reason="this variant has no cuSPARSELt"))
    if not tenon.cuda_is_available():
        reason = "there is no GPU" if tenon.has_cuda() else "this variant has no CUDA"
        for item in items:
            if item.get_closest_marker("gpu"):
                item.add_marker(pytest.mark.skip(reason=reason))


def pytest_sessionfinish(session):
    config = session.config
    if hasattr(config, "workeroutput"):  # This is a worker of pytest-xdist.
        config.workeroutput["evidence"] = list(evidence.FOUND)
    elif config.option.every_operator and evidence.missing():
        session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node):
    evidence.FOUND.update(getattr(node, "workeroutput", {}).get("evidence", ()))


def pytest_terminal_summary(terminalreporter, config):
    terminalreporter.line(f"Repeat this run with --seed {config.option.seed}")
    for lacking in evidence.missing() if config.option.every_operator else ():
        terminalreporter.line(
            f"FAILED: no test makes {lacking}; add one to test_other_calls.py", red=True
        )


@pytest.fixture(scope="session")
def seed(pytestconfig):
    """Returns an integer that changes with each commit."""
    return pytestconfig.option.seed


@pytest.fixture
def chance(request, seed):
    """Returns the generator that picks this test's slice of OpInfo, or None with --all."""
    return None if request.config.option.all else random.Random(f"{seed} {request.node.name}")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    return request.param


@pytest.fixture(params=LAYOUTS)
def run(device, request):
    return Runner(device, request.param)


@pytest.fixture(params=LAYOUTS)
def on_gpu(request):
    return Runner("cuda", request.param)


@pytest.fixture(params=FLOATS, ids=lambda dtype: str(dtype).removeprefix("torch."))
def dtype(request):
    return request.param


@pytest.fixture(autouse=True)
def exact_and_repeatable():
    context = tenon.global_context()
    context.cudnn_allow_tf32 = context.cudnn_benchmark = context.deterministic = False
    torch.set_num_threads(1)
    torch.manual_seed(0)
    tenon.manual_seed(0)

import ctypes
import random

import evidence
import pytest
import tenon
import torch
from bridge import FLOATS
from runner import LAYOUTS, Runner

# This must come first, because importing OpInfo locks these flags.
torch.backends.cudnn.allow_tf32 = False

# Highway numbers its targets by bits, the best first.
BETTER_TARGETS = {"avx2": (1 << 9) - 1, "baseline": (1 << 60) - 1}


def pytest_addoption(parser):
    parser.addoption(
        "--every-operator",
        action="store_true",
        help="fail if the tests that ran left an overload or a tag unchecked",
    )
    parser.addoption("--cpu-target", choices=BETTER_TARGETS, help="keep Highway to this target")
    parser.addoption("--no-onednn", action="store_true", help="use the native kernels and BLAS")


def pytest_configure(config):
    if target := config.getoption("--cpu-target"):
        disable_targets = ctypes.CDLL("libhwy.so.1")._ZN3hwy14DisableTargetsEl
        disable_targets(ctypes.c_int64(BETTER_TARGETS[target]))
    tenon.global_context().onednn_enabled = not config.getoption("--no-onednn")


@pytest.hookimpl(tryfirst=True)  # The markers must be there before tests are selected by them.
def pytest_collection_modifyitems(config, items):
    for item in items:
        if config.getoption("--cpu-target") and hasattr(item, "callspec"):
            item.add_marker(pytest.mark.sliced(4))  # The best target has had its own run.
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
    for lacking in evidence.missing() if config.option.every_operator else ():
        terminalreporter.line(
            f"FAILED: no test makes {lacking}; add one to test_other_calls.py", red=True
        )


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

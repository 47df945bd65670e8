import ctypes

import pytest
import tenon
import torch
from bridge import FLOATS
from runner import LAYOUTS, Runner

# Now, because importing OpInfo locks these flags.
torch.backends.cudnn.allow_tf32 = False

# Highway numbers its targets by bits, the best first.
BETTER_TARGETS = {"avx2": (1 << 9) - 1, "baseline": (1 << 60) - 1}


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="run every OpInfo sample and dtype")
    parser.addoption("--cpu-target", choices=BETTER_TARGETS, help="keep Highway to this target")
    parser.addoption("--no-onednn", action="store_true", help="use the native kernels and BLAS")
    parser.addoption("--modules", type=int, default=30, help="run this many random modules")
    parser.addoption("--first-module", type=int, help="the seed of the first random module")


def pytest_configure(config):
    if target := config.getoption("--cpu-target"):
        disable_targets = ctypes.CDLL("libhwy.so.1")._ZN3hwy14DisableTargetsEl
        disable_targets(ctypes.c_int64(BETTER_TARGETS[target]))
    tenon.global_context().onednn_enabled = not config.getoption("--no-onednn")


@pytest.hookimpl(tryfirst=True)  # Before -m selects.
def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("cudnn"):
            item.add_marker(pytest.mark.gpu)
            if not tenon.has_cudnn():
                item.add_marker(pytest.mark.skip(reason="this variant has no cuDNN"))
    if not tenon.cuda_is_available():
        reason = "there is no GPU" if tenon.has_cuda() else "this variant has no CUDA"
        for item in items:
            if item.get_closest_marker("gpu"):
                item.add_marker(pytest.mark.skip(reason=reason))


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    return request.param


@pytest.fixture(params=LAYOUTS)
def run(device, request):
    return Runner(device, request.param)


@pytest.fixture(scope="session")
def seed():  # TEMP
    return 0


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

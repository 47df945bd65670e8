import pytest
import tenon
import torch

# Now, because importing OpInfo locks these flags.
torch.backends.cudnn.allow_tf32 = False


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="run every OpInfo sample and dtype")


def pytest_collection_modifyitems(items):
    if not tenon.cuda_is_available():
        reason = "there is no GPU" if tenon.has_cuda() else "this variant has no CUDA"
        for item in items:
            if item.get_closest_marker("gpu"):
                item.add_marker(pytest.mark.skip(reason=reason))


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    return request.param


@pytest.fixture(autouse=True)
def exact_and_repeatable():
    tenon.global_context().cudnn_allow_tf32 = False
    torch.set_num_threads(1)
    torch.manual_seed(0)
    tenon.manual_seed(0)

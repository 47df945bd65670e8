"""torch.compile(backend="tenon"), against eager PyTorch."""

import copy
import gc
import weakref

import pytest
import torch
from exported import Function, error_of, in_pytorch, varied
from model_zoo import MODELS, build
from random_modules import EXAMPLE_SIZES, generate
from tenon.backend import segment
from torch import nn
from torch.utils._pytree import tree_map_only

both_modes = pytest.mark.parametrize("frozen", [False, True], ids=["live", "frozen"])


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch._dynamo.reset()
    with torch.no_grad():
        yield


@pytest.fixture
def loads(monkeypatch):
    """Returns a list that gains the subgraph of each program that the back end loads."""
    parts, load = [], segment._load

    def record(part, *rest):
        parts.append(part)
        return load(part, *rest)

    monkeypatch.setattr(segment, "_load", record)
    return parts


def compiled(model, frozen=False, **settings):
    options = {"freeze_weights": frozen, "report": True}
    return torch.compile(model, backend="tenon", options=options, **settings)


def on(device, values):
    return tree_map_only(torch.Tensor, lambda x: x.to(device), values)


def assert_same(ours, theirs, *inputs):
    actual, expected = ours(*copy.deepcopy(inputs)), theirs(*copy.deepcopy(inputs))
    torch.testing.assert_close(actual, expected, rtol=1e-4, atol=1e-5, equal_nan=True)


def small_network():
    layers = nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.Flatten(), nn.Linear(16, 5)
    return nn.Sequential(*layers).eval()


@pytest.mark.sliced(11)
@both_modes
@pytest.mark.parametrize("name", sorted(MODELS.keys() - {"lstm", "gru"}))  # Dynamo skips these.
def test_a_model_with_changing_shapes(name, frozen, device, loads, capsys):
    module = build(name).to(device)
    ours = compiled(module, frozen)
    for call, sizes in enumerate([(2, 12), (3, 17), (3, 17), (3, 17), (4, 9)]):
        inputs = on(device, varied(MODELS[name].inputs(*sizes), call))
        for actual, expected in zip(
            in_pytorch(ours, inputs), in_pytorch(module, inputs), strict=True
        ):
            assert error_of(actual, expected) < 1e-4
            assert actual.dtype == expected.dtype
    assert loads
    assert "Tenon lacks" not in capsys.readouterr().err


@pytest.mark.filterwarnings("ignore")
@pytest.mark.sliced(20)
@pytest.mark.parametrize("index", range(160))
def test_a_random_module(index, seed):
    """The reference is AOTAutograd's own graph in PyTorch, since tracing refuses some modules."""
    source = generate(seed + index)
    source.dtype = torch.float64

    def outcomes(backend):
        torch._dynamo.reset()
        module = torch.compile(source.build(torch.cond), backend=backend)
        for call, sizes in enumerate([EXAMPLE_SIZES] * 2 + [(2, 7)] * source.dynamic):
            inputs = source.inputs(sizes, torch.Generator().manual_seed(call), None)
            yield [value.clone() for value in (*module(*inputs), *inputs)]

    try:
        expected = list(outcomes("aot_eager"))
    except Exception as error:
        pytest.skip(f"PyTorch cannot compile this module: {type(error).__name__}")
    tolerance = 1e-4 if source.passes_through_float32 else 1e-9
    torch.testing.assert_close(
        list(outcomes("tenon")),
        expected,
        rtol=tolerance,
        atol=tolerance,
        msg=lambda text: f"{text}\n{source.source}",
    )


@torch.library.custom_op("tenon_tests::reverse", mutates_args=())
def reverse(x: torch.Tensor) -> torch.Tensor:
    return x.flip(-1)


reverse.register_fake(torch.empty_like)


@both_modes
def test_a_graph_break_and_an_unknown_operator(frozen, device, loads, capsys):
    def body(self, x):
        x = self.first(x).relu()
        torch._dynamo.graph_break()
        return self.second(reverse(x.tanh())) + x

    module = Function(body, first=nn.Linear(4, 4), second=nn.Linear(4, 4)).to(device)
    assert_same(compiled(module, frozen), module, torch.randn(3, 4, device=device))
    assert len(loads) == 3
    report = capsys.readouterr().err
    assert "PyTorch runs tenon_tests.reverse.default (1 call), because Tenon lacks it" in report


def test_it_is_silent_unless_asked(capfd):
    x = torch.randn(3)
    assert_same(torch.compile(reverse, backend="tenon", mode="reduce-overhead"), reverse, x)
    assert capfd.readouterr() == ("", "")


def replace_data(module):
    module[4].weight.data = torch.randn_like(module[4].weight)


def replace_parameter(module):
    module[0].weight = nn.Parameter(torch.randn_like(module[0].weight))


CHANGES = {
    "in place": lambda module: module[0].weight.mul_(2),
    "a buffer": lambda module: module[1].running_mean.add_(1),
    "a state dict": lambda module: module.load_state_dict(small_network().state_dict()),
    "new data": replace_data,
    "a new parameter": replace_parameter,
}


@both_modes
def test_it_sees_weights_that_change(frozen, device, loads):
    module, x = small_network().to(device), torch.randn(2, 3, 4, 4, device=device)
    ours = compiled(module, frozen)
    for change in [lambda _: None, *CHANGES.values()]:
        change(module)
        for _ in range(3):
            assert_same(ours, module, x)
    assert len(loads) == (1 + len(CHANGES) if frozen else 1)


def test_a_large_images_batch_norm_follows_its_live_statistics(device):
    """From a million elements on, each call folds the norm into the convolution's weight."""
    model = nn.Sequential(nn.Conv2d(3, 16, 1), nn.BatchNorm2d(16), nn.ReLU()).eval().to(device)
    ours, images = compiled(model), torch.randn(2, 3, 192, 192, device=device)
    for _ in range(4):
        assert_same(ours, model, images)
        for tensor in (*model.parameters(), model[1].running_mean, model[1].running_var):
            tensor.data.uniform_(0.5, 2)


def test_live_weights_need_no_version_counter(device):
    module, x = small_network().to(device), torch.randn(2, 3, 4, 4, device=device)
    ours = compiled(module)
    for _ in range(4):
        assert_same(ours, module, x)
        module[0].weight.data.add_(1)
        module[4].weight.data.mul_(0.5)
        module.train()(x)
        module.eval()


@both_modes
def test_modules_that_share_a_graph_keep_their_own_weights(frozen, device):
    modules = [small_network().to(device) for _ in range(3)]
    pairs = [(compiled(module, frozen), module) for module in modules]
    for pair in pairs * 3:
        assert_same(*pair, torch.randn(2, 3, 4, 4, device=device))


@both_modes
def test_it_keeps_no_weight_alive(frozen):
    module = small_network()
    ours = compiled(module, frozen)
    ours(torch.randn(2, 3, 4, 4))
    storage = weakref.ref(module[4].weight.untyped_storage())
    replace_data(module)
    gc.collect()
    assert storage() is None


@both_modes
def test_it_writes_inputs_and_buffers(frozen, device):
    def body(self, x, at):
        self.cache.index_copy_(0, at, self.layer(x))
        self.calls += 1
        x.mul_(2)
        return self.cache.sum(0) * self.calls

    parts = {"cache": torch.zeros(6, 4), "calls": torch.zeros([]), "layer": nn.Linear(4, 4)}
    theirs = Function(body, **parts).to(device)
    module = copy.deepcopy(theirs)
    ours = compiled(module, frozen)
    for step in range(5):
        x, at = torch.randn(1, 4, device=device), torch.tensor([step], device=device)
        written = x.clone()
        torch.testing.assert_close(ours(written, at), theirs(x, at))
        torch.testing.assert_close((written, module.state_dict()), (x, theirs.state_dict()))


def test_results_share_memory_as_in_pytorch(device):
    def function(x):
        y = x.t() + 1
        return x[1], y, y[0], y.clone(), x + 0

    x = torch.randn(3, 4, device=device)
    ours = compiled(function)
    actual, expected = ours(x), function(x)
    ours(x * 2)  # A later call must not overwrite earlier results.
    torch.testing.assert_close(actual, expected, check_stride=True)
    owners = [value.untyped_storage().data_ptr() for value in (x, *actual)]
    assert [owners.index(owner) for owner in owners] == [0, 0, 2, 2, 4, 5]


def test_inputs_that_overlap(device):
    def function(a, b):
        a.add_(1)
        return a * b

    def call(function):
        base = torch.arange(6.0, device=device)
        return function(base[:4], base[2:]), base

    torch.testing.assert_close(call(compiled(function)), call(function))


def test_random_numbers_are_pytorchs(device):
    def function(x):
        return nn.functional.dropout(x.sin(), 0.5) + torch.rand_like(x)

    x, results = torch.randn(50, device=device), []
    for variant in (compiled(function), function):
        torch.manual_seed(1)
        results.append([variant(x), variant(x)])
    torch.testing.assert_close(*results)


FUNCTIONS = {
    "sizes from data": lambda x: (x + 1)[x > 0].cumsum(0) * 2,
    "an item": lambda x: x * (x > 0).sum().item(),
    "a constant": lambda x: x + torch.tensor([1.0, 2, 3, 4], device=x.device),
    "a conjugate": lambda x: (torch.fft.fft(x).conj() * 2j).imag,
    "a branch": lambda x: torch.cond(x.sum() > 0, torch.sin, torch.cos, (x * 2,)) + 1,
    "arithmetic on sizes": lambda x: (x.flatten()[: len(x) // 2 + 1] / len(x), len(x) * 3),
    "a scale from a size": lambda x: x * x.shape[0] ** -0.5,
    "a view of the storage": lambda x: x[1:].as_strided([2, 2], [1, 2], 1) + 1,
    "no elements": lambda x: (x[:0] * 2).sum(0),
    "a CPU scalar": lambda x: x * torch.tensor(3.0).exp(),
    "several results": lambda x: (x.max(1).indices, *(x * 2).split(2, 1), x.sort(0).values),
    "infinities": lambda x: x.masked_fill(x > 0, float("-inf")).clamp(max=float("inf")),
    "gaps": lambda x: torch.empty_strided([2, 2], [8, 2], device=x.device).copy_(x[:2, :2]) + 1,
    "a sparse tensor": lambda x: (x.relu().to_sparse() * 2).to_dense() + 1,
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function(name, device):
    ours = compiled(FUNCTIONS[name])
    captures = {"capture_dynamic_output_shape_ops": True, "capture_scalar_outputs": True}
    with torch._dynamo.config.patch(captures):
        for rows in (3, 5, 7):
            assert_same(ours, FUNCTIONS[name], torch.randn(rows, 4, device=device))
        assert_same(ours, FUNCTIONS[name], torch.randn(4, 6, device=device).t())


@pytest.mark.parametrize("mode", ["nearest", "nearest-exact", "linear", "bilinear", "bicubic"])
@pytest.mark.parametrize("target", [{"scale_factor": 1.7}, {"size": 9}], ids=["factor", "size"])
def test_an_interpolation_stays_one_operator(mode, target, device, loads):
    def function(x):
        return nn.functional.interpolate(x, mode=mode, **target)

    ours = compiled(function, dynamic=True)
    for side in (5, 6, 11):
        sizes = [2, 3, side] + [side + 2] * (mode != "linear")
        assert_same(ours, function, torch.randn(sizes, device=device))
    [part] = loads
    assert len([node for node in part.nodes if torch.is_tensor(node.meta["val"])]) == 1


def test_numbers_that_change(device):
    def function(x, count, scale):
        return x[:count] * scale + count

    ours = compiled(function)
    for count, scale in [(2, 0.5), (3, 1.5), (4, -2.0), (5, 0.25)]:
        assert_same(ours, function, torch.randn(8, device=device), count, scale)


def test_one_program_serves_all_sizes(device, loads):
    module = nn.Sequential(nn.Linear(4, 8), nn.GELU(), nn.Flatten(0)).to(device)
    ours = compiled(module, dynamic=True)
    for rows in (2, 3, 50, 9):
        assert_same(ours, module, torch.randn(rows, 4, device=device))
    assert len(loads) == 1


@both_modes
def test_autocast_and_inference_mode(frozen, device):
    with torch.inference_mode():
        module, x = small_network().to(device), torch.randn(8, 3, 4, 4, device=device)
        exact = module(x)
        with torch.autocast(device, torch.bfloat16):
            ours, theirs = compiled(module, frozen)(x), module(x)
    assert ours.dtype == torch.bfloat16
    assert error_of(ours, exact) <= 2 * error_of(theirs, exact)


def test_gradients_are_left_to_pytorch(loads):
    module, x = nn.Linear(4, 2), torch.randn(3, 4)
    with torch.enable_grad():
        with pytest.warns(UserWarning, match="torch.no_grad"):
            ours = compiled(module)(x).square().sum()
        losses = ours, module(x).square().sum()
        torch.testing.assert_close(*(torch.autograd.grad(loss, module.weight) for loss in losses))
    assert not loads


def test_a_bad_index_is_an_error():
    ours = compiled(lambda table, ids: nn.functional.embedding(ids, table) + 1)
    with pytest.raises(RuntimeError, match="expected indices within a dimension of size 4"):
        ours(torch.randn(4, 2), torch.tensor([1, 4]))


def test_an_unknown_option_is_named():
    with pytest.raises(Exception, match="no option fast; it has freeze_weights and report"):
        torch.compile(torch.sin, backend="tenon", options={"fast": True})(torch.ones(1))


@pytest.mark.gpu
def test_it_runs_on_the_current_stream():
    module = nn.Linear(1024, 1024).cuda()
    ours = compiled(module)
    with torch.cuda.stream(torch.cuda.Stream()):
        for value in range(5):
            x = torch.zeros(64, 1024, device="cuda")
            torch.cuda._sleep(200_000_000)  # A program on another stream would read the zeros.
            x += value
            assert error_of(ours(x), module(x)) < 1e-4

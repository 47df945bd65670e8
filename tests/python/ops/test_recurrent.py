"""Recurrent layers, against PyTorch's in float64."""

import pytest
import tenon
import torch
from bridge import Copier, leaves, operator, to_torch, torch_operator, widened
from comparison import assert_close
from runner import Runner
from tenon import ops

MODES = {"rnn_relu": 0, "rnn_tanh": 1, "lstm": 2, "gru": 3}
LENGTHS = torch.tensor([7, 7, 4, 2, 1])
FORMS = {
    "plain": {},
    "deep": {"layers": 3, "bidirectional": True, "batch_first": True},
    "unbiased": {"layers": 2, "biased": False},
    "packed": {"layers": 2, "bidirectional": True, "packed": True},
}
PROJECTED = {
    "projected": {"layers": 2, "bidirectional": True, "projected": 8},
    "projected and packed": {"biased": False, "packed": True, "projected": 5},
}
CASES = [pytest.param(n, f, id=f"{n} {label}") for n in MODES for label, f in FORMS.items()]
CASES += [pytest.param("lstm", form, id=label) for label, form in PROJECTED.items()]


class Network:
    def __init__(
        self,
        name,
        dtype,
        layers=1,
        bidirectional=False,
        batch_first=False,
        biased=True,
        packed=False,
        projected=0,
    ):
        self.name, self.layers, self.biased, self.projected = name, layers, biased, projected
        self.bidirectional, self.batch_first = bidirectional, batch_first
        kind = {"lstm": torch.nn.LSTM, "gru": torch.nn.GRU}.get(name, torch.nn.RNN)
        extra = {"proj_size": projected} if projected else {}
        module = kind(10, 16, layers, bias=biased, bidirectional=bidirectional, **extra)
        self.weights = [weight.detach().to(dtype) for weight in module.parameters()]
        self.input, self.batch_sizes = torch.randn(7, 5, 10).to(dtype), None
        if packed:
            self.input, self.batch_sizes = torch._pack_padded_sequence(self.input, LENGTHS, False)
        elif batch_first:
            self.input = self.input.transpose(0, 1).contiguous()
        sizes = [projected or 16, 16][: 2 if name == "lstm" else 1]
        self.states = [
            torch.randn(layers * (1 + bidirectional), 5, size).to(dtype) for size in sizes
        ]

    def call(self, find, input, states, weights, batch_sizes, dropout=0.0):
        hx = states if self.name == "lstm" else states[0]
        rest = hx, weights, self.biased, self.layers, dropout, True, self.bidirectional
        if batch_sizes is None:
            return find(f"{self.name}.input")(input, *rest, self.batch_first)
        return find(f"{self.name}.data")(input, batch_sizes, *rest)

    def exact(self, *tensors):
        given = tensors or widened([self.input, self.states, self.weights])
        return self.call(torch_operator, *given, self.batch_sizes)

    def ours(self, run, weights=None, dropout=0.0):
        tensors = *run.copy([self.input, self.states]), weights or run.copy(self.weights)
        results = self.call(operator, *tensors, Copier()(self.batch_sizes), dropout)
        return [to_torch(result) for result in results]

    def cudnn(self, run, gradients, dropout=0.0, state=None):
        """Returns the results, and then the gradients for the input, the states and the weights."""
        input, (hx, *cx), weights = run.copy([self.input, self.states, self.weights])
        cx, per_unit = cx[0] if cx else None, len(weights) // hx.shape[0]
        sizes = [] if self.batch_sizes is None else self.batch_sizes.tolist()
        layers = MODES[self.name], 16, self.projected, self.layers, self.batch_first
        options = *layers, dropout, True, self.bidirectional, sizes, state
        *results, reserve, packed = ops._cudnn_rnn.default(
            input, weights, per_unit, None, hx, cx, *options
        )
        given = [*run.copy(gradients), None][:3]
        *found, for_weights = ops._cudnn_rnn_backward.default(
            input,
            weights,
            per_unit,
            packed,
            hx,
            cx,
            results[0],
            *given,
            *options,
            reserve,
            [True] * 4,
        )
        count = 1 + len(self.states)
        return [to_torch(t) for t in [*results[:count], *found[:count], *for_weights]]


def check(actual, expected, terms=0):
    for ours, theirs in zip(actual, expected, strict=True):
        assert_close(ours, theirs.detach(), terms=terms)


def rounded_terms(network, device):
    """cuDNN rounds each step's gates to 16 bits. They are sums as large as a typical input."""
    is_rounded = device == "cuda" and network.input.itemsize == 2
    return network.input.double().std() if is_rounded else 0


@pytest.mark.parametrize(("name", "form"), CASES)
def test_layers(run, dtype, name, form):
    network = Network(name, dtype, **form)
    check(network.ours(run), network.exact(), rounded_terms(network, run.device))


@pytest.mark.cudnn
@pytest.mark.parametrize(("name", "form"), CASES)
def test_gradients(dtype, name, form):
    network = Network(name, dtype, **form)
    wide = widened([network.input, network.states, network.weights])
    sources = [tensor.requires_grad_() for tensor in leaves(wide)]
    results = network.exact(*wide)
    gradients = [torch.randn(result.shape).to(dtype) for result in results]
    expected = [*results, *torch.autograd.grad(results, sources, widened(gradients))]
    found = network.cudnn(Runner("cuda"), gradients)
    # A bias's gradient is a sum whose terms are as large as those of the weights' gradients.
    for tensors in (found, expected):
        first = len(tensors) - len(network.weights)
        tensors[first:] = [torch.cat([tensor.flatten() for tensor in tensors[first:]])]
    if name == "rnn_relu" and dtype.itemsize == 2:
        expected = results  # Rounding moves a value across ReLU's kink, where the gradient jumps.
    check(found[: len(expected)], expected, rounded_terms(network, "cuda"))


@pytest.mark.cudnn
def test_cudnn_drops_the_same_values_in_both_passes():
    network, run = Network("lstm", torch.float64, layers=2), Runner("cuda")
    gradients = [torch.randn_like(result) for result in network.exact()]

    def compute():
        state = ops._cudnn_init_dropout_state.default(
            0.5, True, 3, dtype=tenon.uint8, device="cuda"
        )
        found = network.cudnn(run, gradients, 0.5, state)
        return sum((r * g).sum() for r, g in zip(found, gradients, strict=False)), found

    before, found = compute()
    assert not torch.allclose(found[0], network.exact()[0])
    step = 1e-7 * torch.randn_like(network.input)
    network.input += step
    assert compute()[0] - before == pytest.approx((found[3] * step).sum(), rel=1e-4)


@pytest.mark.cudnn
@pytest.mark.parametrize("biased", [False, True])
def test_flattened_weights_are_used_where_they_lie(biased):
    network, run = Network("lstm", torch.float32, 2, True, biased=biased), Runner("cuda")
    weights, per_unit = run.copy(network.weights), 4 if biased else 2
    buffer = ops._cudnn_rnn_flatten_weight.default(weights, per_unit, 10, 2, 16, 0, 2, False, True)
    assert all(weight.is_alias_of(buffer) for weight in weights)
    check(network.ours(run, weights), network.exact())
    input, states = run.copy([network.input, network.states])
    options = 2, 16, 0, 2, False, 0.0, False, True, [], None
    assert ops._cudnn_rnn.default(input, weights, per_unit, None, *states, *options)[4].is_alias_of(
        buffer
    )


def test_dropout_acts_between_layers(device):
    network, run = Network("gru", torch.float32, layers=2), Runner(device)
    dropped = network.ours(run, dropout=1.0)
    network.weights[4].zero_()
    check(dropped, network.exact())
    tenon.manual_seed(5)
    network = Network("gru", torch.float32, layers=2)
    first, second = (network.ours(run, dropout=0.5)[0] for _ in range(2))
    tenon.manual_seed(5)
    assert first.equal(network.ours(run, dropout=0.5)[0]) and not first.equal(second)


@pytest.mark.parametrize("biased", [False, True])
@pytest.mark.parametrize("name", MODES)
def test_cells(run, dtype, name, biased):
    network = Network(name, dtype, biased=biased)
    states = [state[0] for state in network.states]
    run.agrees(
        f"{name}_cell", network.input[0], states if name == "lstm" else states[0], *network.weights
    )


def test_the_reset_gate_scales_the_hidden_bias(run):
    zeros = torch.zeros
    h = run(
        "gru_cell",
        zeros(1, 1),
        zeros(1, 1),
        zeros(3, 1),
        zeros(3, 1),
        zeros(3),
        torch.tensor([0.0, 0, 2]),
    )
    assert h.item() == pytest.approx(0.380797, abs=1e-6)


def test_states_that_are_slices(device):
    network = Network("lstm", torch.float32, layers=2)
    network.states = [torch.randn(2, 9, 16)[:, :5] for _ in range(2)]
    check(network.ours(Runner(device)), network.exact())


@pytest.mark.parametrize("batch_first", [False, True])
def test_packing(device, batch_first):
    padded = torch.randn((5, 8, 3, 2) if batch_first else (8, 5, 3, 2))
    data, sizes = torch._pack_padded_sequence(padded, LENGTHS, batch_first)
    here, host = Copier(device), Copier()
    packed = ops._pack_padded_sequence.default(here(padded), host(LENGTHS), batch_first)
    check(map(to_torch, packed), [data, sizes])
    check(
        map(to_torch, ops._pad_packed_sequence.default(*packed, batch_first, -1, 9)),
        torch._pad_packed_sequence(data, sizes, batch_first, -1, 9),
    )
    gradient = ops._pack_padded_sequence_backward.default(
        packed[0], padded.shape, packed[1], batch_first
    )
    assert to_torch(gradient).equal(
        torch.ops.aten._pack_padded_sequence_backward(data, padded.shape, sizes, batch_first)
    )


def test_wrong_arguments_are_named():
    for change, message in [
        (lambda network: network.weights.pop(), "4 weights for each of 1 layers"),
        (lambda network: network.weights.reverse(), "w_ih of shape"),
        (lambda network: network.states[1].resize_(1, 4, 16), "the cell state of shape"),
        (lambda network: network.batch_sizes[0].add_(1), "add up to the 21"),
        (lambda network: network.batch_sizes[-1].add_(1), "never grow"),
    ]:
        network = Network("lstm", torch.float32, packed=True)
        change(network)
        with pytest.raises(tenon.Error, match=message):
            network.ours(Runner("cpu"))

"""The CTC loss and its gradient, against PyTorch's in float64."""

import pytest
import tenon
import torch
from bridge import computed_in
from comparison import assert_close
from runner import Runner


def draw(dtype, frames, lengths, joined):
    log_probs = torch.randn(max(frames), len(frames), 6).log_softmax(2).to(dtype)
    targets = torch.randint(1, 6, (len(frames), max(lengths) + 1), dtype=torch.int32)
    targets[-1] = 2
    if joined:
        targets = torch.cat([row[:length] for row, length in zip(targets, lengths, strict=True)])
    return log_probs, targets, frames, lengths


def exact(log_probs, targets, frames, lengths, zero_infinity):
    wide = log_probs.double().requires_grad_()
    losses = torch._ctc_loss(wide, targets, frames, lengths, 0, zero_infinity)[0]
    return losses.detach(), torch.autograd.grad(losses.sum(), wide)[0]


# Each case lists the samples' input lengths and target lengths. The last sample's labels are all
# the same.
CASES = {
    "even": ([12, 12, 12], [4, 5, 3]),
    "ragged": ([9, 12, 1, 7], [3, 0, 1, 4]),
    "uneven": ([9, 12, 1, 7], [3, 2, 1, 4]),
    "impossible": ([8, 3, 6], [2, 5, 4]),
}
# cuDNN takes only long targets.
LONG_CASES = {"long": ([200, 170, 90], [130, 3, 40]), "long and impossible": ([200, 9], [128, 6])}
pytestmark = pytest.mark.parametrize("joined", [False, True])


@pytest.mark.parametrize("zero_infinity", [False, True])
@pytest.mark.parametrize("case", CASES)
def test_native(run, dtype, case, joined, zero_infinity):
    problem = draw(dtype, *CASES[case], joined)
    losses, gradient = exact(*problem, zero_infinity)
    saved = run.agrees("_ctc_loss", *problem, expected=[losses], dtypes=[computed_in(dtype)])
    weights = torch.rand(len(losses)).to(dtype)
    run.agrees(
        "_ctc_loss_backward",
        weights,
        *problem,
        *saved,
        0,
        zero_infinity,
        expected=gradient * weights[:, None],
    )


def test_more_states_than_threads(device, joined):
    problem = draw(torch.float64, [700, 650], [300, 200], joined)
    run, (losses, gradient) = Runner(device), exact(*problem, False)
    saved = run.agrees("_ctc_loss", *problem, expected=[losses])
    run.agrees("_ctc_loss_backward", torch.ones(2).double(), *problem, *saved, 0, expected=gradient)


@pytest.mark.cudnn
@pytest.mark.parametrize("deterministic", [False, True])
@pytest.mark.parametrize("case", CASES | LONG_CASES)
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
def test_through_cudnn(on_gpu, dtype, case, joined, deterministic):
    problem = draw(dtype, *(CASES | LONG_CASES)[case], joined)
    found = on_gpu("_cudnn_ctc_loss", *problem, 0, deterministic, True)
    losses, gradient = exact(*problem, True)
    assert_close(found[0], losses)
    # A gradient is the exponential of a difference between logarithms as large as the loss.
    assert_close(found[1], gradient, terms=losses.max() if case in LONG_CASES else 0)


def test_a_label_that_is_no_class_is_an_error(device, joined):
    log_probs, targets, frames, lengths = draw(torch.float32, *CASES["even"], joined)
    with pytest.raises(tenon.Error, match="classes of log_probs"):
        Runner(device)("ctc_loss.IntList", log_probs, targets + 5, frames, lengths)

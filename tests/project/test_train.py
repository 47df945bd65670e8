"""The training example, built outside the tree, against PyTorch's autograd."""

import pytest
from example_programs import build_example, load_comparison


@pytest.fixture(scope="module")
def program(prefixes, tmp_path_factory):
    return build_example("train", prefixes["cpu"], tmp_path_factory.mktemp("train"))


def test_the_loss_follows_autograd_step_by_step(program, device):
    both_losses = load_comparison("train").both_losses
    losses = both_losses(program, device, "float64", 200)
    assert all(ours == pytest.approx(theirs, abs=1e-8) for ours, theirs in losses)
    assert losses[-1][0] < losses[0][0] / 2
    # Training amplifies rounding, so float32 is followed for a few steps only.
    losses = both_losses(program, device, "float32", 5)
    assert all(ours == pytest.approx(theirs, abs=1e-4) for ours, theirs in losses)

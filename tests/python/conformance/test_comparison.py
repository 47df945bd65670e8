"""The comparisons themselves must be able to fail."""

import random

import pytest
import shadow
import torch
import trial
from cancellation import rounding_noise
from comparison import TOLERANCES, difference
from opinfo import ENTRIES, dtypes_of, sliced_dtypes
from runner import Runner
from tenon import ops


def test_zeros_are_not_a_softmax(dtype):
    expected = torch.randn(4099).double().softmax(0)
    assert difference(expected.to(dtype), expected) is None
    for wrong in (torch.zeros(4099), torch.full([4099], 1 / 4099), expected.flip(0)):
        assert difference(wrong.to(dtype), expected)


@pytest.mark.parametrize("elementwise", [False, True])
@pytest.mark.parametrize("scale", [2.0**-10, 1, 2.0**10])
def test_the_tolerance_follows_the_data(dtype, scale, elementwise):
    expected = (1 + torch.rand(100).double()) * scale
    assert difference(expected.to(dtype), expected, elementwise=elementwise) is None
    wrong = expected * (1 + 2 * TOLERANCES[dtype])
    assert difference(wrong.to(dtype), expected, elementwise=elementwise)


def test_a_large_element_excuses_its_neighbours_only_in_sums():
    actual, expected = torch.tensor([1e6, 2.0]), torch.tensor([1e6, 1.0])
    assert difference(actual, expected) is None
    assert difference(actual, expected, elementwise=True)


def test_zero_is_exact_unless_terms_cancel():
    actual, expected = torch.tensor([1e-7]), torch.zeros(1)
    assert difference(actual, expected)
    assert difference(actual, expected, terms=1) is None


def test_subnormal_values_may_be_one_step_off():
    step, expected = 2.0**-24, torch.tensor([2.0**-22])
    assert difference((expected + step).half(), expected) is None
    assert difference((expected + 2 * step).half(), expected)


def test_special_values_integers_and_shapes_are_exact():
    values = [torch.tensor([value]) for value in (torch.nan, torch.inf, -torch.inf, 3e38, 0.0)]
    for actual in values:
        for expected in values:
            assert (difference(actual, expected) is None) == (actual is expected)
    assert difference(torch.tensor([2**60 + 1]), torch.tensor([2**60]))
    assert difference(torch.ones(1), torch.ones(()))


def test_noise_follows_the_terms_that_cancel():
    def noise(function, *values):
        given = {"self": torch.tensor(values)}
        return rounding_noise("", lambda g: function(g["self"]), given, torch.bfloat16).max()

    assert 2e-7 < noise(torch.sum, 1.0, -1.0) < 2e-6
    assert noise(torch.sum, 1e-6, -1e-6) < 2e-12
    assert noise(torch.floor, 3.0, -2.0) == 0


def test_the_runner_checks_the_dtype():
    x, run = torch.randn(3).bfloat16(), Runner("cpu")
    with pytest.raises(AssertionError, match=r"torch\.float32, not torch\.bfloat16"):
        run.agrees("softmax.int", x, 0, torch.float32)
    with pytest.raises(AssertionError, match=r"torch\.int32, not torch\.int64"):
        run.agrees(
            "bucketize.Tensor", x, x.sort().values, out_int32=True, expected=x.argsort().argsort()
        )


def test_the_shadow_sees_a_small_wrong_result(monkeypatch):
    scores = torch.randn(4099).bfloat16()
    monkeypatch.setattr(trial, "operator", lambda name: lambda self, **_: ops.mul.Scalar(self, 0))
    with pytest.raises(shadow.Mismatch, match="differ"), shadow.shadowed(shadow.Shadow()):
        scores.softmax(0)


def test_the_slice_always_has_float32_and_follows_the_seed():
    dtypes = dtypes_of(ENTRIES["add"], "cpu")
    slices = {tuple(sliced_dtypes(dtypes, 3, random.Random(seed))) for seed in range(20)}
    assert len(slices) > 10 and all(torch.float32 in each for each in slices)

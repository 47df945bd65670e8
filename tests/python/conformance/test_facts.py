"""The checks of the tags must reject a false one, and the count of evidence must notice a gap."""

import os
import subprocess
import sys
from dataclasses import replace

import pytest
import torch
from entries import OVERLOADS, ROOT
from facts import check_cheap_facts, probe_facts
from trial import Trial, by_name

X = torch.linspace(-2.3, 3.1, 12).view(3, 4)
STATISTICS = X, None, None, torch.zeros(4), torch.ones(4), True, 0.1, 1e-5, True


def tags_seen(name, args, device=None):
    trial = Trial(name, by_name(name, args, {}), device)
    return check_cheap_facts(trial) | probe_facts(trial)


def claim(monkeypatch, name, **facts):
    overload = OVERLOADS[name]
    monkeypatch.setitem(OVERLOADS, name, replace(overload, entry=replace(overload.entry, **facts)))


@pytest.mark.parametrize(
    ("name", "args", "tags", "message"),
    [
        ("type_as", [X, X + 1], {"fresh"}, "shares memory with"),
        ("where", [X > 0], {"fresh", "data_dependent"}, "two fresh results"),
        ("as_strided_scatter", [X[1:], X[0], [4], [1]], {"fresh"}, "has an offset"),
        ("einsum", ["ij->ji", [X]], {"view"}, "shares memory with tensors"),
        ("rand_like", [X], {"fresh"}, "not tagged random"),
        ("as_strided", [X, [4], [1]], set(), "tag it reads_strides"),
        ("nonzero", [X], {"fresh"}, "on the meta device"),
        ("batch_norm", STATISTICS, {"fresh"}, "changes running_mean"),
        ("mean", [X], {"selects"}, "tagged selects"),
        ("relu6", [X], {"selects"}, "computes 6"),
        ("sum", [X], {"bounded"}, "tagged bounded"),
        ("add.Tensor", [X, X], {"bounded"}, "tagged bounded"),
        ("div.Tensor", [X, X], {"well_conditioned"}, "operands of 0 give nan"),
        ("sqrt", [X.abs()], {"well_conditioned"}, "give nan"),
        ("exp", [X], {"well_conditioned"}, "give inf"),
        ("round", [X], {"well_conditioned"}, "not tagged discontinuous"),
        ("hardshrink", [X, 0.3], set(), "not tagged discontinuous"),
    ],
)
def test_a_false_promise_fails(monkeypatch, name, args, tags, message):
    tags_seen(name, args)
    claim(monkeypatch, name, tags=frozenset(tags))
    with pytest.raises(AssertionError, match=message):
        tags_seen(name, args)


@pytest.mark.parametrize(
    "tag", ["view", "random", "reads_strides", "data_dependent", "contraction", "discontinuous"]
)
def test_a_false_possibility_is_never_seen(monkeypatch, tag):
    claim(monkeypatch, "square", tags=frozenset([tag]))
    assert not tags_seen("square", [X])


def test_a_false_alias_or_shape_only_fails(monkeypatch):
    claim(monkeypatch, "arcsin", alias_of=OVERLOADS["acos"].entry)
    with pytest.raises(AssertionError, match="differs from acos"):
        tags_seen("arcsin", [X / 4])
    claim(monkeypatch, "clone", shape_only=frozenset(["self"]))
    with pytest.raises(AssertionError, match="self is shape_only"):
        tags_seen("clone", [X])


def test_an_operator_without_results_has_side_effects():
    silent = [each for each in OVERLOADS.values() if not each.schema.results and not each.outs]
    assert silent and all("side_effects" in overload.tags for overload in silent)


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("name", "args"),
    [
        ("_grouped_mm", [X, torch.ones(2, 4, 4), torch.tensor([1, 3])]),
        ("_ctc_loss", [X[:, None].log_softmax(2), torch.tensor([[1]]), [3], [1]]),
    ],
)
def test_a_wait_for_the_gpu_is_seen(monkeypatch, name, args):
    assert "synchronizes" not in tags_seen("relu", [X], "cuda")
    assert "synchronizes" in tags_seen(name, args, "cuda")
    claim(monkeypatch, name, tags=frozenset())
    with pytest.raises(AssertionError, match="not tagged synchronizes"):
        tags_seen(name, args, "cuda")


def test_an_unreached_overload_fails_the_run():
    chosen = "tests/python/conformance/test_other_calls.py::test_searching[cpu]"
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "--every-operator", "-p", "no:cacheprovider", chosen],
        cwd=ROOT,
        env=os.environ | {"TENON_TEST_SEED": "42"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1 and "1 passed" in done.stdout and "--seed 42" in done.stdout
    assert "no test makes a call of add.out;" in done.stdout
    assert "no test makes a call that shows floor to be discontinuous;" in done.stdout
    assert "call of _unique;" not in done.stdout

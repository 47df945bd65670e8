"""Distributions. Each bound is at least five standard errors wide, and the seed is fixed."""

import pytest
import tenon
import torch
from bridge import DTYPES, to_torch
from runner import Runner
from tenon import ops

COUNT = 200_000


@pytest.fixture
def run(device):
    return Runner(device)


def assert_follows(samples, distribution):
    """Compares at fixed quantiles. Rounding to bfloat16 moves a quantile by up to 0.002."""
    shares = torch.linspace(0.05, 0.95, 19, dtype=torch.float64)
    below = (samples.double().flatten()[:, None] <= distribution.icdf(shares)).double().mean(0)
    assert (below - shares).abs().max() < 0.008


def assert_shares(samples, expected):
    shares = samples.flatten().long().bincount() / samples.numel()
    torch.testing.assert_close(shares, torch.tensor(expected), rtol=0, atol=0.006)


def test_continuous(run, dtype):
    x = torch.empty(COUNT, dtype=dtype)
    uniform = run("rand_like", x)
    assert uniform.min() >= 0 and uniform.max() < 1
    assert_follows(uniform, torch.distributions.Uniform(0, 1))
    assert_follows(run("uniform_", x, -3, 5), torch.distributions.Uniform(-3, 5))
    assert_follows(run("randn_like", x), torch.distributions.Normal(0, 1))
    assert_follows(run("normal.Tensor_float", x.fill_(1), 3.0), torch.distributions.Normal(1, 3))
    assert_follows(run("exponential_", x, 2.0), torch.distributions.Exponential(2))
    assert_follows(run("cauchy_", x, 1.0, 3.0), torch.distributions.Cauchy(1, 3))
    assert_follows(run("log_normal_", x, 0.5, 2.0), torch.distributions.LogNormal(0.5, 2))


@pytest.mark.parametrize("kind", [torch.int32, torch.float32], ids=str)
def test_geometric(run, kind):
    trials = run("geometric_", torch.empty(COUNT, dtype=kind), 0.25)
    assert_shares(trials.clamp(max=4), [0, 0.25, 0.1875, 0.140625, 0.421875])


def test_rrelu(run, dtype):
    x = torch.tensor([-2, 3], dtype=dtype).repeat(COUNT)
    result, slopes = run("rrelu_with_noise_functional", x, torch.zeros_like(x), 0.0, 0.5, True)
    assert result.equal(x * slopes) and slopes[1::2].eq(1).all()
    assert_follows(slopes[::2], torch.distributions.Uniform(0, 0.5))
    assert_follows(run("rrelu", x, 0.0, 0.5, True)[::2], torch.distributions.Uniform(-1, 0))
    assert run("rrelu", x[:2], 0.0, 0.5).tolist() == [-0.5, 3]


def test_neighbours_are_independent(run):
    x = run("randn_like", torch.empty(COUNT))
    assert max((x[lag:] * x[:-lag]).mean().abs() for lag in range(1, 9)) < 0.012


def test_discrete(run):
    assert_shares(run("randint.low", -2, 3, [COUNT], device=run.device) + 2, [0.2] * 5)
    assert_shares(run("bernoulli", torch.full([COUNT], 0.3)), [0.7, 0.3])
    assert run("bernoulli", torch.tensor([0.0, 1.0] * 1000)).tolist() == [0, 1] * 1000
    order = run("randperm", 5000, device=run.device)
    assert order.sort().values.equal(torch.arange(5000))
    assert order.diff().gt(0).float().mean().item() == pytest.approx(0.5, abs=0.03)


def test_multinomial(run):
    weights = torch.tensor([1.0, 0, 3, 4])
    assert_shares(run("multinomial", weights, COUNT, True), [0.125, 0, 0.375, 0.5])
    drawn = run("multinomial", weights.expand(COUNT, 4), 3)
    assert_shares(drawn[:, 0], [0.125, 0, 0.375, 0.5])
    assert drawn.sort().values.eq(torch.tensor([0, 2, 3])).all()


def test_dropout(run, dtype):
    x = torch.full([COUNT], 3, dtype=dtype)
    kept, mask = run("native_dropout", x, 0.25, True)
    assert kept.equal(mask.to(dtype) * 4)
    assert_shares(mask, [0.25, 0.75])
    assert_shares(run("dropout", x, 0.25, True) / 4, [0.25, 0.75])
    planes = run("feature_dropout", x.view(100, 500, 2, 2), 0.5, True).flatten(2)
    assert planes.eq(planes[..., :1]).all() and planes.unique().tolist() == [0, 6]


@pytest.mark.parametrize("name", ["alpha_dropout", "feature_alpha_dropout"])
def test_alpha_dropout(run, name):
    x = torch.ones(COUNT // 4, 4, 2)
    result = run(name, x, 0.25, True)
    torch.testing.assert_close(result.unique(), getattr(torch, name)(x, 0.25, True).unique())
    assert_shares(result[..., 0].flatten() > 0, [0.25, 0.75])
    assert result[..., 0].equal(result[..., 1]) == name.startswith("feature")
    assert not run(name, x, 1.0, True).any()


def test_a_generator_repeats_and_moves_on(device, dtype):
    def draw(generator):
        return to_torch(
            ops.randn.generator([99], generator=generator, dtype=DTYPES[dtype], device=device)
        )

    generator = tenon.Generator(5)
    first = draw(generator)
    assert not draw(generator).equal(first)
    assert draw(tenon.Generator(5)).equal(first)

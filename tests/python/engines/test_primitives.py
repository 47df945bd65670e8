"""The parallel primitives, at sizes on both sides of their tiles."""

from math import inf, nan

import pytest
import tenon
import torch
from runner import Runner


@pytest.fixture
def run(device):
    return Runner(device)


@pytest.mark.parametrize(
    "shape", [[700, 3], [90, 32], [33, 129], [5, 1030], [3, 4096], [3, 8197], [1, 140_001]], ids=str
)
def test_scans_along_rows(run, shape):
    x = torch.randn(shape)
    run.agrees("cumsum", x > 0, 1)
    run.agrees("cumsum", x.abs().half() / 8, 1)
    run.agrees("cumprod", (x / 100).double().exp(), 1)
    run.agrees("logcumsumexp", x, 1)
    few = (x * torch.linspace(1, 5, shape[1])).round()
    few[:, : shape[1] // 4] = -inf
    few[0, shape[1] // 2] = nan
    run.agrees("cummax", few, 1)
    run.agrees("cummin", -few.double(), 1)


def test_a_scan_with_three_levels_of_totals(run):
    x = torch.randint(-9, 10, [4096 * 1100 + 5], dtype=torch.int32)
    assert run("cumsum", x, 0).equal(x.cumsum(0))
    noise = torch.randn(len(x))
    assert run("cumsum", noise, 0).equal(run("cumsum", noise, 0))


@pytest.mark.parametrize("dim", [0, 1])
def test_scans_across_rows(run, dim):
    x = torch.rand(7, 600, 13) / 8 + 0.94
    run.agrees("cumsum", x, dim)
    run.agrees("cumprod", x, dim)
    run.agrees("cumsum", x > 1, dim)
    run.agrees("cummax", x, dim)


@pytest.mark.parametrize("shape", [[40_001], [7, 3001], [9000, 3], [5, 6, 1100]], ids=str)
def test_compaction(run, shape):
    x = torch.randn(shape)
    for chance in 0, 0.002, 0.5, 1:
        mask = torch.rand(shape) < chance
        assert run("nonzero", mask).equal(mask.nonzero())
        assert run("masked_select", x, mask).equal(x[mask])
        assert run("masked_scatter", x, mask, -x).equal(x.masked_scatter(mask, -x))
    with pytest.raises(tenon.Error, match="an element for each true one"):
        run("masked_scatter", x, mask, x.flatten()[1:])


@pytest.mark.parametrize("bins", [1, 300, 5000, 20_000])
def test_histograms(run, bins):
    values = torch.randint(bins, [200_001])
    run.agrees("bincount", values)
    for kind in torch.float32, torch.float64:
        run.agrees("bincount", values.int(), torch.randint(9, values.shape).to(kind))
    x = torch.randint(-900, 900, [200_001]) / 128
    run.agrees("histc", x.clamp(-4, 4), 1 << bins.bit_length())
    x[::1000] = nan
    run.agrees("histc", x, 1 << bins.bit_length(), -4, 4)


@pytest.mark.parametrize("mode", [0, 1, 2])
@pytest.mark.parametrize("layout", ["aligned", "odd", "transposed"])
def test_bags(run, dtype, mode, layout):
    table = torch.randn(200, 72 if layout == "aligned" else 70).to(dtype)
    table = table.T.contiguous().T if layout == "transposed" else table
    indices = torch.randint(200, [5000])
    offsets = torch.randint(5000, [300]).sort()[0].index_fill(0, torch.tensor([0, 1]), 0)
    arguments = table, indices, offsets, False, mode, False, None, False, 7
    expected = torch.ops.aten._embedding_bag(table.double(), *arguments[1:])
    # ATen fills the sizes only for a mean or a maximum, and the indices only for a maximum.
    _, bag_of, *_ = run.agrees("_embedding_bag", *arguments, expected=expected[: mode + 2])
    grad = torch.randn(300, table.shape[1]).to(dtype)
    name = "_embedding_bag_per_sample_weights_backward"
    run.agrees(name, grad, table, indices, offsets, bag_of, 0, 7)


@pytest.mark.parametrize("offsets", [[1, 2], [0, 3, 2], [0, 6], [0, -1]], ids=str)
def test_bad_offsets_are_an_error(run, offsets):
    with pytest.raises(tenon.Error, match="offsets that start at 0"):
        run("_embedding_bag", torch.ones(3, 4), torch.ones(5).long(), torch.tensor(offsets))


@pytest.mark.parametrize("width", [1, 6, 64])
def test_gathers_and_scatters(run, width):
    table, rows = torch.randn(300, width), torch.randint(9, [20_001, width]).float()
    index, columns = torch.randint(300, [20_001]), torch.randint(-width, width, [20_001])
    assert run("index_select", table, 0, index).equal(table[index])
    assert run("index.Tensor", table, [index, columns]).equal(table[index, columns])
    run.agrees("index_add", table, 0, index, rows)
    run.agrees("scatter_reduce.two", table, 0, index[:, None].expand(-1, width), rows, "amax")
    with pytest.raises(tenon.Error, match="within a dimension"):
        run("index.Tensor", table, [index, columns + width])


@pytest.mark.parametrize("shape", [[40, 30, 6, 7], [2, 2, 150, 170]], ids=str)
def test_scatters_into_planes(run, dtype, shape):
    x = torch.randn(shape).to(dtype)
    out, indices = run("max_pool2d_with_indices", x, [3, 3], [2, 2], [1, 1])
    settings = [3, 3], [2, 2], [1, 1], [1, 1], False, indices
    run.agrees("max_pool2d_with_indices_backward", torch.randn_like(out), x, *settings)
    run.agrees("max_unpool2d", out, indices, shape[2:])


@pytest.mark.parametrize("kind", [torch.uint8, torch.bfloat16, torch.float64], ids=str)
def test_many_pieces(run, kind):
    widths = [16, 3, 0, 48, 1, 1600] * 30
    pieces = [torch.randint(99, [5, width]).to(kind) for width in widths]
    assert run("cat", pieces, 1).equal(torch.cat(pieces, 1))
    assert run("cat", pieces[::6], 1).equal(torch.cat(pieces[::6], 1))
    assert run("cat", [piece.T for piece in pieces], 0).equal(torch.cat(pieces, 1).T)


@pytest.mark.parametrize("channels", [3, 12, 16])
def test_filters_over_many_planes(device, channels):
    x = torch.randn(4, channels, 150, 161).half()
    for run in Runner(device), Runner(device, "channels_last"):
        [padded] = run.agrees("reflection_pad2d", x, [3, 0, 1, 2])
        run.agrees("replication_pad2d_backward", padded, x, [3, 0, 1, 2])
        run.agrees("upsample_nearest2d", x, [300, 322])
        run.agrees("_upsample_bicubic2d_aa", x, [30, 23], False)
        run.agrees("upsample_bicubic2d_backward", x, x.shape[2:], [4, channels, 75, 23], False)


def test_a_filter_that_is_tabulated_in_parts(run):
    x = torch.randn(1, 1, 1_300_000).double()
    run.agrees("replication_pad1d_backward", x, x[..., 9:], [4, 5])
    run.agrees("upsample_linear1d_backward", x, [1_300_000], [1, 1, 325_000], False)


def test_wide_pooling_windows(run, dtype):
    x = torch.randint(-40, 40, [2, 3, 5, 300]).to(dtype)
    run.agrees("adaptive_avg_pool2d", x, [2, 7])
    run.agrees("avg_pool2d", x, [2, 40], [1, 33], [1, 9], True, False)
    x[0, 0], x[1, 1, :, ::50] = -inf, nan
    run.agrees("adaptive_max_pool2d", x, [2, 3])
    run.agrees("max_pool2d_with_indices", x, [2, 40], [1, 33], [1, 9], [1, 2])


@pytest.mark.gpu
@pytest.mark.parametrize("shape", [[7], [300, 131], [64, 512]], ids=str)
def test_both_devices_draw_the_same_values(dtype, shape):
    x = torch.rand(shape).to(dtype)

    def drawn(device):
        tenon.manual_seed(3)
        run = Runner(device)
        return [
            run("uniform_", x),
            run("normal_", x),
            run("log_normal_", x.movedim(0, -1), 0, 0.5),
            run("exponential_", x),
            run("geometric_", x, 0.1),
            run("bernoulli", x),
            run("random_.to", x, 99),
            *run("native_dropout", x, 0.3, True),
        ]

    margin = {"atol": 1e-5, "rtol": 4 * torch.finfo(dtype).eps}
    torch.testing.assert_close(drawn("cuda"), drawn("cpu"), **margin)


@pytest.mark.parametrize("p", [0.9, 0.3, 1e-3, 1e-9])
def test_geometric_values_are_the_floors_of_exponential_ones(run, p):
    x = torch.empty(300_000, dtype=torch.float64)
    tenon.manual_seed(3)
    units = run("uniform_", x)
    tenon.manual_seed(3)
    waits = (-units).log1p() / torch.tensor(-p, dtype=torch.float64).log1p()
    assert run("geometric_", x, p).equal(waits.floor() + 1)


@pytest.mark.parametrize("shape", [[5000, 7], [20_000, 3], [3, 5, 40, 9]], ids=str)
def test_class_losses(run, dtype, shape):
    scores, weight = torch.randn(shape).log_softmax(1).to(dtype), torch.rand(shape[1]).to(dtype)
    target = torch.randint(-1, shape[1], [shape[0], *shape[2:]])
    for reduction in 0, 1:
        run.agrees("nll_loss_nd", scores, target, weight, reduction, -1)
    with pytest.raises(tenon.Error, match="within a dimension"):
        run("nll_loss_nd", scores, target)

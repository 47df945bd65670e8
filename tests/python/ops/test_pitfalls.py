"""Cases that tensor libraries are known to get wrong. PyTorch 2.13 fails some of them."""

from math import inf, nan

import pytest
import tenon
import torch
from bridge import Copier, to_torch
from comparison import assert_close
from runner import Runner
from tenon import ops
from torch import ones, tensor, zeros

BILINEAR, NEAREST = 0, 1
ZEROS, BORDER = 0, 1


def floats(values, *shape):
    result = tensor(values, dtype=torch.float32)
    return result.view(shape) if shape else result


def check(actual, expected, tolerance=0):
    actual = to_torch(actual) if isinstance(actual, tenon.Tensor) else actual
    wanted = torch.as_tensor(expected, dtype=torch.float64 if actual.is_floating_point() else None)
    actual = actual.flatten().to(wanted.dtype)
    wanted = wanted.flatten() if wanted.dim() else wanted.expand_as(actual)
    assert actual.numel() > 0
    torch.testing.assert_close(actual, wanted, rtol=0, atol=tolerance, equal_nan=True)


def sample(run, row, xs, mode=BILINEAR, padding=ZEROS, rank=2):
    grid = zeros(len(xs), rank, dtype=row.dtype)
    grid[:, 0] = tensor(xs)
    image = row.view(1, *[1] * rank, -1)
    return run("grid_sampler", image, grid.view(*[1] * rank, -1, rank), mode, padding, False)


def test_a_size_one_stride_selects_no_layout(run):
    x = torch.arange(1.0, 9).as_strided([1, 8, 1, 1], [8, 1, 8, 8])
    check(run("conv2d", x, ones(2, 8, 1, 1)), [36, 36])


def test_strided_running_statistics_are_updated_in_place(run):
    buffers = run.copy([floats([0, 9, 0, 9]), floats([1, 9, 1, 9])])
    mean, variance = (ops.slice.Tensor(buffer, 0, 0, 4, 2) for buffer in buffers)
    x = run.copy(floats([[1, 10], [3, 30]]))
    ops.batch_norm.default(x, None, None, mean, variance, True, 0.5, 1e-5, True)
    check(buffers[0], [1, 9, 10, 9])
    check(buffers[1], [1.5, 9, 100.5, 9])


def test_empty_tensors(run):
    assert run("conv2d", ones(0, 2, 5, 5), ones(3, 2, 3, 3)).shape == (0, 3, 3, 3)
    for name, value in [("sum", 0), ("prod", 1), ("mean", nan)]:
        check(run(name, ones(0)), value)
    assert run("amax", ones(0, 3), [1]).shape == (0,)
    with pytest.raises(tenon.Error, match="amax"):
        run("amax", ones(0, 3), [0])


def test_variance_survives_a_large_mean(run):
    x = floats([9999, 10001] * 8, 1, 4, 2, 2)
    check(run("group_norm", x, 2), [-1, 1] * 8, 1e-3)
    check(run("layer_norm", x, [2, 2]), [-1, 1] * 8, 1e-3)
    check(run("batch_norm", x, None, None, None, None, True, 0.1, 1e-5, True), [-1, 1] * 8, 1e-3)


def test_a_long_sum_does_not_drift(run):
    x = torch.full([1, 2, 2000, 1000], 1.2)
    check(run("native_batch_norm", x, None, None, None, None, True, 0.1, 1e-5)[1], 1.2, 1e-6)


def test_results_narrow_once(run):
    check(run("mean", torch.full([400], 300, dtype=torch.half)), 300)
    check(run("sum.dim_IntList", ones(5000, 2).half(), [0]), 5000)
    check(run("cumsum", ones(1000).bfloat16(), 0)[-1], 1000)


def test_argmax_takes_the_first(run):
    check(run("argmax", floats([1, nan, 9, nan])), 1)
    check(run("argmax", floats([4, 7, 7])), 1)


def test_a_zero_beta_ignores_the_addend(run):
    check(run("addmm", floats([[nan]]), floats([[2]]), floats([[3]]), beta=0), 6)


def test_coordinates_are_wide(run, dtype):
    check(sample(run, tensor([0, 1] * 1500, dtype=dtype), [0.5]), 0.5)


@pytest.mark.parametrize("rank", [2, 3])
def test_far_and_nan_coordinates_are_outside(run, rank):
    row = floats([10, 20, 30, 40])
    check(sample(run, row, [1e20, -1e20, 3e38, inf, -inf, nan], rank=rank), 0)
    check(sample(run, row, [-inf, inf, nan], padding=BORDER, rank=rank), [10, 40, 10])


def test_nearest_sampling_rounds_ties_to_even(run):
    check(sample(run, floats([10, 20, 30, 40]), [-0.5, 0, 0.5], NEAREST), [10, 30, 30])


@pytest.mark.parametrize(("align", "outer", "inner"), [(False, 0.75, 0.25), (True, 1, 1 / 3)])
def test_affine_grid_honours_align_corners(run, align, outer, inner):
    grid = run("affine_grid_generator", torch.eye(2, 3)[None], [1, 1, 1, 4], align)
    check(grid[..., 0], [-outer, -inner, inner, outer], 1e-7)
    check(grid[..., 1], 0)


@pytest.mark.parametrize(("scale", "expected"), [(2.3, [0, 0, 0, 1, 1, 2]), (1.2, [0, 0, 1])])
def test_nearest_upsampling_uses_the_given_scale(run, scale, expected):
    row = floats([0, 1, 2], 1, 1, 3)
    check(run("upsample_nearest1d.vec", row, None, [scale]), expected)
    for height in (1, 200):
        image = row.repeat(1, 1, height, 1)
        check(run("upsample_nearest2d.vec", image, None, [1.0, scale]), expected * height)


def test_nearest_upsampling_picks_atens_pixel(run):
    check(run("upsample_nearest1d", floats([0, 1], 1, 1, 2), [82]), [0] * 42 + [1] * 40)


@pytest.mark.parametrize("channels", [1, 8, 19])
def test_max_pool_keeps_nan_and_minus_infinity(run, channels):
    for image, values, indices in [
        (floats([[2, nan], [7, 1]]), [nan], [1]),
        (torch.full([2, 4], -inf), [-inf, -inf], [0, 2]),
    ]:
        x = image.repeat(1, channels, 1, 1)
        check(run("max_pool2d", x, [2, 2]), values * channels)
        results = run("max_pool2d_with_indices", x, [2, 2])
        check(results[0], values * channels)
        check(results[1], indices * channels)


def test_ceil_mode(run):
    row = floats([6, 12, 18, 24], 1, 1, 4)
    check(run("avg_pool1d", row, [3], [2], [1], True, True), [6, 18, 12])
    check(run("avg_pool1d", row, [3], [2], [1], True, False), [9, 18, 24])
    check(run("avg_pool1d", floats([2, 4, 6], 1, 1, 3), [2], [2], [1], True), [1, 5])


@pytest.mark.parametrize("length", [1, 3, 16, 17, 1000, 40000])
def test_softmax_of_minus_infinity(run, length):
    check(run("softmax.int", torch.full([2, length], -inf), 1), nan)
    check(run("_safe_softmax", torch.full([2, length], -inf), 1), 0)
    check(run("softmax.int", floats([-inf, 0, 0]), 0), [0, 0.5, 0.5])


@pytest.mark.parametrize("dim", [0, 1, 2])
def test_log_softmax_subtracts_the_maximum_first(run, dim):
    check(run("log_softmax.int", torch.full([3, 3, 3], 3e7), dim), -1.098612, 1e-6)


def test_overlapping_operands_give_the_out_of_place_value(run):
    a = run.copy(floats([[1, 2], [30, 40]]))
    check(ops.sub_.Tensor(a, ops.slice.Tensor(a, 1, 0, 1)), [0, 1, 0, 10])
    b = run.copy(ones(10))
    ops.add_.Tensor(ops.slice.Tensor(b, 0, 2, 10, 2), ops.slice.Tensor(b, 0, 0, -2, 2))
    check(ops.slice.Tensor(b, 0, 0, 10, 2), [1, 2, 2, 2, 2])
    m = run.copy(floats([[1, 2], [3, 4]]))
    check(ops.mm.out(m, m, out=m), [7, 10, 15, 22])


def test_overlaps_that_aten_refuses_are_refused_before_any_write(device):
    run = Runner(device)
    a = run.copy(floats([[1, 2], [30, 40]]))
    with pytest.raises(tenon.Error, match="overlap"):
        ops.add_.Tensor(a, ops.t.default(a))
    check(a, [1, 2, 30, 40])
    one = run.copy(ones(1))
    with pytest.raises(tenon.Error, match="add_"):
        ops.add_.Tensor(ops.expand.default(one, [3]), 1)
    check(one, 1)


def test_integer_division(run):
    a, b = tensor([-9, 9]), tensor([4, -4])
    check(run("div.Tensor_mode", a, b, rounding_mode="floor"), [-3, -3])
    check(run("div.Tensor_mode", a, b, rounding_mode="trunc"), [-2, -2])
    check(run("remainder.Tensor", a, b), [3, -3])
    check(run("fmod.Tensor", a, b), [-1, 1])
    check(run("floor_divide", tensor([2**31 - 1], dtype=torch.int32), -4), -536870912)
    check(run("floor_divide", tensor([2**53 + 1]), 1), 2**53 + 1)
    check(run("floor_divide", ones(1).double(), 0.1), 9)


def test_integer_division_by_zero_throws_on_the_cpu():
    with pytest.raises(tenon.Error, match="by zero"):
        Runner("cpu")("floor_divide", tensor([1]), tensor([0]))


def test_type_promotion(run):
    byte = tensor([200], dtype=torch.uint8)
    for other, value, kind in [(tensor(100), 44, torch.uint8), (tensor([100]), 300, torch.int64)]:
        result = run("add.Tensor", byte, other)
        assert (result.item(), result.dtype) == (value, kind)
    assert run("add.Tensor", ones(1).half(), ones(1).bfloat16()).dtype == torch.float32
    with pytest.raises(tenon.Error, match="int64"):
        run("mul_.Tensor", tensor([1]), 0.5)
    check(run("mul.Tensor", tensor([2.0**-10]).half(), 131072.0), 128)


def test_a_number_wraps_to_the_tensors_dtype(run):
    x = tensor([44, 200], dtype=torch.uint8)
    assert run("eq.Scalar", x, 300).tolist() == [True, False]
    assert run("lt.Scalar", x, 300).tolist() == [False, False]


def test_an_integer_beyond_int64_keeps_its_value(run):
    one = ones(2, dtype=torch.int64)
    check(run("clamp", ones(2), None, 2**63), 1)
    check(run("mul.Tensor", ones(2), 2**63), 2.0**63)
    check(run("lt.Scalar", ones(2), 2**63), True)
    check(run("div.Tensor", one, 2**63), 2.0**-63)
    check(run("fill.Scalar", ones(2), 2**64 - 1), 2.0**64)
    check(run("float_power.Tensor_Scalar", ones(2) / 2, 2**63), 0)
    # Integer arithmetic wraps, which hash functions rely on.
    check(run("mul.Tensor", one, 0x9E3779B97F4A7C15), 0x9E3779B97F4A7C15 - 2**64)
    with pytest.raises(tenon.Error, match="fits in int64, got 9223372036854775808"):
        run("fill.Scalar", one, 2**63)
    with pytest.raises(tenon.Error, match="fits in int64 or uint64"):
        run("mul.Tensor", ones(2), 2**64)


@pytest.mark.parametrize(("kind", "bound"), [(torch.int64, 2**63), (torch.uint8, 256)], ids=str)
def test_a_bound_never_wraps(run, kind, bound):
    for name, *bounds in [("clamp", None, bound), ("clamp_max", bound), ("hardtanh", 0, bound)]:
        with pytest.raises(tenon.Error, match=f"got {bound}"):
            run(name, ones(2, dtype=kind), *bounds)


def test_the_normal_distribution_keeps_its_lower_tail(run, dtype):
    expected = tensor([0.5, 3.167124183311992e-05, 7.619853024160526e-24], dtype=torch.float64)
    assert_close(run("special_ndtr", tensor([0, -4, -10], dtype=dtype)), expected, elementwise=True)


def test_whole_numbers_in_ranges_are_not_truncated(run):
    options = {"device": run.device, "dtype": torch.int32}
    check(run("linspace", 0, 7, 50, **options), torch.arange(50) // 7)
    for base in (3, 5, 7, 10):
        check(run("logspace", 0, 9, 10, float(base), **options), [base**n for n in range(10)])


@pytest.mark.parametrize("count", [2**31 + 5, 2**32 + 5])
def test_counts_have_64_bits(device, count):
    x = ops.ones.default([count], dtype=tenon.uint8, device=device)
    check(ops.sum.default(x), count)
    ops.add_.Tensor(x, 1)
    check(ops.select.int(x, 0, -1), 2)


def test_a_batch_beyond_a_grids_limit(run):
    x = ones(70000, 1, 2, 2)
    check(run("avg_pool2d", x, [2, 2]), 1)
    check(run("grid_sampler", x, zeros(70000, 1, 1, 2), BILINEAR, ZEROS, True), 1)
    check(run("batch_norm", x, None, None, zeros(1), ones(1), False, 0.1, 1e-12, True), 1, 1e-6)
    check(run("conv2d", x, ones(1, 1, 2, 2)), 4)


def test_float32_is_not_tf32_when_that_is_off(run):
    x = torch.full([8, 64, 16, 16], 1 + 2.0**-12)
    check(run("conv2d", x, torch.eye(64).view(64, 64, 1, 1)), 1.000244140625)
    check(run("mm", x.view(-1, 64), torch.eye(64)), 1.000244140625)


def test_plans_depend_on_strides_alignment_and_dtype(device):
    run = Runner(device)
    for kind in (torch.half, torch.bfloat16, torch.float32):
        x, w = torch.randn(2, 16, 16, 16).to(kind), torch.randn(16, 16, 3, 3).to(kind)
        last = x.contiguous(memory_format=torch.channels_last)
        shifted = torch.randn(x.numel() + 1).to(kind)
        offsets = [shifted.as_strided(x.shape, like.stride(), 1) for like in (x, last)]
        for view in (x, last, x.transpose(2, 3), *offsets):
            run.agrees("conv2d", view, w)
            run.agrees("matmul", view, x[0, 0])


@pytest.mark.parametrize("bad", [5, -6, 2**40])
def test_an_index_out_of_range_leaves_the_device_usable(device, bad):
    x, table, index = Copier(device)([torch.arange(5.0), ones(5, 2), tensor([1, bad])])
    for call in [
        lambda: ops.index.Tensor(x, [index]),
        lambda: ops.gather.default(x, 0, index),
        lambda: ops.scatter.value(x, 0, index, 1),
        lambda: ops.index_add.default(x, 0, index, ops.ones_like.default(index, dtype=x.dtype)),
        lambda: ops.embedding.default(table, index),
        lambda: ops.one_hot.default(index, 5),
        lambda: ops.nll_loss.default(ops.t.default(table), index),
    ]:
        with pytest.raises(tenon.Error, match=str(bad)):
            to_torch(call())
        check(ops.sum.default(x), 10)


def test_bytes_do_not_wrap_around_on_the_way_to_a_floating_result(device):
    y, x, signs = Copier(device)(list(tensor([[200, 250], [30, 10], [1, 1]], dtype=torch.uint8)))
    check(ops.trapezoid.x(y, x), -4500)
    check(ops.cumulative_trapezoid.dx(y), [225])
    check(ops.margin_ranking_loss.default(x, y, signs, 0, 0), [170, 240])


def test_a_soft_margin_loss_stays_finite(device):
    scores, signs = Copier(device)([tensor([-200.0, 200.0]), ones(2)])
    check(ops.soft_margin_loss.default(scores, signs, 0), [200, 0])

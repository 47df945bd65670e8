"""Grids, sampling, pooling and resampling, with their backward operators."""

import pytest
import torch
from bridge import widened

aten = torch.ops.aten


def sampling(dtype, rank):
    x = torch.randn(2, 8, *[5, 6, 7][-rank:]).to(dtype)
    # The points avoid the pixels' centres and edges, where a float32 coordinate may fall on either
    # side.
    grid = torch.randint(-20, 20, [2, *[3, 9, 4][-rank:], rank]).mul(2).add(1).div(32).to(dtype)
    return x, grid, torch.randn(2, 8, *grid.shape[1:-1]).to(dtype)


@pytest.mark.parametrize("align", [False, True])
@pytest.mark.parametrize("padding", range(3))
@pytest.mark.parametrize(("rank", "mode"), [(2, 0), (2, 1), (2, 2), (3, 0), (3, 1)])
def test_grid_sampler(run, dtype, rank, mode, padding, align):
    x, grid, grad = sampling(dtype, rank)
    run.agrees(f"grid_sampler_{rank}d", x, grid, mode, padding, align)
    run.agrees(f"grid_sampler_{rank}d_backward", grad, x, grid, mode, padding, align, [True] * 2)


@pytest.mark.parametrize("align", [False, True])
@pytest.mark.parametrize("size", [[3, 2, 17, 9], [2, 1, 4, 5, 6]], ids=str)
def test_affine_grid(run, dtype, size, align):
    theta = torch.randn(size[0], len(size) - 2, len(size) - 1).to(dtype)
    [grid] = run.agrees("affine_grid_generator", theta, size, align)
    run.agrees("affine_grid_generator_backward", torch.randn(grid.shape).to(dtype), size, align)


@pytest.mark.cudnn
def test_cudnn_spatial_transformer(on_gpu, dtype):
    x, grid, grad = sampling(dtype, 2)
    size = list(grad.shape)
    theta = torch.randn(2, 2, 3).to(dtype)
    expected = aten.affine_grid_generator(theta.double(), size, True)
    on_gpu.agrees("cudnn_affine_grid_generator", theta, *size, expected=expected)
    expected = aten.affine_grid_generator_backward(grid.double(), size, True)
    on_gpu.agrees("cudnn_affine_grid_generator_backward", grid, *size, expected=expected)
    expected = aten.grid_sampler(*widened([x, grid]), 0, 0, True)
    on_gpu.agrees("cudnn_grid_sampler", x, grid, expected=expected)
    expected = aten.grid_sampler_2d_backward(*widened([grad, x, grid]), 0, 0, True, [True] * 2)
    on_gpu.agrees("cudnn_grid_sampler_backward", x, grid, grad, expected=expected)
    for far in (torch.inf, -torch.inf, torch.nan, 6e4):
        assert on_gpu("cudnn_grid_sampler", x, torch.full_like(grid, far)).eq(0).all()


@pytest.mark.parametrize("channels", [3, 16])
@pytest.mark.parametrize("rank", [2, 3])
def test_pooling(run, dtype, rank, channels):
    x = torch.randn(2, channels, *[7, 12, 13][-rank:]).to(dtype)
    window = [3] * rank, [2] * rank, [1] * rank
    run.agrees(f"max_pool{rank}d", x, *window)
    y, indices = run.agrees(f"max_pool{rank}d_with_indices", x, *window, [1] * rank, True)
    run.agrees(f"max_pool{rank}d_with_indices_backward", y, x, *window, [1] * rank, True, indices)
    [y] = run.agrees(f"avg_pool{rank}d", x, *window, True, False)
    run.agrees(f"avg_pool{rank}d_backward", y, x, *window, True, False, None)
    [y] = run.agrees(f"_adaptive_avg_pool{rank}d", x, [5] * rank)
    run.agrees(f"_adaptive_avg_pool{rank}d_backward", y, x)
    run.agrees(f"adaptive_max_pool{rank}d", x, [5] * rank)


@pytest.mark.parametrize("size", [[5, 7], [23, 31]], ids=str)
def test_resampling(run, dtype, size):
    x = torch.randn(2, 16, 11, 12).to(dtype)
    for name in ("upsample_nearest2d", "_upsample_nearest_exact2d"):
        run.agrees(name, x, size)
    for name in (
        "upsample_bilinear2d",
        "upsample_bicubic2d",
        "_upsample_bilinear2d_aa",
        "_upsample_bicubic2d_aa",
    ):
        run.agrees(name, x, size, False)
    run.agrees("upsample_trilinear3d", x.unflatten(3, [3, 4]), [6, *size], True)
    for mode in ("reflect", "replicate", "circular"):
        run.agrees("pad", x, [2, 3, 4, 1], mode)

"""Pooling, resampling and grids."""

from typing import Any

import torch

from .case import Family, Make, Maker, format_name

pooling = Family("pooling")
resampling = Family("resampling")

SIZES = {1: [16, 64, 16000], 2: [16, 64, 112, 112], 3: [16, 32, 16, 48, 48]}


def gradient(operator: str, forward: Make, keep: int | None = None) -> Make:
    """Returns the gradient, `keep` of the forward pass's arguments, and then any indices."""

    def make(t: Maker) -> tuple[Any, ...]:
        arguments = forward(t)
        results = t.call(operator, *arguments)
        out, *indices = results if isinstance(results, tuple) else [results]
        return t.like(out), *arguments[:keep], *indices

    return make


def add_pooling(rank: int, channels_last: bool = False) -> None:
    regime = format_name(channels_last)
    window = [3] * rank, [2] * rank, [1] * rank
    ones, twos, outputs = [1] * rank, [2] * rank, [7] * rank

    def with_image(*rest: Any) -> Make:
        return lambda t: (t.image(*SIZES[rank], channels_last=channels_last), *rest)

    def fractional(t: Maker) -> tuple[Any, ...]:
        image = t(*SIZES[rank])
        sizes = [2 * size // 3 for size in image.shape[2:]]
        return image.float(), twos, sizes, t.unit(*SIZES[rank][:2], rank).float()

    def unpool(t: Maker) -> tuple[Any, ...]:
        out, indices = t.call(f"max_pool{rank}d_with_indices", t(*SIZES[rank]), twos)
        return out, indices, SIZES[rank][2:], *([twos, [0] * rank] if rank == 3 else [])

    largest = with_image(*window, ones, False)
    # With padding, PyTorch's channels-last gradient of an average is wrong on a GPU.
    average = with_image(*window[:2], [0] * rank, False, True, None)
    pooling(f"max_pool{rank}d max_pool{rank}d_with_indices", largest, regime)
    pooling(f"avg_pool{rank}d", with_image(*window), regime)
    pooling(f"adaptive_avg_pool{rank}d adaptive_max_pool{rank}d", with_image(outputs), regime)
    if rank == 1:
        return
    for name, forward, keep in [
        (f"max_pool{rank}d_with_indices", largest, None),
        (f"avg_pool{rank}d", average, None),
        (f"_adaptive_avg_pool{rank}d", with_image(outputs), 1),
        (f"adaptive_max_pool{rank}d", with_image(outputs), 1),
    ]:
        pooling(f"{name}_backward", gradient(name, forward, keep), regime)
    if not channels_last:
        name = f"fractional_max_pool{rank}d"
        pooling(name, fractional)
        pooling(f"{name}_backward", gradient(name, fractional, 3))
        pooling(f"max_unpool{rank}d", unpool)


add_pooling(1)
add_pooling(2)
add_pooling(2, channels_last=True)
add_pooling(3)


def add_resampling(
    names: str, sizes: list[int], out: list[int], *rest: Any, channels_last: bool = False
) -> None:
    def forward(t: Maker) -> tuple[Any, ...]:
        return t.image(*sizes, channels_last=channels_last), out, *rest

    def backward(t: Maker) -> tuple[Any, ...]:
        grad = t.image(*sizes[:2], *out, channels_last=channels_last).float()
        return grad, out, [len(grad), *sizes[1:]], *rest

    for name in names.split():
        resampling(name, forward, format_name(channels_last))
        resampling(f"{name}_backward", backward, format_name(channels_last))


LINE, PLANE = ([16, 64, 8000], [16000]), ([16, 64, 64, 64], [128, 128])
VOLUME, PHOTOGRAPH = ([16, 16, 16, 24, 24], [32, 48, 48]), ([16, 3, 1080, 1920], [224, 224])
add_resampling("upsample_nearest1d _upsample_nearest_exact1d", *LINE)
add_resampling("upsample_nearest2d _upsample_nearest_exact2d", *PLANE)
add_resampling("upsample_nearest2d", *PLANE, channels_last=True)
add_resampling("upsample_nearest3d _upsample_nearest_exact3d", *VOLUME)
add_resampling("upsample_linear1d", *LINE, False)
add_resampling("upsample_bilinear2d upsample_bicubic2d", *PLANE, False)
add_resampling("upsample_bilinear2d upsample_bicubic2d", *PLANE, False, channels_last=True)
add_resampling("upsample_trilinear3d", *VOLUME, False)
add_resampling(
    "_upsample_bilinear2d_aa _upsample_bicubic2d_aa _upsample_lanczos2d_aa", *PHOTOGRAPH, False
)


def thetas(t: Maker, rank: int = 2) -> Any:
    return torch.eye(rank, rank + 1, device=t.device) + 0.1 * t.single(16, rank, rank + 1)


def sampled(t: Maker, *sizes: int) -> tuple[Any, ...]:
    image = t.single(16, 16, *sizes)
    return image, torch.affine_grid_generator(thetas(t, len(sizes)), image.shape, True)


def sampled_gradient(*sizes: int) -> Make:
    return lambda t: (t.single(16, 16, *sizes), *sampled(t, *sizes), 0, 0, True, [True, True])


resampling("affine_grid_generator", lambda t: (thetas(t), [t.few(16), 3, 512, 512], True))
resampling(
    "affine_grid_generator_backward",
    lambda t: (t.single(16, 512, 512, 2), [t.few(16), 3, 512, 512], True),
)
resampling("grid_sampler_2d", lambda t: (*sampled(t, 256, 256), 0, 0, True))
resampling("grid_sampler", lambda t: (*sampled(t, 256, 256), 2, 1, False), "bicubic")
resampling("grid_sampler_3d", lambda t: (*sampled(t, 32, 32, 32), 0, 0, True))
resampling("grid_sampler_2d_backward", sampled_gradient(256, 256))
resampling("grid_sampler_3d_backward", sampled_gradient(32, 32, 32))
resampling("cudnn_affine_grid_generator", lambda t: (thetas(t), 16, 3, 512, 512), only="cuda")
resampling(
    "cudnn_affine_grid_generator_backward",
    lambda t: (t.single(16, 512, 512, 2), 16, 3, 512, 512),
    only="cuda",
)
resampling("cudnn_grid_sampler", lambda t: sampled(t, 256, 256), only="cuda")
resampling(
    "cudnn_grid_sampler_backward",
    lambda t: (*sampled(t, 256, 256), t.single(16, 16, 256, 256)),
    only="cuda",
)

"""The workloads of workloads.cpp, as ATen calls that PyTorch and Tenon's module both take."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import tenon
import torch
from torch import Tensor
from torch.nn import functional

Inputs = Sequence[Tensor]


@dataclass(frozen=True)
class Workload:
    inputs: Callable[[Tensor], Inputs]  # This makes all the inputs, given the first.
    call: Callable[..., Any]  # It takes torch.ops.aten or tenon.ops, and then the inputs.
    channels_last: bool = False
    unfused: Callable[..., Any] | None = None  # torch.compile and the CPU run this instead.
    eager: Callable[..., Any] | None = None  # PyTorch runs this where ATen has no such operator.

    def make_inputs(self, sizes: Sequence[int], device: str, dtype: torch.dtype) -> Inputs:
        layout = torch.channels_last if self.channels_last else torch.contiguous_format
        return self.inputs(
            torch.empty(sizes, device=device, dtype=dtype, memory_format=layout).normal_()
        )

    def in_pytorch(self, fused: bool) -> Callable[..., Any]:
        chosen = self.eager if fused else self.unfused or self.eager
        return chosen or (lambda *inputs: self.call(torch.ops.aten, *inputs))


def another(like: Tensor, *sizes: int) -> Tensor:
    values = like.new_empty(sizes).normal_()
    return values.contiguous(memory_format=torch.channels_last) if len(sizes) == 4 else values


def alone(x: Tensor) -> Inputs:
    return [x]


def twice(x: Tensor) -> Inputs:
    return [x, torch.randn_like(x)]


def with_rows(count: int, dim: int = -1) -> Callable[[Tensor], Inputs]:
    return lambda x: [x, *(another(x, x.size(dim)) for _ in range(count))]


def with_channel_values(x: Tensor) -> Inputs:
    return [x, *(torch.rand(x.size(1), device=x.device) + 0.5 for _ in range(4))]


def thetas(x: Tensor) -> Tensor:
    return torch.eye(2, 3).to(x) + 0.1 * another(x, x.size(0), 2, 3)


def with_grid(x: Tensor) -> Inputs:
    return [x, functional.affine_grid(thetas(x), x.shape, align_corners=True)]


def with_3x3(x: Tensor) -> Inputs:
    return [x, another(x, x.size(1), x.size(1), 3, 3)]


def and_gradient(inputs: Callable[[Tensor], Inputs]) -> Callable[[Tensor], Inputs]:
    return lambda x: [*inputs(x), torch.randn_like(x)]


def copied(ops: Any, x: Any, layout: str) -> Any:
    return ops.clone.default(x, memory_format=getattr(tenon if ops is tenon.ops else torch, layout))


def convolution_add_relu(ops: Any, x: Any, weight: Any, residual: Any, bias: Any) -> Any:
    if str(x.device) == "cpu":
        return ops.relu_.default(ops.add_.Tensor(ops.conv2d.default(x, weight, bias), residual))
    return ops.cudnn_convolution_add_relu.default(
        x, weight, residual, 1, bias, ONES, ZEROS, ONES, 1
    )


ONES, ZEROS = [1, 1], [0, 0]
W = Workload
WORKLOADS = {
    "add": W(twice, lambda ops, x, y: ops.add.Tensor(x, y)),
    "add_bias": W(with_rows(1), lambda ops, x, y: ops.add.Tensor(x, y)),
    "add_mixed": W(
        lambda x: [x.bfloat16(), torch.randn_like(x).float()],
        lambda ops, x, y: ops.add.Tensor(x, y),
    ),
    "gelu": W(alone, lambda ops, x: ops.gelu.default(x)),
    "transpose_copy": W(
        alone,
        lambda ops, x: copied(ops, ops.t.default(x), "contiguous_format"),
        eager=lambda x: x.t().contiguous(),
    ),
    "to_channels_last": W(
        alone,
        lambda ops, x: copied(ops, x, "channels_last"),
        eager=lambda x: x.contiguous(memory_format=torch.channels_last),
    ),
    "cat": W(twice, lambda ops, x, y: ops.cat.default([x, y], 1)),
    "sum_rows": W(alone, lambda ops, x: ops.sum.dim_IntList(x, [1])),
    "sum_columns": W(alone, lambda ops, x: ops.sum.dim_IntList(x, [0])),
    "argmax": W(alone, lambda ops, x: ops.argmax.default(x, 1)),
    "softmax": W(alone, lambda ops, x: ops.softmax.int(x, 1)),
    "log_softmax_vocab": W(alone, lambda ops, x: ops.log_softmax.int(x, 1)),
    "layer_norm": W(with_rows(2), lambda ops, x, w, b: ops.layer_norm.default(x, w.shape, w, b)),
    "rms_norm": W(with_rows(1), lambda ops, x, w: ops.rms_norm.default(x, w.shape, w)),
    "normalize": W(alone, lambda ops, x: ops.normalize.default(x), eager=functional.normalize),
    "group_norm": W(
        with_rows(2, 1), lambda ops, x, w, b: ops.group_norm.default(x, 32, w, b), True
    ),
    "batch_norm_eval": W(
        with_channel_values,
        lambda ops, *x: ops.batch_norm.default(*x, False, 0.1, 1e-5, True),
        True,
    ),
    "batch_norm_train": W(
        with_channel_values, lambda ops, *x: ops.batch_norm.default(*x, True, 0.1, 1e-5, True), True
    ),
    "batch_norm_backward": W(
        and_gradient(lambda x: with_channel_values(x)[:4]),
        lambda ops, x, w, mean, invstd, g: ops.native_batch_norm_backward.default(
            g, x, w, None, None, mean, invstd, True, 1e-5, [True] * 3
        ),
        True,
    ),
    "max_pool2d": W(alone, lambda ops, x: ops.max_pool2d.default(x, [3, 3], [2, 2], ONES), True),
    "upsample_bilinear": W(
        alone,
        lambda ops, x: ops.upsample_bilinear2d.default(x, [2 * x.shape[2], 2 * x.shape[3]], False),
    ),
    "affine_grid": W(
        lambda x: [thetas(x), x.new_empty(0, *x.shape[1:])],
        lambda ops, theta, image: ops.affine_grid_generator.default(
            theta, [theta.shape[0], *image.shape[1:]], True
        ),
    ),
    "grid_sample": W(with_grid, lambda ops, *x: ops.grid_sampler.default(*x, 0, 0, True)),
    "grid_sample_backward": W(
        and_gradient(with_grid),
        lambda ops, x, grid, g: ops.grid_sampler_2d_backward.default(
            g, x, grid, 0, 0, True, [True] * 2
        ),
    ),
    "matmul": W(
        lambda x: [x, another(x, x.size(1), x.size(1))], lambda ops, x, y: ops.mm.default(x, y)
    ),
    "linear_gelu": W(
        lambda x: [x, another(x, 4 * x.size(1), x.size(1)).t(), another(x, 4 * x.size(1))],
        lambda ops, x, w, b: ops._addmm_activation.default(b, x, w, use_gelu=True),
        unfused=lambda x, w, b: functional.gelu(torch.addmm(b, x, w)),
    ),
    "conv3x3": W(with_3x3, lambda ops, x, w: ops.conv2d.default(x, w, None, ONES, ONES), True),
    "conv3x3_backward": W(
        and_gradient(with_3x3),
        lambda ops, x, w, g: ops.convolution_backward.default(
            g, x, w, None, ONES, ONES, ONES, False, ZEROS, 1, [True, True, False]
        ),
        True,
    ),
    "conv1x1_bias_add_relu": W(
        lambda x: [
            x,
            another(x, 4 * x.size(1), x.size(1), 1, 1),
            another(x, x.size(0), 4 * x.size(1), *x.shape[2:]),
            another(x, 4 * x.size(1)),
        ],
        convolution_add_relu,
        True,
        unfused=lambda x, w, residual, b: functional.conv2d(x, w, b).add_(residual).relu_(),
    ),
    "conv_depthwise7x7": W(
        lambda x: [x, another(x, x.size(1), 1, 7, 7), another(x, x.size(1))],
        lambda ops, x, w, b: ops.conv2d.default(x, w, b, ONES, [3, 3], ONES, x.shape[1]),
        True,
    ),
    "attention_causal": W(
        lambda x: [*twice(x), torch.randn_like(x)],
        lambda ops, *x: ops.scaled_dot_product_attention.default(*x, is_causal=True),
    ),
}

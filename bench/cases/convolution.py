"""Matrix products, distances and convolutions."""

from typing import Any

import torch

from .case import Family, Maker, format_name

products = Family("products")
distances = Family("distances")
convolution = Family("convolution")

products("mm", lambda t: (t(4096, 2048), t.weight(2048, 2048)), "square")
products("mm", lambda t: (t(4093, 1001), t.weight(1001, 1531)), "odd")
products("linear", lambda t: (t.weight(1, 4096), t(14336, 4096)), "one row")
products("linear", lambda t: (t.weight(16, 4096), t(14336, 4096)), "16 rows")
products("linear", lambda t: (t(32, 128, 768), t.weight(3072, 768), t.weight(3072)), "tokens")
products("addmm _addmm_activation", lambda t: (t.weight(1024), t(8192, 1024), t.weight(1024, 1024)))
products("bmm matmul", lambda t: (t(256, 256, 64), t(256, 64, 256)), "heads")
products("bmm", lambda t: (t.single(1 << 18, 4, 4), t.single(1 << 18, 4, 4)), "4x4")
products("baddbmm", lambda t: (t(256, 256, 256), t(256, 256, 64), t(256, 64, 256)))
products("addbmm", lambda t: (t.weight(256, 256), t(64, 256, 256), t(64, 256, 256)))
products(
    "_grouped_mm",
    lambda t: (
        t(8192, 1024),
        t.weight(8, 1024, 1024).mT,
        torch.arange(1, 9, device=t.device, dtype=torch.int32) * t.few(1024),
    ),
)
products("dot vdot", lambda t: (t.unit(1 << 24), t.unit(1 << 24)))
products("linalg_cross", lambda t: (t.single(1 << 22, 3), t.single(1 << 22, 3)))
products("cross", lambda t: (t.single(1 << 22, 3), t.single(1 << 22, 3), 1))
products("mv", lambda t: (t(8192, 4096), t.weight(4096)))
products("addmv", lambda t: (t(8192), t(8192, 4096), t.weight(4096)))
products("outer", lambda t: (t(4096), t.weight(4096)))
products("addr", lambda t: (t.matrix(), t(4096), t.weight(4096)))
products("kron", lambda t: (t(128, 64), t.weight(32, 64)))
products("linalg_vecdot", lambda t: (t.matrix(), t.matrix()))
products("linalg_multi_dot", lambda t: ([t(4096, 64), t.weight(64, 4096), t.weight(4096, 256)],))
products("linalg_vander", lambda t: (t.single(1 << 18, 8),))
products("inner", lambda t: (t(4096, 1024), t.weight(1024, 1024)))
products("tensordot", lambda t: (t(4096, 32, 32), t.weight(32, 32, 1024), [1, 2], [1, 0]))
products("bilinear", lambda t: (t(4096, 128), t(4096, 128), t.weight(32, 128, 128), None))
products(
    "_trilinear",
    lambda t: (t(4096, 128), t.weight(32, 128, 128), t(4096, 128), [1, 3], [0], [1, 2], [2, 3]),
)
products("einsum", lambda t: ("bqhd,bkhd->bhqk", [t(32, 256, 8, 64), t(32, 256, 8, 64)]))

distances("linalg_vector_norm linalg_norm norm.ScalarOpt_dim", lambda t: (t.matrix(), 2, [1]))
distances("linalg_vector_norm", lambda t: (t.matrix(), 1), "order 1")
distances("renorm", lambda t: (t.matrix(), 2, 0, 64))
distances("dist cosine_similarity pairwise_distance", lambda t: (t.matrix(), t.matrix()))
distances("cdist", lambda t: (t.single(4096, 128), t.weight(2048, 128).float()), "Euclidean")
distances("cdist", lambda t: (t.single(4096, 3), t.weight(4096, 3).float()), "points")
distances("_cdist_forward", lambda t: (t.single(2048, 64), t.weight(512, 64).float(), 1.0, None))
distances("pdist", lambda t: (t.single(4096, 64),))


def add_layer(regime: str, sizes: list[int], outputs: int, window: int, **given: int) -> None:
    stride, groups = [given.get("stride", 1)] * 2, given.get("groups", 1)
    settings = stride, [window // 2] * 2, [1, 1], False, [0, 0], groups

    def add(channels_last: bool) -> None:
        def forward(t: Maker) -> tuple[Any, ...]:
            weight = t.weight(outputs, sizes[1] // groups, window, window)
            if channels_last:
                weight = weight.contiguous(memory_format=torch.channels_last)
            return t.image(*sizes, channels_last=channels_last), weight, None, *settings

        def backward(t: Maker) -> tuple[Any, ...]:
            arguments = forward(t)
            return t.like(t.call("convolution", *arguments)), *arguments, [True, True, False]

        convolution("convolution", forward, f"{regime}, {format_name(channels_last)}")
        convolution("convolution_backward", backward, f"{regime}, {format_name(channels_last)}")

    add(channels_last=False)
    add(channels_last=True)


add_layer("3x3", [32, 128, 28, 28], 128, 3)
add_layer("1x1", [32, 512, 28, 28], 128, 1)
add_layer("stem", [32, 3, 224, 224], 64, 7, stride=2)
add_layer("depthwise", [32, 144, 56, 56], 144, 3, groups=144)
convolution("conv1d", lambda t: (t(16, 256, 1500), t.weight(256, 256, 3)))
convolution("conv2d", lambda t: (t.weight(1, 256, 14, 14), t(4096, 256, 3, 3)), "one image")
convolution("conv3d", lambda t: (t(16, 32, 16, 32, 32), t.weight(32, 32, 3, 3, 3)))
convolution("conv_transpose1d", lambda t: (t(16, 256, 500), t.weight(256, 128, 8), None, [4]))
convolution(
    "conv_transpose2d.input", lambda t: (t(16, 128, 32, 32), t.weight(128, 64, 4, 4), None, [2, 2])
)
convolution(
    "conv_transpose3d.input",
    lambda t: (t(16, 64, 8, 16, 16), t.weight(64, 32, 2, 2, 2), None, [2, 2, 2]),
)


def layer(t: Maker) -> tuple[Any, ...]:
    weight = t.weight(128, 128, 3, 3).contiguous(memory_format=torch.channels_last)
    return t.image(32, 128, 28, 28, channels_last=True).half(), weight.half()


ONES, FLAGS = [1, 1], (True, False, True)
convolution("cudnn_convolution", lambda t: (*layer(t), ONES, ONES, ONES, 1, *FLAGS), only="cuda")
convolution(
    "cudnn_convolution_transpose",
    lambda t: (*layer(t), ONES, [0, 0], ONES, ONES, 1, *FLAGS),
    only="cuda",
)
convolution(
    "cudnn_convolution_relu",
    lambda t: (*layer(t), t.weight(128).half(), ONES, ONES, ONES, 1),
    only="cuda",
)
convolution(
    "cudnn_convolution_add_relu",
    lambda t: (*layer(t), layer(t)[0], 1, t.weight(128).half(), ONES, ONES, ONES, 1),
    only="cuda",
)

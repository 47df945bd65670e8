"""Quantised products, and quantisation itself."""

from typing import Any

import torch

from .case import Family, Make, Maker

products = Family("quantized products")
rounding = Family("quantization")
WIDE, DEEP = 14336, 4096


def bytes_of(t: Maker, rows: int, columns: int, dtype: torch.dtype = torch.int8) -> torch.Tensor:
    return (40 * t.weight(rows, columns)).clamp(-127, 127).to(dtype)


def scaled(rows: int, by_rows: bool) -> Make:
    def make(t: Maker) -> tuple[Any, ...]:
        a, b = (bytes_of(t, n, DEEP, torch.float8_e4m3fn) for n in (t.few(rows), t.few(WIDE)))
        scales = [t.weight(len(x) if by_rows else 1, 1, dtype=torch.float32) for x in (a, b)]
        return a, b.t(), scales[0], scales[1].t(), None, None, torch.bfloat16

    return make


def int8_weight(rows: int) -> Make:
    return lambda t: (t.weight(rows, DEEP), bytes_of(t, t.few(WIDE), DEEP), t(WIDE))


def int4_weight(rows: int, suffix: str) -> Make:
    def make(t: Maker) -> tuple[Any, ...]:
        levels = (
            t.integers(16, WIDE, DEEP).int() if suffix else t.integers(256, WIDE, DEEP // 2).byte()
        )
        packed = t.call(f"_convert_weight_to_int4pack{suffix}", levels, 8)
        return t.weight(rows, DEEP), packed, 128, t.weight(DEEP // 128, t.few(WIDE), 2)

    return make


def sparse(t: Maker) -> torch.Tensor:
    return t(WIDE, DEEP) * (torch.arange(DEEP, device=t.device) % 4 < 2)


products("_int_mm", lambda t: (bytes_of(t, t.few(4096), DEEP), bytes_of(t, t.few(WIDE), DEEP).t()))
products("_scaled_mm", scaled(16, by_rows=False), "16 rows", only="cuda")
products("_scaled_mm", scaled(4096, by_rows=True), "scales by rows")
for count in 1, 64:
    products("_weight_int8pack_mm", int8_weight(count), f"{count} rows")
    products("_weight_int4pack_mm", int4_weight(count, ""), f"{count} rows", only="cuda")
    products(
        "_weight_int4pack_mm_for_cpu", int4_weight(count, "_for_cpu"), f"{count} rows", only="cpu"
    )
products(
    "_convert_weight_to_int4pack",
    lambda t: (t.integers(256, WIDE, DEEP // 2).byte(), 8),
    only="cuda",
)
products(
    "_convert_weight_to_int4pack_for_cpu",
    lambda t: (t.integers(16, WIDE, DEEP).int(), 8),
    only="cpu",
)
products("_cslt_compress", lambda t: (sparse(t),), only="cuda")
products(
    "_cslt_sparse_mm", lambda t: (t.call("_cslt_compress", sparse(t)), t.matrix().t()), only="cuda"
)

RANGE = -128, 127
INT8 = *RANGE, torch.int8


def single(t: Maker) -> torch.Tensor:
    return t.single(4096, DEEP)


def parameters(t: Maker, *sizes: int, zero: torch.dtype = torch.int32) -> tuple[Any, ...]:
    """Returns scales that are powers of two, so that both sides meet the same ties."""
    return torch.full(sizes, 2**-5, device=t.device), torch.ones(sizes, dtype=zero, device=t.device)


def levels(t: Maker) -> torch.Tensor:
    return bytes_of(t, t.few(4096), DEEP)


def fake(name: str) -> str:
    return f"fake_quantize_per_{name}_affine fake_quantize_per_{name}_affine_cachemask"


def pt2e(operators: str, make: Make) -> None:
    rounding(" ".join(f"quantized_decomposed::{name}" for name in operators.split()), make)


rounding(fake("tensor"), lambda t: (single(t), 2**-5, 1, *RANGE))
rounding(fake("channel"), lambda t: (single(t), *parameters(t, DEEP), 1, *RANGE))
rounding(
    "_fake_quantize_per_tensor_affine_cachemask_tensor_qparams",
    lambda t: (single(t), *parameters(t, 1), torch.ones(1, device=t.device).long(), *RANGE),
)
rounding(
    "fake_quantize_per_tensor_affine_cachemask_backward "
    "fake_quantize_per_channel_affine_cachemask_backward",
    lambda t: (single(t), t.mask()),
)
rounding(
    "_fake_quantize_learnable_per_tensor_affine",
    lambda t: (single(t), *parameters(t, 1, zero=torch.float32), *RANGE),
)
rounding(
    "_fake_quantize_learnable_per_channel_affine",
    lambda t: (single(t), *parameters(t, DEEP, zero=torch.float32), 1, *RANGE),
)
pt2e("quantize_per_tensor", lambda t: (single(t), 2**-5, 1, *INT8))
pt2e("dequantize_per_tensor", lambda t: (levels(t), 2**-5, 1, *INT8))
pt2e("quantize_per_channel", lambda t: (single(t), *parameters(t, DEEP), 1, *INT8))
pt2e("dequantize_per_channel", lambda t: (levels(t), *parameters(t, DEEP), 1, *INT8))
pt2e("fake_quant_per_channel", lambda t: (single(t), *parameters(t, DEEP), 1, *RANGE))
pt2e("quantize_per_token", lambda t: (single(t), *parameters(t, t.few(4096), 1), *INT8))
pt2e(
    "dequantize_per_token",
    lambda t: (levels(t), *parameters(t, t.few(4096), 1), *INT8, torch.float32),
)
pt2e(
    "quantize_per_channel_group", lambda t: (single(t), *parameters(t, t.few(4096), 64), *INT8, 64)
)
pt2e(
    "dequantize_per_channel_group",
    lambda t: (levels(t), *parameters(t, t.few(4096), 64), *INT8, 64, torch.float32),
)
pt2e(
    "choose_qparams.tensor choose_qparams_symmetric.tensor",
    lambda t: (single(t), *RANGE, 1e-4, torch.int8),
)
pt2e(
    "choose_qparams_per_token choose_qparams_per_token_asymmetric",
    lambda t: (single(t), torch.int8),
)
pt2e("convert_element_type.no_fuse", lambda t: (single(t), torch.bfloat16))

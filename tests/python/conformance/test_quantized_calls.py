"""Calls of the quantised operators, compared with PyTorch's as in test_other_calls.py."""

import pytest
import torch
from calls import Caller
from torch import rand, randint, randn, tensor

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture
def call(device):
    return Caller(device)


def bytes_of(*sizes):
    return randint(-128, 128, sizes, dtype=torch.int8)


def test_products(call):
    call("_int_mm", bytes_of(20, 40), bytes_of(40, 24))
    call("_weight_int8pack_mm", randn(3, 64), bytes_of(32, 64), rand(32))
    a, b = randn(2, 32, 32).to(torch.float8_e4m3fn)
    call("_scaled_mm", a, b.t(), tensor(0.5), tensor(3.0), randn(32), None, torch.float32)
    by_rows = call if call.device == "cpu" else call.alone  # PyTorch 2.11 lacks this on the CPU.
    by_rows("_scaled_mm", a, b.t(), rand(32, 1), rand(1, 32), None, None, torch.bfloat16)


@pytest.mark.parametrize("rows", [16, 64, 112])
def test_four_bits(call, rows):
    levels, x, scales = randint(16, [rows, 128]), randn(3, 128), rand(4, rows, 2)
    packed = call("_convert_weight_to_int4pack_for_cpu", levels.int(), 1)
    call("_weight_int4pack_mm_for_cpu", x, packed, 32, scales)
    [packed] = call.alone("_convert_weight_to_int4pack", randint(256, [rows, 64]).byte(), 8)
    call.alone("_weight_int4pack_mm", x, packed, 32, scales)


def test_a_sparse_product_is_planned_without_its_library():
    Caller("meta").alone("_cslt_sparse_mm", randn(64, 72).half(), randn(128, 16).half())


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_fake_quantization(call, dtype):
    x, limits = (3 * randn(4, 5, 6)).to(dtype), (-8, 7)
    scale, zero = tensor([0.37]), tensor([2], dtype=torch.int32)
    name = "fake_quantize_per_tensor_affine"
    call(name, x, 0.37, 2, *limits)
    call(f"{name}.tensor_qparams", x, scale, zero, *limits)
    _, mask = call(f"{name}_cachemask", x, 0.37, 2, *limits)
    call(f"{name}_cachemask_backward", x, mask)
    for enabled in 0, 1:
        call(f"_{name}_cachemask_tensor_qparams", x, scale, zero, tensor([enabled]), *limits)
    name, scales = "fake_quantize_per_channel_affine", 0.1 + rand(5)
    for zeros in randint(-3, 4, [5]).int(), randn(5):
        call(name, x, scales, zeros, 1, *limits)
        call(f"{name}_cachemask", x, scales, zeros, 1, *limits)
    call(f"{name}_cachemask_backward", x, mask)
    call("_fake_quantize_learnable_per_tensor_affine", x.float(), scale, tensor([1.7]), *limits)
    call("_fake_quantize_learnable_per_channel_affine", x.float(), scales, 9 * randn(5), 1, *limits)


@pytest.mark.parametrize("target", [(-128, 127, torch.int8), (0, 255, torch.uint8)])
def test_the_operators_of_pt2e(call, target):
    def decomposed(name, *args, **kwargs):
        return call(f"quantized_decomposed::{name}", *args, **kwargs)

    x, (lowest, highest, dtype) = 3 * randn(6, 32), target
    chosen = decomposed("choose_qparams.tensor", x, lowest, highest, 1e-4, dtype)
    decomposed("choose_qparams.tensor", x / 4, lowest, highest, 1e-4, dtype)
    decomposed("choose_qparams_symmetric.tensor", x, lowest, highest, 1e-4, dtype)
    for form, parameters in (
        ("", (0.02, 7, *target)),
        (".tensor", (*chosen, *target)),
        (".tensor2", (*chosen, tensor(lowest), tensor(highest), dtype)),
    ):
        values = decomposed(f"quantize_per_tensor{form}", x, *parameters)
        decomposed(f"dequantize_per_tensor{form}", values, *parameters)
    decomposed("dequantize_per_tensor", values, 0.02, 7, *target, out_dtype=torch.bfloat16)
    for axis, size in enumerate(x.shape):
        parameters = 0.02 + rand(size) / 9, randint(9, [size]), axis
        values = decomposed("quantize_per_channel", x, *parameters, *target)
        rounded = decomposed("dequantize_per_channel", values, *parameters, *target)
        # PyTorch has this one for autograd only.
        name = "quantized_decomposed::fake_quant_per_channel"
        assert torch.equal(call.alone(name, x, *parameters, lowest, highest)[0], rounded)
    decomposed("choose_qparams_per_token", x, torch.int8)
    chosen = decomposed("choose_qparams_per_token_asymmetric", x, torch.int8)
    values = decomposed("quantize_per_token", x, *chosen, *target)
    decomposed("dequantize_per_token", values, *chosen, *target, torch.float32)
    parameters = 0.02 + rand(6, 4) / 9, randint(9, [6, 4]), *target, 8
    values = decomposed("quantize_per_channel_group", x, *parameters)
    decomposed("dequantize_per_channel_group", values, *parameters, torch.float32)
    decomposed("convert_element_type.no_fuse", x, torch.bfloat16)

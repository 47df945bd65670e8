"""Kernels take their sizes as arguments, so a new size seldom compiles a new kernel."""

import os
import subprocess
import sys

import pytest

SCRIPT = """
import tenon
from tenon import ops
for step in range(1000):
    rows, length = 1 + step * 37 % 300, 1 + int(1.011**step) + step
    x = ops.empty.memory_format([rows, length], dtype=tenon.bfloat16, device="cuda")
    row = ops.select.int(x, 0, 0)
    ops.{}
"""


@pytest.mark.gpu
@pytest.mark.parametrize(
    "call",
    [
        "add.Tensor(x, row)",
        "gelu.default(x)",
        "sum.dim_IntList(x, [0])",
        "sum.dim_IntList(x, [1])",
        "softmax.int(x, 1)",
        "layer_norm.default(x, [length], row, row)",
    ],
)
def test_a_thousand_sizes_compile_few_kernels(call, tmp_path):
    cache = tmp_path / "kernels"
    environment = os.environ | {"TENON_KERNEL_CACHE": str(cache)}
    subprocess.run([sys.executable, "-c", SCRIPT.format(call)], env=environment, check=True)
    assert 1 <= len(list(cache.iterdir())) <= 20

"""The kernels behind the quantised products, against the same sums in float64."""

import pytest
import tenon
import torch
from bridge import FLOAT8, Copier, operator, to_torch
from exported import error_of

NARROW = [torch.float32, torch.bfloat16, torch.float16]
# These reach each kernel: one and two groups of rows, several passes, and the expanded weight.
ROWS = [1, 2, 7, 13, 16, 40, 131]
LONG_SUM = 6400**0.5 * 2**-24  # The errors of so many float32 additions add up at random.


def run(device, name, *args, **kwargs):
    copy = Copier(device)
    return to_torch(operator(name)(*copy(args), **copy(kwargs)))


def assert_rounded(actual, expected, dtype):
    assert actual.dtype == dtype
    assert error_of(actual, expected) < max(torch.finfo(dtype).eps, LONG_SUM)


def bytes_of(*sizes, dtype=torch.int8):
    return torch.randint(256, sizes, dtype=torch.uint8).view(dtype)


@pytest.mark.parametrize("dtype", [torch.int8, torch.uint8])
@pytest.mark.parametrize("sizes", [(1, 64, 16), (33, 147, 50), (64, 3000, 128), (5, 0, 3)])
def test_integer_products_are_exact(device, dtype, sizes):
    m, k, n = sizes
    a, b = bytes_of(m, k, dtype=dtype), bytes_of(k, n)
    # Some CPUs' instructions saturate at such sums.
    a[0], b[:, 0] = torch.iinfo(dtype).max, -128
    for matrix in b, b.t().contiguous().t():
        assert torch.equal(run(device, "_int_mm", a, matrix), (a.long() @ b.long()).int())


@pytest.mark.parametrize("dtype", NARROW)
@pytest.mark.parametrize("shape", [(100, 576), (37, 4096), (9000, 48), (24, 6176), (9, 75)])
def test_int8_weights(device, dtype, shape):
    weight, scales = bytes_of(*shape), (torch.rand(shape[0]) / 99).to(dtype)
    for rows in ROWS:
        x = torch.randn(rows, shape[1]).to(dtype)
        expected = x.double() @ weight.double().t() * scales
        assert_rounded(run(device, "_weight_int8pack_mm", x, weight, scales), expected, dtype)


def four_bit_weight(rows, depth, group, dtype):
    levels = torch.randint(16, [rows, depth])
    scales = (torch.randn(depth // group, rows, 2) / 9).to(dtype)
    scale, zero = scales.double().repeat_interleave(group, 0).permute(2, 1, 0)
    return levels, scales, (levels - 8) * scale + zero


@pytest.mark.parametrize("dtype", NARROW)
@pytest.mark.parametrize(
    "case", [(64, 4096, 128, 8), (48, 576, 32, 4), (192, 96, 32, 2), (128, 6400, 256, 8)]
)
def test_int4_weights(device, dtype, case):
    *shape, group, tiles = case
    levels, scales, weight = four_bit_weight(*shape, group, dtype)
    pairs = (levels[:, ::2] << 4 | levels[:, 1::2]).byte()
    forms = {
        "": run(device, "_convert_weight_to_int4pack", pairs, tiles),
        "_for_cpu": run(device, "_convert_weight_to_int4pack_for_cpu", levels.int(), tiles),
    }
    if device == "cuda" and torch.cuda.is_available():
        assert torch.equal(forms[""], torch._convert_weight_to_int4pack(pairs.cuda(), tiles).cpu())
    for rows in ROWS:
        x = torch.randn(rows, shape[1]).to(dtype)
        for suffix, packed in forms.items():
            actual = run(device, f"_weight_int4pack_mm{suffix}", x, packed, group, scales)
            assert_rounded(actual, x.double() @ weight.t(), dtype)


@pytest.mark.parametrize("kinds", [FLOAT8[:1] * 2, FLOAT8, FLOAT8[::-1], FLOAT8[1:] * 2], ids=str)
@pytest.mark.parametrize("sizes", [(1, 256, 128), (50, 384, 256), (7, 20, 5)])
@pytest.mark.parametrize("dtype", NARROW)
def test_float8_products(device, kinds, sizes, dtype):
    m, k, n = sizes
    a, b, bias = torch.randn(m, k).to(kinds[0]), torch.randn(n, k).to(kinds[1]).t(), torch.randn(n)
    blocks = -(-k // 128)
    for of_a, of_b in ([], []), ([m, 1], [1, n]), ([m, blocks], [blocks, -(-n // 128)]):
        scales = torch.rand(of_a) + 0.5, torch.rand(of_b) + 0.5
        left, right = (
            x.double() * spread(scale, x.shape) for x, scale in zip((a, b), scales, strict=True)
        )
        actual = run(device, "_scaled_mm", a, b, *scales, bias.to(dtype), None, dtype)
        # The float8 tensor cores add short runs of products with 14 bits.
        allowed = max(torch.finfo(dtype).eps, 1e-6 if device == "cpu" else 2**-11)
        assert actual.dtype == dtype and error_of(actual, left @ right + bias.to(dtype)) < allowed


def spread(scales, shape):
    for dim, size in enumerate(scales.shape):
        if size not in (1, shape[dim]):
            scales = scales.repeat_interleave(128, dim).narrow(dim, 0, shape[dim])
    return scales


def test_a_float8_product_keeps_nan_and_scales_its_result(device):
    a, b, one = torch.ones(2, 32), torch.ones(16, 32), torch.tensor(1.0)
    b[3, 5] = torch.nan
    factors = a.to(FLOAT8[0]), b.to(FLOAT8[0]).t()
    result = run(device, "_scaled_mm", *factors, one, one, None, 4 * one).float()
    assert result[:, 3].isnan().all() and (result[:, :3] == 8).all()


def test_what_does_not_fit_is_refused(device):
    x, packed, one = torch.randn(2, 128), torch.zeros(2, 1, 32, 4).int(), torch.ones(1)
    for message, name, *args in [
        ("multiplied", "_int_mm", bytes_of(2, 3), bytes_of(4, 2)),
        ("scales", "_weight_int8pack_mm", x, bytes_of(4, 128), torch.ones(5)),
        ("qGroupSize", "_weight_int4pack_mm", x, packed, 48, torch.ones(4, 16, 2)),
        ("qScaleAndZeros", "_weight_int4pack_mm", x, packed, 32, torch.ones(4, 8, 2)),
        ("rows as long", "_weight_int4pack_mm", x[:, :64], packed, 32, torch.ones(2, 16, 2)),
        ("innerKTiles", "_convert_weight_to_int4pack", bytes_of(8, 64, dtype=torch.uint8), 3),
        ("scale_a", "_scaled_mm", x.to(FLOAT8[0]), x.to(FLOAT8[0]).t(), torch.ones(3, 1), one),
    ]:
        with pytest.raises(tenon.Error, match=message):
            run(device, name, *args)


def sparse(rows, columns, group=4):
    kept = torch.rand(rows, columns // group, group).argsort(-1) < group // 2
    return torch.randint(-4, 5, [rows, columns]) * kept.view(rows, columns)


def test_sparse_products_name_what_is_missing():
    with pytest.raises(tenon.Error, match=r"cuSPARSELt needs CUDA|built without cuSPARSELt"):
        run("cpu", "_cslt_compress", sparse(32, 32).half())


@pytest.mark.cusparselt
@pytest.mark.parametrize(
    ("dtype", "out_dtype"),
    [
        (torch.float16, None),
        (torch.bfloat16, None),
        (torch.float32, None),
        (torch.int8, torch.int32),
        (torch.int8, torch.float16),
        (FLOAT8[0], torch.float16),
    ],
)
def test_sparse_products(dtype, out_dtype):
    a = sparse(96, 192, group=2 if dtype == torch.float32 else 4)
    b, bias = torch.randint(-2, 3, [64, 192]), torch.randint(9, [96])
    compressed = run("cuda", "_cslt_compress", a.to(dtype))
    result = out_dtype or dtype

    def product(factor, **options):
        return run("cuda", "_cslt_sparse_mm", compressed, factor, out_dtype=out_dtype, **options)

    for factor in b.to(dtype).t(), b.to(dtype).t().contiguous():
        assert torch.equal(product(factor), (a @ b.t()).to(result))
        assert torch.equal(product(factor, transpose_result=True), (b @ a.t()).to(result))
    if result.is_floating_point:
        for alpha in None, torch.tensor([2.0]), torch.randint(1, 3, [96]).float():
            expected = (a @ b.t()) * (1 if alpha is None else alpha[:, None]) + bias[:, None]
            assert_rounded(product(factor, bias=bias.to(result), alpha=alpha), expected, result)
    with pytest.raises(tenon.Error, match="compressed_A"):
        product(factor[:64])
    with pytest.raises(tenon.Error, match="prune the matrix first"):
        run("cuda", "_cslt_compress", torch.ones(32, 32).to(dtype))
    if torch.cuda.is_available():
        assert compressed.shape == torch._cslt_compress(a.to(dtype).cuda()).shape

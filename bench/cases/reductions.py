"""Reductions, scans, histograms and sorting."""

from .case import COLUMNS, ROWS, Family

reductions = Family("reductions")
scans = Family("scans")
sorting = Family("sorting")


def add_regime(regime: str, dim: int, *sizes: int) -> None:
    reductions(
        "sum.dim_IntList amax var.correction logsumexp", lambda t: (t(*sizes), [dim]), regime
    )
    reductions("argmax", lambda t: (t(*sizes), dim), regime)


add_regime("rows", 1, ROWS, COLUMNS)
add_regime("rows of 3", 1, 1 << 22, 3)
add_regime("rows of 64", 1, 1 << 18, 64)
add_regime("columns", 0, ROWS, COLUMNS)
add_regime("all", 0, 1 << 24)
reductions("mean.dim", lambda t: (t(64, 1024, 14, 14), [2, 3]), "pixels")
reductions(
    "mean.dim",
    lambda t: (t.image(64, 1024, 14, 14, channels_last=True), [2, 3]),
    "pixels, channels-last",
)
reductions("sum.dim_IntList", lambda t: (t(64, 256, 32, 32), [0, 2, 3]), "channels")
reductions("sum", lambda t: (t.mask(),), "a mask")
reductions("nansum nanmean amin", lambda t: (t.matrix(), [1]))
reductions("var_mean.correction std.correction std_mean.correction", lambda t: (t.matrix(), [1]))
reductions("prod.dim_int", lambda t: (t.unit(1 << 20, 16), 1))
reductions("argmin max.dim min.dim", lambda t: (t.matrix(), 1))
reductions("max aminmax count_nonzero", lambda t: (t.matrix(),), "all")
reductions("any.dim", lambda t: (t.mask(chance=0.001), 1))
reductions("all", lambda t: (t.mask(chance=1),))
reductions("histc", lambda t: (t.single(1 << 24), 100, -4, 4))
reductions("histogram.bin_ct", lambda t: (t.single(1 << 24), 100), only="cpu")
reductions("histogramdd", lambda t: (t.single(1 << 22, 3), [8, 8, 8]), only="cpu")
reductions("cov corrcoef", lambda t: (t.weight(256, t.few(1 << 16)).float(),))
reductions("hash_tensor", lambda t: (t.integers(1 << 40, ROWS, COLUMNS), [1]))
reductions(
    "segment_reduce",
    lambda t: (t.single(1 << 18, 64), "mean", {"lengths": t.integers(1, 1 << 14) + 16}),
)
reductions("bincount", lambda t: (t.integers(256, 1 << 24),), "256 bins")
reductions("bincount", lambda t: (t.integers(1 << 16, 1 << 24), t.single(1 << 24)), "weighted")

scans("cumsum", lambda t: (t.single(1 << 24), 0), "flat")
scans("cumsum", lambda t: (t.single(ROWS, COLUMNS), 1), "rows")
scans("cumsum", lambda t: (t.single(1 << 19, 32), 1), "rows of 32")
scans("cumsum", lambda t: (t.single(ROWS, COLUMNS), 0), "columns")
scans("cumsum", lambda t: (t.mask(), 1), "a mask")
scans("cumprod", lambda t: (t.unit(1 << 18, 64).float(), 1))
scans("logcumsumexp cummax cummin", lambda t: (t.single(ROWS, COLUMNS), 1))
scans("cumulative_trapezoid.dx", lambda t: (t.single(ROWS, COLUMNS),))
reductions("trapezoid.x", lambda t: (t.single(ROWS, COLUMNS), t.weight(COLUMNS).float()))
reductions("trapz.dx", lambda t: (t.single(ROWS, COLUMNS),))

sorting("sort", lambda t: (t.single(1 << 22),), "flat")
sorting("sort", lambda t: (t.single(4096, 1000),), "rows of 1000")
sorting("sort", lambda t: (t.single(1 << 18, 16),), "rows of 16")
sorting("sort", lambda t: (t(32, 131072), -1, True), "rows of 128k")
sorting("argsort.stable", lambda t: (t.integers(1 << 20, 1 << 22), {"stable": True}))
sorting("msort", lambda t: (t.single(4096, 1024),))
sorting("topk", lambda t: (t.single(1 << 20), 100), "100 of 1M")
sorting("topk", lambda t: (t(64, 131072), 50), "50 of 128k")
sorting("topk", lambda t: (t(65536, 64), 8), "8 of 64")
sorting("kthvalue", lambda t: (t.single(2048, 4001), 1000))
sorting("median.dim nanmedian.dim", lambda t: (t.single(2048, 4001), 1), "rows")
sorting("median", lambda t: (t.single(1 << 22),), "all")
sorting("quantile.scalar nanquantile.scalar", lambda t: (t.single(2048, 4001), 0.9, 1))
sorting("searchsorted.Tensor", lambda t: (t.single(1 << 20).sort()[0], t.single(1 << 22)))
sorting("bucketize.Tensor", lambda t: (t.single(1 << 24), t.weight(64).float().sort()[0]))
sorting("isin.Tensor_Tensor", lambda t: (t.integers(1 << 20, 1 << 22), t.integers(1 << 20, 16384)))
sorting("_unique", lambda t: (t.integers(t.few(1 << 20), 1 << 21),))
sorting("_unique2", lambda t: (t.integers(t.few(1 << 20), 1 << 21), True, True, True))
sorting("unique_consecutive", lambda t: (t.integers(2, 1 << 22), True, True))
sorting("unique_dim unique_dim_consecutive", lambda t: (t.integers(16, 1 << 16, 3), 0))
# One value is by far the most frequent, since PyTorch breaks ties differently on each device.
sorting("mode", lambda t: (t.integers(50, 4096, 1000).clamp_(max=45),))

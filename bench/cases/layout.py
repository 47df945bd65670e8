"""Copies, joins, rearrangements and padding."""

import torch

from .case import COLUMNS, ROWS, Family

copies = Family("copies")
rearranging = Family("rearranging")
padding = Family("padding")

copies("clone lift_fresh_copy", lambda t: (t.matrix(),))
copies("copy_ copy", lambda t: (t.matrix(), t.matrix()))
copies("alias_copy detach_copy squeeze_copy t_copy", lambda t: (t.matrix(),))
copies("transpose_copy.int", lambda t: (t(32, 512, 16, 64), 1, 2))
copies("permute_copy", lambda t: (t(64, 256, 256, 3), [0, 3, 1, 2]))
copies("view_copy", lambda t: (t.matrix(), [-1, 64]))
copies("unsqueeze_copy", lambda t: (t(ROWS, 3, 1024), 1))
copies("select_copy.int", lambda t: (t(ROWS, 3, 4096), 1, 1))
copies("narrow_copy slice_copy.Tensor", lambda t: (t.matrix(), 1, 1024, 3072))
copies("split_copy.Tensor", lambda t: (t.matrix(), 1024, 1))
copies("split_with_sizes_copy", lambda t: (t.matrix(), [1024, 3072], 1))
copies("unbind_copy.int", lambda t: (t(ROWS, 3, 1024), 1))
copies("_chunk_cat", lambda t: ([t(ROWS, 2048), t(ROWS, 1024)], 0, 8))
copies("expand_copy", lambda t: (t(ROWS, 1, 128), [-1, 32, -1]))
copies("diagonal_copy", lambda t: (t(65536, 16, 16), 0, 1, 2))
copies("unfold_copy", lambda t: (t(64, 160000), 1, 400, 160))
copies("as_strided_copy", lambda t: (t.matrix(), [t.few(ROWS), 2048], [4096, 2]))
copies("contiguous", lambda t: (t.matrix().T,), "transposed")
copies("contiguous", lambda t: (t(32, 512, 16, 64).transpose(1, 2),), "heads")
copies("contiguous", lambda t: (t(64, 256, 256, 3).permute(0, 3, 1, 2),), "three channels")
copies(
    "contiguous",
    lambda t: (t(64, 256, 32, 32), {"memory_format": torch.channels_last}),
    "to channels-last",
)
copies("_to_copy", lambda t: (t.single(ROWS, COLUMNS), {"dtype": torch.bfloat16}))
copies("to.dtype", lambda t: (t.integers(256, ROWS, COLUMNS).byte(), torch.float32))
copies("select_scatter", lambda t: (t.matrix(), t.weight(COLUMNS), 0, 0))
copies("slice_scatter", lambda t: (t.matrix(), t(ROWS, 1024), 1, 0, 1024))
copies("diagonal_scatter", lambda t: (t.matrix(), t(ROWS)))
copies("as_strided_scatter", lambda t: (t.matrix(), t(ROWS, 64), [t.few(ROWS), 64], [COLUMNS, 1]))
copies("cat", lambda t: ([t(ROWS, 2048), t(ROWS, 2048)], 1), "two pieces")
copies("cat", lambda t: ([t(32, 32, 28, 28) for _ in range(24)], 1), "24 pieces")
copies(
    "cat",
    lambda t: ([t.image(32, 32, 28, 28, channels_last=True) for _ in range(24)], 1),
    "24 pieces, channels-last",
)
copies("stack vstack hstack", lambda t: ([t(ROWS, 512) for _ in range(8)],))
copies("dstack", lambda t: ([t(ROWS, 1024) for _ in range(3)],))
copies("column_stack", lambda t: ([t(1 << 22) for _ in range(4)],))

rearranging("flip", lambda t: (t(64, 3, 256, 256), [3]))
rearranging("fliplr flipud rot90 tril triu", lambda t: (t.matrix(),))
rearranging("roll", lambda t: (t(64, 56, 56, 96), [3, 3], [1, 2]))
rearranging("fft_fftshift fft_ifftshift", lambda t: (t.matrix(),))
rearranging("block_diag", lambda t: ([t(1024, 1024) for _ in range(4)],))
rearranging("cartesian_prod", lambda t: ([t(2048), t.weight(2048)],))
rearranging("combinations", lambda t: (t(1024),))
rearranging("repeat tile", lambda t: (t(ROWS, 512), [2, 4]))
rearranging("repeat_interleave.self_int", lambda t: (t(16, 8, 256, 128), 4, 1), "heads")
rearranging(
    "repeat_interleave.self_Tensor", lambda t: (t(16384, 256), t.integers(8, 16384), 0), "counts"
)
SHUFFLES = "pixel_shuffle pixel_unshuffle channel_shuffle"
rearranging(SHUFFLES, lambda t: (t(16, 64, 128, 128), 2))
rearranging(SHUFFLES, lambda t: (t.image(16, 64, 128, 128, channels_last=True), 2), "channels-last")
WINDOW = [3, 3], [1, 1], [1, 1], [1, 1]
rearranging("im2col", lambda t: (t(16, 32, 64, 64), *WINDOW))
rearranging("col2im", lambda t: (t(16, 32 * 9, 64 * 64), [64, 64], *WINDOW))
rearranging("diag_embed", lambda t: (t(256, 256),))
rearranging("diag diagflat", lambda t: (t(8192),))
rearranging("fill_diagonal_", lambda t: (t.matrix(), 1.0))
rearranging("trace", lambda t: (t.single(ROWS, COLUMNS),))

padding("constant_pad_nd", lambda t: (t(16, 64, 128, 128), [1, 1, 1, 1]))
padding("pad", lambda t: (t(16, 64, 128, 128), [2, 2, 2, 2], "circular"), "circular")
padding(
    "reflection_pad2d replication_pad2d",
    lambda t: (t.image(16, 64, 128, 128, channels_last=True), [2] * 4),
    "channels-last",
)


def add_paddings(*sizes: int) -> None:
    rank = len(sizes)
    amounts = [2] * (2 * rank)
    padded = [size + 4 for size in sizes]
    for name in f"reflection_pad{rank}d", f"replication_pad{rank}d":
        padding(name, lambda t: (t(16, 64, *sizes), amounts))
        padding(f"{name}_backward", lambda t: (t(16, 64, *padded), t(16, 64, *sizes), amounts))


add_paddings(16000)
add_paddings(128, 128)
add_paddings(16, 32, 32)

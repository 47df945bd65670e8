"""Reading and writing at indices and under masks, and embeddings."""

from typing import Any

import torch

from .case import COLUMNS, ROWS, Family, Maker

indexing = Family("indexing")
masks = Family("masks")
embeddings = Family("embeddings")

EDGES, NODES, FEATURES = 1 << 17, 1 << 14, 128  # These are the sizes of a graph network.
WORDS, WIDTH, TOKENS, BAGS = 50000, 128, 1 << 17, 4096


def nodes(t: Maker) -> Any:
    return t.single(NODES, FEATURES)


def edges(t: Maker) -> Any:
    return t.single(EDGES, FEATURES)


def targets(t: Maker) -> Any:
    return t.integers(t.few(NODES), EDGES)


def expanded_targets(t: Maker) -> Any:
    return targets(t)[:, None].expand(-1, FEATURES)


def columns(t: Maker) -> Any:
    return t.integers(COLUMNS, ROWS, 1024)


def half_of_the_rows(t: Maker) -> Any:
    return t.permutation(t.few(ROWS))[: t.few(ROWS // 2)]


indexing("gather", lambda t: (t.matrix(), 1, columns(t)), "within rows")
indexing("gather", lambda t: (nodes(t), 0, expanded_targets(t)), "an expanded index")
indexing("take_along_dim", lambda t: (t.matrix(), columns(t), 1))
indexing("index_select", lambda t: (nodes(t), 0, targets(t)), "rows")
indexing("index_select", lambda t: (t.matrix(), 1, t.permutation(COLUMNS)), "columns")
indexing("take", lambda t: (t.matrix(), t.integers(t.few(ROWS) * COLUMNS, 1 << 22)))
indexing("index.Tensor", lambda t: (nodes(t), [targets(t)]), "rows")
indexing(
    "index.Tensor",
    lambda t: (t.matrix(), [t.integers(t.few(ROWS), 1 << 22), t.integers(COLUMNS, 1 << 22)]),
    "points",
)
indexing("index_put index_put_", lambda t: (t.matrix(), [half_of_the_rows(t)], t(2048, COLUMNS)))
indexing("index_put", lambda t: (nodes(t), [targets(t)], edges(t), True), "accumulating")
indexing("scatter.value", lambda t: (t.matrix(), 1, columns(t), 1.0))
indexing("scatter_add", lambda t: (nodes(t), 0, expanded_targets(t), edges(t)), "an expanded index")
indexing(
    "scatter_add",
    lambda t: (t.single(ROWS, COLUMNS), 1, columns(t), t.single(ROWS, 1024)),
    "within rows",
)
indexing("scatter_reduce.two", lambda t: (nodes(t), 0, expanded_targets(t), edges(t), "amax"))
indexing("index_copy", lambda t: (t.matrix(), 0, half_of_the_rows(t), t(2048, COLUMNS)))
indexing("index_add", lambda t: (nodes(t), 0, targets(t), edges(t)))
indexing("index_reduce", lambda t: (nodes(t), 0, targets(t), edges(t), "mean"))
indexing("index_fill.int_Scalar", lambda t: (t.matrix(), 0, half_of_the_rows(t), 1.0))
indexing("put", lambda t: (t.matrix(), t.permutation(t.few(1 << 22)), t(1 << 22)))
indexing("one_hot", lambda t: (t.integers(1000, 8192), 1000))

masks("nonzero", lambda t: (t.mask(),), "half")
masks("nonzero", lambda t: (t.mask(1 << 24, chance=0.01),), "few")
masks("nonzero_static", lambda t: (t.mask(1 << 24, chance=0.01), {"size": t.few(1 << 18)}))
masks("_unsafe_masked_index", lambda t: (nodes(t), t.mask(EDGES, 1), [targets(t)], 0))
masks(
    "_unsafe_masked_index_put_accumulate",
    lambda t: (nodes(t), t.mask(EDGES, 1), [targets(t)], edges(t)),
)
masks("where", lambda t: (t.mask(),), "positions")
masks("masked_select", lambda t: (t.matrix(), t.mask()))
masks("masked_scatter", lambda t: (t.matrix(), t.mask(), t.matrix()))
masks("index.Tensor", lambda t: (edges(t), [t.mask(EDGES)]), "masked rows")
masks("index_put", lambda t: (t.matrix(), [t.mask()], t.weight()), "under a mask")


def tokens(t: Maker) -> Any:
    return t.integers(t.few(WORDS), TOKENS)


def bags(t: Maker, mode: int = 0) -> tuple[Any, ...]:
    offsets = torch.arange(t.few(BAGS), device=t.device) * (TOKENS // BAGS)
    return t.single(WORDS, WIDTH), tokens(t), offsets, False, mode


def bag_gradient(t: Maker) -> tuple[Any, ...]:
    table, indices, offsets, *_ = bags(t, mode=1)
    _, *saved = t.call("_embedding_bag", table, indices, offsets, False, 1)
    return t.single(BAGS, WIDTH), indices, offsets, *saved, len(table), False, 1, False, None


def dense_bag_gradient(t: Maker) -> tuple[Any, ...]:
    grad, indices, _, *rest, _, weights = bag_gradient(t)
    return grad, indices, *rest, weights


def sample_weight_gradient(t: Maker) -> tuple[Any, ...]:
    grad, indices, offsets, bag_of, *_ = bag_gradient(t)
    return grad, t.single(WORDS, WIDTH), indices, offsets, bag_of, 0


embeddings("embedding", lambda t: (t(WORDS, 1024), t.integers(t.few(WORDS), 32, 512)))
embeddings(
    "embedding_dense_backward", lambda t: (t(TOKENS, WIDTH), tokens(t), t.few(WORDS), -1, False)
)
embeddings(
    "embedding_backward", lambda t: (t(TOKENS, WIDTH), tokens(t), t.few(WORDS), -1, False, False)
)
embeddings("embedding_renorm_", lambda t: (t.single(WORDS, WIDTH), tokens(t), 1.0, 2.0))
embeddings("embedding_bag", bags, "sum")
embeddings("embedding_bag", lambda t: bags(t, mode=2), "max")
embeddings("_embedding_bag", lambda t: bags(t, mode=1), "mean")
embeddings("_embedding_bag_backward", bag_gradient)
embeddings("_embedding_bag_dense_backward", dense_bag_gradient)
embeddings("_embedding_bag_per_sample_weights_backward", sample_weight_gradient)

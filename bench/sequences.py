"""Times attention and an LSTM on a GPU, in Tenon and in eager PyTorch, forward and backward."""

import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import tenon
import torch
from tenon import ops

# A piece of work returns the tensors that the two sides must agree on.
Work = Callable[[], Sequence[Any]]
ROUNDS = 21
CALLS = 5


def shared(tensors: Sequence[torch.Tensor]) -> list[tenon.Tensor]:
    return [tenon.from_dlpack(tensor.detach()) for tensor in tensors]


def attention() -> Iterator[tuple[str, Work, Work]]:
    *inputs, gradient = torch.randn(4, 4, 32, 4096, 128, device="cuda", dtype=torch.bfloat16)
    query, key, value, our_gradient = shared([*inputs, gradient])
    attend = torch.nn.functional.scaled_dot_product_attention
    yield (
        "attention, forward",
        lambda: [ops.scaled_dot_product_attention.default(query, key, value, is_causal=True)],
        lambda: [attend(*inputs, is_causal=True)],
    )
    saved = ops._scaled_dot_product_cudnn_attention.default(
        query, key, value, None, True, 0.0, True
    )
    arguments = our_gradient, query, key, value, *saved[:2], *saved[6:8], None, *saved[2:6]
    sources = [tensor.detach().requires_grad_() for tensor in inputs]
    out = attend(*sources, is_causal=True)
    yield (
        "attention, backward",
        lambda: ops._scaled_dot_product_cudnn_attention_backward.default(*arguments, 0.0, True),
        lambda: torch.autograd.grad(out, sources, gradient, retain_graph=True),
    )


def lstm() -> Iterator[tuple[str, Work, Work]]:
    options = {"device": "cuda", "dtype": torch.float16}
    module = torch.nn.LSTM(512, 512, 2, bidirectional=True, **options)
    steps, gradient = torch.randn(256, 64, 512, **options), torch.randn(256, 64, 1024, **options)
    states = tuple(torch.randn(2, 4, 64, 512, **options))
    x, hx, cx, our_gradient = shared([steps, *states, gradient])
    weights = shared(list(module.parameters()))
    yield (
        "LSTM, forward",
        lambda: ops.lstm.input(x, [hx, cx], weights, True, 2, 0.0, False, True, False)[:1],
        torch.no_grad()(lambda: module(steps, states)[:1]),
    )

    # The backward pass uses up what the forward pass saved, so the two are timed together.
    def train() -> list[tenon.Tensor]:
        given = x, weights, 4, None, hx, cx
        layers: tuple[Any, ...] = 2, 512, 0, 2, False, 0.0, True, True, [], None
        out, _, _, reserve, _ = ops._cudnn_rnn.default(*given, *layers)
        found = ops._cudnn_rnn_backward.default(
            *given, out, our_gradient, None, None, *layers, reserve, [True] * 4
        )
        return [found[0], *found[3]]

    sources = [steps.requires_grad_(), *module.parameters()]
    yield (
        "LSTM, forward and backward",
        train,
        lambda: torch.autograd.grad(module(steps, states)[0], sources, gradient),
    )


def milliseconds(work: Work) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(CALLS):
        work()
    torch.cuda.synchronize()
    return 1e3 * (time.perf_counter() - start) / CALLS


def compare(name: str, ours: Work, theirs: Work) -> None:
    for mine, expected in zip(ours(), theirs(), strict=True):
        error = (torch.from_dlpack(mine).float() - expected).norm() / expected.float().norm()
        if not error < 0.01:
            raise SystemExit(f"{name}: the results differ by {error:.1e}")
    # The sides take turns, so that a drifting clock slows both.
    rounds = [(milliseconds(ours), milliseconds(theirs)) for _ in range(ROUNDS)]
    our_time, their_time = map(statistics.median, zip(*rounds, strict=True))
    times = f"Tenon {our_time:.3f} ms, PyTorch {their_time:.3f} ms"
    print(f"{name}: {times}, {their_time / our_time:.2f} times as fast")


if __name__ == "__main__":
    for workloads in (attention, lstm):
        for workload in workloads():
            compare(*workload)

"""Attention and recurrent layers."""

from typing import Any

import torch

from .case import Family, Make, Maker

attention = Family("attention")
recurrent = Family("recurrent")


def heads(batch: int, queries: int, keys: int, size: int, *rest: Any) -> Make:
    def make(t: Maker) -> tuple[Any, ...]:
        lengths = queries, keys, keys
        return *(t(16 * batch, n, size).view(batch, -1, n, size) for n in lengths), *rest

    return make


def padded(t: Maker) -> tuple[Any, ...]:
    lengths = t.integers(256, 32, 1, 1, 1) + 128
    mask = torch.arange(384, device=t.device) < lengths
    return *(t(32, 12, 384, 64) for _ in range(3)), mask


ANY = "scaled_dot_product_attention"
attention(ANY, heads(2, 1024, 1024, 128, None, 0.0, True), "causal")
attention(ANY, heads(2, 1, 16384, 128), "one query")
attention(ANY, heads(2, 4096, 77, 64), "77 keys")
attention(ANY, heads(256, 49, 49, 32), "windows")
attention(ANY, padded, "padded")

USUAL = heads(8, 512, 512, 64)
FLASH = "_scaled_dot_product_flash_attention"
EFFICIENT = "_scaled_dot_product_efficient_attention"
CUDNN = "_scaled_dot_product_cudnn_attention"


def cpu_gradient(t: Maker) -> tuple[Any, ...]:
    inputs = USUAL(t)
    out, logsumexp = t.call(f"{FLASH}_for_cpu", *inputs)
    return t.like(out), *inputs, out, logsumexp, 0.0, False


def flash_gradient(t: Maker) -> tuple[Any, ...]:
    inputs = USUAL(t)
    *saved, seed, offset, _ = t.call(FLASH, *inputs)
    return t.like(saved[0]), *inputs, *saved, 0.0, False, seed, offset


def efficient_gradient(t: Maker) -> tuple[Any, ...]:
    inputs = USUAL(t)
    saved = t.call(EFFICIENT, *inputs, None, True)
    return t.like(saved[0]), *inputs, None, *saved, 0.0, [True, True, True, False]


def cudnn_gradient(t: Maker) -> tuple[Any, ...]:
    inputs = USUAL(t)
    out, logsumexp, *lengths, seed, offset, _ = t.call(CUDNN, *inputs, None, True)
    return t.like(out), *inputs, out, logsumexp, seed, offset, None, *lengths, 0.0, False


attention(f"{FLASH}_for_cpu", USUAL, only="cpu")
attention(f"{FLASH}_for_cpu_backward", cpu_gradient, only="cpu")
attention(FLASH, USUAL, only="cuda")
attention(f"{FLASH}_backward", flash_gradient, only="cuda")
attention(f"{EFFICIENT} {CUDNN}", lambda t: (*USUAL(t), None, True), only="cuda")
attention(f"{EFFICIENT}_backward", efficient_gradient, only="cuda")
attention(f"{CUDNN}_backward", cudnn_gradient, only="cuda")

STEPS, BATCH, WIDTH = 64, 256, 256


def parameters(t: Maker, gates: int) -> list[Any]:
    """Returns one layer's weights and biases as parts of one buffer, as cuDNN wants them."""
    rows = gates * WIDTH
    buffer = t.weight(2 * rows * (WIDTH + 1), dtype=torch.float32) / 32
    first, second, *biases = buffer.split([rows * WIDTH, rows * WIDTH, rows, rows])
    return [first.view(rows, WIDTH), second.view(rows, WIDTH), *biases]


def state(t: Maker, gates: int, *leading: int) -> Any:
    states = [t.single(BATCH, WIDTH).view(*leading, -1, WIDTH) for _ in range(2)]
    return states if gates == 4 else states[0]


def steps(t: Maker) -> Any:
    return t.single(BATCH, STEPS, WIDTH).view(STEPS, -1, WIDTH)


def add_cell(name: str, gates: int) -> None:
    settings = True, 1, 0.0, False, False, False
    recurrent(
        f"{name}.input", lambda t: (steps(t), state(t, gates, 1), parameters(t, gates), *settings)
    )
    recurrent(
        f"{name}_cell", lambda t: (t.single(BATCH, WIDTH), state(t, gates), *parameters(t, gates))
    )


add_cell("lstm", 4)
add_cell("gru", 3)
add_cell("rnn_tanh", 1)
add_cell("rnn_relu", 1)


def lengths(t: Maker) -> tuple[Any, ...]:
    return steps(t), t.integers(STEPS, BATCH).cpu().sort(descending=True)[0] + 1, False


def packed(t: Maker) -> Any:
    return t.call("_pack_padded_sequence", *lengths(t))


def packing_gradient(t: Maker) -> tuple[Any, ...]:
    data, batch_sizes = packed(t)
    return data, [STEPS, t.few(BATCH), WIDTH], batch_sizes, False


CUDNN_LSTM: tuple[Any, ...] = (2, WIDTH, 0, 1, False, 0.0, True, False, [], None)


def cudnn_layer(t: Maker) -> tuple[Any, ...]:
    return steps(t), parameters(t, 4), 4, None, *state(t, 4, 1), *CUDNN_LSTM


def cudnn_layer_gradient(t: Maker) -> tuple[Any, ...]:
    x, weights, _, _, hx, cx = (arguments := cudnn_layer(t))[:6]
    out, _, _, reserve, buffer = t.call("_cudnn_rnn", *arguments)
    return (
        x,
        weights,
        4,
        buffer,
        hx,
        cx,
        out,
        t.like(out),
        None,
        None,
        *CUDNN_LSTM,
        reserve,
        [True] * 4,
    )


recurrent("_pack_padded_sequence", lengths)
recurrent("_pack_padded_sequence_backward", packing_gradient)
recurrent("_pad_packed_sequence", lambda t: (*packed(t), False, 0.0, STEPS))
recurrent("_cudnn_rnn", cudnn_layer, only="cuda")
recurrent("_cudnn_rnn_backward", cudnn_layer_gradient, only="cuda")

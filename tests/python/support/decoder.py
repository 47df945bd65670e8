"""A small language model with a key-value cache, spelt as Hugging Face spells its own."""

import torch
from torch import nn
from torch.nn import functional

VOCABULARY = 50


def rotate(x, cosines, sines):
    half = x.shape[-1] // 2
    return x * cosines + torch.cat([-x[..., half:], x[..., :half]], -1) * sines


def repeated(heads, times):
    batch, count, length, size = heads.shape
    spread = heads[:, :, None].expand(batch, count, times, length, size)
    return spread.reshape(batch, count * times, length, size)


class WideNorm(nn.Module):
    """Applies its weight in float32, as Gemma's norm does."""

    def __init__(self, width):
        super().__init__()
        self.weight = nn.Parameter(0.3 * torch.randn(width))

    def forward(self, x):
        unit = x.float() * torch.rsqrt(x.float().pow(2).mean(-1, keepdim=True) + 1e-5)
        return (unit * (1 + self.weight.float())).type_as(x)


def plain_norm(width):
    norm = nn.RMSNorm(width, 1e-5)
    nn.init.normal_(norm.weight, 1, 0.3)
    return norm


class Layer(nn.Module):
    def __init__(self, width, size, activation, more_norms):
        super().__init__()
        self.size, self.activation = size, activation
        norm, extra = (WideNorm, WideNorm) if more_norms else (plain_norm, nn.Identity)
        self.first_norm, self.second_norm = norm(width), norm(width)
        self.query_norm, self.key_norm = extra(size), extra(size)
        self.out_norm, self.down_norm = extra(width), extra(width)
        self.query, self.out = nn.Linear(width, 4 * size), nn.Linear(4 * size, width)
        self.key, self.value = nn.Linear(width, 2 * size), nn.Linear(width, 2 * size)
        self.gate, self.up = nn.Linear(width, 104), nn.Linear(width, 104)
        self.down = nn.Linear(104, width, bias=False)

    def forward(self, x, angles, positions, mask, keys, values, by_indexing):
        normalized = self.first_norm(x)
        query, key, value = (
            layer(normalized).view(*x.shape[:2], -1, self.size).transpose(1, 2)
            for layer in (self.query, self.key, self.value)
        )
        query, key = rotate(self.query_norm(query), *angles), rotate(self.key_norm(key), *angles)
        for cache, heads in (keys, key), (values, value):
            if by_indexing:
                cache[:, :, positions] = heads
            else:
                cache.index_copy_(2, positions, heads)
        seen = functional.scaled_dot_product_attention(
            query, repeated(keys, 2), repeated(values, 2), mask
        )
        x = x + self.out_norm(self.out(seen.transpose(1, 2).reshape(*x.shape[:2], -1)))
        normalized = self.second_norm(x)
        hidden = self.activation(self.gate(normalized)) * self.up(normalized)
        return x + self.down_norm(self.down(hidden))


class Decoder(nn.Module):
    """Its cache is buffers, unless a call passes one. `window` limits how far back a token sees."""

    def __init__(self, batch=1, length=160, width=64, size=16, window=None, layers=2, **spelling):
        super().__init__()
        self.window, self.by_indexing = window or length, spelling.get("by_indexing", False)
        self.additive = spelling.get("additive", False)
        self.embedding, self.head = nn.Embedding(VOCABULARY, width), nn.Linear(width, VOCABULARY)
        activation = spelling.get("activation", functional.silu)
        more_norms = spelling.get("more_norms", False)
        self.layers = nn.ModuleList(
            Layer(width, size, activation, more_norms) for _ in range(layers)
        )
        for index in range(2 * layers):
            self.register_buffer(f"cache{index}", torch.zeros(batch, 2, length, size))
        self.eval()

    def forward(self, tokens, positions, *given):
        caches = given or list(self.buffers())
        x, (length, size) = self.embedding(tokens), caches[0].shape[2:]
        turns = positions[:, None] * 100 ** (-torch.arange(0, size, 2) / size)
        turns = torch.cat([turns, turns], -1)[None, None]
        angles = turns.cos().to(x.dtype), turns.sin().to(x.dtype)
        behind = positions[:, None] - torch.arange(length)
        mask = (behind >= 0) & (behind < self.window)
        if self.additive:
            mask = x.new_zeros(mask.shape).masked_fill(~mask, torch.finfo(x.dtype).min)
        for index, layer in enumerate(self.layers):
            x = layer(x, angles, positions, mask, *caches[2 * index :][:2], self.by_indexing)
        return self.head(x), *given


def step(start, count=1, batch=1):
    """Returns the inputs for some tokens, which depend on their positions alone."""
    positions = torch.arange(start, start + count)
    return (positions * 7 + torch.arange(batch)[:, None]) % VOCABULARY, positions

"""A seeded generator of small modules, written as Python source so that a failure can print them.

Each statement is tried in eager PyTorch as it is drawn, on inputs of several sizes, and is dropped
if it fails or if its values grow large.
"""

import random
import string
import sys
import types
from dataclasses import dataclass

import torch
from torch import nn
from torch.nn import functional

WIDTH = 8
EXAMPLE_SIZES = (3, 5)  # These are the batch and the length.
LARGEST_VALUE = 40

# In these, A and B stand for any tensors, D for a dimension of A, and N for a small number. R and S
# stand for tensors whose last size is WIDTH, and X for the input x as the call began.
VIEWS = [
    "$A.transpose($D, -1)",
    "$A.movedim($D, 0)",
    "$A[..., 1:]",
    "$A[..., ::2]",
    "$A[..., :$N]",
    "$A.select($D, 0)",
    "$A.select($D, -1)",
    "$A.unsqueeze($D)",
    "$A.squeeze()",
    "$A.reshape(-1)",
    "$A.flatten($D)",
    "$A.view(-1, 2)",
    "$A.unflatten(-1, (2, -1))",
    "$A.chunk(2, -1)[1]",
    "$A.unbind(-1)[0]",
    "$A.unsqueeze(0).expand(2, *$A.shape)",
    "$A.view_as($B)",
    "$A.expand_as($B)",
    "$A.diagonal(0, -1, -2)",
    "$A.unfold(-1, 2, 2)",
    "$A.as_strided((2, 2), (1, 2))",
    "$A.contiguous()",
    "$A.clone()",
    "$A.detach()",
]
WRITES = [
    "$A.add_($B * 0.5)",
    "$A.sub_($B.mean())",
    "$A.mul_(0.5)",
    "$A.relu_()",
    "$A.clamp_(-0.5, 0.75)",
    "$A.tanh_()",
    "$A.copy_($B * 1)",
    "$A.zero_()",
    "$A.fill_($N)",
    "$A.masked_fill_(keep, 0.25)",
    "$A[..., 0] = $B.mean()",
    "$A[..., :2] *= 2",
    "$A[..., self.index] = 1.5",
    "$A.index_add_(-1, self.index, $A[..., :2] * 0.5)",
    "self.first.copy_(self.second)",
    "self.second.copy_($R.reshape(-1, 8)[0] * 1)",
    "self.table[$N] += $A.mean()",
]
ARITHMETIC = [
    "$A + $B",
    "$A * $B * 0.5",
    "$A - $B.mean()",
    "$A / ($B * $B + 1)",
    "torch.maximum($A, $B)",
    "$A.sigmoid() * $A",
    "functional.gelu($A)",
    "0.5 * $A * (1 + torch.tanh(0.8 * ($A + 0.04 * $A.pow(3))))",
    "($A * $A + 0.5).log()",
    "$A.sin() + $A.shape[$D] / 4",
    "$A + torch.arange($A.shape[-1]).cos().to($A.dtype)",
    "torch.cat([$A, $A * 0.5], $D)",
    "torch.stack([$A, $B]).mean(0)",
    "functional.pad($A, (1, 1), value=0.5)",
    "$A.roll(1, $D)",
    "$A.flip($D)",
    "torch.zeros_like($A)",
    "$A.new_ones($A.shape[-1])",
    "torch.zeros($A.numel(), dtype=$A.dtype)",
]
CASTS = [
    "$A.float().type_as($A)",
    "$A.to($A.dtype)",
    "$A.to($A.dtype, copy=True)",
    "($A.double() * 1.5).to($A.dtype)",
    "$A.float().softmax($D).to($A.dtype)",
    "$A * keep.type_as($A)",
    "$A * (keep.long() * 3)",
]
MASKS = [
    "($A + mask).softmax(-1)",
    "($A + mask.unsqueeze(1)).softmax(-1)",
    "($A + (1 - keep.type_as($A)) * LOWEST).softmax(-1)",
    "($A.clamp(-4, 4) + (1 - keep.type_as($A)) * -1e30).softmax(-1)",
    "$A.masked_fill(~keep, LOWEST).softmax($D)",
    "($A * 1).masked_fill_(~keep, -1e30).softmax(-1)",
    "torch.where(keep, $A, LOWEST).clip(min=LOWEST).softmax(-1)",
    "torch.where(keep, $A, $B)",
]
NORMS = [
    "self.layer_norm($R)",
    "functional.rms_norm($R, (8,), self.gain, 0.01)",
    "$A * ($A.pow(2).mean(-1, keepdim=True) + 0.01).rsqrt()",
    "rms_with_product($A * 300)",
    "rms_with_power($A * 300)",
    "rms_with_root($R * 300) * self.gain",
    "centred($A * 300, $D)",
    "functional.normalize($A * 300, dim=$D, eps=30)",
    "functional.group_norm($R.reshape(-1, 2, 4), 1, eps=0.01)",
]
REDUCTIONS = [
    "$A.sum($D) / 4",
    "$A.mean($D, keepdim=True)",
    "$A.amax($D)",
    "$A.max($D).values",
    "$A.var($D, correction=0)",
    "$A.logsumexp($D)",
    "$A.cumsum($D) / 4",
    "$A.log_softmax($D)",
    "$A.sort($D).values",
    "$A.mean()",
]
LAYERS = [
    "self.query($R)",
    "self.key($R).relu()",
    "self.value($R) + $S",
    "functional.gelu(self.value($R))",
    "self.query($R).sigmoid() * self.key($R)",
    "self.head($R).squeeze()",
    "$R @ self.table.t()",
    "self.conv1d($R.transpose(1, 2)).transpose(1, 2)",
    "self.conv2d(image($R))",
    "self.conv2d($A)",
    "(self.batch_norm(self.conv2d(image($R))) + image($S)).relu()",
    "self.depthwise(image($R)).flatten(1)",
    "functional.max_pool2d(self.conv2d(image($R)), (1, 2))",
]
ATTENTION = [
    "attend($R, $S, $S)",
    "attend($R, $R, $S, is_causal=True)",
    "attend(self.query($R), self.key($R), self.value($R), attn_mask=mask[:, None, :, 0:1].mT)",
    "attend($R, $S, $S, attn_mask=keep[:, None, :, 0:1].mT | self.first_key(keep))",
    "($R @ $S.mT / 8 + mask[..., 0:1].mT).softmax(-1) @ $S",
    "self.attention($R, $S, $S, need_weights=False)[0]",
]
BRANCHES = [
    "cond(flag, lambda a: a.sin(), lambda a: a * 2, ($A,))",
    "cond(flag, lambda a, b: a + b.mean(), lambda a, b: a.cos() * 2, ($A, $B))",
    "cond(flag, lambda a: self.query(a), lambda a: self.key(a) * 0.5, ($R,))",
    "cond(flag, lambda a: a.as_strided([2], [1]) * 1, lambda a: a.as_strided([2], [2]) * 2, ($A,))",
]
# Rounding decides these, so they are compared only in the dtype that the module was exported in.
DECISIONS = [
    "(x / 3 == (x / 3).amax()).sum()",
    "(x / 3 * y + x).gt(x * y / 3 + x).sum()",
    "(x / 3 * 3).floor().long()",
    "(x / 7 * y * 14).round().int()",
    # The view itself would show later writes to x, whose last bits may differ from PyTorch's.
    "x.float().view(torch.int32).clone()",
]
KINDS = [VIEWS, VIEWS, WRITES, WRITES, ARITHMETIC, CASTS, MASKS, NORMS, REDUCTIONS]
KINDS += [LAYERS, LAYERS, ATTENTION, BRANCHES]


def rms_with_product(a):
    y = a.float()
    return (y * ((y * y).mean(-1, keepdim=True) + 900).rsqrt()).to(a.dtype)


def rms_with_power(a):
    return a * (a.square().mean(-1, keepdim=True) + 900).pow(-0.5)


def rms_with_root(a):
    return a / torch.sqrt((a**2).sum(-1, keepdim=True) / WIDTH + 900)


def centred(a, dim):
    y = a.float() - a.float().mean(dim, keepdim=True)
    return (y / ((y * y).mean(dim, keepdim=True) + 900).sqrt()).to(a.dtype)


def image(rows):
    return rows.unflatten(-1, (4, 2)).movedim(-2, 1)


def attend(query, key, value, **options):
    # PyTorch's CPU kernel takes unequal lengths without an error, and Tenon refuses them.
    assert key.shape[-2] == value.shape[-2]
    heads = (part.unflatten(-1, (2, 4)).transpose(-2, -3) for part in (query, key, value))
    merged = functional.scaled_dot_product_attention(*heads, **options)
    return merged.transpose(-2, -3).flatten(-2)


def eager_cond(predicate, if_true, if_false, operands):
    """Does what torch.cond does, without the compilation that it starts in eager mode."""
    results = if_true(*operands), if_false(*operands)
    assert results[0].shape == results[1].shape
    return results[0 if predicate else 1]


class Layers(nn.Module):
    """Holds every layer and buffer that a statement may use."""

    def __init__(self):
        super().__init__()
        self.query, self.key, self.value = (nn.Linear(WIDTH, WIDTH) for _ in range(3))
        self.head = nn.Linear(WIDTH, 1)
        self.conv1d = nn.Conv1d(WIDTH, WIDTH, 3, padding=1)
        self.conv2d = nn.Conv2d(4, 4, 3, padding=1)
        self.depthwise = nn.Conv2d(4, 4, 3, padding=1, groups=4)
        self.batch_norm = nn.BatchNorm2d(4)
        self.batch_norm.running_mean.normal_()
        self.layer_norm = nn.LayerNorm(WIDTH, eps=0.01)
        self.attention = nn.MultiheadAttention(WIDTH, 2, batch_first=True)
        self.gain = nn.Parameter(torch.rand(WIDTH) + 0.5)
        self.register_buffer("first", torch.randn(WIDTH))
        self.register_buffer("second", torch.randn(WIDTH))
        self.register_buffer("table", torch.randn(4, WIDTH) / 2)
        self.register_buffer("index", torch.tensor([1, 0]))

    @staticmethod
    def first_key(keep):
        return torch.arange(keep.shape[1]) == 0


@dataclass
class RandomModule:
    seed: int
    dtype: torch.dtype
    dynamic: bool
    statements: list[str]
    values: list[str]  # The module returns these, and then the decisions.
    decisions: list[str]

    @property
    def source(self):
        results = ", ".join(self.values + [f"decision{i}" for i in range(len(self.decisions))])
        lines = [*self.prologue(), *self.statements, f"return ({results},)"]
        return "def forward(self, x, y, mask):\n" + "".join(f"    {line}\n" for line in lines)

    @property
    def passes_through_float32(self):
        text = " ".join(self.statements)
        return any(part in text for part in ("float()", "rms_with_product", "centred", "arange"))

    def prologue(self):
        # Inputs are exact in every dtype, so these do not depend on rounding.
        first = ["keep = x > -0.5", "flag = y.sum() > 0"]
        return first + [f"decision{i} = {text}" for i, text in enumerate(self.decisions)]

    def names(self, cond):
        return globals() | {"cond": cond, "LOWEST": torch.finfo(self.dtype).min}

    def layers(self, kind=Layers):
        with torch.random.fork_rng([]):
            torch.manual_seed(self.seed)
            return kind().to(self.dtype).eval().requires_grad_(False)

    def build(self, cond=eager_cond):
        """Returns the module, with its first weights and buffers."""
        # Strict export looks global names up in the Python module that defines the function.
        home = sys.modules["random_module"] = types.ModuleType("random_module")
        vars(home).update(self.names(cond), __name__=home.__name__)
        exec(self.source, vars(home))
        module = self.layers(type("Module", (Layers,), {"forward": home.forward}))
        for name, _ in [*module.named_children()]:
            if f"self.{name}" not in self.source:
                delattr(module, name)
        return module

    def inputs(self, sizes, generator, sharing=None):
        """`sharing` is None, "same", "overlapping" or "transposed"."""
        batch, length = sizes

        def draw(*shape):
            return (torch.randint(-16, 17, shape, generator=generator) / 8).to(self.dtype)

        x, y = draw(batch, length, WIDTH), draw(batch, length, WIDTH)
        hidden = draw(batch, length, WIDTH) > 1
        hidden[0, 0] = True  # A row that is hidden whole must not give NaN.
        if sharing == "same":
            y = x.view_as(x)
        elif sharing == "overlapping":
            both = draw(batch + 1, length, WIDTH)
            x, y = both[:-1], both[1:]
        elif sharing == "transposed":
            x = draw(length, batch, WIDTH).transpose(0, 1)
        return x, y, hidden.to(self.dtype) * torch.finfo(self.dtype).min


class Draft:
    """Holds the variables of the statements so far, for each of several sizes."""

    def __init__(self, module, chance):
        self.module, self.chance = module, chance
        self.variables = ["x", "y", "self.first", "self.second", "self.table"]
        self.replay()

    def replay(self):
        self.scopes = []
        for sizes in [EXAMPLE_SIZES, (2, 7), (1, 1)] if self.module.dynamic else [EXAMPLE_SIZES]:
            x, y, mask = self.module.inputs(sizes, torch.Generator().manual_seed(0))
            given = {"self": self.module.layers(), "x": x, "y": y, "mask": mask}
            self.scopes.append(self.module.names(eager_cond) | given)
            for statement in self.module.prologue() + self.module.statements:
                exec(statement, self.scopes[-1])

    def example(self, name):
        return eval(name, self.scopes[0])

    def pick(self, suits=lambda value: True):
        names = [name for name in self.variables if suits(self.example(name))]
        return self.chance.choices(names, [1.5**index for index in range(len(names))])[0]

    def fill(self, template):
        def is_rows(value):
            return value.dim() >= 2 and value.shape[-1] == WIDTH

        first = self.pick()
        return string.Template(template).substitute(
            A=first,
            B=self.pick(),
            R=self.pick(is_rows),
            S=self.pick(is_rows),
            D=self.chance.randrange(max(self.example(first).dim(), 1)),
            N=self.chance.randrange(1, 4),
        ), first

    def is_usable(self, value):
        tame = value.numel() > 0 and value.abs().max() <= LARGEST_VALUE
        return tame and value.dtype == self.module.dtype and value.numel() < 2000

    def try_to_add(self):
        kind = self.chance.choice(KINDS)
        text, target = self.fill(self.chance.choice(kind))
        name = f"v{len(self.module.statements)}"
        statement = text if kind is WRITES else f"{name} = {text}"
        # PyTorch leaves open what a write does to memory that its target holds more than once.
        if kind is WRITES and repeats_elements(self.example(target)):
            return
        try:
            for scope in self.scopes:
                exec(statement, scope)
                assert self.is_usable(eval(target if kind is WRITES else name, scope))
        except (RuntimeError, IndexError, AssertionError, ValueError):
            if kind is WRITES:
                self.replay()
            return
        self.module.statements.append(statement)
        self.variables += [] if kind is WRITES else [name]


def repeats_elements(tensor):
    span = sum((size - 1) * step for size, step in zip(tensor.shape, tensor.stride(), strict=True))
    return torch.arange(span + 1).as_strided(tensor.shape, tensor.stride()).unique().numel() < (
        tensor.numel()
    )


def generate(seed):
    chance = random.Random(seed)
    dtype = chance.choices([torch.float32, torch.bfloat16, torch.float64], [4, 1, 1])[0]
    decisions = chance.sample(DECISIONS, 1) if chance.random() < 0.3 else []
    module = RandomModule(seed, dtype, chance.random() < 0.5, [], [], decisions)
    draft, length = Draft(module, chance), chance.randint(4, 12)
    while len(module.statements) < length:
        draft.try_to_add()
    # A value that nothing reads is returned, so that no statement is dead.
    text = " ".join(module.statements).replace("(", " ").replace(".", " ").replace(",", " ")
    words = text.replace(")", " ").replace("[", " ").split()
    module.values = [name for name in draft.variables[5:] if words.count(name) == 1]
    module.values += chance.sample(draft.variables, 2)
    return module

"""What a case of the broad suite is, and the maker of its arguments."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

CPU_SHARE = 16  # The CPU takes this many times less work than a GPU.
ROWS, COLUMNS = 4096, 4096


class Maker:
    """Makes one side's random arguments. Two makers for one device give the same values.

    Sizes are written for a GPU. `few()` scales one down for the CPU, and each method that makes a
    tensor does that to its first size, except for `weight()`.
    """

    def __init__(self, device: str, call: Callable[..., Any]) -> None:
        self.device = device
        self.call = call  # It runs an operator on this side, as a gradient's forward pass.
        self.dtype = torch.float32 if device == "cpu" else torch.bfloat16
        self._share = CPU_SHARE if device == "cpu" else 1
        self._generator = torch.Generator(device).manual_seed(0)

    def few(self, size: int) -> int:
        return max(size // self._share, 1)

    def weight(self, *sizes: int, dtype: torch.dtype | None = None) -> Tensor:
        """Returns normal values."""
        values = torch.empty(sizes, device=self.device, dtype=dtype or self.dtype)
        return values.normal_(generator=self._generator)

    def __call__(self, first: int, *rest: int, dtype: torch.dtype | None = None) -> Tensor:
        """Returns normal values."""
        return self.weight(self.few(first), *rest, dtype=dtype)

    def matrix(self) -> Tensor:
        return self(ROWS, COLUMNS)

    def single(self, *sizes: int) -> Tensor:
        """Returns normal values in float32, for operators that people run in that dtype."""
        return self(*sizes, dtype=torch.float32)

    def like(self, other: Tensor) -> Tensor:
        """Returns normal values in the layout of `other`, which does not change them."""
        return torch.empty_like(other).copy_(self.weight(*other.shape, dtype=other.dtype))

    def unit(self, *sizes: int) -> Tensor:
        """Returns values well inside (0, 1), which every function of one argument takes."""
        return self(*sizes or (ROWS, COLUMNS)).uniform_(0.05, 0.95, generator=self._generator)

    def integers(self, limit: int, first: int, *rest: int) -> Tensor:
        sizes = (self.few(first), *rest)
        return torch.randint(limit, sizes, device=self.device, generator=self._generator)

    def permutation(self, count: int) -> Tensor:
        return torch.randperm(count, device=self.device, generator=self._generator)

    def mask(self, *sizes: int, chance: float = 0.5) -> Tensor:
        return self.integers(1000, *sizes or (ROWS, COLUMNS)) < 1000 * chance

    def image(self, *sizes: int, channels_last: bool = False) -> Tensor:
        values = self(*sizes)
        if not channels_last:
            return values
        return values.movedim(1, -1).contiguous().movedim(-1, 1)

    def options(self) -> dict[str, Any]:
        return {"dtype": self.dtype, "device": torch.device(self.device)}


# It returns the arguments. A dict at the end holds the keyword arguments.
Make = Callable[[Maker], tuple[Any, ...]]


@dataclass(frozen=True)
class Case:
    family: str
    operator: str  # This is an overload, such as "add.Tensor" or "relu".
    regime: str
    make: Make
    only: str = ""  # If it is "cpu" or "cuda", PyTorch has the operator only there.
    peer: Callable[..., Any] | None = None  # PyTorch runs this where ATen has no such operator.

    @property
    def stem(self) -> str:
        return self.operator.partition(".")[0]

    @property
    def name(self) -> str:
        return f"{self.stem}, {self.regime}" if self.regime else self.stem


@dataclass
class Family:
    name: str
    cases: list[Case] = field(default_factory=list)

    def __call__(self, operators: str, make: Make, regime: str = "", **options: Any) -> None:
        """Adds a case for each of several operators, whose names are separated by spaces."""
        self.cases += [Case(self.name, name, regime, make, **options) for name in operators.split()]


def format_name(channels_last: bool) -> str:
    return "channels-last" if channels_last else "contiguous"

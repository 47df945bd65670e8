"""Gradients of tensors, with the names and defaults of torch.autograd."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

from . import _native
from ._native import Tensor


def grad(
    outputs: Tensor | Sequence[Tensor],
    inputs: Tensor | Sequence[Tensor],
    grad_outputs: Tensor | Sequence[Tensor | None] = (),
    *,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    allow_unused: bool = False,
) -> tuple[Tensor | None, ...]:
    """Returns the gradients of `inputs`, and changes no `grad`."""

    def listed(tensors: Any) -> list[Any]:
        return [tensors] if isinstance(tensors, Tensor) else list(tensors)

    lists = listed(outputs), listed(inputs), listed(grad_outputs)
    return tuple(_native.grad(*lists, retain_graph, create_graph, allow_unused))


@contextlib.contextmanager
def no_grad() -> Iterator[None]:
    """Turns the recording of gradients off on this thread, for a `with` block or a function."""
    previous = _native.is_grad_enabled()
    _native.set_grad_enabled(False)
    try:
        yield
    finally:
        _native.set_grad_enabled(previous)

"""The back end of `torch.compile(model, backend="tenon")`.

AOTAutograd turns each graph that Dynamo captures into a functional graph of ATen operators. Each
run of operators that Tenon has then becomes a program, and PyTorch runs what lies between them.
"""

import sys
import warnings
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.aot_autograd import make_boxed_func
from torch.fx import GraphModule

from .partition import Partition
from .segment import FrozenSegment, LiveSegment
from .spelling import DECOMPOSITIONS, resampling_kept_whole, split_sums_of_sizes

_OPTIONS = ("freeze_weights", "report")


def compile_graph(
    module: GraphModule,
    inputs: Sequence[Any],
    options: Mapping[str, bool] | None = None,
    mode: str | None = None,
) -> Any:
    """Compiles one of Dynamo's graphs. Inductor's `mode` is accepted, and changes nothing."""
    chosen = dict(options or {})
    if unknown := sorted(chosen.keys() - _OPTIONS):
        raise ValueError(f"Tenon has no option {unknown[0]}; it has {' and '.join(_OPTIONS)}")

    def for_inference(functional: GraphModule, _: Sequence[Any]) -> Any:
        split_sums_of_sizes(functional.graph)
        partition = Partition(functional, _weight_positions())
        if chosen.get("report"):
            print(_report(partition), file=sys.stderr)
        segment = FrozenSegment if chosen.get("freeze_weights") else LiveSegment
        return make_boxed_func(partition.assemble(segment).forward)

    trace = aot_autograd(
        inference_compiler=for_inference,
        fw_compiler=_for_training,
        bw_compiler=lambda backward, _: make_boxed_func(backward.forward),
        decompositions=DECOMPOSITIONS,
        keep_inference_input_mutations=True,
    )
    with resampling_kept_whole():
        return trace(module, inputs)


def _weight_positions() -> list[int]:
    """Returns the positions of the parameters and buffers among the current graph's inputs."""
    return list(torch._guards.TracingContext.get().fw_metadata.static_input_indices)


def _for_training(forward: GraphModule, _: Sequence[Any]) -> Callable[..., Any]:
    warnings.warn(
        "Tenon leaves this graph to PyTorch, because it needs gradients. "
        "Call the model under torch.no_grad() or torch.inference_mode().",
        stacklevel=1,
    )
    boxed: Callable[..., Any] = make_boxed_func(forward.forward)
    return boxed


def _report(partition: Partition) -> str:
    count = sum(map(len, partition.segments))
    programs = _counted(len(partition.segments), "program")
    lines = [f"Tenon runs {_counted(count, 'call')} of this graph, in {programs}."]
    left = Counter((str(node.target), reason) for node, reason in partition.reasons.items())
    for (name, reason), times in left.items():
        lines.append(f"  PyTorch runs {name} ({_counted(times, 'call')}), because {reason}.")
    return "\n".join(lines)


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"

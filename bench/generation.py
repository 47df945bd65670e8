"""Times a token of a language model, and requests of changing shapes. See docs/performance.md."""

import argparse
import random
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import tenon
import torch
import transformers
from architectures import bert, llama_config
from models import Call, in_processes, in_pytorch, microseconds
from torch.export import Dim

# Each has the sizes of a published model.
LANGUAGE_MODELS: dict[str, Callable[[], Any]] = {
    "llama_1b": llama_config,
    "qwen3_0.6b": lambda: transformers.Qwen3Config(
        hidden_size=1024,
        intermediate_size=3072,
        num_hidden_layers=28,
        num_attention_heads=16,
        num_key_value_heads=8,
        tie_word_embeddings=True,
    ),
    "gemma3_1b": lambda: transformers.Gemma3TextConfig(
        hidden_size=1152,
        intermediate_size=6912,
        num_attention_heads=4,
        num_key_value_heads=1,
        sliding_window=512,
    ),
}
POSITION = 1000
Token = tuple[str, tuple[int, int]]  # It is a model's name, a batch size and a cache's length.
TOKENS = [
    ("llama_1b", (1, 1024)),
    ("llama_1b", (1, 4096)),
    ("llama_1b", (16, 2048)),
    ("qwen3_0.6b", (1, 2048)),
    ("gemma3_1b", (1, 2048)),
]


def loaded(module: Any, inputs: tuple[Any, ...], device: str, **options: Any) -> Any:
    return loaded_as([None], module, inputs, device, **options)[0]


def loaded_as(
    forms: list[str | None], module: Any, inputs: tuple[Any, ...], device: str, **options: Any
) -> list[Any]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.pt2")
        torch.export.save(torch.export.export(module, inputs, **options), path)
        return [tenon.Program.load(path, device, weights=form) for form in forms]


class Step(torch.nn.Module):  # type: ignore[misc]
    """Gives Hugging Face's wrapper of a model with a static cache positional inputs."""

    def __init__(self, name: str, batch: int, length: int, dtype: Any = torch.bfloat16) -> None:
        super().__init__()
        with torch.device("cuda"):
            config = LANGUAGE_MODELS[name]()
            model = transformers.AutoModelForCausalLM.from_config(config, dtype=dtype)
        model.generation_config.update(use_cache=True, cache_implementation="static")
        wrapper = transformers.TorchExportableModuleWithStaticCache
        self.model = wrapper(model.eval(), batch, length, "cuda")
        for buffer_name, buffer in self.model.named_buffers():
            if "_cache_" in buffer_name:
                buffer.normal_()

    def forward(self, tokens: Any, positions: Any) -> Any:
        return self.model(input_ids=tokens, cache_position=positions)


def sides_of_token(token: Token, compiles: bool) -> list[Call]:
    torch.set_grad_enabled(False)
    name, (batch, length) = token
    module = Step(name, batch, length)
    inputs = (torch.randint(30000, [batch, 1]).cuda(), torch.tensor([POSITION]).cuda())
    program, ours = loaded(module, inputs, "cuda"), [tenon.from_dlpack(x) for x in inputs]
    exact = Step(name, batch, length, torch.float32)
    torch._foreach_copy_(
        [*exact.parameters(), *exact.buffers()], [*module.parameters(), *module.buffers()]
    )
    expected = exact(*inputs)
    allowed = 1.5 * (module(*inputs) - expected).norm()
    for _ in range(3):
        if not (torch.from_dlpack(program(*ours)[0]) - expected).norm() <= allowed:
            raise RuntimeError("Tenon is further from the float32 result than eager PyTorch")
    peer = torch.compile(module, dynamic=False) if compiles else module
    return [lambda: program(*ours), in_pytorch(peer, inputs)]


def time_token(token: Token, given: argparse.Namespace, all_ready: Any, turn: Any) -> str:
    try:
        sides = sides_of_token(token, not given.no_compile)
    finally:
        all_ready.wait()
    with turn:
        ours, theirs = microseconds(sides, on_gpu=True)
    name, (batch, length) = token
    return f"| {name} | {batch} | {length} | {ours:.0f} | {theirs:.0f} | {theirs / ours:.2f} |"


def time_forms(name: str, batch: int) -> None:
    torch.set_grad_enabled(False)
    forms = [None, "int8", "int4", "float8"]
    inputs = (torch.randint(30000, [batch, 1]).cuda(), torch.tensor([POSITION]).cuda())
    programs = loaded_as(forms, Step(name, batch, 2048), inputs, "cuda")
    ours = [tenon.from_dlpack(x) for x in inputs]
    times = microseconds([partial(program, *ours) for program in programs], on_gpu=True)
    print("| Weights | µs | Speed |\n| --- | ---: | ---: |")
    for form, each in zip(forms, times, strict=True):
        print(f"| {form or 'bfloat16'} | {each:.0f} | {times[0] / each:.2f} |")


def requests(device: str) -> Iterator[tuple[Any, Any]]:
    """Yields padded batches whose shapes never repeat."""
    most_batch, most_length = (32, 384) if device == "cuda" else (2, 80)
    shapes = [(n, count) for n in range(2, most_batch + 1) for count in range(16, most_length + 1)]
    random.Random(0).shuffle(shapes)
    for batch, length in shapes[: 208 if device == "cuda" else 58]:
        mask = torch.arange(length) < torch.randint(length // 2, length + 1, [batch, 1])
        yield torch.randint(30000, [batch, length]).to(device), mask.long().to(device)


def time_shapes(device: str) -> None:
    torch.set_grad_enabled(False)
    model = bert().eval().to(device, torch.bfloat16 if device == "cuda" else torch.float32)
    both = {0: Dim.DYNAMIC, 1: Dim.DYNAMIC}
    program = loaded(model, next(requests(device)), device, dynamic_shapes=(both, both))
    torch.backends.cuda.enable_cudnn_sdp(False)  # It would compile for each shape.

    def milliseconds(call: Any, inputs: tuple[Any, ...]) -> float:
        start = time.perf_counter()
        call(*inputs)
        if device == "cuda":
            torch.cuda.synchronize()
        return 1e3 * (time.perf_counter() - start)

    sides = {"Tenon, a new shape": program, "Tenon, the same again": program, "Eager": model}
    if device == "cuda":
        del sides["Tenon, the same again"]  # That call would record a CUDA graph.
    rounds = [[milliseconds(side, x) for side in sides.values()] for x in requests(device)]
    print("| BERT-base, ms | Mean | Median | Worst |\n| --- | ---: | ---: | ---: |")
    for name, times in zip(sides, zip(*rounds[8:], strict=True), strict=True):
        figures = (statistics.mean(times), statistics.median(times), max(times))
        print(f"| {name} | " + " | ".join(f"{each:.1f}" for each in figures) + " |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    tokens = commands.add_parser("tokens", help="one token on a GPU, beside compiled PyTorch")
    tokens.add_argument("--no-compile", action="store_true", help="compare with eager PyTorch")
    tokens.add_argument("--jobs", type=int, default=1, choices=range(1, len(TOKENS) + 1))
    shapes = commands.add_parser("shapes", help="BERT on shapes that never repeat")
    shapes.add_argument("--device", default="cuda", choices=["cuda", "cpu"])
    forms = commands.add_parser("weights", help="one token on a GPU, with each form of weights")
    forms.add_argument("--model", default="llama_1b", choices=LANGUAGE_MODELS)
    forms.add_argument("--batch", type=int, default=1)
    given = parser.parse_args()
    if given.command == "weights":
        return time_forms(given.model, given.batch)
    if given.command == "shapes":
        return time_shapes(given.device)
    rows, failures = in_processes(time_token, TOKENS, given)
    print("| Model | Batch | Cache | Tenon, µs | PyTorch | Speed |")
    print("| --- |" + " ---: |" * 5, *rows, sep="\n")
    if failures:
        raise SystemExit("\n".join(failures))


if __name__ == "__main__":
    main()

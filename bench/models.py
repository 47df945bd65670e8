"""Times exported models in Tenon beside PyTorch. docs/performance.md gives the method."""

import argparse
import gc
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tenon
import torch
import torchvision
import transformers

WORKLOADS = {"resnet50": [1, 64], "vit_b_16": [64], "convnext_tiny": [64], "bert": [1, 64]}
Call = Callable[[], Any]


def build(name: str) -> Any:
    if name == "bert":
        return transformers.BertModel(transformers.BertConfig()).eval()
    return torchvision.models.get_model(name).eval().to(memory_format=torch.channels_last)


def make_input(name: str, batch: int, device: str, dtype: Any) -> Any:
    if name == "bert":
        return torch.randint(30000, [batch, 128], device=device)
    return torch.randn(batch, 224, 224, 3, device=device, dtype=dtype).permute(0, 3, 1, 2)


def microseconds(calls: list[Call], on_gpu: bool) -> list[float]:
    """Returns each call's median time over rounds of repeated calls. The calls take turns."""
    count = 10 if on_gpu else 2

    def one_round(call: Call) -> float:
        start = time.perf_counter()
        for _ in range(count):
            call()
        if on_gpu:
            torch.cuda.synchronize()
        return 1e6 * (time.perf_counter() - start) / count

    rounds = [[one_round(call) for call in calls] for _ in range(23)]
    return [statistics.median(times) for times in zip(*rounds[2:], strict=True)]


def in_pytorch(model: Any, x: Any) -> Call:
    """Returns a function that runs the model. On a GPU it replays a CUDA graph."""
    for _ in range(3):
        model(x)
    if not x.is_cuda:
        return lambda: model(x)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        model(x)
    return lambda: (graph.replay(), model)  # The graph reads the model's weights.


def in_tenon(model: Any, x: Any) -> Call:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.pt2")
        torch.export.save(torch.export.export(model, (x,)), path)
        program = tenon.Program.load(path, x.device.type)
    ours = tenon.from_dlpack(x)
    result, expected = torch.from_dlpack(program(ours)[0]).float(), model(x)
    expected = (expected if torch.is_tensor(expected) else expected[0]).float()
    if not (result - expected).norm() <= (0.05 if x.is_cuda else 1e-4) * expected.norm():
        raise SystemExit(f"{type(model).__name__}: the results differ")
    return lambda: program(ours)


def print_memory(names: list[str]) -> None:
    """Prints the most memory that each side's pool took from the GPU, weights included."""
    print("| Model | Batch | Tenon, MB | Eager |")
    print("| --- |" + " ---: |" * 3)
    for name in names:
        model = build(name).to("cuda", torch.bfloat16)
        for batch in WORKLOADS[name]:
            x = make_input(name, batch, "cuda", torch.bfloat16)
            gc.collect()
            tenon.cuda_empty_cache()
            torch.cuda.empty_cache()
            torch.cuda.reset_peak_memory_stats()
            model(x)
            theirs = torch.cuda.max_memory_reserved()
            call = in_tenon(model, x)
            for _ in range(3):
                call()
            ours = tenon.cuda_memory_reserved()  # This is the peak, since the pool has not shrunk.
            del call
            print(f"| {name} | {batch} | {ours / 1e6:.0f} | {theirs / 1e6:.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", choices=["cuda", "cpu"])
    parser.add_argument("--only", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--batch", type=int, help="in place of each model's own")
    parser.add_argument("--no-compile", action="store_true", help="leave out torch.compile")
    parser.add_argument("--memory", action="store_true", help="compare peak GPU memory instead")
    given = parser.parse_args()
    torch.set_grad_enabled(False)
    if given.memory:
        return print_memory(given.only)
    dtype = torch.bfloat16 if given.device == "cuda" else torch.float32
    torch.backends.cudnn.benchmark = tenon.global_context().cudnn_benchmark = True
    print("| Model | Batch | Tenon, µs | Eager | Compiled | Over the better |")
    print("| --- |" + " ---: |" * 5)
    speeds = []
    for name in given.only:
        model = build(name).to(given.device, dtype)
        for batch in [given.batch] if given.batch else WORKLOADS[name]:
            x = make_input(name, batch, given.device, dtype)
            calls = [in_tenon(model, x), in_pytorch(model, x)]
            if not given.no_compile:
                torch.compiler.reset()
                compiled = torch.compile(model, dynamic=False, options={"freezing": True})
                calls.append(in_pytorch(compiled, x))
            ours, *theirs = microseconds(calls, x.is_cuda)
            speeds.append(min(theirs) / ours)
            cells = [name, batch, *(round(each) for each in [ours, *theirs]), ""][:5]
            print("|", *(f"{cell} |" for cell in cells), f"{speeds[-1]:.2f} |", flush=True)
    print(f"\nThe geometric mean is {statistics.geometric_mean(speeds):.2f}.")


if __name__ == "__main__":
    main()

"""Times torch.compile's Tenon back end beside a Program, and its first result beside Inductor's."""

import argparse
import multiprocessing
import os
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import tenon
import torch
from architectures import ARCHITECTURES, ON_THE_CPU, instantiate
from models import Call, assert_agrees, in_tenon, microseconds


def prepared(name: str, given: argparse.Namespace) -> tuple[Any, tuple[Any, ...]]:
    torch.set_grad_enabled(False)
    torch.set_num_threads(given.threads or torch.get_num_threads())
    tenon.set_num_threads(torch.get_num_threads())
    return instantiate(name, given.batch, given.device)


def milliseconds(name: str, given: argparse.Namespace) -> list[float]:
    model, inputs = prepared(name, given)

    def compiled(frozen: bool) -> Call:
        module = torch.compile(model, backend="tenon", options={"freeze_weights": frozen})
        for _ in range(3):
            assert_agrees(module(*inputs), model(*inputs))
        return lambda: module(*inputs)

    calls = [in_tenon(model, inputs), compiled(False), compiled(True), lambda: model(*inputs)]
    return [each / 1e3 for each in microseconds(calls, given.device == "cuda")]


def seconds_to_first_result(name: str, given: argparse.Namespace, backend: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"TORCHINDUCTOR_CACHE_DIR": folder, "TRITON_CACHE_DIR": folder}
        model, inputs = prepared(name, given)
        start = time.perf_counter()
        torch.compile(model, backend=backend)(*inputs).cpu()
        return time.perf_counter() - start


def in_a_new_process(job: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(job, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", choices=["cuda", "cpu"])
    parser.add_argument("--only", nargs="+", choices=ARCHITECTURES, default=ON_THE_CPU)
    parser.add_argument("--batch", type=int, default=1)
    parser.add_argument("--threads", type=int, help="the CPU threads of every side")
    parser.add_argument("--no-inductor", action="store_true", help="leave out its first result")
    given = parser.parse_args()
    os.environ |= {"TENON_KERNEL_CACHE": "", "CUDA_CACHE_DISABLE": "1"}
    backends = ["tenon"] if given.no_inductor else ["tenon", "inductor"]
    columns = ["`Program`, ms", "Back end", "Frozen", "Eager", "First result, s", "Inductor's"]
    columns = columns[: 4 + len(backends)]
    print("| Model |", " | ".join(columns), "|\n| --- |" + " ---: |" * len(columns))
    for name in given.only:
        row = in_a_new_process(milliseconds, name, given)
        row += [in_a_new_process(seconds_to_first_result, name, given, each) for each in backends]
        print(f"| {name} |", " | ".join(f"{figure:.3g}" for figure in row), "|", flush=True)


if __name__ == "__main__":
    main()

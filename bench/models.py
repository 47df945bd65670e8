"""Times exported models in Tenon beside its peers. docs/performance.md gives the method."""

import argparse
import multiprocessing
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import tenon
import torch
from architectures import ARCHITECTURES, ON_THE_CPU, instantiate
from models_report import Timing, write_report
from tqdm import tqdm

Call = Callable[[], Any]
Workload = tuple[str, int]  # It is the name of an architecture, and a batch size.


def microseconds(calls: list[Call], on_gpu: bool) -> list[float]:
    """Returns each call's median time over rounds of repeated calls. The calls take turns."""
    count = 5 if on_gpu else 3

    def one_round(call: Call) -> float:
        if not on_gpu:
            time.sleep(0.05)  # The threads of the side before spin for a while after its last call.
        call()
        if on_gpu:
            torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(count):
            call()
        if on_gpu:
            torch.cuda.synchronize()
        return 1e6 * (time.perf_counter() - start) / count

    rounds = [[one_round(call) for call in calls] for _ in range(11 if on_gpu else 7)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def in_pytorch(model: Any, inputs: tuple[Any, ...]) -> Call:
    """Returns a function that runs the model. On a GPU it replays a CUDA graph."""
    for _ in range(3):
        model(*inputs)
    if not inputs[0].is_cuda:
        return lambda: model(*inputs)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        model(*inputs)
    return lambda: (graph.replay(), model)  # The graph reads the model's weights.


def in_onnx_runtime(model: Any, inputs: tuple[Any, ...]) -> Call:
    import onnxruntime  # Only a run on the CPU needs it.

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        torch.onnx.export(model, inputs, path, verbose=False)
        session = onnxruntime.InferenceSession(path, options)
    names = [each.name for each in session.get_inputs()]
    arrays = {name: x.contiguous().numpy() for name, x in zip(names, inputs, strict=True)}
    return lambda: session.run(None, arrays)


def loaded(model: Any, inputs: tuple[Any, ...], decomposed: bool = False) -> Call:
    exported = torch.export.export(model, inputs)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.pt2")
        torch.export.save(exported.run_decompositions() if decomposed else exported, path)
        program = tenon.Program.load(path, inputs[0].device.type)
    ours = [tenon.from_dlpack(x) for x in inputs]
    return lambda: program(*ours)


def assert_agrees(actual: Any, expected: Any) -> None:
    error = (actual.float() - expected.float()).norm()
    if not error <= (0.05 if expected.is_cuda else 1e-4) * expected.float().norm():
        raise RuntimeError("the results differ")


def in_tenon(model: Any, inputs: tuple[Any, ...], decomposed: bool = False) -> Call:
    call, expected = loaded(model, inputs, decomposed), model(*inputs)
    for _ in range(3):
        assert_agrees(torch.from_dlpack(call()[0]), expected)
    return call


def sides_of(workload: Workload, given: argparse.Namespace) -> dict[str, Call]:
    torch.set_grad_enabled(False)
    torch.backends.cudnn.benchmark = tenon.global_context().cudnn_benchmark = True
    if given.threads:
        torch.set_num_threads(given.threads)
        tenon.set_num_threads(given.threads)
    model, inputs = instantiate(*workload, given.device)
    sides = {"Tenon": in_tenon(model, inputs)}
    if given.decomposed:
        sides["Decomposed"] = in_tenon(model, inputs, decomposed=True)
    sides["Eager"] = in_pytorch(model, inputs)
    if given.device == "cpu":
        sides["ONNX Runtime"] = in_onnx_runtime(model, inputs)
    elif not given.no_compile:
        compiled = torch.compile(model, dynamic=False, options={"freezing": True})
        sides["Compiled"] = in_pytorch(compiled, inputs)
    return sides


def measure(workload: Workload, given: argparse.Namespace, all_ready: Any, turn: Any) -> Timing:
    """Prepares a workload beside the others of its group, and then times it alone."""
    try:
        sides = sides_of(workload, given)
    finally:
        all_ready.wait()
    with turn:
        times = microseconds(list(sides.values()), given.device == "cuda")
    return Timing(*workload, dict(zip(sides, times, strict=True)))


def measure_start(workload: Workload, _: argparse.Namespace, all_ready: Any, turn: Any) -> str:
    """Returns a row with the time to the first result, and the most that each side's pool took."""
    torch.set_grad_enabled(False)
    try:
        model, inputs = instantiate(*workload, "cuda")
        call = loaded(model, inputs)
    finally:
        all_ready.wait()
    with turn:
        start = time.perf_counter()
        call()
        torch.cuda.synchronize()
        seconds = time.perf_counter() - start
    for _repeat in range(3):
        call()
    ours = tenon.cuda_memory_reserved()  # This is the peak, since the pool has not shrunk.
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    model(*inputs)
    theirs = torch.cuda.max_memory_reserved()
    return "| {} | {} | {:.1f} | {:.0f} | {:.0f} |".format(
        *workload, seconds, ours / 1e6, theirs / 1e6
    )


def in_processes(
    job: Callable[..., Any], workloads: list[tuple[str, Any]], given: argparse.Namespace
) -> tuple[list[Any], list[str]]:
    """Runs a job for each workload in a new process, and returns the results and the failures."""
    context, results, failures = multiprocessing.get_context("spawn"), [], []
    with context.Manager() as manager, tqdm(total=len(workloads), unit="model") as progress:
        for first in range(0, len(workloads), given.jobs):
            group = workloads[first : first + given.jobs]
            shared = (given, manager.Barrier(len(group)), manager.Lock())
            with ProcessPoolExecutor(len(group), context) as pool:
                futures = [pool.submit(job, each, *shared) for each in group]
                for (name, _), future in zip(group, futures, strict=True):
                    if error := future.exception():
                        failures.append(f"{name}: {error}")
                    else:
                        results.append(future.result())
                    progress.update()
    return results, failures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", choices=["cuda", "cpu"])
    parser.add_argument("--only", nargs="+", choices=ARCHITECTURES)
    parser.add_argument("--batch", type=int, help="in place of each model's own")
    parser.add_argument("--threads", type=int, help="the CPU threads of every side")
    parser.add_argument("--no-compile", action="store_true", help="leave out torch.compile")
    parser.add_argument("--decomposed", action="store_true", help="time Tenon on that form too")
    parser.add_argument("--memory", action="store_true", help="give start times and GPU memory")
    parser.add_argument("--jobs", type=int, default=1, help="models to prepare side by side")
    parser.add_argument("--out", type=Path, default=Path("build/comparison"), help="a folder")
    given = parser.parse_args()
    if given.jobs < 1:
        parser.error("--jobs must be positive")
    on_cpu = given.device == "cpu"
    workloads = [
        (name, batch)
        for name in given.only or (ON_THE_CPU if on_cpu else ARCHITECTURES)
        for batch in ([given.batch or 1] if given.batch or on_cpu else ARCHITECTURES[name].batches)
    ]
    if given.memory:
        os.environ |= {"TENON_KERNEL_CACHE": "", "CUDA_CACHE_DISABLE": "1"}
        rows, failures = in_processes(measure_start, workloads, given)
        print("| Model | Batch | First result, s | Tenon, MB | Eager, MB |")
        print("| --- |" + " ---: |" * 4, *rows, sep="\n")
    else:
        given.out.mkdir(parents=True, exist_ok=True)
        timings, failures = in_processes(measure, workloads, given)
        if timings:
            print(write_report(timings, given.out))
    if failures:
        raise SystemExit("\n".join(["These models failed, and were not timed:", *failures]))


if __name__ == "__main__":
    main()

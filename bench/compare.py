"""Times Tenon beside eager and compiled PyTorch, and writes a table and a chart.

docs/performance.md gives the method. Tenon's Python module must be importable.
"""

import argparse
import json
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import tenon
import torch
from report import Row, write_report
from tqdm import tqdm
from workloads import WORKLOADS, Inputs

SUITES = {"standard": [], "awkward": ["--awkward"], "float32": ["--dtype", "float32"]}
LEAST_SECONDS = 0.05
REST_SECONDS = 0.1
# These limit the norm of the difference divided by the norm of the result. Convolutions in float32
# run in TF32.
TOLERANCES = {torch.bfloat16: 1e-2, torch.float32: 2e-3}


def time_tenon(program: Path, device: str, suite: str, names: Sequence[str]) -> list[Row]:
    command = [str(program), "--json", "--device", device, *SUITES[suite], *names]
    rows = []
    for run in json.loads(subprocess.check_output(command))["benchmarks"]:
        name, _, dtype, sizes, *_ = run["name"].split("/")
        shape = [int(size) for size in sizes.split("x")]
        floor = run["real_time"] * run["%floor"] / 100
        megabytes = run["GB/s"] * run["real_time"] / 1e3
        rows.append(Row(suite, name, dtype, shape, megabytes, floor, run["real_time"]))
    return rows


def microseconds(function: Callable[..., Any], sets: Sequence[Inputs]) -> float:
    """Returns the median time of one call, measured in the same way as tenon-bench does."""
    on_gpu = sets[0][0].is_cuda
    calls = [*sets, *sets] if on_gpu else sets

    def call_all() -> None:
        for inputs in calls:
            function(*inputs)

    def on_host() -> float:
        start = time.perf_counter()
        call_all()
        return time.perf_counter() - start

    def replayed() -> float:
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        graph.replay()
        start.record()
        graph.replay()
        end.record()
        end.synchronize()
        return float(start.elapsed_time(end)) / 1e3

    function(*sets[0])
    if on_gpu:
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            call_all()
        torch.cuda.synchronize()
        time.sleep(REST_SECONDS)
    rounds: list[float] = []
    while len(rounds) < 5 or sum(rounds) < LEAST_SECONDS:
        rounds.append(replayed() if on_gpu else on_host())
    return 1e6 * statistics.median(rounds) / len(calls)


def tensors_of(result: Any) -> list[Any]:
    return [t for t in result if t is not None] if isinstance(result, tuple | list) else [result]


def check(row: Row, inputs: Inputs, eager: Callable[..., Any]) -> None:
    """Checks that the results agree, and that tenon-bench moved as many bytes as this workload."""
    ours = WORKLOADS[row.name].call(tenon.ops, *map(tenon.from_dlpack, inputs))
    expected = tensors_of(eager(*inputs))
    for mine, theirs in zip(tensors_of(ours), expected, strict=True):
        error = (torch.from_dlpack(mine).float() - theirs).norm() / theirs.float().norm()
        if not error < TOLERANCES[getattr(torch, row.dtype)]:
            raise SystemExit(f"{row.name}, {row.suite}: the results differ by {error:.1e}")
    megabytes = sum(tensor.nbytes for tensor in [*inputs, *expected]) / 1e6
    if abs(megabytes / row.megabytes - 1) > 1e-3:
        raise SystemExit(f"{row.name}: workloads.py and workloads.cpp differ")


def time_pytorch(row: Row, device: str, compiled: bool) -> None:
    workload = WORKLOADS[row.name]
    sets = [workload.make_inputs(row.sizes, device, getattr(torch, row.dtype)) for _ in range(4)]
    eager = workload.in_pytorch(fused=device != "cpu")
    check(row, sets[0], eager)
    row.eager = microseconds(eager, sets)
    if compiled:
        torch.compiler.reset()
        row.compiled = microseconds(
            torch.compile(workload.in_pytorch(fused=False), dynamic=False), sets
        )


def take_turns(program: Path, row: Row, device: str, turns: int) -> None:
    """Times both sides again and keeps each one's best, for a machine whose speed varies."""
    for _ in range(turns - 1):
        (again,) = time_tenon(program, device, row.suite, [row.name])
        time_pytorch(again, device, compiled=False)
        for field in ("floor", "tenon", "eager"):
            setattr(row, field, min(getattr(row, field), getattr(again, field)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="tenon-bench")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--suites", nargs="+", choices=SUITES, default=["standard"])
    parser.add_argument("--only", nargs="+", choices=WORKLOADS, default=[], metavar="WORKLOAD")
    parser.add_argument("--no-compile", action="store_true", help="leave out torch.compile")
    parser.add_argument("--turns", type=int, default=1, help="time each side so often, in turn")
    parser.add_argument("--out", type=Path, default=Path("build/comparison"), help="a folder")
    given = parser.parse_args()
    given.out.mkdir(parents=True, exist_ok=True)
    torch.backends.cudnn.benchmark = True
    rows = [
        row
        for suite in tqdm(given.suites, "Tenon")
        for row in time_tenon(given.program, given.device, suite, given.only)
    ]
    with torch.no_grad():
        for row in tqdm(rows, "PyTorch"):
            time_pytorch(row, given.device, row.suite == "standard" and not given.no_compile)
            take_turns(given.program, row, given.device, given.turns)
            (given.out / "results.json").write_text(json.dumps(list(map(asdict, rows)), indent=1))
    hardware = "the CPU" if given.device == "cpu" else torch.cuda.get_device_name(given.device)
    print(write_report(rows, f"{hardware}, PyTorch {torch.__version__}", given.out))


if __name__ == "__main__":
    main()

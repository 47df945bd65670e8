"""Times every computing operator beside eager PyTorch, and writes tables and a chart.

docs/performance.md gives the method. Tenon's Python module must be importable.
"""

import argparse
import re
from pathlib import Path

import tenon
import torch
from broad_report import Result, write_report
from cases import CASES
from sides import disagreement, is_comparable, microseconds, prepare
from tqdm import tqdm


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", choices=["cuda", "cpu"])
    parser.add_argument("--only", default="", help="a regular expression for 'family: case'")
    parser.add_argument("--threads", type=int, help="the CPU threads of both sides")
    parser.add_argument("--seconds", type=float, default=0.05, help="for each side of a case")
    parser.add_argument("--out", type=Path, default=Path("build/comparison"), help="a folder")
    given = parser.parse_args()
    device = given.device
    cases = [
        case
        for case in CASES
        if re.search(given.only, f"{case.family}: {case.name}") and is_comparable(case, device)
    ]
    if not cases:
        parser.error(f"no case for {device} matches {given.only!r}")
    given.out.mkdir(parents=True, exist_ok=True)
    if given.threads:
        torch.set_num_threads(given.threads)
        tenon.set_num_threads(given.threads)
    torch.backends.cudnn.benchmark = tenon.global_context().cudnn_benchmark = True

    results, failures = [], []
    for case in (progress := tqdm(cases, unit="case")):
        progress.set_postfix_str(case.name)
        try:
            calls = prepare(case, device)
            failure = disagreement(case, device, *calls)
        except RuntimeError as error:
            failure = str(error)
        if failure:
            failures.append(f"{case.name}: {failure}")
        else:
            times = microseconds(calls, device, given.seconds)
            results.append(Result(case.family, case.name, *times))

    on_gpu = device == "cuda"
    hardware = torch.cuda.get_device_name() if on_gpu else f"{tenon.get_num_threads()} CPU threads"
    if results:
        print(write_report(results, f"{hardware}, PyTorch {torch.__version__}", given.out))
    if failures:
        raise SystemExit("\n".join(["These cases failed, and were not timed:", *failures]))


if __name__ == "__main__":
    main()

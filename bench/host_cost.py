"""Compares the host's cost of a call from C++ with libtorch's, and times Tenon's first calls."""

import argparse
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

from libtorch import build_against_libtorch


def measure(program: Path, device: str, cache: Path) -> dict[str, tuple[float, float]]:
    """Returns the microseconds of each operator's first call, and of its later ones."""
    environment = os.environ | {"TENON_KERNEL_CACHE": str(cache)}
    output = subprocess.check_output([program, device], env=environment, text=True)
    lines = map(str.split, output.splitlines())
    return {name: (float(first), float(later)) for name, first, later in lines}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="tenon-host-cost")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--cuda", type=Path, default=Path("/usr/local/cuda"), help="the toolkit")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        peer, cache = Path(folder, "peer"), Path(folder, "cache")
        toolkit = None if given.device == "cpu" else given.cuda
        build_against_libtorch(Path(__file__).with_suffix(".cpp"), peer, toolkit)
        programs = given.program, given.program, peer
        cold, warm, theirs = (measure(program, given.device, cache) for program in programs)
    print("| Operator | Tenon, µs | libtorch, µs | Share | First call, ms | With a warm cache |")
    print("| --- | ---: | ---: | ---: | ---: | ---: |")
    shares = {name: warm[name][1] / theirs[name][1] for name in warm}
    for name, share in shares.items():
        first = f"{cold[name][0] / 1e3:.0f} | {warm[name][0] / 1e3:.1f}"
        print(f"| `{name}` | {warm[name][1]:.2f} | {theirs[name][1]:.2f} | {share:.2f} | {first} |")
    print(
        f"\nThe geometric mean of the shares is {statistics.geometric_mean(shares.values()):.2f}."
    )


if __name__ == "__main__":
    main()

"""Times the training steps of training.cpp against Tenon and against libtorch."""

import argparse
import subprocess
from pathlib import Path

from libtorch import build_against_libtorch

SOURCE = Path(__file__).with_suffix(".cpp")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the built tenon-training-bench")
    parser.add_argument("--device", default="cuda", choices=["cuda", "cpu"])
    parser.add_argument("--only", nargs="*", choices=["resnet50", "gpt2", "mlp"])
    parser.add_argument("--cuda", type=Path, default=Path("/usr/local/cuda"), help="the toolkit")
    given = parser.parse_args()
    on_gpu = given.device == "cuda"
    peer = Path("build", f"training-libtorch-{given.device}")
    if not peer.exists() or peer.stat().st_mtime < SOURCE.stat().st_mtime:
        build_against_libtorch(SOURCE, peer, given.cuda if on_gpu else None)
    sides: dict[str, tuple[Path, list[str]]] = {
        "libtorch": (peer, []),
        "Tenon": (given.program, []),
    }
    if on_gpu:
        sides["Tenon, captured"] = (given.program, ["graph"])
    models = ["resnet50", "gpt2", "mlp"] if on_gpu else ["mlp"]
    print("| Model | Library | Step, ms | Speed | Peak, MB | First loss | Last loss |")
    print("| --- | --- |" + " ---: |" * 5)
    for model in models if given.only is None else given.only:
        times = []
        for side, (program, more) in sides.items():
            printed = subprocess.check_output([program, model, given.device, *more])
            seconds, peak, first, last = map(float, printed.split())
            times.append(seconds)
            figures = f"{seconds * 1e3:.3g} | {times[0] / seconds:.2f} | {peak / 1e6:.0f}"
            print(f"| {model} | {side} | {figures} | {first:.3g} | {last:.3g} |", flush=True)


if __name__ == "__main__":
    main()

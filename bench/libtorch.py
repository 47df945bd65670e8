"""Builds a benchmark's source against the libtorch in PyTorch's wheel."""

import importlib.util
import subprocess
from pathlib import Path


def build_against_libtorch(source: Path, program: Path, toolkit: Path | None) -> None:
    """`toolkit` is CUDA's folder, or None for a program that uses only the CPU."""
    spec = importlib.util.find_spec("torch")
    if spec is None or spec.origin is None:
        raise SystemExit("PyTorch's wheel, which holds libtorch, is not installed")
    root = Path(spec.origin).parent
    flags = ["-std=c++20", "-O1", "-DLIBTORCH", f"-I{root}/include"]
    flags += [f"-I{root}/include/torch/csrc/api/include"]
    linking = [f"-L{root}/lib", f"-Wl,-rpath,{root}/lib,--no-as-needed", "-ltorch_cpu", "-lc10"]
    if toolkit is not None:
        flags += ["-DLIBTORCH_CUDA", f"-I{toolkit}/include"]
        linking += ["-ltorch_cuda", "-lc10_cuda"]
    program.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["c++", *flags, source, "-o", program, *linking], check=True)

"""Lets PyTorch be imported after Tenon as well as before.

A process holds one library of each name, and PyTorch works only with the NVIDIA wheels that it was
installed with. So where PyTorch is installed, those are loaded ahead of Tenon's own.
"""

import ctypes
import importlib.util
from pathlib import Path


def _load() -> None:
    torch = importlib.util.find_spec("torch")
    if torch is None or torch.origin is None:
        return
    wheels = Path(torch.origin).parents[1] / "nvidia"
    for name in Path(__file__).with_name("nvidia_libraries.txt").read_text().split():
        for library in sorted(wheels.glob(f"*/lib/{name}"))[:1]:
            ctypes.CDLL(str(library))


_load()

"""Embeds the CUDA sources in C++, each with our own headers pasted in, for NVRTC to compile."""

import re
from pathlib import Path

from .output import render

_INCLUDE = re.compile(r'#include "(native/(?:portable|cuda)/[\w.]+)"')
_GLOBAL = re.compile(r"__global__\s+void\s+(?:__launch_bounds__\([^)]*\)\s+)?(\w+)")
_PORTABLE = re.compile(r"^  TENON_PORTABLE_KERNEL\((\w+)", re.MULTILINE)


def _flattened(root: Path, name: str, seen: set[str]) -> str:
    """Returns a file without its comments, and with each header that is not in `seen` inlined."""
    if name in seen:
        return ""
    seen.add(name)
    lines = [f'#line 1 "{name}"']
    for number, line in enumerate((root / name).read_text(encoding="utf-8").splitlines(), 1):
        if included := _INCLUDE.match(line):
            lines += [_flattened(root, included[1], seen), f'#line {number + 1} "{name}"']
        else:
            lines.append("" if line == "#pragma once" else line.partition("//")[0].strip())
    return "\n".join(lines)


def embedded_kernels(root: Path) -> str:
    """Returns the C++ table of the kernels' sources. `root` is the src folder."""
    texts: list[str] = []
    kernels: list[tuple[str, int, bool]] = []
    for path in sorted([*root.glob("native/cuda/*.cu"), *root.glob("native/portable/*.h")]):
        own = path.read_text(encoding="utf-8")
        portable = path.suffix == ".h"
        names = (_PORTABLE if portable else _GLOBAL).findall(own)
        if not names:
            continue
        seen: set[str] = set()
        own_name = path.relative_to(root).as_posix()
        parts = ["native/cuda/each.cu", own_name] if portable else [own_name]
        kernels += [(name, len(texts), portable) for name in names]
        texts.append("\n".join(_flattened(root, part, seen) for part in parts))
    return render("embedded_kernels.cpp", texts=texts, kernels=kernels)

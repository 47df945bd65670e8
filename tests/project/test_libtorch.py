"""A page of ATen code behaves the same against Tenon, and compiles much faster."""

import importlib.util
import resource
import statistics
from pathlib import Path

from commands import library_in, run

PAGE = Path(__file__).with_name("aten_page.cpp")
TORCH = Path(importlib.util.find_spec("torch").origin).parent


def build(source, program, include, folder, libraries):
    """Returns the processor time of compiling, which leaves out waiting for a core."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run("c++", "-std=c++20", "-c", source, f"-I{include}", "-o", f"{program}.o", CCACHE_DISABLE=1)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    run("c++", f"{program}.o", "-o", program, f"-L{folder}", f"-Wl,-rpath,{folder}", *libraries)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def test_the_page_prints_the_same_and_compiles_in_an_eighth_of_the_time(prefixes, tmp_path):
    text = PAGE.read_text().replace("<tenon/tenon.h>", "<ATen/ATen.h>")
    (tmp_path / "page.cpp").write_text(text.replace("namespace at = tenon;", ""))
    prefix = prefixes["cpu"]
    tenon = PAGE, tmp_path / "ours", prefix / "include", library_in(prefix).parent, ["-ltenon"]
    # A processor's speed varies by a third from one second to the next, so both sides are averaged
    # over about as long, and around the same moment.
    times = [build(*tenon) for _ in range(4)]
    theirs = build(
        tmp_path / "page.cpp",
        tmp_path / "theirs",
        TORCH / "include",
        TORCH / "lib",
        ["-ltorch_cpu", "-lc10"],
    )
    ours = statistics.mean(times + [build(*tenon) for _ in range(4)])
    print(f"Tenon {ours:.2f} s, libtorch {theirs:.2f} s")
    assert run(tmp_path / "ours") == run(tmp_path / "theirs")
    assert ours <= theirs / 8

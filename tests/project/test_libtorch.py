"""Programs written for libtorch behave the same against Tenon, and compile much faster."""

import importlib.util
import resource
import statistics
from pathlib import Path

import pytest
from commands import library_in, run

PAGE = Path(__file__).with_name("aten_page.cpp")
TORCH = Path(importlib.util.find_spec("torch").origin).parent


def build(source, program, includes, folder, libraries):
    """Returns the processor time of compiling, which leaves out waiting for a core."""
    flags = [f"-I{include}" for include in includes]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run("c++", "-std=c++20", "-c", source, *flags, "-o", f"{program}.o", CCACHE_DISABLE=1)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    run("c++", f"{program}.o", "-o", program, f"-L{folder}", f"-Wl,-rpath,{folder}", *libraries)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def test_the_page_prints_the_same_and_compiles_in_an_eighth_of_the_time(prefixes, tmp_path):
    text = PAGE.read_text().replace("<tenon/tenon.h>", "<ATen/ATen.h>")
    (tmp_path / "page.cpp").write_text(text.replace("namespace at = tenon;", ""))
    prefix = prefixes["cpu"]
    tenon = PAGE, tmp_path / "ours", [prefix / "include"], library_in(prefix).parent, ["-ltenon"]
    # A processor's speed varies by a third from one second to the next, so both sides are averaged
    # over about as long, and around the same moment.
    times = [build(*tenon) for _ in range(4)]
    theirs = build(
        tmp_path / "page.cpp",
        tmp_path / "theirs",
        [TORCH / "include"],
        TORCH / "lib",
        ["-ltorch_cpu", "-lc10"],
    )
    ours = statistics.mean(times + [build(*tenon) for _ in range(4)])
    print(f"Tenon {ours:.2f} s, libtorch {theirs:.2f} s")
    assert run(tmp_path / "ours") == run(tmp_path / "theirs")
    assert ours <= theirs / 8


def words_and_numbers(printed, number=float):
    def parsed(word):
        try:
            return number(word)
        except ValueError:
            return word

    return [[parsed(word) for word in line.split()] for line in printed.splitlines()]


def test_training_prints_the_same_losses_and_compiles_in_a_quarter_of_the_time(prefixes, tmp_path):
    source, prefix = PAGE.with_name("training_page.cpp"), prefixes["cpu"]
    includes = [prefix / "include", prefix / "include/tenon/torch"]
    libraries = ["-ltenon_nn", "-ltenon"]
    tenon = source, tmp_path / "ours", includes, library_in(prefix).parent, libraries
    before = build(*tenon)
    theirs = build(
        source,
        tmp_path / "theirs",
        [TORCH / "include", TORCH / "include/torch/csrc/api/include"],
        TORCH / "lib",
        ["-ltorch_cpu", "-lc10"],
    )
    ours = (before + build(*tenon)) / 2
    print(f"Tenon {ours:.2f} s, libtorch {theirs:.2f} s")
    expected = words_and_numbers(
        run(tmp_path / "theirs"), lambda word: pytest.approx(float(word), rel=1e-7)
    )
    assert len(expected) > 20
    assert words_and_numbers(run(tmp_path / "ours")) == expected
    assert ours <= theirs / 4

"""Each folder includes only what the table in docs/architecture.md allows it."""

import re
from fnmatch import fnmatch

from commands import ROOT, run

SUFFIXES = (".h", ".cpp", ".cu", ".cuh", ".inc")
# The generator writes these to the build tree, and any part of src/native may include them.
GENERATED = r"native/(declarations\.h|formulas\.h|operator_ids\.h|cpu/formula_bodies\.inc)"


def read_rules():
    """Returns, for each folder of the table, the folders and files that it may include."""
    text = (
        (ROOT / "docs/architecture.md").read_text().partition("## Layers")[2].partition("\n## ")[0]
    )
    rules = {}
    for folders, _, allowed in re.findall(r"^\| (`.*?) \|(.*)\|(.*)\|$", text, re.MULTILINE):
        for folder in re.findall(r"`(.*?)`", folders):
            rules[folder] = re.findall(r"`(.*?)`", allowed)
    return rules


def rule_for(source, rules):
    """A subfolder without a row of its own follows that of its parent."""
    return max((folder for folder in rules if source.startswith(folder)), key=len, default=None)


def is_allowed(included, folder, rules):
    path = f"src/{included}"
    if rule_for(path, rules) == folder:
        return True
    if re.fullmatch(GENERATED, included):
        return folder.startswith("src/native/")
    return any(
        rule_for(path, rules) == f"src/{name}" or fnmatch(included, name) for name in rules[folder]
    )


def violations(sources, rules):
    """`sources` maps paths to their text."""
    for source, text in sources.items():
        folder = rule_for(source, rules)
        if folder is None:
            yield f"{source} is in no folder of the table"
            continue
        for included in re.findall(r'#include "(.*/.*)"', text):
            if not is_allowed(included, folder, rules):
                yield f"{source} includes {included}"


def test_the_sources_follow_the_table():
    listed = run(
        "git", "-C", ROOT, "ls-files", "--cached", "--others", "--exclude-standard"
    ).split()
    paths = [path for path in listed if path.endswith(SUFFIXES) and not path.startswith("tests/")]
    assert len(paths) > 300
    assert not list(violations({path: (ROOT / path).read_text() for path in paths}, read_rules()))


def test_the_table_names_only_what_exists():
    for folder, allowed in read_rules().items():
        assert (ROOT / folder).is_dir(), folder
        assert all(list((ROOT / "src").glob(name.rstrip("/"))) for name in allowed), folder


def test_the_table_keeps_the_layers_apart():
    wrong = {
        "src/core/a.cpp": "cuda/runtime.h",
        "src/native/dispatch/a.cpp": "native/ops/loss/losses.h",
        "src/native/engines/a.h": "native/ops/loss/losses.h",
        "src/native/cuda/a.cuh": "native/ops/loss/losses.h",
        "src/native/ops/loss/a.cpp": "cudnn/plan.h",
        "src/program/passes/a.cpp": "native/engines/expression.h",
        "src/program/ir/a.cpp": "program/passes/passes.h",
        "src/program/new/a.cpp": "native/dispatch/entry.h",
        "src/new/a.cpp": "core/check.h",
        "tools/a.cpp": "core/check.h",
    }
    sources = {source: f'#include "{included}"' for source, included in wrong.items()}
    assert len(list(violations(sources, read_rules()))) == len(wrong)


def test_only_the_os_folder_calls_posix_or_the_compiler():
    headers = r"#include <(sys/\w+|unistd|fcntl|dlfcn|pthread|sched|link|elf)\.h>"
    extensions = r"__builtin_|__attribute__|__int128|gnu::"
    # NVRTC is the only compiler of the .cu and .cuh files.
    paths = [path for path in (ROOT / "src").rglob("*") if path.suffix in (".h", ".cpp", ".inc")]
    users = [path for path in paths if re.search(f"{headers}|{extensions}", path.read_text())]
    assert {path.parent for path in users} == {ROOT / "src/core/os"}, users

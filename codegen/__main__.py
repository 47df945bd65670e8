"""Runs the generator from the command line."""

import argparse
import sys
from pathlib import Path

from . import embed, generate, plugin
from .derivatives import read_tables
from .output import write_if_changed
from .reader import FileError, read_entries


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python3 -m codegen")
    jobs = parser.add_subparsers(dest="job", required=True)
    for name, summary in {
        "sources": "YAML to a folder of C++",
        "reference": "YAML to a Markdown page",
        "kernels": "the src folder to a C++ file that embeds the CUDA sources",
        "plugin": "a plug-in's YAML to a folder of C++",
    }.items():
        job = jobs.add_parser(name, help=summary)
        job.add_argument("input", type=Path)
        job.add_argument("output", type=Path)
    for name in ("derivatives", "autocast"):
        jobs.choices["sources"].add_argument(f"--{name}", type=Path, help=f"{name}.yaml")
    options = jobs.choices["plugin"]
    options.add_argument("--namespace", required=True)
    options.add_argument("--version", required=True, help="Tenon's")
    options.add_argument("--embed", type=Path, nargs="*", default=[], help="CUDA sources")
    return parser


def _files(given: argparse.Namespace) -> dict[Path, str]:
    if given.job == "kernels":
        return {given.output: embed.embedded_kernels(given.input)}
    if given.job == "reference":
        return {given.output: generate.reference(read_entries(given.input))}
    if given.job == "plugin":
        texts = plugin.generated_files(given.input, given.namespace, given.version, given.embed)
    else:
        listed = read_entries(given.input)
        texts = generate.generated_files(
            listed, read_tables(listed, given.derivatives, given.autocast)
        )
    return {given.output / name: text for name, text in texts.items()}


def main() -> int:
    try:
        for path, text in _files(_parser().parse_args()).items():
            write_if_changed(path, text)
    except (FileError, OSError) as error:
        print(error, file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())

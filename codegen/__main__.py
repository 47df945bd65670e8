"""The generator's command line."""

import argparse
import sys
from pathlib import Path

from . import embed, generate
from .output import write_if_changed
from .reader import FileError, read_entries


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m codegen")
    parser.add_argument(
        "job",
        choices=("sources", "reference", "kernels"),
        help="sources: YAML to a folder of C++; reference: YAML to a Markdown page; "
        "kernels: the src folder to a C++ file that embeds the CUDA sources",
    )
    parser.add_argument("input", type=Path)
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    try:
        if arguments.job == "kernels":
            write_if_changed(arguments.output, embed.embedded_kernels(arguments.input))
        elif arguments.job == "reference":
            write_if_changed(arguments.output, generate.reference(read_entries(arguments.input)))
        else:
            for name, text in generate.generated_files(read_entries(arguments.input)).items():
                write_if_changed(arguments.output / name, text)
    except (FileError, OSError) as error:
        print(error, file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())

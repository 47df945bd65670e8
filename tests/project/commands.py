"""Running programs from tests."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def attempt(*command, **variables):
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    return subprocess.run(
        command, cwd=ROOT, env=environment, capture_output=True, text=True, errors="replace"
    )


def run(*command, **variables):
    done = attempt(*command, **variables)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def failure(*command, **variables):
    """Runs a command that must fail, and returns its message as one line."""
    done = attempt(*command, **variables)
    assert done.returncode > 0, done.stdout + done.stderr
    return " ".join((done.stderr or done.stdout).split())


def library_in(prefix):
    return next(prefix.glob("lib*/libtenon.so"))

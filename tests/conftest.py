"""The options that all suites share, and the slice of the cases that a commit runs."""

import collections
import itertools
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="run every sample, dtype and model")
    parser.addoption(
        "--seed",
        type=int,
        default=os.environ.get("TENON_TEST_SEED"),
        help="repeat a run's random choices; the default is TENON_TEST_SEED, or else the commit's",
    )
    parser.addoption("--modules", type=int, default=12, help="run this many random modules")
    parser.addoption("--first-module", type=int, help="the seed of the first random module")


def seed_of_commit():
    """Returns 0 for sources that are not in a Git checkout."""
    if not (ROOT / ".git").exists():
        return 0
    return int(subprocess.check_output(["git", "-C", ROOT, "rev-parse", "HEAD"])[:8], 16)


def pytest_configure(config):
    if config.option.seed is None:
        config.option.seed = seed_of_commit()


def pytest_collection_modifyitems(config, items):
    """Keeps every n-th case of a test that is marked sliced(n), from where the seed says."""
    if config.option.all:
        return
    turns, dropped = collections.defaultdict(itertools.count), set()
    for item in items:
        if marker := item.get_closest_marker("sliced"):
            turn = next(turns[item.function, item.callspec.params.get("device")])
            is_named = any(item.name in argument for argument in config.args)
            if (turn + config.option.seed) % marker.args[0] and not is_named:
                dropped.add(item)
    config.hook.pytest_deselected(items=list(dropped))
    items[:] = [item for item in items if item not in dropped]


def pytest_terminal_summary(terminalreporter, config):
    terminalreporter.line(f"Repeat this run with --seed {config.option.seed}")


@pytest.fixture(scope="session")
def seed(pytestconfig):
    """Returns an integer that changes with each commit."""
    return pytestconfig.option.seed

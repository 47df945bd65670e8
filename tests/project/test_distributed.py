"""Runs tests/cpp/ranks.cpp under mpirun."""

import json

import pytest
from commands import ROOT, attempt, run

# Open MPI needs these to run as root, and to start more processes than there are cores.
ALLOWANCES = {
    "OMPI_ALLOW_RUN_AS_ROOT": 1,
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": 1,
    "OMPI_MCA_rmaps_base_oversubscribe": 1,
    "OMPI_MCA_mpi_yield_when_idle": 1,
}


def ranks(variant, count, *arguments):
    program = ROOT / "build" / variant / "bin/tenon-ranks"
    return attempt("timeout", "100", "mpirun", "-n", str(count), program, *arguments, **ALLOWANCES)


def expect_agreement(done, count):
    assert done.returncode == 0, done.stderr
    assert sorted(done.stdout.splitlines()) == [f"rank {i} agrees" for i in range(count)]


def gpu_count(prefix):
    count = len(json.loads(run(prefix / "bin/tenon", "info", "--json"))["gpus"])
    return count or pytest.skip("this variant has no GPU here")


@pytest.mark.parametrize("count", [1, 2, 4])
def test_processes_reach_the_weights_of_one_on_the_joined_batch(count):
    expect_agreement(ranks("cpu", count, "works", "cpu"), count)


def test_nccl_does_with_one_process_for_each_gpu(variant, prefix):
    count = min(gpu_count(prefix), 2)
    expect_agreement(ranks(variant, count, "works", "cuda"), count)


def test_processes_share_a_gpu_through_mpi(variant, prefix):
    gpu_count(prefix)
    expect_agreement(ranks(variant, 2, "works", "cuda", "mpi"), 2)


@pytest.mark.parametrize(
    ("job", "message"),
    [
        ("returns", "has left the group"),
        ("throws", "a planned failure"),
        ("killed", "signal 9"),
        ("stalls", "did not come within 1000 ms"),
        ("disagrees", "on 3 elements"),
    ],
)
def test_a_failing_rank_ends_the_others_with_a_message(job, message):
    done = ranks("cpu", 2, job, "cpu")
    assert done.returncode not in (0, 124)
    assert message in done.stderr

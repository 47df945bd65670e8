"""Sanitizers, fuzzers, a million calls and tensors past 2^31 elements."""

import json
import os
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from builds import build
from commands import attempt, run
from safetensors.torch import save_file
from torch import nn

FUZZ_SECONDS = os.environ.get("TENON_FUZZ_SECONDS", "600")


def test_address_and_undefined_behaviour():
    folder = build("asan", preset="asan")
    run("ctest", "--test-dir", folder, "--output-on-failure", "--parallel", "2")


def test_threads():
    folder = build("tsan", preset="tsan", targets=["tenon-tests"])
    # OpenMP and the vendors' libraries synchronise where the sanitizer cannot see it.
    options = "ignore_noninstrumented_modules=1 halt_on_error=1 die_after_fork=0"
    run(folder / "bin/tenon-tests", "--gtest_filter=Concurrent.*:Threads.*", TSAN_OPTIONS=options)


def test_a_million_random_calls():
    folder = build("asan", preset="asan", targets=["tenon-random-calls"])
    run(folder / "bin/tenon-random-calls", "--calls", "1000000", "--seed", "1")


@pytest.mark.parametrize("suite", ["Endurance", "Large"])
def test_at_scale(suite):
    folder = build("cpu", "-DTENON_BUILD_TESTS=ON", targets=["tenon-slow-tests"])
    run(folder / "bin/tenon-slow-tests", f"--gtest_filter={suite}.*")


class Branches(nn.Module):
    def forward(self, x, y):
        y[1:].add_(torch.arange(x.shape[0] - 1))
        return torch.cond(x.sum() > 0, torch.sin, torch.cos, (x,)), y.view(-1, 1).split(9)


class Attention(nn.MultiheadAttention):
    def forward(self, x):
        return super().forward(x, x, x, need_weights=False)[0]


def write_seeds(tensors, models):
    save_file(
        {"é": torch.ones(2, 3), "b": torch.tensor(True), "c": torch.ones(0)},
        tensors / "a",
        {"k": "v"},
    )
    (tensors / "index").write_text('{"weight_map": {"a": "b"}}')
    size = torch.export.Dim("size", min=3, max=8)
    layers = nn.Conv2d(2, 2, 1), nn.BatchNorm2d(2), nn.ReLU(True), nn.Flatten(), nn.LayerNorm(8)
    examples = [
        (nn.Sequential(*layers), (torch.ones(3, 2, 2, 2),), ({0: size},)),
        (Attention(8, 2, batch_first=True), (torch.ones(2, 3, 8),), None),
        (Branches(), (torch.ones(4), torch.ones(4)), ({0: size}, {0: size})),
    ]
    for i, (module, inputs, dynamic) in enumerate(examples):
        path = models / f"{i}.pt2"
        torch.export.save(torch.export.export(module.eval(), inputs, dynamic_shapes=dynamic), path)
        parts = []
        for name in ("models/model.json", "data/weights/model_weights_config.json"):
            text = zipfile.ZipFile(path).read(f"{i}/{name}")
            tree = json.loads(
                text,
                object_hook=lambda node: node | {"metadata": {}} if "metadata" in node else node,
            )
            parts.append(json.dumps(tree, separators=",:"))
        (models / f"{i}.json").write_text("\0".join(parts))


def test_fuzzing_the_readers(tmp_path):
    names = ["safetensors", "pt2"]
    folder = build("asan", preset="asan", targets=[f"tenon-fuzz-{name}" for name in names])
    for name in names:
        (folder / "corpus" / name).mkdir(parents=True, exist_ok=True)
    write_seeds(*(folder / "corpus" / name for name in names))

    def fuzz(name):
        limits = f"-max_total_time={FUZZ_SECONDS}", "-timeout=10", f"-artifact_prefix={folder}/"
        program = folder / f"bin/tenon-fuzz-{name}"
        return attempt(
            program, folder / "corpus" / name, *limits, TMPDIR=tmp_path, OMP_NUM_THREADS=1
        )

    for done in ThreadPoolExecutor().map(fuzz, names):
        print(done.stderr[-300:])
        assert done.returncode == 0, done.stderr[-6000:]

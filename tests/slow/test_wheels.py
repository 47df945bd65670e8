"""The wheels that hold their libraries, in a Debian root that has only Python."""

import json
import os
import shutil
import sys
import time
import zipfile

import numpy
import pytest
import torch
from commands import ROOT, run

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="debootstrap and chroot need root")

SCRIPT = """
import numpy, tenon
[y] = tenon.Program.load("/model.pt2")(numpy.load("/x.npy"))
numpy.save("/y.npy", numpy.asarray(y))
"""


@pytest.fixture(scope="module")
def bare_root():
    folder = ROOT / "build/debian"
    if not (folder / "usr/bin/python3").exists():
        run("debootstrap", "--variant=minbase", "--include=python3-venv", "bookworm", folder)
    return folder


@pytest.fixture
def root(bare_root, tmp_path):
    folder = tmp_path / "root"
    run("cp", "--archive", bare_root, folder)
    run("chroot", folder, "python3", "-m", "venv", "/venv")
    yield folder
    shutil.rmtree(folder)


def wheel_of(variant):
    shutil.rmtree(ROOT / "build/dist" / variant, ignore_errors=True)
    run(ROOT / "scripts/build-wheel", variant)
    [wheel] = (ROOT / "build/dist" / variant).iterdir()
    return wheel


def install(wheel, root):
    """Installs a wheel with its declared dependencies and NumPy, and returns the seconds taken."""
    run(sys.executable, "-m", "pip", "download", "--dest", root / "wheels", wheel, "numpy")
    start = time.monotonic()
    command = "/venv/bin/pip install --no-index --find-links /wheels tenon numpy"
    run("chroot", root, *command.split())
    return time.monotonic() - start


def inside(root, *command):
    return run("chroot", root, "env", "--ignore-environment", *command)


def build_info(root):
    # The root has no /proc, from which the loader would learn where the command lies.
    [folder] = root.glob("venv/lib/*/site-packages/tenon/bin")
    origin = f"LD_ORIGIN_PATH=/{folder.relative_to(root)}"
    return json.loads(inside(root, origin, "/venv/bin/tenon", "info", "--json"))


def assert_runs_a_model(root):
    layers = torch.nn.Conv2d(3, 8, 3), torch.nn.ReLU(), torch.nn.Flatten(), torch.nn.Linear(288, 5)
    module, x = torch.nn.Sequential(*layers), torch.randn(2, 3, 8, 8)
    torch.export.save(torch.export.export(module, (x,)), root / "model.pt2")
    numpy.save(root / "x.npy", x.numpy())
    inside(root, "/venv/bin/python", "-c", SCRIPT)
    torch.testing.assert_close(torch.from_numpy(numpy.load(root / "y.npy")), module(x))


def test_the_cpu_wheel(root):
    wheel = wheel_of("cpu")
    assert install(wheel, root) < 30
    assert_runs_a_model(root)
    assert build_info(root)["onednn"].startswith("3.")
    names = zipfile.ZipFile(wheel).namelist()
    notices = " ".join(name for name in names if "/licenses/" in name)
    for library in ("openblas", "hwy", "fmt", "zip", "bz2", "gomp", "onednn", "nanobind"):
        assert library in notices


@pytest.mark.skipif("cudnn" not in run(ROOT / "scripts/variants"), reason="there is no cuDNN")
def test_the_cuda_wheel_finds_nvidias_wheels(root):
    wheel = wheel_of("cuda")
    assert not [name for name in zipfile.ZipFile(wheel).namelist() if "libcu" in name]
    install(wheel, root)
    assert_runs_a_model(root)
    libraries = build_info(root)["libraries"]
    for name in ("CUDA", "cuDNN", "cuFFT", "cuSOLVER"):
        assert "/nvidia/" in libraries[name]["loaded_path"]

"""The example, built outside the tree against the installed package, on a real network."""

import json
import runpy
import shutil
from pathlib import Path

import pytest
import skimage.data
from commands import ROOT, failure, library_in, run
from huggingface_hub import hf_hub_download

# Both are CC0: the coffee by Rachel Michetti, the cat by Stefan van der Walt.
PHOTOGRAPHS = {"coffee.png": "espresso", "chelsea.png": "cat"}
FOLDER = Path(skimage.data.data_dir)


@pytest.fixture(scope="module")
def program(prefixes, tmp_path_factory):
    source = shutil.copytree(
        ROOT / "examples/classify", tmp_path_factory.mktemp("classify") / "src"
    )
    run(
        "cmake",
        "-S",
        source,
        "-B",
        source / "build",
        "-GNinja",
        f"-DCMAKE_PREFIX_PATH={prefixes['cpu']}",
    )
    run("cmake", "--build", source / "build")
    return source / "build/classify"


@pytest.fixture(scope="module")
def weights():
    return hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_it_names_the_subject_with_pytorchs_logits(program, weights, prefix, device, monkeypatch):
    if device == "cuda" and not json.loads(run(prefix / "bin/tenon", "info", "--json"))["gpus"]:
        pytest.skip("this variant has no GPU here")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(library_in(prefix).parent))
    labels = hf_hub_download("microsoft/resnet-50", "config.json")
    logit_difference = runpy.run_path(ROOT / "examples/classify/compare.py")["logit_difference"]
    for name, subject in PHOTOGRAPHS.items():
        output = run(program, weights, FOLDER / name, "--labels", labels, "--device", device)
        assert subject in output.splitlines()[0]
        assert logit_difference(program, weights, FOLDER / name, device) < 1e-3


def test_wrong_files_are_named(program, weights):
    photograph = FOLDER / "coffee.png"
    assert f"cannot read {weights}" in failure(program, weights, weights, "--device", "cpu")
    assert str(photograph) in failure(program, photograph, photograph, "--device", "cpu")

"""The example, built outside the tree against the installed package, on a real network."""

from pathlib import Path

import pytest
import skimage.data
from commands import failure, run
from example_programs import build_example, load_comparison
from huggingface_hub import hf_hub_download

# Both photographs are CC0. The coffee is by Rachel Michetti, and the cat by Stefan van der Walt.
PHOTOGRAPHS = {"coffee.png": "espresso", "chelsea.png": "cat"}
FOLDER = Path(skimage.data.data_dir)


@pytest.fixture(scope="module")
def program(prefixes, tmp_path_factory):
    return build_example("classify", prefixes["cpu"], tmp_path_factory.mktemp("classify"))


@pytest.fixture(scope="module")
def weights():
    return hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")


def test_it_names_the_subject_with_pytorchs_logits(program, weights, device):
    labels = hf_hub_download("microsoft/resnet-50", "config.json")
    logit_difference = load_comparison("classify").logit_difference
    for name, subject in PHOTOGRAPHS.items():
        output = run(program, weights, FOLDER / name, "--labels", labels, "--device", device)
        assert subject in output.splitlines()[0]
        assert logit_difference(program, weights, FOLDER / name, device) < 1e-3


def test_wrong_files_are_named(program, weights):
    photograph = FOLDER / "coffee.png"
    assert f"cannot read {weights}" in failure(program, weights, weights, "--device", "cpu")
    assert str(photograph) in failure(program, photograph, photograph, "--device", "cpu")

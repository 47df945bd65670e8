"""The example, built outside the tree against the installed package, on a pretrained model."""

import subprocess
import sys

import pytest
import torch
import transformers
from commands import ROOT, run
from example_programs import build_example

FOLDER = ROOT / "examples/generate"
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
QUESTION = "What is the capital of France?"


@pytest.fixture(scope="module")
def program(prefixes, tmp_path_factory):
    return build_example("generate", prefixes["cpu"], tmp_path_factory.mktemp("generate"))


@pytest.fixture(scope="module")
def prompt():
    return transformers.AutoTokenizer.from_pretrained(MODEL)("Once upon a time, there").input_ids


def answer(command, text):
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    return done.stdout if done.returncode == 0 else done.stderr


@pytest.mark.sliced(2)
@pytest.mark.parametrize("cache", ["static", "dynamic"])
def test_it_gives_the_tokens_of_transformers(program, prompt, cache, tmp_path):
    path = tmp_path / "model.pt2"
    run(sys.executable, FOLDER / "export_model.py", path, "--cache", cache, "--length", "128")

    def tokens(*options):
        output = answer(
            [program, path, "--most-tokens", "32", *options], " ".join(map(str, prompt))
        )
        return [int(line) for line in output.splitlines()]

    model = transformers.AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    whole = model.generate(torch.tensor([prompt]), max_new_tokens=32, do_sample=False)
    greedy = whole[0, len(prompt) :].tolist()
    assert tokens() == greedy
    if cache == "static":
        assert tokens("--temperature", "1", "--top-p", "0.0001") == greedy
        drawn = tokens("--temperature", "1", "--top-p", "0.9", "--seed", "1")
        assert greedy != drawn == tokens("--temperature", "1", "--top-p", "0.9", "--seed", "1")
        assert "Paris" in answer([sys.executable, FOLDER / "chat.py", program, path], QUESTION)
        assert "expected the prompt on standard input" in answer([program, path], "words")
        assert "size 128" in answer([program, path, "--most-tokens", "50"], "5 " * 120)
    path.unlink()

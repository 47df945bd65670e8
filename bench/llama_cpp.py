"""Times a token of SmolLM2 on the CPU in float32, beside llama.cpp. See docs/performance.md."""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import gguf
import tenon
import torch
import transformers

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CONTEXT, TOKENS = 256, 48


def write_gguf(model: Any, path: Path) -> None:
    """Writes the weights for timing only. llama.cpp would pair the rotated features otherwise."""
    config, writer = model.config, gguf.GGUFWriter(path, "llama")
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_vocab_size(config.vocab_size)
    writer.add_tokenizer_model("none")
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, weight in model.named_parameters():
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), weight.detach().numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def rate_of_llama_cpp(path: Path, given: argparse.Namespace) -> float:
    options = f"-p 0 -n {TOKENS} -d {CONTEXT} -t {given.threads} -r 1 -o json".split()
    output = subprocess.check_output([given.llama_bench, "-m", path, *options])
    return float(json.loads(output)[0]["avg_ts"])


def rate_of_tenon(program: tenon.Program) -> float:
    program(torch.randint(40000, [1, CONTEXT]), torch.arange(CONTEXT))
    start = time.perf_counter()
    for position in range(CONTEXT, CONTEXT + TOKENS):
        program(torch.randint(40000, [1, 1]), torch.tensor([position]))
    return TOKENS / (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="from examples/generate, with a static cache")
    parser.add_argument("--llama-bench", default="llama-bench", help="that program's path")
    parser.add_argument("--threads", type=int, default=4)
    given = parser.parse_args()
    tenon.set_num_threads(given.threads)
    program = tenon.Program.load(given.file)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.gguf")
        write_gguf(transformers.AutoModelForCausalLM.from_pretrained(MODEL, dtype="float32"), path)
        rounds = [(rate_of_tenon(program), rate_of_llama_cpp(path, given)) for _ in range(7)]
    for name, rates in zip(["Tenon", "llama.cpp"], zip(*rounds, strict=True), strict=True):
        print(f"{name}: {statistics.median(rates):.1f} tokens a second")


if __name__ == "__main__":
    main()

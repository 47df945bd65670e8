"""Times a token of SmolLM2 on the CPU, beside llama.cpp. See docs/performance.md."""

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
PEERS = {None: "F32", "int8": "Q8_0", "int4": "Q4_0"}


def write_gguf(model: Any, path: Path, weights: str | None) -> None:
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
        kind = gguf.GGMLQuantizationType[PEERS[weights if weight.dim() == 2 else None]]
        values = gguf.quantize(weight.detach().numpy(), kind)
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), values, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def llama_bench(path: Path, given: argparse.Namespace) -> list[Any]:
    options = f"-p 0 -n {TOKENS} -d {CONTEXT} -t {given.threads} -r 1 -o json".split()
    return [given.llama_bench, "-m", path, *options]


def rate_of_llama_cpp(path: Path, given: argparse.Namespace) -> float:
    return float(json.loads(subprocess.check_output(llama_bench(path, given)))[0]["avg_ts"])


def peak_megabytes(command: list[Any], text: str = "") -> float:
    timed = ["/usr/bin/time", "-f", "%M", *command]
    done = subprocess.run(timed, input=text, text=True, capture_output=True, check=True)
    return int(done.stderr.split()[-1]) * 1024 / 1e6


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
    parser.add_argument("--weights", choices=["int8", "int4"], help="the default is float32")
    parser.add_argument("--generate", help="that example's path, to compare the peak memory too")
    given = parser.parse_args()
    tenon.set_num_threads(given.threads)
    program = tenon.Program.load(given.file, weights=given.weights)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.gguf")
        model = transformers.AutoModelForCausalLM.from_pretrained(MODEL, dtype="float32")
        write_gguf(model, path, given.weights)
        if given.generate:
            command = [given.generate, given.file, "--most-tokens", str(TOKENS)]
            command += ["--weights", given.weights] if given.weights else []
            ours = peak_megabytes(command, "7 " * CONTEXT)
            print(f"Peak memory: {ours:.0f} MB, and {peak_megabytes(llama_bench(path, given)):.0f}")
        rounds = [(rate_of_tenon(program), rate_of_llama_cpp(path, given)) for _ in range(7)]
    for name, rates in zip(["Tenon", "llama.cpp"], zip(*rounds, strict=True), strict=True):
        print(f"{name}: {statistics.median(rates):.1f} tokens a second")


if __name__ == "__main__":
    main()

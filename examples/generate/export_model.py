"""Exports a language model of transformers with a static or a dynamic key-value cache."""

import argparse
from pathlib import Path
from typing import Any

import torch
import transformers
from torch.export import Dim
from transformers.integrations import executorch

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def with_static_cache(model: Any, length: int) -> Any:
    """The cache is a set of buffers, which each call updates at the given positions."""
    model.generation_config.update(use_cache=True, cache_implementation="static")
    exportable = executorch.TorchExportableModuleForDecoderOnlyLM(model, 1, length)
    count = Dim("count", max=length - 1)
    return exportable.export(
        input_ids=torch.ones(1, 3, dtype=torch.long),
        cache_position=torch.arange(3),
        dynamic_shapes={"input_ids": {1: count}, "cache_position": {0: count}},
    )


def with_dynamic_cache(model: Any) -> Any:
    """The cache is a list of inputs, which each call returns with the new tokens appended."""
    executorch.register_dynamic_cache_export_support()
    cache = transformers.DynamicCache(config=model.config)
    model(torch.ones(1, 5, dtype=torch.long), cache=cache, use_cache=True)
    inputs = {
        "input_ids": torch.ones(1, 3, dtype=torch.long),
        "attention_mask": torch.ones(1, 8, dtype=torch.long),
        "cache": cache,
        "use_cache": True,
    }
    shapes = {
        "input_ids": {1: Dim.DYNAMIC},
        "attention_mask": {1: Dim.DYNAMIC},
        "cache": [[{2: Dim.DYNAMIC}] * len(cache.layers)] * 2,
        "use_cache": None,
    }
    return torch.export.export(model, (), inputs, dynamic_shapes=shapes, strict=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="the .pt2 file to write")
    parser.add_argument("--model", default=DEFAULT_MODEL, help="a name on Hugging Face or a folder")
    parser.add_argument("--cache", default="static", choices=["static", "dynamic"])
    parser.add_argument("--length", type=int, default=2048, help="the tokens of a static cache")
    given = parser.parse_args()
    model = transformers.AutoModelForCausalLM.from_pretrained(given.model, dtype=torch.float32)
    with torch.no_grad():
        is_static = given.cache == "static"
        program = with_static_cache(model, given.length) if is_static else with_dynamic_cache(model)
    torch.export.save(program, given.file)


if __name__ == "__main__":
    main()

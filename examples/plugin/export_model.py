"""Writes a model that calls audio::snake, with inputs and PyTorch's outputs, to a folder."""

import argparse
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file


def snake(self: Any, frequency: Any, eps: float = 1e-9) -> Any:
    rate = frequency[:, None]
    return self + (rate * self).sin() ** 2 / (rate + eps)


class Model(torch.nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.first, self.second = torch.nn.Conv1d(1, 8, 7), torch.nn.Conv1d(8, 1, 3)
        self.frequency = torch.nn.Parameter(torch.rand(8) + 0.5)

    def forward(self, sound: Any) -> Any:
        return self.second(torch.ops.audio.snake(self.first(sound), self.frequency))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    schema = "(Tensor self, Tensor frequency, float eps=1e-09) -> Tensor"
    operator = torch.library.custom_op("audio::snake", snake, mutates_args=(), schema=schema)
    operator.register_fake(snake)
    model, sound = Model().eval(), torch.randn(2, 1, 1000)
    torch.export.save(torch.export.export(model, (sound,)), folder / "model.pt2")
    save_file({"sound": sound}, folder / "inputs.safetensors")
    save_file({"0": model(sound).detach()}, folder / "expected.safetensors")


if __name__ == "__main__":
    main()

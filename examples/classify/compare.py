"""Runs the classify program and the same network in eager PyTorch, and compares them."""

import argparse
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy
import torch
from PIL import Image
from safetensors.torch import load_file
from torch.nn import functional


def load_photograph(path: Path) -> torch.Tensor:
    pixels = torch.from_numpy(numpy.array(Image.open(path).convert("RGB"))).permute(2, 0, 1)
    height, width = pixels.shape[1:]
    side = min(height, width) * 95 // 100
    square = pixels.narrow(1, (height - side) // 2, side).narrow(2, (width - side) // 2, side)
    resized = functional.interpolate(square[None].float(), 224, mode="bicubic", antialias=True)
    mean = torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1)
    return (resized / 255 - mean) / torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1)


class ResNet18:
    """Runs the network as plain functional calls, which cost Python less than modules do."""

    def __init__(self, path: Path, device: str, dtype: torch.dtype) -> None:
        weights = {name: value.to(device, dtype) for name, value in load_file(path).items()}

        def layer(convolution: str, norm: str) -> list[torch.Tensor]:
            kernel = weights[f"{convolution}.weight"].contiguous(memory_format=torch.channels_last)
            return [
                kernel,
                *(
                    weights[f"{norm}.{part}"]
                    for part in ("running_mean", "running_var", "weight", "bias")
                ),
            ]

        self.stem = layer("conv1", "bn1")
        self.blocks = []
        for i in range(8):
            name = f"layer{i // 2 + 1}.{i % 2}."
            halves = i > 0 and i % 2 == 0
            shortcut = layer(f"{name}downsample.0", f"{name}downsample.1") if halves else []
            self.blocks.append(
                (layer(f"{name}conv1", f"{name}bn1"), layer(f"{name}conv2", f"{name}bn2"), shortcut)
            )
        self.head = weights["fc.weight"], weights["fc.bias"]

    @staticmethod
    def apply(x: torch.Tensor, layer: list[torch.Tensor], stride: int) -> torch.Tensor:
        y = functional.conv2d(x, layer[0], None, stride, layer[0].shape[2] // 2)
        return functional.batch_norm(y, *layer[1:])

    def __call__(self, images: torch.Tensor) -> torch.Tensor:
        x = functional.max_pool2d(self.apply(images, self.stem, 2).relu_(), 3, 2, 1)
        for first, second, shortcut in self.blocks:
            kept = self.apply(x, shortcut, 2) if shortcut else x
            inner = self.apply(x, first, 2 if shortcut else 1).relu_()
            x = self.apply(inner, second, 1).add_(kept).relu_()
        return functional.linear(x.mean((2, 3)), *self.head)


def run(command: Sequence[str | Path]) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def logit_difference(program: Path, weights: Path, photograph: Path, device: str) -> float:
    """Returns the largest difference of the program's float32 logits from PyTorch's on the CPU."""
    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder, "logits.safetensors")
        run([program, weights, photograph, "--device", device, "--logits", saved])
        expected = ResNet18(weights, "cpu", torch.float32)(load_photograph(photograph))
        return float((load_file(saved)["logits"] - expected).abs().max())


def microseconds_per_call(network: ResNet18, images: torch.Tensor) -> float:
    """Returns the time of one call, measured in the same way as classify.cpp does."""
    calls = 50 if images.is_cuda else 1
    rounds = []
    for _ in range(11):
        start = time.perf_counter()
        for _ in range(calls):
            network(images)
        if images.is_cuda:
            torch.cuda.synchronize()
        rounds.append((time.perf_counter() - start) / calls)
    return 1e6 * statistics.median(rounds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("program", "weights", "photograph"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--dtype", default="bfloat16", help="for the timing")
    parser.add_argument("--time", type=int, nargs="*", default=[1, 64], help="batch sizes")
    given = parser.parse_args()
    files = given.program, given.weights, given.photograph
    print(f"float32 logits differ by at most {logit_difference(*files, given.device):.1e}")

    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False
    dtype = getattr(torch, given.dtype)
    network = ResNet18(given.weights, given.device, dtype)
    image = load_photograph(given.photograph).to(given.device, dtype)
    for batch in given.time:
        output = run(
            [*files, "--device", given.device, "--dtype", given.dtype, "--time", str(batch)]
        )
        ours = float(re.findall(r"([\d.]+) us$", output)[0])
        images = image.expand(batch, -1, -1, -1).contiguous(memory_format=torch.channels_last)
        with torch.inference_mode():
            theirs = microseconds_per_call(network, images)
        times = f"Tenon {ours:.0f} us, PyTorch {theirs:.0f} us"
        print(f"batch {batch}: {times}, {theirs / ours:.2f} times as fast")


if __name__ == "__main__":
    main()

"""Runs the train program, and trains the same network from the same start with PyTorch."""

import argparse
import subprocess
import tempfile
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch.nn import functional

BATCH = 64
RATE = 0.02
DAMPING = 0.02


def tower(parameters: dict[str, torch.Tensor], name: str, images: torch.Tensor) -> torch.Tensor:
    kernel, scale, shift, weight, bias = (
        parameters[f"{name}.{part}"] for part in ("kernel", "scale", "shift", "weight", "bias")
    )
    x = functional.conv2d(images, kernel, padding=1)
    x = functional.batch_norm(x, None, None, scale, shift, training=True)
    return functional.linear(functional.max_pool2d(x.relu(), 2).flatten(1), weight, bias)


def autograd_losses(start: dict[str, torch.Tensor], steps: int) -> list[float]:
    batches = list(zip(start["images"].split(BATCH), start["labels"].split(BATCH), strict=True))
    parameters = {name: value.requires_grad_() for name, value in start.items() if "." in name}
    optimizer = torch.optim.SGD(parameters.values(), RATE)
    losses = []
    for step in range(steps):
        images, labels = batches[step % len(batches)]
        theta = tower(parameters, "locate", images).view(-1, 2, 3) * DAMPING
        grid = functional.affine_grid(theta, images.shape, align_corners=True)
        moved = functional.grid_sample(images, grid, align_corners=True)
        loss = functional.cross_entropy(tower(parameters, "classify", moved), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses


def both_losses(program: Path, device: str, dtype: str, steps: int) -> list[tuple[float, float]]:
    """Returns Tenon's loss and PyTorch's for each step."""
    with tempfile.TemporaryDirectory() as folder:
        start = Path(folder, "start.safetensors")
        options = {
            "device": device,
            "dtype": dtype,
            "steps": steps,
            "rate": RATE,
            "save-start": start,
        }
        command = [str(program), *(f"--{name}={value}" for name, value in options.items())]
        output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
        ours = [float(line.split()[-1]) for line in output.splitlines()]
        return list(zip(ours, autograd_losses(load_file(start), steps), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--dtype", default="float64")
    parser.add_argument("--steps", type=int, default=200)
    given = parser.parse_args()
    losses = both_losses(given.program, given.device, given.dtype, given.steps)
    difference = max(abs(ours - theirs) for ours, theirs in losses)
    print(f"The loss goes from {losses[0][0]:.4f} to {losses[-1][0]:.4f}.")
    print(f"It differs from PyTorch's by at most {difference:.1e}.")


if __name__ == "__main__":
    main()

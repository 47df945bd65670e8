"""torchvision's operators."""

from typing import Any

import torch
from torch import Tensor

from .case import Family, Maker

detection = Family("detection")


def boxes(t: Maker, count: int, side: float) -> Tensor:
    corners, sizes = (t.unit(count, 2).float() for _ in range(2))
    return torch.cat([corners, corners + sizes / 4], 1) * side


def regions(t: Maker, channels: int) -> tuple[Any, ...]:
    corners = boxes(t, 2048, 200)
    images = t.integers(2, 2048, 1).float()
    features = t.weight(2, channels, 64, 64, dtype=torch.float32)
    return features, torch.cat([images, corners], 1), 0.25, 7, 7


def deformed(t: Maker) -> tuple[Any, ...]:
    weight, bias = (t.weight(*sizes, dtype=torch.float32) for sizes in ([128, 128, 3, 3], [128]))
    image, offset, mask = (t.single(16, channels, 56, 56) for channels in (128, 18, 9))
    return image, weight, offset, mask, bias, *[1] * 8, True


detection("torchvision::nms", lambda t: (boxes(t, 32768, 800), t.single(32768), 0.5))
detection("torchvision::roi_align", lambda t: (*regions(t, 256), 2, False))
detection("torchvision::roi_pool", lambda t: regions(t, 256))
detection("torchvision::ps_roi_align", lambda t: (*regions(t, 490), 2))
detection("torchvision::ps_roi_pool", lambda t: regions(t, 490))
detection("torchvision::deform_conv2d", deformed)

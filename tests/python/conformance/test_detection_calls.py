"""torchvision's operators, compared with torchvision's own."""

import pytest
import tenon
import torch
from calls import Caller
from runner import Runner
from torch import rand, randn

precisions = pytest.mark.parametrize("kind", [torch.float32, torch.float64], ids=str)


@pytest.fixture
def check(device):
    def compare(name, *args):
        Caller(device)(f"torchvision::{name}", *args)
        if device != "cpu":
            Runner(device).agrees(f"torchvision::{name}", *args)

    return compare


def boxes(count, side, kind=torch.float32):
    """Some of the boxes reach over the image's edges."""
    corners = rand(count, 2, dtype=kind) * side - 2
    return torch.cat([corners, corners + rand(count, 2, dtype=kind) * side / 2], 1)


def regions(count, kind):
    return torch.cat([torch.randint(2, (count, 1)).to(kind), boxes(count, 24, kind)], 1)


@precisions
@pytest.mark.parametrize("count", [0, 1, 63, 64, 65, 700])
def test_nms(check, count, kind):
    for threshold in 0.0, 0.3, 0.7:
        check("nms", boxes(count, 50, kind), rand(count, dtype=kind), threshold)


@precisions
@pytest.mark.parametrize("count", [0, 9])
def test_regions(check, count, kind):
    x, rois = randn(2, 12, 11, 13, dtype=kind), regions(count, kind)
    for image in x, x.contiguous(memory_format=torch.channels_last):
        for samples in -1, 2:
            check("roi_align", image, rois, 0.5, 3, 2, samples, False)
            check("roi_align", image, rois, 0.5, 3, 2, samples, True)
            check("ps_roi_align", image, rois, 0.5, 2, 2, samples)
        check("roi_pool", image, rois, 0.5, 3, 2)
        check("ps_roi_pool", image, rois, 0.5, 2, 2)


@precisions
@pytest.mark.parametrize(("groups", "offset_groups", "masked"), [(1, 1, False), (2, 3, True)])
def test_deform_conv2d(check, groups, offset_groups, masked, kind):
    x, weight = randn(2, 6, 9, 8, dtype=kind), randn(4, 6 // groups, 3, 2, dtype=kind)
    offset = 2 * randn(2, 12 * offset_groups, 5, 6, dtype=kind)
    mask = rand([2, 6 * offset_groups, 5, 6] if masked else [2, 1], dtype=kind)
    window = 2, 1, 1, 0, 1, 2
    tensors = x, weight, offset, mask, randn(4, dtype=kind)
    check("deform_conv2d", *tensors, *window, groups, offset_groups, masked)


def test_a_region_of_an_absent_image_is_an_error(device):
    rois = torch.tensor([[2.0, 0, 0, 4, 4]])
    with pytest.raises(tenon.Error, match="rois that name an image of the batch"):
        Runner(device)("torchvision::roi_align", randn(2, 3, 8, 8), rois, 1.0, 2, 2, 2, False)

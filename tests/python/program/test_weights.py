"""A program holds its weights once, and may map them from its file."""

import zipfile

import pytest
import tenon
import torch
from exported import assert_agrees, export, load
from footprint import export_decoder, footprint
from torch import nn


def test_weights_are_held_once(tmp_path):
    path, weights = export_decoder(tmp_path, width=768, layers=10)
    found = footprint(path)
    assert found["peak"] < 1.2 * weights
    assert found["session"] < 0.01 * weights
    assert found["sharing"] < 0.1 * weights
    assert footprint(path, "mapped")["private"] < 0.2 * weights


@pytest.fixture
def saved(tmp_path):
    module = nn.Sequential(nn.Linear(200, 300), nn.ReLU(), nn.Linear(300, 1500))
    inputs = (torch.randn(3, 200),)
    return export(tmp_path, module, inputs), module, inputs


def test_overwriting_the_file_does_no_harm(device, saved):
    path, module, inputs = saved
    program = load(path, device)
    path.write_bytes(b"")
    assert_agrees(program, module, inputs)


@pytest.mark.parametrize("compression", [None, zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_mapped_weights(device, saved, compression):
    path, module, inputs = saved
    if compression is not None:
        given, path = zipfile.ZipFile(path), path.with_name("again.pt2")
        with given, zipfile.ZipFile(path, "w", compression) as again:
            for name in given.namelist():
                again.writestr(name, given.read(name))
    assert_agrees(load(path, device, map_weights=True), module, inputs)


def test_damaged_weights_are_not_mapped(saved):
    path, module, _ = saved
    weight = module[2].weight.detach().numpy().tobytes()
    path.write_bytes(path.read_bytes().replace(weight[:64], bytes(64)))
    with pytest.raises(tenon.Error, match="the archive is damaged"):
        load(path, map_weights=True)

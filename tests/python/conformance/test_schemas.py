"""Tenon's operator table against PyTorch's."""

import functools
import re
from collections import defaultdict
from pathlib import Path

import pytest
import tenon
import torch
import torchgen
import yaml
from bridge import torch_operator

SCHEMAS = {
    name: torch._C.parse_schema(text if "::" in name else f"aten::{text}")
    for name, text in tenon.schemas().items()
}
NOT_IN_ATEN = {"normalize"}  # PyTorch has it as torch.nn.functional.normalize.
# This matches arguments for named and quantised tensors, storages and other things that Tenon does
# not have.
OTHER_KINDS = re.compile(r"Dimname|Storage|Stream|ConstQuantizerPtr|q_descale")


@functools.cache
def aten_entries():
    path = Path(torchgen.__file__).parent / "packaged/ATen/native/native_functions.yaml"
    entries = yaml.load(path.read_bytes(), yaml.CSafeLoader)
    return {entry["func"].partition("(")[0]: entry for entry in entries}


def test_each_schema_is_atens():
    ours = {name: str(schema) for name, schema in SCHEMAS.items() if name not in NOT_IN_ATEN}
    assert {name: str(torch_operator(name)._schema) for name in ours} == ours


def test_every_operator_of_pt2e_is_there():
    names = {name for name in torch._C._dispatch_get_all_op_names() if "_decomposed::" in name}
    assert len(names) > 15 and names <= set(SCHEMAS)


def test_every_core_operator_is_there():
    core = {name for name, entry in aten_entries().items() if "core" in entry.get("tags", "")}
    assert len(core) > 190
    assert core <= set(SCHEMAS)


def test_each_operator_has_all_its_overloads_and_its_in_place_forms():
    stems = {name.partition(".")[0] for name in SCHEMAS}
    missing = defaultdict(list)
    for name, entry in aten_entries().items():
        stem = name.partition(".")[0]
        wanted = (
            stem in stems
            or re.sub(r"^__i(\w+__)$|_$", lambda m: f"__{m[1]}" if m[1] else "", stem) in stems
        )
        if wanted and name not in SCHEMAS and not OTHER_KINDS.search(entry["func"]):
            missing[stem].append(entry["func"])
    assert not missing


def test_each_operator_that_writes_has_its_functional_form():
    """A decomposed graph calls that form instead. The generator makes it from `autogen`."""
    wanted = set()
    for name, entry in aten_entries().items():
        if name in SCHEMAS and SCHEMAS[name].is_mutable:
            generated = re.findall(r"[\w.]+", entry.get("autogen", ""))
            wanted |= {form for form in generated if not form.endswith("out")}
            wanted |= {f"{name.rstrip('_')}_functional"} & aten_entries().keys()
    assert {"uniform", "normal_functional", "rrelu_with_noise_functional"} <= wanted
    assert not wanted - set(SCHEMAS)


class Writer(torch.nn.Module):
    """Uses the operators that are rare in models, or that decompose into rare ones."""

    def __init__(self):
        super().__init__()
        self.norm = torch.nn.BatchNorm1d(4)
        self.bilinear = torch.nn.Bilinear(4, 4, 2).requires_grad_(False)
        self.bag = torch.nn.EmbeddingBag(4, 2, max_norm=1).requires_grad_(False)

    def forward(self, x, rows):
        fills = "uniform_", "normal_", "random_", "exponential_", "cauchy_", "log_normal_", "zero_"
        strided = x.clone()
        strided.as_strided([2], [3]).add_(1)
        return (
            *(getattr(x.clone(), name)() for name in fills),
            x.clone().geometric_(0.5),
            x.clone().fill_diagonal_(1),
            x.clone().resize_as_(rows),
            torch.rrelu_(x.clone(), training=True),
            strided,
            self.norm(x),
            self.bilinear(x, x),
            self.bag(rows),
        )


@pytest.mark.filterwarnings("ignore")
def test_exported_graphs_call_only_what_tenon_has():
    program = torch.export.export(Writer(), (torch.ones(4, 4), torch.ones(2, 2, dtype=torch.long)))
    for form in (program, program.run_decompositions()):
        targets = {
            n.target for n in form.graph.nodes if isinstance(n.target, torch._ops.OpOverload)
        }
        names = {target.name().removeprefix("aten::") for target in targets}
        assert len(names) > 10 and names <= set(SCHEMAS)

"""Files that should load however they were saved, and the messages for those that cannot."""

import json
import os
import pickle
import random
import subprocess
import sys
import zipfile

import pytest
import tenon
import torch
from exported import Function, assert_agrees, export, in_tenon, load
from torch import nn

GRAPH, WEIGHTS = "models/model.json", "data/weights/model_weights_config.json"
X = torch.randn(2, 4)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """Its weights are tied, or are views of one storage."""
    storage = torch.randn(40)
    first, second = nn.Linear(4, 4), nn.Linear(4, 4)
    first.weight = second.weight = nn.Parameter(storage[3:19].view(4, 4).t())
    body = lambda self, x: self.second(self.first(x) + torch.arange(4)) * self.gain  # noqa: E731
    module = Function(body, first=first, second=second, gain=storage[30].expand(4))
    return module, export(tmp_path_factory.mktemp("saved"), module, (X,))


@pytest.fixture
def edited(saved, tmp_path):
    """Zips the file again, after `change` has had its entries."""

    def edit(change, root="model/"):
        with zipfile.ZipFile(saved[1]) as archive:
            entries = {name.partition("/")[2]: archive.read(name) for name in archive.namelist()}
        change(entries)
        path = tmp_path / "modèle {0}.pt2"
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in entries.items():
                archive.writestr(root + name, content)
        return path

    return edit


def replacing(name, old, new):
    def change(entries):
        assert old.encode() in entries[name]
        entries[name] = entries[name].replace(old.encode(), new.encode())

    return change


@pytest.mark.parametrize("root", ["", "other/", "in/a földer/"])
def test_zipped_again(saved, edited, root):
    assert_agrees(load(edited(lambda _: None, root)), saved[0], (X,))


def test_zipped_with_backslashes(saved, edited):
    def change(entries):
        for name in list(entries):
            entries[name.replace("/", "\\")] = entries.pop(name)

    assert_agrees(load(edited(change, "model\\")), saved[0], (X,))


def test_a_git_lfs_pointer_is_named(tmp_path):
    path = tmp_path / "model"
    path.write_text(f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 99\n")
    for read in (load, tenon.load_safetensors):
        with pytest.raises(tenon.Error, match=r"is a Git LFS pointer.*git lfs pull"):
            read(path)


def test_a_copy_to_another_device_stays_a_copy(tmp_path):
    def body(self, x):
        return x, x.to("meta").add_(1)

    program = load(export(tmp_path, Function(body), (X,)))
    first, second = in_tenon(program, (X.clone(),))
    assert first.equal(X) and second.equal(X + 1)


def test_exported_on_another_device(saved, edited, device):
    path = edited(replacing(GRAPH, '"type": "cpu", "index": null', '"type": "cuda", "index": 3'))
    assert_agrees(load(path, device), saved[0], (X,))


def emptying_weights(entries):
    entries.update({name: b"" for name in entries if "/weight_" in name})


def as_aotinductor(entries):
    entries["data/aotinductor/model/model.so"] = entries.pop(GRAPH)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (replacing(GRAPH, '"major": 8', '"major": 9'), "schema has version 9.*update Tenon"),
        (lambda entries: entries.update({"data/weights/model.pt": b""}), "2.8 or earlier.*2.9"),
        (as_aotinductor, "AOTInductor package.*torch.export.save"),
        (
            replacing(WEIGHTS, '"use_pickle": false', '"use_pickle": true'),
            r"first.weight is pickled.*run_decompositions\(\)",
        ),
        (emptying_weights, "has no data.*meta device"),
        (replacing(WEIGHTS, '{"as_int": 3}', '{"as_int": 25}'), "first.weight does not fit"),
        (replacing(WEIGHTS, '"dtype": 7', '"dtype": 9'), "first.weight needs complex32 tensors"),
        (lambda entries: entries.pop("data/weights/weight_0"), "weight_0: it is missing"),
        (lambda entries: entries.update({GRAPH: entries[GRAPH][:900]}), "the graph is damaged"),
        (replacing(GRAPH, '"arg": {"as_int": 4}', '"arg": {"as_quaternion": 4}'), "as_quaternion"),
    ],
)
def test_refused(edited, change, message):
    with pytest.raises(
        tenon.Error, match=f"cannot load .*modèle {{0}}.pt2: .*{message}".replace("{0}", r"\{0\}")
    ):
        load(edited(change))


def with_a_flipped_weight(path, content):
    at = content.index(zipfile.ZipFile(path).read(f"{path.stem}/data/weights/weight_0"))
    return content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_other_files(saved, tmp_path):
    content, path = saved[1].read_bytes(), tmp_path / "file"
    for write, message in [
        (lambda: None, "No such file"),
        (lambda: path.write_bytes(content[:-200]), "damaged.*copy or export it again"),
        (lambda: path.write_bytes(with_a_flipped_weight(saved[1], content)), "damaged.*CRC"),
        (lambda: path.write_bytes(b""), "torch.export.save"),
        (lambda: path.write_bytes(pickle.dumps({})), "a pickle.*torch.export.save"),
        (lambda: torch.save(nn.Linear(2, 2).state_dict(), path), "from torch.save"),
        (lambda: torch.jit.script(nn.Linear(2, 2)).save(path), "TorchScript.*torch.export.save"),
    ]:
        write()
        with pytest.raises(tenon.Error, match=message):
            load(path)


def test_all_unsupported_operators_are_named(tmp_path):
    module = Function(lambda self, x: torch._standard_gamma(x.relu()) + torch.binomial(x, x))
    with pytest.raises(
        tenon.Error, match=r"lacks aten._standard_gamma.default, aten.binomial.default"
    ):
        load(export(tmp_path, module, (torch.eye(3),)))


def test_decomposing_is_advised_only_where_it_may_help(tmp_path):
    module = Function(lambda self, x: torch.binomial(x, x))
    for decomposed in (False, True):
        with pytest.raises(tenon.Error, match="binomial") as raised:
            load(export(tmp_path, module, (torch.eye(3),), decomposed=decomposed))
        assert ("run_decompositions()" in str(raised.value)) != decomposed


def test_an_absent_dtype_names_its_operator_and_module(tmp_path):
    pairs = Function(lambda self, x: torch.complex(x.half(), x.half()))
    module = Function(lambda self, x: self.pairs(x) + 1, pairs=pairs)
    with pytest.raises(
        tenon.Error, match=r"complex32 tensors \(first in aten.complex.default in pairs\)"
    ):
        load(export(tmp_path, module, (X,)))


def test_wrong_options(saved):
    for options, message in [
        ({"disable": "all"}, "there are dead_code"),
        ({"dtype": tenon.int8}, "floating"),
    ]:
        with pytest.raises(tenon.Error, match=message):
            load(saved[1], **options)


def test_a_spoilt_graph_gives_a_result_or_an_error(edited):
    def places(node):
        keys = (
            node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else []
        )
        return [
            place
            for key in keys
            if key != "metadata"
            for place in [(node, key), *places(node[key])]
        ]

    def spoil(entries):
        graph = json.loads(entries[GRAPH])
        (node, key), (source, other) = chance.sample(places(graph), 2)
        node[key] = json.loads(
            json.dumps(chance.choice([source[other], None, -1, 0, 7, [], {}, "x"]))
        )
        entries[GRAPH] = json.dumps(graph)

    chance, refused = random.Random(0), 0
    for _ in range(1500):
        try:
            load(edited(spoil), dtype=chance.choice([None, tenon.bfloat16]))(X)
        except tenon.Error:
            refused += 1
    assert 300 < refused < 1500


@pytest.mark.gpu
def test_no_name_reaches_a_kernels_source(edited, tmp_path):
    mark = "*/ #error planted"
    path = edited(replacing(GRAPH, json.dumps("add"), json.dumps(mark)))
    script = f"import tenon, torch; tenon.Program.load({str(path)!r}, 'cuda')(torch.ones(2, 4))"
    cache = tmp_path / "kernels"
    environment = os.environ | {"TENON_KERNEL_CACHE": str(cache)}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)
    sources = [entry.read_bytes() for entry in cache.iterdir()]  # An entry holds its source.
    assert sources and not any(b"planted" in source for source in sources)

"""A file that exceeds a limit must be refused at once, in little memory.

Below the limits, time and memory must grow only in proportion to the file.
"""

import json
import os
import resource
import subprocess
import zipfile

import numpy as np
import pytest
from commands import ROOT

COMMAND = ROOT / "build/cpu/bin/tenon"


def measure_once(arguments, cap):
    """Runs the command, and returns its message, its CPU seconds and its peak bytes."""
    limit = cap and (lambda: resource.setrlimit(resource.RLIMIT_DATA, (cap, cap)))
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    command = ["/usr/bin/time", "-f", "%U %S %M", COMMAND, *arguments]
    done = subprocess.run(
        command, capture_output=True, text=True, errors="replace", preexec_fn=limit, env=environment
    )
    message, _, figures = done.stderr.strip().rpartition("\n")
    user, system, kilobytes = map(float, figures.split())
    return message, user + system, 1024 * kilobytes


def measure(*arguments, cap=None):
    """Returns the fastest of three runs, as other work on the machine can double a time."""
    return min((measure_once(arguments, cap) for _ in range(3)), key=lambda result: result[1])


def metadata(sizes, stride=1):
    return {
        "dtype": 7,
        "sizes": [{"as_int": size} for size in sizes],
        "strides": [{"as_int": stride}] * len(sizes),
        "storage_offset": {"as_int": 0},
    }


def named(name):
    return {"as_tensor": {"name": name}}


def node(target, result, **arguments):
    inputs = [{"name": name, "arg": value} for name, value in arguments.items()]
    return {
        "target": f"torch.ops.aten.{target}",
        "inputs": inputs,
        "outputs": [named(result)],
        "metadata": {},
    }


def graph(nodes, inputs=(), spec=None, sizes=(4,)):
    names = [*inputs, *(each["outputs"][0]["as_tensor"]["name"] for each in nodes)]
    body = {
        "inputs": [named(name) for name in inputs],
        "outputs": [named(names[-1])],
        "nodes": nodes,
        "tensor_values": dict.fromkeys(names, metadata(sizes)),
    }
    signature = {
        "input_specs": [spec or {"user_input": {}}] * len(inputs),
        "output_specs": [{"user_output": {}}],
    }
    module = {"graph": body, "signature": signature}
    return json.dumps(
        {"schema_version": {"major": 8}, "range_constraints": {}, "graph_module": module}
    )


def chain(length):
    """Builds a graph in which each step is a region of its own, and is read again much later."""
    nodes = []
    for i in range(length):
        nodes.append(node("mul.Tensor", f"a{i}", self=named(f"v{i}"), other=named(f"v{i // 2}")))
        nodes.append(node("flip.default", f"v{i + 1}", self=named(f"a{i}"), dims={"as_ints": [0]}))
    return graph(nodes, ["v0"])


def model(path, text, **others):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("models/model.json", text)
        for name, content in others.items():
            archive.writestr(f"data/weights/{name}", content)
    return path


def with_weight(path, sizes, content, name="w"):
    config = {
        "config": {"w": {"path_name": name, "use_pickle": False, "tensor_meta": metadata(sizes, 0)}}
    }
    text = graph([], ["w"], {"parameter": {"parameter_name": "w"}}, sizes)
    return model(path, text, w=content, **{"model_weights_config.json": json.dumps(config)})


def tensors(path, header, data=b""):
    path.write_bytes(len(header).to_bytes(8, "little") + header.encode() + data)
    return path


def run_on(folder, inputs):
    path = model(folder / "chain.pt2", chain(1))
    return "run", path, "--inputs", inputs, "--outputs", folder / "out"


def ones(count, declared):
    return graph([node("ones.default", "x", size={"as_ints": [count]})], sizes=[declared])


MODELS = {
    "longer than the limit of 134217728 bytes": lambda path: model(path, " " * (2**27 + 1)),
    "nests deeper than the limit of 512": lambda path: model(path, "[" * 10**7),
    "list longer than the limit of 200000": lambda path: model(
        path, graph([node("a", "b")] * 200_001)
    ),
    "more than 64 dimensions": lambda path: model(path, graph([], ["x"], sizes=[1] * 10**5)),
    "unpacks to more than the limit": lambda path: with_weight(path, [4], bytes(10**9)),
    "weights expand to more than the limit": lambda path: with_weight(path, [10**10], bytes(4)),
    "x is larger than it says": lambda path: model(path, ones(10**10, 4)),
    "../../../file: it is missing": lambda path: with_weight(path, [4], bytes(4), "../../../file"),
}
HEADERS = {
    "with a limit of 100000000": lambda: "{}" + " " * 10**8,
    "nests deeper than the limit of 32": lambda: '{"a":' * 10**7,
    "list longer than the limit of 4096": lambda: '{"x":[' + "0," * 4 * 10**7 + "0]}",
    "more than 64 dimensions": lambda: (
        '{"a":"' + "x" * 9 * 10**7 + '","x":{"shape":[' + "1," * 64 + "1]}}"
    ),
}


@pytest.mark.parametrize("cause", MODELS)
def test_a_model_past_a_limit(cause, tmp_path):
    message, seconds, _ = measure("inspect", MODELS[cause](tmp_path / "model.pt2"), cap=10**9)
    assert cause in message and seconds < 1


@pytest.mark.parametrize("cause", HEADERS)
def test_a_header_past_a_limit(cause, tmp_path):
    inputs = tensors(tmp_path / "inputs", HEADERS[cause]())
    message, seconds, _ = measure(*run_on(tmp_path, inputs), cap=10**9)
    assert cause in message and seconds < 1


def test_loading_leaves_large_constants_to_the_first_call(tmp_path):
    path = model(tmp_path / "model.pt2", ones(10**10, 10**10))
    inputs = tensors(tmp_path / "inputs", '{"y":{"dtype":"U8","shape":[0],"data_offsets":[0,0]}}')
    message, seconds, _ = measure(
        "run", path, "--inputs", inputs, "--outputs", tmp_path / "out", cap=10**9
    )
    assert "there is no input named y" in message and seconds < 1


def assert_in_proportion(usual, tenfold, expected):
    """Runs the two commands in turns, so that other work on the machine slows both alike."""
    short, long = [], []
    for runs, arguments in [(short, usual), (short, usual), (long, tenfold)] * 3:
        message, *figures = measure_once(arguments, None)
        assert expected in message and bool(message) == bool(expected)
        runs.append(figures)
    seconds, memory = np.mean(long, axis=0) / np.mean(short, axis=0)
    print(f"{seconds:.1f} times the time, and {memory:.1f} times the memory")
    assert seconds < 20 and memory < 12


def test_a_graph_ten_times_as_long(tmp_path):
    usual, tenfold = (("inspect", model(tmp_path / f"{n}.pt2", chain(n))) for n in (2_500, 25_000))
    assert_in_proportion(usual, tenfold, "")


def test_a_header_ten_times_as_long(tmp_path):
    def load(count):
        entries = {
            f"layer.{i}.weight": {"dtype": "U8", "shape": [1], "data_offsets": [i, i + 1]}
            for i in range(count)
        }
        return run_on(tmp_path, tensors(tmp_path / f"{count}", json.dumps(entries), bytes(count)))

    assert_in_proportion(load(20_000), load(200_000), "there is no input named layer")

"""The host memory that loading and running a language model takes, in a process of its own."""

import json
import subprocess
import sys

import torch
from decoder import Decoder, step
from exported import export

MEASURE = """
import json, sys, tenon

def status(field):
    with open("/proc/self/status") as lines:
        return 1024 * next(int(line.split()[1]) for line in lines if line.startswith(field))

def run(program):
    token = tenon.ops.zeros.default([1, 1], dtype=tenon.int64)
    program(token, tenon.ops.zeros.default([1], dtype=tenon.int64))

start, private, found = status("VmRSS"), status("RssAnon"), {}
weights = sys.argv[3] or None
program = tenon.Program.load(sys.argv[1], map_weights=sys.argv[2] == "mapped", weights=weights)
run(program)
found["peak"], found["private"] = status("VmHWM") - start, status("RssAnon") - private
private = status("RssAnon")
session = program.session()
run(session)
found["session"] = status("RssAnon") - private
second = tenon.Program.load(sys.argv[1], share_weights_with=program, weights=weights)
run(second)
found["sharing"] = status("RssAnon") - private
print(json.dumps(found))
"""


def export_decoder(folder, width, layers):
    """Returns the file of a model with square projections, and the bytes of its weights."""
    module = Decoder(width=width, size=width // 4, length=16, layers=layers)
    for layer in module.layers:
        layer.gate, layer.up = (torch.nn.Linear(width, 2 * width) for _ in range(2))
        layer.down = torch.nn.Linear(2 * width, width)
    return export(folder, module, step(0)), sum(weight.nbytes for weight in module.parameters())


def footprint(path, access="read", weights=""):
    command = [sys.executable, "-c", MEASURE, path, access, weights]
    return json.loads(subprocess.check_output(command))

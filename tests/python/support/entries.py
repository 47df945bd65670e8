"""The entries of native_functions.yaml, by the names of their overloads."""

from collections import defaultdict
from pathlib import Path

from codegen.model import Form, Kind, overloads
from codegen.reader import read_entries

ROOT = Path(__file__).parents[3]
OVERLOADS = {
    overload.schema.full_name: overload
    for entry in read_entries(ROOT / "native_functions.yaml")
    for overload in overloads(entry)
}
PLAIN = {name: overload for name, overload in OVERLOADS.items() if overload.form is Form.PLAIN}

# This maps each entry to its aliases and its functional form, which take the same arguments.
RELATIVES = defaultdict(list)
for name, overload in PLAIN.items():
    if origin := overload.entry.alias_of or overload.entry.functional_of:
        RELATIVES[origin.schema.full_name].append(name)


def needs_cudnn(name):
    return "cudnn" in name.partition(".")[0].split("_")


def needs_a_vendor(name):
    return needs_cudnn(name) or name.startswith("_cslt_")


def is_elementwise(name):
    """Whether each element of the results comes from a few of the arguments', not from a sum."""
    overload = OVERLOADS[name]
    return overload.entry.kind is Kind.POINTWISE or "selects" in overload.tags

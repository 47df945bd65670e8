"""What the conformance tests must show in every run: each overload, and each tag that says "may".

Only calls that no seed selects count, so a gap fails whatever the seed.
"""

from entries import OVERLOADS, PLAIN, needs_cudnn

from codegen.model import overloads

# `synchronizes` shows only on a GPU, where test_facts.py checks it.
POSSIBILITIES = {
    *("view", "random", "reads_strides", "data_dependent", "updates_running_stats"),
    *("contraction", "discontinuous"),
}

FOUND = set()


def reached(name):
    return f"a call of {name}"


def shown(name, tag):
    return f"a call that shows {OVERLOADS[name].entry.schema.full_name} to be {tag}"


def wanted(name):
    """Returns the evidence that the entry of this overload needs."""
    entry = OVERLOADS[name].entry
    tags = set() if needs_cudnn(name) else entry.tags & POSSIBILITIES  # Those run on meta tensors.
    forms = {reached(overload.schema.full_name) for overload in overloads(entry)}
    return forms | {shown(name, tag) for tag in tags}


def missing():
    return sorted(set().union(*map(wanted, PLAIN)) - FOUND)

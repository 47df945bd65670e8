"""Counts what the conformance tests must show in every run.

They must call each overload, and show the behaviour of each tag that says what an operator may do.
Only calls that no seed selects count, so a gap fails whatever the seed.
"""

from entries import OVERLOADS, PLAIN, needs_a_vendor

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
    # A vendor's operators run only on meta tensors here, which cannot show their tags.
    if needs_a_vendor(name) and "data_dependent" in entry.tags:
        return set()  # It cannot run on those either, so only the GPU's tests call it.
    tags = set() if needs_a_vendor(name) else entry.tags & POSSIBILITIES
    forms = {reached(overload.schema.full_name) for overload in overloads(entry)}
    return forms | {shown(name, tag) for tag in tags}


def missing():
    return sorted(set().union(*map(wanted, PLAIN)) - FOUND)

"""The broad benchmark suite must have a case for each operator that computes something."""

from collections import defaultdict

import pytest
import tenon
from cases import CASES
from entries import OVERLOADS, needs_cudnn
from opinfo import sliced
from sides import disagreement, is_comparable, prepare

SLICE_CASES = 2

# Views and aliases need no case either, and the YAML file says which those are.
NO_WORK_ON_ELEMENTS = """
    as_strided detach meshgrid resize resize_as squeeze t transpose unsqueeze
    empty empty_like empty_permuted empty_strided new_empty new_empty_strided scalar_tensor
    sym_is_contiguous sym_numel sym_size sym_storage_offset sym_stride promote_types result_type
    is_nonzero item _local_scalar_dense _cudnn_init_dropout_state _make_dep_token
    _assert_async _assert_scalar _assert_tensor_metadata _functional_assert_async
    _functional_assert_scalar sym_constrain_range sym_constrain_range_for_size
    _linalg_check_errors _functional_sym_constrain_range _functional_sym_constrain_range_for_size
"""


def operator_of(name):
    """Returns the name that an operator's overloads and its in-place form share."""
    stem = name.partition(".")[0]
    return stem if stem.endswith("__") else stem.removesuffix("_")


def test_every_operator_has_a_case():
    computing = {
        operator_of(name)
        for name, overload in OVERLOADS.items()
        if not (overload.entry.alias_of or overload.entry.functional_of or "view" in overload.tags)
    }
    covered = {operator_of(case.operator) for case in CASES}
    lacking = computing - covered - set(NO_WORK_ON_ELEMENTS.split())
    assert not lacking, f"add a case to bench/cases for {sorted(lacking)}"


def test_the_cases_have_distinct_names():
    assert len({(case.family, case.name) for case in CASES}) == len(CASES)


FAMILIES = defaultdict(list)
for each in CASES:
    FAMILIES[each.family].append(each)


@pytest.mark.parametrize("family", FAMILIES)
def test_both_sides_agree(family, device, chance):
    """Without --all, this runs a few of the family's cases, which the seed picks."""
    cases = [
        case
        for case in FAMILIES[family]
        if is_comparable(case, device) and (tenon.has_cudnn() or not needs_cudnn(case.operator))
    ]
    problems = {}
    for case in sliced(cases, SLICE_CASES, chance):
        try:
            problems[case.name] = disagreement(case, device, *prepare(case, device))
        except RuntimeError as error:
            problems[case.name] = str(error)
    assert problems
    assert not any(problems.values()), {name: text for name, text in problems.items() if text}

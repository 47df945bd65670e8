"""Checks what native_functions.yaml says about an operator against what one call of it does.

operator_table.h defines the tags. A promise, such as `fresh` or the absence of `random`,
must hold in every call. A possibility, such as `random`, needs one call that shows it, so the
checks return the tags that they saw, and evidence.py keeps count.
"""

import itertools

import tenon
import torch
from bridge import Copier, operator, to_torch
from comparison import difference, largest_magnitude, significant_strides
from rounding import probe_rounding
from trial import Trial, identical, tensors_in

# These give the same values for any strides that they accept.
MAY_REFUSE_STRIDES = {"view", "view_as", "_unsafe_view"}


def check_cheap_facts(trial):
    """Makes the checks that are cheap enough for every call, on either device."""
    return check_memory(trial) | check_meta(trial)


def probe_facts(trial):
    """Repeats the call with other seeds, strides and elements."""
    devices = {t.device.partition(":")[0] for t in tensors_in([trial.arguments, trial.results])}
    if devices - {"cpu"}:  # A copy between devices always waits.
        return probe_waits(trial) if devices == {"cuda"} else set()
    seen = probe_writes(trial) | probe_repeats(trial)
    probe_alias(trial)
    probe_functional_form(trial)
    probe_shape_only(trial)
    if "random" in seen:  # Which element gets which random number depends on the strides.
        return seen | probe_rounding(trial.in_float64())
    return seen | probe_strides(trial.in_float64()) | probe_rounding(trial.in_float64())


def check_memory(trial):
    tags, results = trial.overload.tags, tensors_in(trial.results)
    shared = [
        name
        for name, value in trial.arguments.items()
        if any(a.is_alias_of(b) for a, b in itertools.product(tensors_in(value), results))
    ]
    if "fresh" in tags:
        assert not shared, f"it is tagged fresh, but a result shares memory with {shared}"
        pairs = itertools.combinations(results, 2)
        assert not any(a.is_alias_of(b) for a, b in pairs), "two fresh results share memory"
        assert all(r.storage_offset() == 0 for r in results), "a fresh result has an offset"
    if "view" in tags:
        first = tensors_in(trial.arguments[trial.overload.schema.arguments[0].name])
        for name in shared:
            others = tensors_in(trial.arguments[name])
            through_first = any(a.is_alias_of(b) for a, b in itertools.product(first, others))
            assert through_first, f"it is tagged view, but a result shares memory with {name}"
    return {"view"} if shared else set()


def layout_of(value):
    if not isinstance(value, tenon.Tensor):
        return value
    return value.shape, value.dtype, significant_strides(value.shape, value.stride())


def check_meta(trial):
    """The meta device gives the same shapes, strides and dtypes, unless `data_dependent`."""
    try:
        planned = Trial(trial.name, trial.given, "meta").results
    except tenon.Error as error:
        assert "data_dependent" in trial.overload.tags, f"on the meta device: {error}"
        return {"data_dependent"}
    # As in ATen, what an operator saves for its gradient on a GPU differs from the CPU's.
    on_gpu = any(tensor.device.startswith("cuda") for tensor in tensors_in(trial.results))
    for plan, result in zip(planned[: 1 if on_gpu else None], trial.results, strict=False):
        layouts = layout_of(plan), layout_of(result)
        assert layouts[0] == layouts[1], f"the meta device gives {layouts[0]}, not {layouts[1]}"
    return set()


def probe_waits(trial):
    """Leaves an index error pending on the GPU, which the operator throws if it waits."""
    arguments, index = trial.copies(), Copier("cuda")(torch.tensor([7]))
    tenon.ops.gather.default(index, 0, index)
    waited = True
    try:
        operator(trial.name)(**arguments)
        waited = False
        tenon.cuda_synchronize()
    except tenon.Error as error:
        assert "an earlier gather" in str(error), error
    else:
        raise AssertionError("the pending error was lost")
    excused = {"synchronizes", "data_dependent"} & set(trial.overload.tags)
    assert excused or not waited, "it waits for the GPU, but is not tagged synchronizes"
    return {"synchronizes"} if waited else set()


def probe_writes(trial):
    written = tensors_in([trial.arguments[name] for name in trial.written])
    changed = set()
    for name, value in trial.given.items():
        for before, after in zip(tensors_in(value), tensors_in(trial.arguments[name]), strict=True):
            if before.stride() != after.stride() or not identical(before, to_torch(after)):
                declared = any(after.is_alias_of(tensor) for tensor in written)
                assert declared, f"it changes {name}, but neither its schema nor a tag says so"
                changed.add(name)
    return {"updates_running_stats"} if "running_mean" in changed else set()


def probe_repeats(trial):
    if trial.has_outcome_of(Trial(trial.name, trial.given, seed=1)):
        return set()
    assert "random" in trial.overload.tags, "it does not repeat, but is not tagged random"
    assert trial.has_outcome_of(Trial(trial.name, trial.given)), "one seed gives two results"
    return {"random"}


def probe_alias(trial):
    canonical = trial.overload.canonical
    if canonical.schema == trial.overload.schema:
        return
    assert canonical.tags == trial.overload.tags, "an alias has other tags than its target"
    pairs = zip(trial.overload.schema.arguments, canonical.schema.arguments, strict=True)
    given = {theirs.name: trial.given[own.name] for own, theirs in pairs if own.name in trial.given}
    target = Trial(canonical.schema.full_name, given)
    assert trial.has_outcome_of(target), f"it differs from {target.name}, of which it is an alias"
    assert list(map(layout_of, trial.results)) == list(map(layout_of, target.results))


def probe_functional_form(trial):
    if source := trial.overload.entry.functional_of:
        names = [argument.name for argument in source.schema.arguments if argument.type.written]
        in_place = Trial(source.schema.full_name, trial.changed(names, torch.clone))
        assert trial.has_outcome_of(in_place), f"it differs from {in_place.name} on a copy"


def probe_shape_only(trial):
    for name in trial.overload.entry.shape_only:
        other = trial.changed(
            [name], lambda t: restrided(t, t.stride(), t.storage_offset(), ~t.bool())
        )
        same = trial.has_outcome_of(Trial(trial.name, other))
        assert same, f"{name} is shape_only, but its elements change the result"


def restrided(tensor, strides, offset, values):
    """Returns `values` in a new tensor like `tensor`, amid other elements, with this layout."""
    extent = sum(
        max(size - 1, 0) * stride for size, stride in zip(tensor.shape, strides, strict=True)
    )
    storage = torch.ones(offset + extent + 1, dtype=tensor.dtype)
    places = torch.arange(storage.numel()).as_strided(tensor.shape, strides, offset)
    storage[places] = values.to(tensor.dtype)
    return storage.as_strided(tensor.shape, strides, offset)


def reversed_with_gaps(tensor):
    """Returns the same elements with the first dimension fastest, gaps, and a storage offset."""
    strides = [2]
    for size in tensor.shape:
        strides.append(strides[-1] * max(size, 1))
    return restrided(tensor, strides[:-1], 1, tensor)


def probe_strides(trial):
    first, *others = [argument.name for argument in trial.overload.schema.arguments] or [None]

    def depends_on(names):
        other = Trial.attempt(trial.name, trial.changed(names, reversed_with_gaps))
        if other is None:
            return trial.name not in MAY_REFUSE_STRIDES
        if not trial.is_initialised:
            return False
        terms = largest_magnitude(tensors_in(trial.given))  # Sums may be taken in another order.
        return any(
            difference(a, b, terms=terms) if isinstance(a, torch.Tensor) else not identical(a, b)
            for a, b in zip(other.outcome, trial.outcome, strict=True)
        )

    if "reads_strides" not in trial.overload.tags:
        assert not depends_on([first, *others]), "strides change its result; tag it reads_strides"
        return set()
    assert not depends_on(others), "the strides of a later argument change its result"
    return {"reads_strides"} if depends_on([first]) else set()

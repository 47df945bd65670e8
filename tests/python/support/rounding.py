"""Numerical probes of the five tags that say how an operator reacts to rounding."""

import contextlib

import torch
from bridge import leaves
from comparison import largest_magnitude, magnitudes
from trial import Trial, tensors_in

from codegen.model import Kind

# These tensors scale or steer an operator. The tags describe only the others, its operands.
PARAMETERS = {"weight", "bias", "running_mean", "running_var", "grid", "noise"}
STEP = 2.0**-30


def probe_rounding(trial):
    """Returns `discontinuous` or `contraction` if this call shows that the operator is so."""
    tags = trial.overload.tags
    if "selects" in tags:
        probe_selects(trial)
        # A limit of the operator's own, as that of relu6, shows only for larger operands.
        larger = trial.changed(operands_of(trial), on_floats(lambda t: t * 100))
        probe_selects(Trial.attempt(trial.name, larger) or trial)
    if not trial.is_initialised:
        return set()
    is_exact = all(t.dtype == torch.float64 for t in floats_in(trial.given))
    if "contraction" in tags:
        if is_exact:
            probe_stays_finite(trial)
        return {"contraction"} if sums_over_two_tensors(trial) else set()
    seen = probe_in_float64(trial) if is_exact else set()
    if not seen and "discontinuous" in tags and has_a_stair(trial):
        return {"discontinuous"}
    return seen


def probe_in_float64(trial):
    tags = trial.overload.tags
    if "bounded" in tags:
        probe_bounded(trial)
    if {"bounded", "well_conditioned"}.intersection(tags):
        probe_stays_finite(trial)
    # Formulas are fused, so the passes must know of every one that jumps.
    is_formula = trial.overload.entry.kind is Kind.POINTWISE
    if (is_formula or {"well_conditioned", "discontinuous"}.intersection(tags)) and jumps(trial):
        assert "discontinuous" in tags, "its result jumps, but it is not tagged discontinuous"
        return {"discontinuous"}
    return set()


def floats_in(value):
    return [tensor for tensor in tensors_in(value) if tensor.is_floating_point()]


def on_floats(change):
    return lambda tensor: change(tensor) if tensor.is_floating_point() else tensor


def operands_of(trial):
    return [name for name in trial.given if name not in PARAMETERS]


def numbers_of(trial):
    """Returns the Scalars and the floats among the arguments, given or by default."""
    found = []
    for argument in trial.overload.schema.arguments:
        if argument.type.base in ("Tensor", "Scalar", "float"):
            with contextlib.suppress(TypeError, ValueError):  # It is a tensor, a list or absent.
                value = trial.given.get(argument.name, argument.default)
                found += [] if isinstance(value, torch.Tensor) else [float(value)]
    return found


def floating_results(trial, given):
    """Returns the floating results as one vector, or None if the operator refuses the arguments."""
    other = Trial.attempt(trial.name, given)
    results = floats_in(other.outcome[: len(other.results)]) if other else []
    return torch.cat([result.double().flatten() for result in results]) if results else None


def probe_selects(trial):
    sources = tensors_in(trial.given)
    if any(source.is_complex() for source in sources):
        return  # A change of dtype leaves complex numbers alone, so the tag is not about them.
    if "reads_strides" in trial.overload.tags:
        sources = [t.new_empty(0).set_(t.untyped_storage()) for t in sources]
    sources.append(torch.tensor([0, *numbers_of(trial)], dtype=torch.float64))
    for result in floats_in(trial.outcome):
        known = torch.cat([source.to(result.dtype).double().abs().flatten() for source in sources])
        # The median of an empty tensor is NaN, although that is not among its elements.
        selected = torch.isin(result.double().abs(), known) | result.isnan()
        assert selected.all(), f"it is tagged selects, but it computes {result[~selected][0]}"


def probe_bounded(trial):
    """Operands of ±2^20 give at most about that, once the parameters scale nothing."""
    large = 2.0**20
    given = trial.changed(PARAMETERS - {"grid"}, on_floats(torch.ones_like))
    given.pop("divisor_override", None)
    # Cubic and Lanczos filters overshoot, and SELU scales by 1.05, but none doubles.
    limit = 1.95 * large * torch.tensor([1, *numbers_of(trial)]).abs().clamp(min=1).prod()
    for change in (lambda t: torch.full_like(t, large), lambda t: t.sign() * large):
        operands = trial.changed(operands_of(trial), on_floats(change))
        results = floating_results(
            trial, given | {n: operands[n] for n in operands_of(trial) if n in given}
        )
        if results is not None:
            largest = largest_magnitude([results])
            assert largest <= limit, f"it is tagged bounded, but {large} gives {largest}"


def probe_stays_finite(trial):
    """Operands that have been rounded to zero, or that are negative or large, are harmless."""
    finite = floating_results(trial, trial.given)
    if finite is None or (trial.given.get("eps", 1) is not None and trial.given.get("eps", 1) <= 0):
        return  # A norm without an epsilon divides zeros by zero.
    # Attention's gradient takes statistics that must belong to its operands' magnitude.
    for value in (0, -STEP) if "logsumexp" in trial.given else (0, -STEP, 2.0**14):
        fill = on_floats(lambda t, value=value: torch.where(t.isfinite(), value, t))
        results = floating_results(trial, trial.changed(operands_of(trial), fill))
        if results is not None:
            spoilt = finite.isfinite() & ~results.isfinite()
            assert not spoilt.any(), f"operands of {value} give {results[spoilt][0]}"


def jumps(trial):
    """Whether a result changes as much across a tiny step as across one 256 times as long.

    The steps are taken where jumps tend to be: at multiples of a half, and at the Scalars.
    """
    names = [name for name in operands_of(trial) if floats_in(trial.given[name])]
    places = [lambda t: (2 * t).round() / 2, lambda t: (t % 4).round() / 2 * t.sign()]
    places += [lambda t, n=n: torch.full_like(t, n) for n in [0, *numbers_of(trial)]]

    def across(given, name, step):
        def moved(distance):
            shifted = [on_floats(lambda t: t + distance)(t) for t in leaves(given[name])]
            value = shifted if isinstance(given[name], list | tuple) else shifted[0]
            return floating_results(trial, given | {name: value})

        above, below = moved(step), moved(-step)
        return torch.zeros(()) if above is None or below is None else magnitudes(above - below)

    rounded = trial.changed(names, on_floats(places[0]))
    for name in names:
        for place in places:
            given = rounded | {name: trial.changed([name], on_floats(place))[name]}
            short = across(given, name, STEP)
            if not (short > 1e-4).any():
                continue
            long = across(given, name, 256 * STEP)
            if ((short > 1e-4) & ((long - short).abs() < 0.01 * short)).any():
                return True
    return False


def all_results(trial, given):
    """Returns the results of any dtype as one vector, or None if the arguments are refused."""
    other = Trial.attempt(trial.name, given)
    results = tensors_in(other.outcome[: len(other.results)]) if other else []
    return torch.cat([result.double().flatten() for result in results]) if results else None


def has_a_stair(trial):
    """Whether a result is flat, changes, and is flat again as the first operand moves evenly."""
    first = trial.overload.schema.arguments[0].name
    moved = [trial.changed([first], on_floats(lambda t, i=i: t + i / 256)) for i in range(16)]
    results = [all_results(trial, given) for given in moved]
    if any(result is None for result in results):
        return False
    changes = torch.stack(results).diff(dim=0) != 0
    return bool((~changes[:-2] & changes[1:-1] & ~changes[2:]).any())


def sums_over_two_tensors(trial):
    """Whether two tensors each have several elements that reach one element of the result."""
    # Among floating operands, integers are indices. In a quantised product they are an operand.
    is_quantized = trial.overload.entry.schema.name.startswith(("_int_mm", "_weight_int"))
    base, count = all_results(trial, trial.given), 0
    for tensor in (tensors_in if is_quantized else floats_in)(trial.given):
        # Neighbours along any dimension have different colours, as on a chessboard.
        colours = torch.ones(tensor.shape).nonzero().sum(1).view(tensor.shape) % 2
        reached = []
        for colour in (0, 1):

            def move(t, chosen=tensor, steps=(colours == colour)):
                if t is not chosen:
                    return t
                return (t.double() + steps / 8).to(t.dtype) if t.is_floating_point() else t ^ steps

            other = all_results(trial, trial.changed(trial.given, move))
            reached.append(torch.tensor(False) if other is None else other != base)
        count += bool((reached[0] & reached[1]).any())
    return count >= 2

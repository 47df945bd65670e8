"""Running an ATen call in Tenon too, and comparing everything about the two outcomes."""

import contextlib
import copy
import math

import evidence
import tenon
import torch
from bridge import Foreign, described, is_inexact, leaves, to_torch, torch_operator, widened
from cancellation import rounding_noise
from comparison import assert_same_metadata, difference
from entries import OVERLOADS, RELATIVES, is_elementwise
from equations import EQUATIONS
from facts import check_cheap_facts, probe_facts
from forms import check_other_forms
from known_differences import Call, excused
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only
from trial import Trial, by_name


class Missing(BaseException):
    """Says that Tenon lacks the operator. It is no Exception, so no test of errors catches it."""


class Mismatch(BaseException):
    """Says that the outcomes differ. It is no Exception, so no test of errors catches it."""


def name_of(function):
    return function.name().removeprefix("aten::")


def with_dense_updates(function, args, kwargs):
    """Calls PyTorch on dense copies of the arguments that it updates, and copies them back."""
    updated = ("self", "running_mean", "running_var")
    dense = [
        value.contiguous() if argument.name in updated and value is not None else value
        for argument, value in zip(function._schema.arguments, args, strict=False)
    ]
    result = function(*dense, **kwargs)
    for value, updated_copy in zip(args, dense, strict=True):
        if updated_copy is not value:
            value.copy_(updated_copy)
    return args[0] if result is dense[0] else result


def computed_on_cpu(function, args, kwargs):
    """Calls PyTorch on the CPU, and moves the results to the first argument's device."""
    given, options = tree_map_only(torch.Tensor, torch.Tensor.cpu, (args, kwargs))
    results = function(*given, **options)
    return tree_map_only(torch.Tensor, lambda result: result.to(args[0].device), results)


def examine(trial, compare, probes):
    """Checks Tenon's call against its other forms and its tags. Returns the evidence gained."""
    tags = check_cheap_facts(trial) | (probe_facts(trial) if probes else set())
    names = {trial.name} | check_other_forms(trial, compare)
    return set(map(evidence.reached, names)) | {evidence.shown(trial.name, tag) for tag in tags}


class Comparison:
    """Compares one call. Tenon gets copies of the arguments, taken before PyTorch changes them."""

    def __init__(self, function, args, kwargs, probes):
        self.function, self.args, self.kwargs, self.probes = function, args, kwargs, probes
        self.name = name_of(function)
        if self.name not in OVERLOADS:
            raise Missing(self.name)
        overload = OVERLOADS[self.name]
        self.call = Call(self.name, function._schema, args, kwargs)
        self.live = by_name(self.name, args, kwargs)
        mutable = function._schema.is_mutable or "updates_running_stats" in overload.tags
        self.given = copy.deepcopy(self.live) if mutable else self.live
        self.elementwise = torch.Tag.pointwise in function.tags or is_elementwise(self.name)
        self.evidence = set()
        self.refusal = None

    def excused(self, aspect):
        return excused(self.call, aspect)

    def run(self):
        try:
            if self.excused("strided updates"):
                expected = with_dense_updates(self.function, self.args, self.kwargs)
            elif self.excused("CUDA's choice"):
                expected = computed_on_cpu(self.function, self.args, self.kwargs)
            else:
                expected = self.function(*self.args, **self.kwargs)
        except Exception as error:
            self.expect_refusal(error)
            self.refusal = error
            raise
        try:
            trial = Trial(self.name, self.given)
        except tenon.Error as error:
            assert self.excused("refusal"), f"Tenon refused: {error}"
            return expected
        self.compare_results(trial, leaves(expected))
        self.compare_updates(trial)
        if self.name in EQUATIONS:
            EQUATIONS[self.name](self.call, trial.outcome, leaves(expected))

        def compare_form(index, written):
            return self.difference(index, written, trial.outcome[index])

        self.evidence = examine(trial, compare_form, self.probes)
        return expected

    def expect_refusal(self, error):
        if "not implemented for" in str(error) or self.excused("acceptance"):
            return  # Tenon may have dtypes that PyTorch lacks.
        with contextlib.suppress(tenon.Error):
            Trial(self.name, self.given)
            if self.call.on_cuda:
                tenon.cuda_synchronize()
            raise AssertionError(f"Tenon accepted what PyTorch refused with: {str(error)[:200]}")

    def compares_values(self, trial):
        return trial.is_initialised and not self.excused("values") and self.name not in EQUATIONS

    def compare_results(self, trial, expected):
        actual = trial.results
        assert len(actual) == len(expected), f"{len(actual)} results, not {len(expected)}"
        inputs = list(zip(leaves(self.live), leaves(trial.arguments), strict=True))
        for index, (mine, theirs) in enumerate(zip(actual, expected, strict=True)):
            if (index > 0 and self.excused("later results")) or self.excused(f"result {index}"):
                continue
            if not isinstance(theirs, torch.Tensor):
                if isinstance(mine, tenon.dtype):  # PyTorch's boxed calls return its number.
                    mine = mine.value
                both_nan = mine != mine and theirs != theirs
                assert both_nan or (mine == theirs and type(mine) is type(theirs)), (mine, theirs)
                continue
            assert mine is not None, f"result {index} is absent"
            assert mine.device == str(theirs.device), f"on {mine.device}, not {theirs.device}"
            assert_same_metadata(mine, theirs, strides=not self.excused("strides"))
            for their_input, my_input in inputs if theirs.numel() > 0 else ():
                if isinstance(their_input, torch.Tensor):
                    shared = torch._C._is_alias_of(theirs, their_input)
                    agrees = mine.is_alias_of(my_input) == shared or self.excused("aliasing")
                    assert agrees, f"PyTorch's aliasing is {shared}"
            if self.compares_values(trial) and not theirs.is_meta:
                self.compare_values(index, to_torch(mine), theirs.cpu(), index == len(actual) - 1)

    def compare_updates(self, trial):
        """The written arguments follow the results in the outcome."""
        if self.compares_values(trial) and not trial.overload.schema.returns_arguments:
            for index, name in enumerate(trial.written, len(trial.results)):
                theirs = self.live[name].cpu()
                problem = self.difference(index, trial.outcome[index], theirs, trial.written)
                assert not problem, f"the updated {name}: {problem}"

    def compare_values(self, index, mine, theirs, is_last):
        if is_last and self.excused("ties"):  # The indices come last.
            mine, theirs = self.call.picked(mine), self.call.picked(theirs)
        if not is_inexact(theirs.dtype) and self.excused("rounding"):
            mine = torch.where((mine.long() - theirs.long()).abs() <= 2, theirs, mine)
        if self.excused("branch"):
            turns = ((theirs - mine).imag / math.tau).round().nan_to_num(0, 0, 0)
            mine = mine + turns * (math.tau * 1j)
        if self.excused("kinds of infinity"):
            mine = torch.where(mine.isfinite() | theirs.isfinite(), mine, theirs)
        problem = self.difference(index, mine, theirs)
        assert not problem, f"result {index}: {problem}"

    def difference(self, index, mine, theirs, written=()):
        """PyTorch may be the one that rounded badly, so its float64 result on the CPU decides."""
        # A float32 statistic of 16-bit data is as exact as the data.
        floats = [t.dtype.to_real() for t in [mine, *self.call.tensors] if is_inexact(t.dtype)]
        dtype = min(floats, key=lambda kind: (kind.itemsize, -torch.finfo(kind).eps), default=None)
        options = {"elementwise": self.elementwise, "dtype": None if self.elementwise else dtype}
        problem = difference(mine, theirs, **options)
        if not problem or not (is_inexact(mine.dtype) or self.excused("CUDA's integers")):
            return problem

        def compute(given):
            return [*leaves(self.function(**given)), *(given[name] for name in written)][index]

        given = self.given
        if self.name.startswith("special_"):  # ATen would compute on integers in float32.
            given = tree_map_only(
                torch.Tensor, lambda t: t if t.is_complex() else t.double(), given
            )
        try:
            exact = compute(widened(given))
        except RuntimeError:
            return problem
        problem = difference(mine, exact, **options)
        if problem and is_inexact(mine.dtype):
            noise = rounding_noise(self.name, compute, given, dtype)
            problem = difference(mine, exact, noise=noise, **options)
        return problem


class Shadow(TorchDispatchMode):
    """Compares each ATen call as the program made it, before PyTorch decomposes it.

    With `probes` it also tests the operator's tags by further calls, and runs its aliases and its
    functional form on the same arguments.
    """

    def __init__(self, probes=False):
        super().__init__()
        self.probes = probes
        self.evidence = set()

    def takes(self, name):
        return True

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        args, kwargs = tree_map_only(torch.Tensor, detached, (args, kwargs or {}))
        with honouring_lazy_views():
            if self.takes(name_of(function)):
                with contextlib.suppress(Foreign):
                    return self.compare(function, args, kwargs)
            return function(*args, **kwargs)

    def compare(self, function, args, kwargs):
        """Returns, or raises, what PyTorch does. Raises Mismatch if Tenon does otherwise."""
        text = f"{function}({described(args)[1:-1]}, {described(kwargs)})"
        comparison = Comparison(function, args, kwargs, self.probes)
        try:
            result = comparison.run()
        except Exception as error:
            if error is comparison.refusal or isinstance(error, Foreign):
                raise
            raise Mismatch(f"{text}: {error}") from error
        self.evidence |= comparison.evidence
        for relative in RELATIVES[comparison.name] if self.probes else ():
            given = copy.deepcopy(comparison.given)
            count = sum(not a.kwarg_only for a in torch_operator(relative)._schema.arguments)
            positional = [given.pop(name) for name in list(given)[: min(count, len(args))]]
            with contextlib.suppress(RuntimeError):  # PyTorch's alias may lack a dtype.
                self.compare(torch_operator(relative), positional, given)
        return result


class EvidenceShadow(Shadow):
    """Compares only the calls whose entries still lack evidence, and counts what it finds."""

    def __init__(self):
        super().__init__(probes=True)

    def takes(self, name):
        if name not in OVERLOADS:
            return True
        return any(not evidence.wanted(each) <= self.evidence for each in [name, *RELATIVES[name]])

    def compare(self, function, args, kwargs):
        result = super().compare(function, args, kwargs)
        evidence.FOUND |= self.evidence
        return result


@contextlib.contextmanager
def honouring_lazy_views():
    """Inside a dispatch mode, PyTorch would ignore that a view is conjugated or negated."""
    keys, excluding = torch._C.DispatchKey, torch._C._SetExcludeDispatchKeyGuard
    with excluding(keys.Conjugate, False), excluding(keys.Negative, False):
        yield


def detached(tensor):
    return tensor.detach() if tensor.requires_grad else tensor


@contextlib.contextmanager
def shadowed(shadow):
    # Outside inference mode, autograd would decompose composite operators first.
    with torch.inference_mode(), shadow:
        yield

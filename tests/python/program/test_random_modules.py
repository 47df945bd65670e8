"""Random modules against eager PyTorch, in every form of export and every floating dtype.

The commit's seed picks the modules. `--modules N` runs N of them, and `--first-module SEED` says
where to start, which repeats a failure.
"""

import math
import warnings
from dataclasses import dataclass

import pytest
import tenon
import torch
from bridge import DTYPES, FLOATS, Copier, to_torch
from random_modules import EXAMPLE_SIZES, RandomModule, generate
from torch.export import Dim
from torch.utils._python_dispatch import TorchDispatchMode

pytestmark = pytest.mark.filterwarnings("ignore")

NOISY_RUNS = 4
NOISE_BITS = 7  # This is one fewer than bfloat16 has.


def pytest_generate_tests(metafunc):
    if "index" in metafunc.fixturenames:
        metafunc.parametrize("index", range(metafunc.config.getoption("--modules")))


class Rounding(TorchDispatchMode):
    """Rounds each result up or down at random, to NOISE_BITS bits but within the same range."""

    @staticmethod
    def round_(tensor):
        mantissa, exponent = tensor.double().frexp()
        steps = (mantissa * 2**NOISE_BITS + torch.rand(tensor.shape)).floor()
        rounded = torch.ldexp(steps, exponent - NOISE_BITS).to(tensor.dtype)
        tensor.copy_(torch.where(tensor.abs() < 1e20, rounded, tensor))  # Masks stay as they are.

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        for tensor in result if isinstance(result, tuple) else [result]:
            is_new = not function.is_view and torch.is_tensor(tensor) and tensor.is_floating_point()
            if is_new and tensor.numel() > 0 and 0 not in tensor.stride():
                self.round_(tensor)
        return result


@dataclass
class Call:
    sizes: tuple
    sharing: str | None
    seed: int

    def inputs(self, module):
        return module.inputs(self.sizes, torch.Generator().manual_seed(self.seed), self.sharing)


def calls_for(module):
    """The first three share a plan, so on a GPU the second captures and the third replays."""
    calls = [(EXAMPLE_SIZES, None)] * 3
    calls += [((2, 7), None), ((1, 4), None), ((1, 1), None)] if module.dynamic else []
    sharing = ["same", "overlapping", "transposed"][module.seed % 3]
    calls += [(EXAMPLE_SIZES, sharing)] * 2
    return [Call(*call, module.seed + index) for index, call in enumerate(calls)]


def run_calls(function, module, calls):
    """Returns the results of each call and the inputs after it, up to a call that fails."""
    outcomes = []
    for call in calls:
        inputs = call.inputs(module)
        try:
            outcomes.append([value.clone() for value in (*function(*inputs), *inputs[:2])])
        except (RuntimeError, IndexError, AssertionError, ValueError):
            break
    return outcomes


def size_of(tensor):
    return float(tensor.double().abs().max()) if tensor.numel() > 0 else 0.0


class Reference:
    """Holds eager PyTorch's results, and how far rounding moves each of them."""

    def __init__(self, module):
        self.module = module
        self.calls = calls_for(module)
        self.results = run_calls(module.build(), module, self.calls)
        self.calls = self.calls[: len(self.results)]
        self.noise = [[0.0] * len(results) for results in self.results]
        self.sample_noise(NOISY_RUNS)

    def sample_noise(self, runs):
        module = self.module
        for _ in range(runs):
            noisy = module.build()
            for weight in noisy.state_dict().values():
                if weight.is_floating_point():
                    Rounding.round_(weight)
            self.add_noise(run_calls(self.rounding(noisy), module, self.calls))

    @staticmethod
    def rounding(function):
        def run(*inputs):
            with Rounding():
                return function(*inputs)

        return run

    def add_noise(self, outcomes):
        for noise, results, moved in zip(self.noise, self.results, outcomes, strict=True):
            for index, (exact, other) in enumerate(zip(results, moved, strict=True)):
                noise[index] = max(noise[index], size_of(exact.double() - other.double()))

    def problem(self, call, actual, dtype):
        """Describes the first of a call's results that is wrong by more than rounding explains."""
        module = self.module
        kinds = [dtype, module.dtype] + [torch.float32] * module.passes_through_float32
        # Functions such as exp and log are a few units in the last place off in the wide dtypes.
        epsilon = max(torch.finfo(kind).eps * (1 if kind.itemsize == 2 else 8) for kind in kinds)
        first_decision = len(module.values)
        for index, (ours, theirs) in enumerate(zip(actual, self.results[call], strict=True)):
            if ours.shape != theirs.shape:
                return f"result {index} has shape {ours.shape}, not {theirs.shape}"
            if first_decision <= index < first_decision + len(module.decisions):
                if dtype == module.dtype and not ours.equal(theirs):
                    return f"decision {index} is {ours}, not {theirs}"
                continue
            noise = self.noise[call][index] * epsilon * 2 ** (NOISE_BITS - 1)
            allowed = 6 * noise + 4 * epsilon * size_of(theirs)
            allowed += 4 * epsilon * torch.finfo(dtype).tiny
            error = size_of(ours.double() - theirs.double())
            if math.isnan(error) or error > allowed:
                return f"result {index} is off by {error:.3g}, above {allowed:.3g}"
        return None


def export_forms(module):
    """Returns each form that PyTorch can export."""
    example = Call(EXAMPLE_SIZES, None, 0).inputs(module)
    dims = [{0: Dim.AUTO, 1: Dim.AUTO}] * 3 if module.dynamic else None
    forms = {}

    def attempt(name, make):
        try:
            forms[name] = make()
        except Exception as error:
            warnings.warn(f"PyTorch has no {name} form: {error}", stacklevel=1)

    def export(strict):
        inputs = tuple(value.clone() for value in example)
        built = module.build(torch.cond)
        return torch.export.export(built, inputs, dynamic_shapes=dims, strict=strict)

    attempt("default", lambda: export(strict=False))
    attempt("strict", lambda: export(strict=True))
    attempt("decomposed", lambda: forms["default"].run_decompositions())
    torch._dynamo.reset()
    return forms


def as_the_file_says(path):
    """Runs a file's graph in PyTorch. Unlike its loader, this updates the buffers all at once."""
    program = torch.export.load(path)
    guards = getattr(program.module(), "_guards_fn", lambda *inputs: None)
    state = {
        name: value.detach() for name, value in (program.state_dict | program.constants).items()
    }
    signature = program.graph_signature

    def run(*inputs):
        guards(*inputs)
        targets = state | dict(zip(signature.user_inputs, inputs, strict=True))
        flat = [targets[spec.target or spec.arg.name] for spec in signature.input_specs]
        outputs = [value.clone() for value in program.graph_module(*flat)]
        for spec, value in zip(signature.output_specs, outputs, strict=True):
            if spec.target is not None:
                targets[spec.target].copy_(value)
        return outputs[len(outputs) - len(signature.user_outputs) :]

    return run


def export_is_faithful(path, reference, call):
    """Export may refuse a size or change a module's meaning, which Tenon cannot undo."""
    outcomes = run_calls(as_the_file_says(path), reference.module, reference.calls[: call + 1])
    return len(outcomes) > call and not any(
        reference.problem(index, outcome, reference.module.dtype)
        for index, outcome in enumerate(outcomes)
    )


def may_be_refused(call, form, message):
    """docs/programs.md lists these two limits."""
    if call.sharing == "transposed":
        return "not laid out in memory as they were" in message
    cause = "after run_decompositions()" if form == "decomposed" else "cannot follow where"
    return call.sharing is not None and (cause in message or "not laid out in memory" in message)


def first_problem(path, form, reference, device, dtype):
    """Returns the index of the first call that goes wrong, and a description. Or returns None."""
    module = reference.module
    program = tenon.Program.load(path, device, DTYPES[dtype])
    for index, call in enumerate(reference.calls):
        inputs = Copier(device)(call.inputs(module))
        try:
            results = [to_torch(value) for value in (*program(*inputs), *inputs[:2])]
        except tenon.Error as error:
            return None if may_be_refused(call, form, str(error)) else (index, str(error))
        if wrong := {value.dtype for value in results[: len(module.values)]} - {dtype}:
            return index, f"a result has the dtype {wrong}"
        # docs/programs.md says that a layer's result must fit the dtype.
        expected = reference.results[index][: len(module.values)]
        if any(torch.finfo(dtype).max < size_of(value) < 1e20 for value in expected):
            return None
        if reference.problem(index, results, dtype):
            reference.sample_noise(25 * NOISY_RUNS)  # A few runs may all round alike by chance.
        if problem := reference.problem(index, results, dtype):
            return index, problem
    return None


def check_module(seed, device, folder):
    """Returns the forms of the module that it checked, and whether each passed every call."""
    module = generate(seed)
    torch.manual_seed(seed)
    reference, forms = Reference(module), export_forms(module)
    whole = dict.fromkeys(forms, True)
    for form, program in forms.items():
        path = folder / f"{form}.pt2"
        torch.export.save(program, path)
        for dtype in FLOATS:
            try:
                found = first_problem(path, form, reference, device, dtype)
            except tenon.Error as error:
                found = 0, str(error)
            if found and export_is_faithful(path, reference, found[0]):
                pytest.fail(
                    f"--first-module {seed}: the {form} form in {module.dtype}, loaded as {dtype}, "
                    f"{reference.calls[found[0]]}: {found[1]}\n{module.source}",
                    pytrace=False,
                )
            if found:
                whole[form] = False
                break
        path.unlink()
    return whole


def test_the_check_can_fail():
    statements = [
        "v0 = self.query(x).masked_fill(~keep, LOWEST).softmax(-1)",
        "v1 = cond(flag, lambda a: a.sin(), lambda a: a * 2, (v0,))",
    ]
    module = RandomModule(0, torch.float32, True, statements, ["v1"], [])
    reference = Reference(module)
    right, stale = reference.results[:2]
    assert reference.problem(0, right, torch.bfloat16) is None
    assert reference.problem(0, [stale[0], *right[1:]], torch.bfloat16)
    assert reference.problem(0, [right[0] * 0, *right[1:]], torch.bfloat16)
    assert reference.problem(0, [right[0] * 1.001, *right[1:]], torch.float32)
    assert list(export_forms(module)) == ["default", "strict", "decomposed"]


def test_module(index, seed, device, tmp_path, pytestconfig, record_property):
    first = pytestconfig.getoption("--first-module")
    with torch.no_grad():
        forms = check_module((seed if first is None else first) + index, device, tmp_path)
    record_property("forms", forms)
    if not forms:
        pytest.skip("PyTorch cannot export this module")

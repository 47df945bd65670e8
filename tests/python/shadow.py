"""Running an ATen call in Tenon too, and comparing everything about the two outcomes."""

import contextlib
import functools

import tenon
import torch
from bridge import DTYPES, Copier, Foreign, described, leaves, operator, to_torch, widened
from comparison import assert_close, assert_same_metadata, difference, significant_strides
from known_differences import Call, excused
from torch.utils._python_dispatch import TorchDispatchMode

SCHEMAS = {name: torch._C.parse_schema(f"aten::{text}") for name, text in tenon.schemas().items()}
OPTIONS = ("dtype", "layout", "device", "pin_memory")
UNINITIALISED = ("empty", "new_empty", "resize")


class Missing(BaseException):
    """Tenon lacks the operator. Not an Exception, so that no test of errors takes it for one."""


class Mismatch(BaseException):
    """The outcomes differ. Not an Exception, for the same reason."""


def inputs_of(schema):
    return [argument for argument in schema.arguments if not argument.is_out]


@functools.cache
def other_forms(name):
    """The names of an operator's out and in-place forms, or None."""

    def find(stem, outs):
        for other, schema in SCHEMAS.items():
            if other.partition(".")[0] == stem and any(a.is_out for a in schema.arguments) == outs:
                listed = [(a.name, str(a.type)) for a in inputs_of(schema)]
                if listed == own or (outs and listed == own_without_options):
                    return other
        return None

    stem = name.partition(".")[0]
    own = [(a.name, str(a.type)) for a in SCHEMAS[name].arguments]
    has_options = ("pin_memory", "Optional[bool]") in own
    own_without_options = [pair for pair in own if not (has_options and pair[0] in OPTIONS)]
    if SCHEMAS[name].is_mutable:
        return None, None
    return find(stem, True), find(f"__i{stem[2:]}" if stem[:2] == "__" else f"{stem}_", False)


def with_dense_updates(function, args, kwargs):
    """Calls PyTorch on dense copies of the arguments that it updates, and copies them back."""
    updated = ("self", "running_mean", "running_var")
    dense = [
        value.contiguous() if argument.name in updated and value is not None else value
        for argument, value in zip(function._schema.arguments, args, strict=False)
    ]
    result = function(*dense, **kwargs)
    for value, copy in zip(args, dense, strict=True):
        if copy is not value:
            value.copy_(copy)
    return args[0] if result is dense[0] else result


class Comparison:
    """One call. Tenon gets copies of the arguments, taken before PyTorch can change them."""

    def __init__(self, function, args, kwargs):
        self.function, self.args, self.kwargs = function, args, kwargs
        self.name = function.name().removeprefix("aten::")
        self.call = Call(self.name, function._schema, args, kwargs)
        self.repeatable = not self.name.startswith(UNINITIALISED) and not self.excused("values")
        self.elementwise = torch.Tag.pointwise in function.tags

    def excused(self, aspect):
        return excused(self.call, aspect)

    def run(self):
        if self.name not in SCHEMAS:
            raise Missing(self.name)
        copier = Copier()
        ours = copier(self.args), copier(self.kwargs)
        mutable = self.function._schema.is_mutable or "_norm" in self.name
        self.wide = widened([self.args, self.kwargs]) if mutable else None
        try:
            if self.excused("strided updates"):
                expected = with_dense_updates(self.function, self.args, self.kwargs)
            else:
                expected = self.function(*self.args, **self.kwargs)
        except Exception as error:
            self.expect_refusal(ours, error)
            raise
        try:
            actual = operator(self.name)(*ours[0], **ours[1])
        except tenon.Error as error:
            assert self.excused("refusal"), f"Tenon refused: {error}"
            return expected
        pairs = list(copier.tensors.values())
        self.compare_results(leaves(actual), leaves(expected), pairs)
        if mutable and self.repeatable:
            for theirs, mine in pairs:
                assert_close(to_torch(mine), theirs.cpu())
        if not mutable and all(isinstance(result, tenon.Tensor) for result in leaves(actual)):
            self.compare_other_forms(leaves(actual))
        return expected

    def expect_refusal(self, ours, error):
        if "not implemented for" in str(error) or self.excused("acceptance"):
            return  # Tenon may have dtypes that PyTorch lacks.
        with contextlib.suppress(tenon.Error):
            operator(self.name)(*ours[0], **ours[1])
            if self.call.on_cuda:
                tenon.cuda_synchronize()
            raise AssertionError(f"Tenon accepted what PyTorch refused with: {str(error)[:200]}")

    def compare_results(self, actual, expected, inputs):
        assert len(actual) == len(expected), f"{len(actual)} results, not {len(expected)}"
        for index, (mine, theirs) in enumerate(zip(actual, expected, strict=True)):
            if index > 0 and self.excused("later results"):
                break
            if not isinstance(theirs, torch.Tensor):
                theirs = DTYPES.get(theirs, theirs)
                both_nan = mine != mine and theirs != theirs
                assert both_nan or (mine == theirs and type(mine) is type(theirs)), (mine, theirs)
                continue
            assert mine is not None, f"result {index} is absent"
            assert mine.device == str(theirs.device), f"on {mine.device}, not {theirs.device}"
            assert_same_metadata(mine, theirs, strides=not self.excused("strides"))
            for their_input, my_input in inputs if theirs.numel() > 0 else ():
                shared = torch._C._is_alias_of(theirs, their_input)
                assert mine.is_alias_of(my_input) == shared, f"PyTorch's aliasing is {shared}"
            if self.repeatable and not theirs.is_meta:
                self.compare_values(index, to_torch(mine), theirs.cpu())

    def compare_values(self, index, mine, theirs):
        if theirs.dtype == torch.int64 and self.excused("ties"):
            mine, theirs = self.call.picked(mine), self.call.picked(theirs)
        if not theirs.is_floating_point() and self.excused("rounding"):
            mine = torch.where((mine.long() - theirs.long()).abs() <= 2, theirs, mine)
        # A float32 statistic of 16-bit data is as exact as the data.
        floats = [t.dtype for t in [mine, *self.call.tensors] if t.is_floating_point()]
        dtype = min(floats, key=lambda kind: (kind.itemsize, -torch.finfo(kind).eps), default=None)
        options = {"elementwise": self.elementwise, "dtype": None if self.elementwise else dtype}
        problem = difference(mine, theirs, **options)
        if problem and mine.is_floating_point():
            # PyTorch may be the one that rounded badly: its float64 result decides.
            args, kwargs = self.wide or widened([self.args, self.kwargs])
            with contextlib.suppress(RuntimeError):
                exact = leaves(self.function(*widened(args), **widened(kwargs)))[index]
                problem = difference(mine, exact, **options) and problem
        assert not problem, f"result {index}: {problem}"

    def compare_other_forms(self, results):
        """The meta device, the out form and the in-place form must agree with the plain form."""
        out_form, inplace_form = other_forms(self.name)
        tags = self.function.tags
        if self.call.tensors and torch.Tag.dynamic_output_shape not in tags:
            self.compare_meta(results)
        if out_form:
            self.compare_out(out_form, results, lambda result: self.blank(result, [0]))
            self.compare_out(out_form, results, self.scattered)
        if inplace_form and isinstance(self.args[0], torch.Tensor):
            args, kwargs = Copier()([self.args, self.kwargs])
            args[0] = tenon.ops.clone.default(args[0])
            like = args[0].shape, args[0].dtype, args[0].device
            if like == (results[0].shape, results[0].dtype, results[0].device):
                operator(inplace_form)(*args, **kwargs)
                self.compare_form(inplace_form, args[:1], results)

    def compare_meta(self, results):
        args, kwargs = Copier("meta")([self.args, self.kwargs])
        try:
            shapes = leaves(operator(self.name)(*args, **kwargs))
        except tenon.Error as error:
            assert self.call.needs_values, f"on the meta device: {error}"
            return
        for shape, result in zip(shapes[: 1 if self.call.on_cuda else None], results, strict=False):
            layouts = [
                (t.shape, t.dtype, significant_strides(t.shape, t.stride()))
                for t in (shape, result)
            ]
            assert layouts[0] == layouts[1], f"the meta device gives {layouts[0]}, not {layouts[1]}"

    @staticmethod
    def blank(result, shape):
        return tenon.ops.new_empty.default(result, shape)

    def scattered(self, result):
        return tenon.ops.select.int(self.blank(result, [*result.shape, 2]), -1, 1)

    def compare_out(self, form, results, make):
        args, kwargs = Copier()([self.args, self.kwargs])
        names = {argument.name for argument in SCHEMAS[form].arguments}
        outs = [make(result) for result in results]
        out_names = [argument.name for argument in SCHEMAS[form].arguments if argument.is_out]
        kept = {key: value for key, value in kwargs.items() if key in names}
        operator(form)(*args, **kept, **dict(zip(out_names, outs, strict=True)))
        self.compare_form(form, outs, results)

    def compare_form(self, form, written, results):
        for mine, plain in zip(written, results, strict=True):
            assert mine.shape == plain.shape, f"{form} gives shape {mine.shape}"
            if self.repeatable and mine.device != "meta":
                problem = difference(to_torch(mine), to_torch(plain))
                assert not problem, f"{form}: {problem}"


def compare_call(function, args, kwargs):
    """Returns, or raises, what PyTorch does. Raises Mismatch if Tenon does otherwise."""
    text = f"{function}({described(args)[1:-1]}, {described(kwargs)})"
    try:
        return Comparison(function, args, kwargs).run()
    except (AssertionError, tenon.Error) as error:
        raise Mismatch(f"{text}: {error}") from error


class Shadow(TorchDispatchMode):
    """Compares each ATen call as the program made it, before PyTorch decomposes it."""

    def __init__(self):
        super().__init__()
        self.calls = 0
        self.foreign = False

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        try:
            result = compare_call(function, args, kwargs or {})
        except Foreign:
            self.foreign = True
            return function(*args, **(kwargs or {}))
        self.calls += 1
        return result


@contextlib.contextmanager
def shadowed():
    # Outside inference mode, autograd would decompose composite operators first.
    with torch.inference_mode(), Shadow() as shadow:
        yield shadow

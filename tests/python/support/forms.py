"""Checks that an operator's out and in-place forms agree with its plain form."""

import tenon
import torch
from bridge import operator, to_torch
from tenon import ops

from codegen.model import Form, overloads


def check_other_forms(trial, compare):
    """Returns the names of the forms that ran. compare(index, tensor) describes a difference."""
    if trial.overload.form is not Form.PLAIN or None in trial.results:
        return set()
    ran = set()
    for overload in overloads(trial.overload.entry)[1:]:
        name = overload.schema.full_name
        forms = out_forms if overload.form is Form.OUT else in_place_forms
        for arguments, written in forms(trial, overload):
            tenon.manual_seed(0)
            operator(name)(**arguments)
            for index, (tensor, plain) in enumerate(zip(written, trial.results, strict=True)):
                assert tensor.shape == plain.shape, f"{name} gives shape {tensor.shape}"
                if trial.is_initialised and tensor.device != "meta":
                    problem = compare(index, to_torch(ops.to.dtype(tensor, plain.dtype)))
                    assert not problem, f"{name}: {problem}"
            ran.add(name)
    return ran


def out_forms(trial, overload):
    """Yields the arguments and the out tensors: empty ones, and then strided ones."""
    names = {argument.name for argument in overload.schema.arguments}
    for make in (
        lambda result: ops.new_empty.default(result, [0]),
        lambda result: ops.select.int(ops.new_empty.default(result, [*result.shape, 2]), -1, 1),
    ):
        outs = [make(result) for result in trial.results]
        given = [outs] if overload.outs[0].type.is_list else outs
        arguments = {name: value for name, value in trial.copies().items() if name in names}
        yield arguments | {a.name: out for a, out in zip(overload.outs, given, strict=True)}, outs


def in_place_forms(trial, overload):
    """Yields the arguments with a copy of the first, if that can hold the result."""
    first, [result] = overload.schema.arguments[0].name, trial.results
    if not isinstance(trial.given[first], torch.Tensor):
        return
    arguments = trial.copies()
    target = arguments[first] = ops.clone.default(arguments[first])
    fits = result.dtype in (target.dtype, tenon.bool)
    if fits and (target.shape, target.device) == (result.shape, result.device):
        yield arguments, [target]

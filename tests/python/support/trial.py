"""One call of a Tenon operator, which the checks repeat with other arguments."""

import functools
import math

import tenon
import torch
from bridge import Copier, leaves, operator, to_torch, widened
from entries import OVERLOADS
from torch.utils._pytree import tree_map_only


def tensors_in(value):
    return [leaf for leaf in leaves(value) if isinstance(leaf, torch.Tensor | tenon.Tensor)]


def by_name(name, args, kwargs):
    names = [argument.name for argument in OVERLOADS[name].schema.arguments]
    return dict(zip(names, args, strict=False)) | kwargs


class Trial:
    """Runs the operator on copies of `given`, which holds PyTorch's values by argument name.

    With a `device`, the copies and the results are there instead of where PyTorch's would be.
    """

    def __init__(self, name, given, device=None, seed=0):
        self.name, self.given, self.overload = name, given, OVERLOADS[name]
        self.device = device
        self.arguments = self.copies()
        tenon.manual_seed(seed)
        moved = ["weight_arr"] if name == "_cudnn_rnn_flatten_weight" else []
        written = tensors_in([self.arguments[each] for each in self.written + moved])
        read = [x for x in tensors_in(self.arguments) if not any(map(x.is_alias_of, written))]
        versions = [x._version for x in read]
        self.results = leaves(operator(name)(**self.arguments))
        # A needless write would make the backward pass refuse a saved tensor.
        assert [x._version for x in read] == versions, f"{name} counts a write to an input"

    def copies(self):
        arguments = Copier(self.device)(self.given)
        if self.device and any(a.name == "device" for a in self.overload.schema.arguments):
            arguments["device"] = self.device
        return arguments

    @classmethod
    def attempt(cls, name, given, **options):
        """Returns None if Tenon refuses the arguments."""
        try:
            return cls(name, given, **options)
        except tenon.Error:
            return None

    def changed(self, names, change):
        """Returns the arguments, with change(tensor) for each tensor among those named."""
        return self.given | {
            name: tree_map_only(torch.Tensor, change, self.given[name])
            for name in names
            if name in self.given
        }

    def in_float64(self):
        """Returns this call with every float widened, if the operator takes that."""
        return Trial.attempt(self.name, widened(self.given)) or self

    @property
    def written(self):
        """Returns the names of the arguments that the operator declares that it may change."""
        names = [a.name for a in self.overload.schema.arguments if a.type.written]
        if "updates_running_stats" in self.overload.tags:
            names += ["running_mean", "running_var"]
        return [name for name in names if self.given.get(name) is not None]

    @property
    def is_initialised(self):
        if self.name.startswith("resize"):
            return math.prod(self.results[0].shape) <= self.given["self"].numel()
        return not self.name.startswith(("empty", "new_empty"))

    @functools.cached_property
    def outcome(self):
        """Returns the results and then the written arguments, converted to PyTorch's tensors."""
        values = self.results
        if not self.overload.schema.returns_arguments:
            values = values + leaves([self.arguments[name] for name in self.written])
        return [to_torch(v) if isinstance(v, tenon.Tensor) else v for v in values]

    def has_outcome_of(self, other):
        """Compares bit for bit, except that all NaNs are equal."""
        pairs = zip(self.outcome, other.outcome, strict=True)
        return all(identical(mine, theirs, self.is_initialised) for mine, theirs in pairs)


def identical(left, right, by_elements=True):
    if not isinstance(left, torch.Tensor):
        return left == right or (left != left and right != right)
    if (left.shape, left.dtype) != (right.shape, right.dtype):
        return False
    return not by_elements or bool(((left == right) | (left.isnan() & right.isnan())).all())

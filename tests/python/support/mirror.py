"""Differentiating a PyTorch function in both libraries, by repeating its ATen calls in Tenon."""

import copy

import tenon
import torch
from bridge import Copier, is_inexact, leaves, operator, to_torch
from entries import OVERLOADS
from shadow import honouring_lazy_views, name_of, shadowed
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only


class Incomparable(Exception):
    """Says that a sample has no gradient in PyTorch, or draws random numbers."""


class Mirror(TorchDispatchMode):
    """Repeats each call that depends on the inputs. Other tensors are copied as constants."""

    def __init__(self, inputs, device):
        super().__init__()
        self.copy = Copier(device)
        self.draws = False
        self.twins = {}
        for tensor in inputs:
            self.twins[tensor._cdata] = (tensor, self.copy(tensor).requires_grad_())

    def twin(self, tensor):
        known = self.twins.get(tensor._cdata)
        return known[1] if known else Copier(self.copy.device)(tensor)

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        tensors = [x for x in tree_leaves((args, kwargs)) if isinstance(x, torch.Tensor)]
        with honouring_lazy_views():
            if not any(tensor._cdata in self.twins for tensor in tensors):
                return function(*args, **kwargs)
            mine = self.copy(tree_map_only(torch.Tensor, self.twin, (args, kwargs)))
            theirs = function(*args, **kwargs)
        name = name_of(function)
        self.draws |= "random" in OVERLOADS[name].tags
        results = operator(name)(*mine[0], **mine[1])
        for their, own in zip(leaves(theirs), leaves(results), strict=False):
            if isinstance(their, torch.Tensor) and isinstance(own, tenon.Tensor):
                self.twins[their._cdata] = (their, own)
        return theirs


def assert_same(actual, expected, like, what):
    """None stands for zeros. Where PyTorch gives NaN or an infinity, any value will do."""
    zeros = torch.zeros_like(like, device="cpu")
    actual = zeros if actual is None else to_torch(actual.resolve_conj())
    expected = zeros if expected is None else expected.detach().cpu()
    assert actual.shape == expected.shape and actual.dtype == expected.dtype, what
    is_defined = expected.isfinite()
    scale = expected[is_defined].abs().max().item() if is_defined.any() else 0
    torch.testing.assert_close(
        actual[is_defined],
        expected[is_defined],
        rtol=1e-6,
        atol=1e-7 * max(scale, 1),
        msg=lambda text: f"{what}: {text}",
    )


class Differentiation:
    """Holds `function(*arguments)` in both libraries. It differentiates by each tensor among the
    arguments that requires a gradient."""

    def __init__(self, function, arguments, device):
        def wanted(value):
            return isinstance(value, torch.Tensor) and value.requires_grad

        def tensors_of(values):
            found = {id(x): x for x in tree_leaves(values) if isinstance(x, torch.Tensor)}
            return list(found.values())

        def as_leaf(tensor):
            """A few samples have float32 tensors, or views without a history."""
            if not tensor.requires_grad:
                return tensor
            wide = tensor.detach().to(torch.promote_types(tensor.dtype, torch.float64))
            return own_leaves.setdefault(id(tensor), wide.requires_grad_())

        def detached(tensor):
            return copies.setdefault(id(tensor), copy.deepcopy(tensor.detach()))

        copies, own_leaves = {}, {}
        arguments = tree_map_only(torch.Tensor, as_leaf, arguments)
        plain = tree_map_only(torch.Tensor, detached, arguments)
        self.inputs = list(filter(wanted, tensors_of(arguments)))
        self.mirror = Mirror([copies[id(tensor)] for tensor in self.inputs], device)
        self.own_inputs = [twin for _, twin in self.mirror.twins.values()]
        try:
            outputs = leaves(function(*arguments))
        except RuntimeError as error:
            raise Incomparable from error
        with shadowed(self.mirror):
            mirrored = leaves(function(*plain))
        pairs = [
            (their, self.mirror.twin(own))
            for their, own in zip(outputs, mirrored, strict=True)
            if wanted(their) and is_inexact(their.dtype)
        ]
        if not pairs:
            raise Incomparable
        self.outputs, self.own_outputs = zip(*pairs, strict=True)
        if self.mirror.draws and not all(torch.allclose(a, to_torch(b)) for a, b in pairs):
            raise Incomparable

    def step(self, what, is_last):
        """Compares the gradients of a random sum of the outputs, which become the new outputs."""
        weights = [torch.randn_like(output, requires_grad=True) for output in self.outputs]
        own_weights = [self.mirror.copy(weight.detach()).requires_grad_() for weight in weights]
        options = {"create_graph": not is_last, "retain_graph": True, "allow_unused": True}
        try:
            expected = torch.autograd.grad(self.outputs, self.inputs, weights, **options)
        except RuntimeError as error:
            raise Incomparable from error
        used = [i for i, output in enumerate(self.own_outputs) if output.requires_grad]
        outputs, given = [self.own_outputs[i] for i in used], [own_weights[i] for i in used]
        # A recorded backward pass runs other code than a plain one, so both are compared.
        for records in sorted({False, not is_last}):
            options["create_graph"] = records
            actual = tenon.autograd.grad(outputs, self.own_inputs, given, **options)
            for index, results in enumerate(zip(actual, expected, self.inputs, strict=True)):
                assert_same(*results, f"{what} for input {index}")
        pairs = [
            (their, own if own is not None else self.mirror.copy(torch.zeros_like(their)))
            for their, own in zip(expected, actual, strict=True)
            if their is not None and their.requires_grad
        ]
        self.outputs, self.own_outputs = [a for a, _ in pairs], [b for _, b in pairs]
        self.inputs, self.own_inputs = self.inputs + weights, self.own_inputs + own_weights

    def compare(self, order):
        self.step("the gradient", is_last=order == 1)
        if order == 2 and self.outputs:
            self.step("the second derivative", is_last=True)

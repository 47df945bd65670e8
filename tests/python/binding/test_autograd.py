"""The Python module's side of autograd. The conformance tests check the gradients themselves."""

import pytest
import tenon
import torch
from exported import Function, export, load


def test_backward_accumulates_outside_no_grad(device):
    x = tenon.tensor([1.0, 2.0], device=device).requires_grad_()
    for _ in range(2):
        (x * x).sum().backward()
    assert x.grad.tolist() == [4, 8]
    with tenon.no_grad():
        x -= x.grad
        assert not (x * x).requires_grad
    x.grad = None
    (x * 3)[1].backward()
    assert x.is_leaf and x.tolist() == [-3, -6] and x.grad.tolist() == [0, 3]


def test_a_programs_result_has_no_gradient(device, tmp_path):
    program = load(export(tmp_path, Function(lambda self, x: x.sin()), (torch.ones(2),)), device)
    x = tenon.ones(2, device=device).requires_grad_()
    with pytest.raises(tenon.Error, match="has no gradient"):
        (program(x)[0] + x).sum().backward()
    assert not program(x.detach())[0].requires_grad

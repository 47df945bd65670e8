"""Memory that is shared behaves as in eager PyTorch, or the call is refused."""

import copy

import pytest
import tenon
import torch
from bridge import Copier, to_torch
from exported import Function, assert_agrees, both_forms, export, in_pytorch, in_tenon, load
from torch import nn


@both_forms
def test_buffers_are_updated_all_at_once(decomposed, device, tmp_path):
    def body(self, x):
        y = x + 10 * self.a + 100 * self.b
        self.b.copy_(self.a)
        self.a.copy_(x)
        return y, self.b

    module = Function(body, a=torch.zeros(1), b=torch.zeros(1))
    program = load(export(tmp_path, module, (torch.ones(1),), decomposed=decomposed), device)
    results = [in_tenon(program, (torch.tensor([x]),)) for x in (1.0, 2.0, 3.0)]
    assert [[float(value) for value in call] for call in results] == [[1, 0], [12, 1], [123, 2]]


@both_forms
def test_an_input_and_a_buffer_swap(decomposed, device, tmp_path):
    def body(self, x):
        old = self.a.clone()
        self.a.copy_(x)
        x.copy_(old)
        return old

    module = Function(body, a=torch.zeros(2))
    program = load(export(tmp_path, module, (torch.ones(2),), decomposed=decomposed), device)
    for call in range(4):
        x = torch.full([2], call + 1.0)
        assert in_tenon(program, (x,))[0].tolist() == x.tolist() == [call] * 2


@pytest.fixture
def sum_and_first(device, tmp_path):
    module = Function(lambda self, a, b: (a + b, a))
    return load(export(tmp_path, module, (torch.ones(2), torch.zeros(2))), device)


def test_running_into_the_inputs(sum_and_first, device):
    for _ in range(3):
        a, b = Copier(device)([torch.tensor([1.0, 2]), torch.tensor([10.0, 20])])
        sum_and_first.run_into([a, b], [a, b])
        assert [to_torch(a).tolist(), to_torch(b).tolist()] == [[11, 22], [1, 2]]


def test_outputs_may_interleave_but_not_overlap(sum_and_first):
    a, both = torch.ones(2), torch.zeros(4)
    sum_and_first.run_into([a, a], [both[::2], both[1::2]])
    assert both.tolist() == [2, 1, 2, 1]
    with pytest.raises(tenon.Error, match="outputs 0 and 1 to share no memory"):
        sum_and_first.run_into([a, a], [both[:2], both[1:3]])


def writes_between_reads(self, a, b):
    before, kept = b * 2, b.clone()
    a.add_(1)
    return before + b, kept + 0


SHARING = {
    "same": lambda whole: (whole[:4], whole[:4]),
    "overlapping": lambda whole: (whole[2:6], whole[:4]),
    "strided": lambda whole: (whole[::2], whole[:4]),
    "expanded": lambda whole: (whole[:4], whole[1].expand(4)),
    "interleaved": lambda whole: (whole[::2], whole[1::2]),
}


@both_forms
@pytest.mark.parametrize("name", SHARING)
def test_inputs_that_share_written_memory(name, decomposed, device, tmp_path):
    module = Function(writes_between_reads)
    path = export(tmp_path, module, (torch.ones(4), torch.ones(4)), decomposed=decomposed)
    for dtype in (None, tenon.bfloat16):
        program, ours, theirs = (
            load(path, device, dtype=dtype),
            torch.arange(8.0),
            torch.arange(8.0),
        )
        if decomposed and name != "interleaved":
            with pytest.raises(tenon.Error, match=r"share memory.*run_decompositions"):
                program(*SHARING[name](ours))
            assert ours.equal(theirs)
            continue
        for _ in range(3):
            actual = in_tenon(program, SHARING[name](ours))
            expected = in_pytorch(module, SHARING[name](theirs))
            assert [part.tolist() for part in actual] == [part.tolist() for part in expected]
            assert ours.equal(theirs)


def test_buffers_that_share_memory(device, tmp_path):
    whole = torch.zeros(4)
    module = Function(lambda self, x: (self.a.add_(x), self.b * 2)[1], a=whole[:3], b=whole[1:])
    program = load(export(tmp_path, copy.deepcopy(module), (torch.ones(3),)), device)
    assert_agrees(program, module, (torch.ones(3),))
    program.reset()
    assert in_tenon(program, (torch.ones(3),))[0].tolist() == [2, 2, 0]


def first_four(t):
    return t.as_strided((4,), (1,)).clone()


def in_a_branch(t):
    return torch.cond(t.sum() > 0, first_four, lambda u: -first_four(u), (t,))


@both_forms
@pytest.mark.parametrize("read", [first_four, in_a_branch])
def test_strides_after_a_convolution(read, decomposed, device, tmp_path):
    conv = nn.Conv2d(2, 2, 1, bias=False)
    nn.init.dirac_(conv.weight)
    module, x = (
        Function(lambda self, x: read(self.conv(x)), conv=conv),
        torch.arange(8.0).view(1, 2, 2, 2),
    )
    program = load(export(tmp_path, module, (x,), decomposed=decomposed), device)
    assert in_tenon(program, (x,))[0].tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("read", [first_four, in_a_branch])
def test_strides_after_projections(read, device, tmp_path):
    def body(self, x):
        return read(self.b(x).narrow(0, 0, 2)[:, 6:]), self.a(x).sin()

    module = Function(body, a=nn.Linear(8, 8), b=nn.Linear(8, 8))
    assert_agrees(
        load(export(tmp_path, module, (torch.randn(2, 8),)), device), module, (torch.randn(2, 8),)
    )


def test_a_branch_writes_its_operand(device, tmp_path):
    def body(self, x):
        y = x + 1
        before = y * 2
        z = torch.cond(x.sum() > 0, lambda t: t.add_(1) * 2, lambda t: t * 3, (y,))
        return before + y, z

    try:
        with torch.no_grad():
            path = export(tmp_path, Function(body), (torch.ones(3),))
    except Exception:
        pytest.skip("this release of PyTorch does not export such a branch")
    results = in_tenon(load(path, device), (torch.ones(3),))
    assert [part.tolist() for part in results] == [[7] * 3, [6] * 3]


@both_forms
def test_the_strides_of_an_input_with_gaps(decomposed, device, tmp_path):
    module, x = Function(lambda self, x: first_four(x)), torch.arange(12.0).view(3, 4)[:, :2]
    program = load(export(tmp_path, module, (x,), decomposed=decomposed), device)
    for _ in range(3):
        assert in_tenon(program, (x,))[0].tolist() == [0, 1, 2, 3]
    with pytest.raises(tenon.Error, match=r"strides \[4, 1\] of the example"):
        program(x.contiguous())


def writes_if_contiguous(self, x):
    y = x + 1
    y.reshape(-1).zero_()
    return y


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (lambda self, x: first_four(x), "read by as_strided"),
        (lambda self, x: first_four(x * 2), "read by as_strided"),
        (writes_if_contiguous, "passes through reshape"),
    ],
)
def test_other_strides_that_would_change_the_result(body, message, device, tmp_path):
    module, x = Function(body), torch.arange(9.0).view(3, 3)
    program = load(export(tmp_path, module, (x,)), device)
    assert_agrees(program, module, (x,))
    with pytest.raises(tenon.Error, match=f"not laid out in memory as they were.*{message}"):
        program(x.t())


def test_a_view_in_place(device, tmp_path):
    def body(self, x):
        y = x * 2
        row = y[0]
        y.t_().unsqueeze_(0).add_(1)
        return y, row

    module = Function(body)
    assert_agrees(
        load(export(tmp_path, module, (torch.ones(2, 3),)), device), module, (torch.randn(2, 3),)
    )


def test_a_failed_call_changes_no_buffer(device, tmp_path):
    module = Function(lambda self, x: self.total.add_(1) + x.mul_(2), total=torch.zeros(2))
    program = load(export(tmp_path, module, (torch.ones(2),)), device)
    with pytest.raises(tenon.Error, match="its own memory"):
        program(torch.ones(1).expand(2))
    assert in_tenon(program, (torch.ones(2),))[0].tolist() == [3, 3]

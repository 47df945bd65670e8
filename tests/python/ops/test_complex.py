"""Complex numbers at the edges of their range, and conjugated views, which OpInfo never passes."""

import itertools
import math

import pytest
import tenon
import torch
from bridge import Copier, leaves, to_torch, torch_operator
from runner import Runner
from torch import tensor

ops = tenon.ops


def numbers(*shape):
    return torch.randn(*shape, dtype=torch.complex64)


CALLS = {
    "clone": lambda a, b: (a,),
    "exp": lambda a, b: (a,),
    "angle": lambda a, b: (a,),
    "mul.Tensor": lambda a, b: (a, b),
    "eq.Tensor": lambda a, b: (a, b),
    "where.self": lambda a, b: (a.real > 0, a, b),
    "to.dtype": lambda a, b: (a, torch.complex128),
    "cat": lambda a, b: ([a, b], 1),
    "flip": lambda a, b: (a, [0]),
    "tril": lambda a, b: (a,),
    "index_select": lambda a, b: (a, 1, tensor([4, 0])),
    "index_add": lambda a, b: (a, 0, tensor([4, 0]), b[:2]),
    "masked_select": lambda a, b: (a, a.real > 0),
    "reflection_pad1d": lambda a, b: (a, [2, 1]),
    "sum.dim_IntList": lambda a, b: (a, [0]),
    "prod": lambda a, b: (a,),
    "cumsum": lambda a, b: (a, 1),
    "mm": lambda a, b: (a, b),
    "mv": lambda a, b: (a, b[0]),
    "vdot": lambda a, b: (a[0], b[0]),
    "addmm": lambda a, b: (b, a, b.T),
    "matmul": lambda a, b: (a[:1], b),
    "conv1d": lambda a, b: (a[None], b[:, :, None]),
    "fft_fft2": lambda a, b: (a,),
    "linalg_solve": lambda a, b: (a, b),
    "linalg_qr": lambda a, b: (a,),
}


@pytest.mark.parametrize("name", CALLS)
def test_conjugated_arguments(device, name):
    for sides in itertools.product([torch.clone, torch.conj], repeat=2):
        args = CALLS[name](*(side(numbers(6, 6)) for side in sides))
        expected = leaves(torch_operator(name)(*args))
        torch.testing.assert_close(
            leaves(Runner(device)(name, *args)), expected, atol=1e-4, rtol=1e-4
        )


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("copy_", lambda b: (b,)),
        ("fill_.Scalar", lambda b: (1 + 2j,)),
        ("mul_.Tensor", lambda b: (b,)),
        ("addmm_", lambda b: (b, b)),
        ("index_put_", lambda b: ([tensor([2, 2])], b[:2], True)),
        ("cumsum_", lambda b: (0,)),
    ],
)
def test_writing_through_a_conjugated_view(device, name, arguments):
    base, args = numbers(6, 6), arguments(numbers(6, 6))
    ours = Copier(device)(base)
    packet, _, overload = name.partition(".")
    write = getattr(getattr(ops, packet), overload or "default")
    write(ops.conj.default(ours), *Copier(device)(args))
    expected = torch_operator(name)(base.conj().resolve_conj(), *args).conj()
    torch.testing.assert_close(to_torch(ours), expected.resolve_conj())


@pytest.mark.parametrize("kind", [torch.complex64, torch.complex128], ids=str)
@pytest.mark.parametrize("length", [16, 37, 20011])
def test_products_and_conjugates_of_long_lines(device, kind, length):
    def view(x, conjugated):
        return ops.conj.default(Copier(device)(x)) if conjugated else Copier(device)(x)

    a, b = numbers(3, length).to(kind), numbers(length).to(kind)
    for left, right, out in itertools.product([False, True], repeat=3):
        x, y = a.conj() if left else a, b.conj() if right else b
        for write, expected in [
            (lambda to, x, y: ops.mul.out(x, y, out=to), x * y),
            (lambda to, x, y: ops.mul_.Tensor(ops.copy_.default(to, x), y), x * y),
            (lambda to, x, y: ops.copy_.default(to, y), y.expand_as(x)),
        ]:
            result = write(view(torch.zeros_like(a), out), view(a, left), view(b, right))
            torch.testing.assert_close(to_torch(ops.clone.default(result)), expected)


def test_views_share_memory(device):
    pairs = Copier(device)(torch.zeros(3, 2))
    z = ops.view_as_complex.default(pairs)
    ops.fill_.Scalar(ops.real.default(z), 1)
    ops.fill_.Scalar(ops.imag.default(z), 2)
    assert to_torch(pairs).tolist() == [[1, 2]] * 3
    assert ops.item.default(ops.select.int(ops.conj.default(z), 0, 1)) == 1 - 2j
    with pytest.raises(tenon.Error, match="resolve_conj"):
        ops.view_as_real.default(ops.conj.default(z))
    with pytest.raises(tenon.Error, match="read-only"):
        ops.zero_.default(ops.imag.default(ops.conj.default(z)))


@pytest.mark.parametrize(
    "name", ["abs", "sgn", "sqrt", "log", "log1p", "reciprocal", "asin", "acosh", "atanh", "tanh"]
)
def test_no_overflow_or_cancellation_on_the_way(device, name):
    parts = [-1e30, -3, -1e-4, 1e-25, 0.5, 1e10]
    z = tensor([complex(x, y) for x in parts for y in parts])
    exact = torch_operator(name)(z.cdouble())
    assert ((Runner(device)(name, z) - exact).abs() <= 2e-6 * exact.abs()).all()


def test_the_sign_of_zero_picks_the_side_of_a_branch_cut(device):
    run, z = Runner(device), torch.complex(tensor([-4.0, -4.0]), tensor([0.0, -0.0]))
    assert run("sqrt", z).tolist() == [2j, -2j]
    assert run("log", z).imag.tolist() == pytest.approx([math.pi, -math.pi])


def test_what_needs_an_order_is_refused(device):
    for name in "max", "sort", "relu", "floor":
        with pytest.raises(tenon.Error, match="got complex64"):
            Runner(device)(name, numbers(3))

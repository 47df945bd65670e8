"""Arrays that cross between Tenon and other libraries, and tensors as Python's numbers."""

import ctypes
import gc
import re
import weakref

import numpy
import PIL.Image
import pytest
import tenon
import torch
from bridge import DTYPES, operator, to_torch
from exported import Function, export, load
from tenon import ops


def read_only(array):
    array.flags.writeable = False
    return array


class Producer:
    """Exports an array through `export(array, **keywords)`."""

    def __init__(self, array, export):
        self.__dlpack_device__ = array.__dlpack_device__
        self.__dlpack__ = lambda **keywords: export(array, **keywords)


def unversioned(array):
    return Producer(array, lambda array, stream=None: array.__dlpack__(stream=stream))


def versioned_header(capsule):
    """Returns the capsule's first four words: its version, context, deleter and flags."""
    pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    return (ctypes.c_uint64 * 4).from_address(pointer_of(capsule, b"dltensor_versioned"))


def test_results_are_writable_in_numpy_and_are_accepted_back():
    result = ops.zeros.default([3])
    for value, convert in enumerate([numpy.from_dlpack, numpy.asarray], 1):
        array = convert(result)
        array[0] = value
        ops.add_.Tensor(tenon.from_dlpack(array), 10)
        assert to_torch(result).tolist() == [value + 10, 10 * value, 10 * value]


def test_unversioned_peers_share_memory_both_ways():
    theirs = torch.zeros(2)
    ours = ops.fill_.Scalar(tenon.from_dlpack(unversioned(theirs)), 3)
    assert theirs.tolist() == [3, 3]
    for keywords in {}, {"max_version": (0, 8)}:
        capsule = ours.__dlpack__(**keywords)
        assert '"dltensor"' in repr(capsule)
        assert torch.from_dlpack(capsule).data_ptr() == theirs.data_ptr()


def test_a_capsule_has_the_version_and_the_flags():
    writable, constant = ops.ones.default([2]), tenon.from_dlpack(read_only(numpy.ones(2)))
    for tensor, copy, flags in (writable, None, 0), (constant, None, 1), (constant, True, 2):
        capsule = tensor.__dlpack__(max_version=(2, 3), copy=copy)
        assert versioned_header(capsule)[::3] == [1, flags]


def test_a_capsule_that_is_refused_or_never_used_frees_its_array():
    def from_the_future(array, **keywords):
        capsule = array.__dlpack__(**keywords)
        versioned_header(capsule)[0] = 2
        return capsule

    array = numpy.ones(2)
    alive = weakref.ref(array)
    with pytest.raises(tenon.Error, match="expected DLPack 1, got version 2"):
        tenon.from_dlpack(Producer(array, from_the_future))
    for version in None, (1, 0):
        tenon.from_dlpack(array).__dlpack__(max_version=version)
    del array
    gc.collect()
    assert alive() is None


def test_a_capsule_is_consumed_once():
    array = numpy.ones(2)
    capsule = array.__dlpack__()
    producer = Producer(array, lambda array, **keywords: capsule)
    tenon.from_dlpack(producer)
    with pytest.raises(tenon.Error, match="not yet used"):
        tenon.from_dlpack(producer)


def test_an_export_keeps_its_shape_when_the_tensor_changes_its_own():
    tensor = ops.zeros.default([2, 3])
    capsule = tensor.__dlpack__()
    ops.t_.default(tensor)
    assert torch.from_dlpack(capsule).shape == (2, 3)


@pytest.mark.parametrize(
    "array",
    [
        numpy.frombuffer(bytes(range(6)), numpy.uint8),
        numpy.asarray(PIL.Image.new("RGB", (2, 3), (1, 2, 3))),
        numpy.broadcast_to(numpy.arange(3.0), (2, 3)),
        numpy.lib.stride_tricks.sliding_window_view(numpy.arange(5), 3),
    ],
    ids=["bytes", "image", "broadcast", "windows"],
)
def test_read_only_arrays_are_read_and_stay_read_only(array):
    tensor = tenon.from_dlpack(array)
    assert numpy.array_equal(ops.add.Tensor(tensor, 1), array + 1)
    for view in ops.unsqueeze.default(tensor, 0), tenon.from_dlpack(tensor):
        assert view.is_read_only() and not numpy.asarray(view).flags.writeable
        assert numpy.shares_memory(numpy.from_dlpack(view), array)
    assert numpy.from_dlpack(tensor, copy=True).flags.writeable
    assert numpy.asarray(ops.clone.default(tensor)).flags.writeable
    with pytest.raises(BufferError, match="read-only"):
        tensor.__dlpack__()


def simple_arguments(schema, dtype, targets):
    """Returns plain values for a schema's required arguments.

    `targets(array)` makes the tensor for each argument that the operator writes.
    """
    simple = {"Scalar": 2, "int": 1, "SymInt": 1, "float": 0.5, "bool": True}
    arguments = {}
    for kind, name in re.findall(r"([^ ,*]+) (\w+)(?:,|$)", schema[schema.index("(") + 1 :]):
        if "index" in name or name == "indices":
            index = tenon.from_dlpack(numpy.array([1, 0]))
            arguments[name] = [index] if kind.endswith("]") else index
        elif kind.startswith("Tensor"):
            array = (numpy.random.default_rng(len(arguments)).random((2, 2)) * 9).astype(dtype)
            arguments[name] = targets(array) if "!" in kind else tenon.from_dlpack(array)
        else:
            arguments[name] = simple.get(kind)
    return arguments


def test_no_operator_writes_read_only_memory():
    refused = set()
    for name, schema in tenon.schemas().items():
        for dtype in ("float32", "int64") if "!" in schema and "::" not in name else ():
            watched = []

            def watch(array, watched=watched):
                watched.append((array, array.copy()))
                return tenon.from_dlpack(read_only(array))

            try:
                operator(name)(**simple_arguments(schema.split(") ->")[0], dtype, watch))
            except tenon.Error as error:
                if "read-only" in str(error):
                    refused.add(name)
            assert all(numpy.array_equal(*pair) for pair in watched), name
    by_hand = "copy_ fill_.Scalar zero_ uniform_ random_ index_put_ embedding_renorm_ dropout_"
    assert refused >= {"add_.Tensor", "add.out", "mm.out", "sort.values", *by_hand.split()}
    assert len(refused) > 300


def test_running_statistics_are_not_written_if_they_are_read_only():
    statistics = tenon.from_dlpack(read_only(numpy.ones(2, numpy.float32)))
    arguments = ops.randn.default([4, 2]), None, None, statistics, statistics
    ops.native_batch_norm.default(*arguments, False, 0.1, 1e-5)
    with pytest.raises(tenon.Error, match="running_mean to be writable"):
        ops.native_batch_norm.default(*arguments, True, 0.1, 1e-5)


def test_a_program_reads_read_only_inputs_and_refuses_such_outputs(device, tmp_path):
    module = Function(lambda self, x: (x + 1, x * 2))
    program = load(export(tmp_path, module, (torch.ones(3),)), device)
    x = read_only(numpy.arange(3, dtype=numpy.float32))
    for _ in range(3):
        assert [numpy.asarray(y).tolist() for y in program(x)] == [[1, 2, 3], [0, 2, 4]]
    first = numpy.zeros(3, numpy.float32)
    with pytest.raises(tenon.Error, match="output 1 to be writable"):
        program.run_into([x], [first, x])
    assert (first.tolist(), x.tolist()) == ([0, 0, 0], [0, 1, 2])


@pytest.mark.parametrize("decomposed", [False, True])
def test_a_program_does_not_update_a_read_only_input(device, decomposed, tmp_path):
    module = Function(lambda self, x: x.add_(1) * 2)
    program = load(export(tmp_path, module, (torch.ones(3),), decomposed=decomposed), device)
    x = numpy.zeros(3, numpy.float32)
    for calls in range(3):  # On a GPU the later calls replay a graph.
        with pytest.raises(tenon.Error, match="read-only"):
            program(read_only(x.view()))
        assert x.tolist() == [calls] * 3
        program(x)


@pytest.mark.parametrize(
    "array",
    [
        numpy.array(2.5),
        numpy.ones((0, 3))[:, ::-1],
        numpy.arange(3.0).reshape(1, 3)[::-1],
        numpy.arange(24).reshape(2, 3, 4)[:, 1:, ::2].T,
        numpy.asfortranarray(numpy.arange(6, dtype=numpy.float16).reshape(2, 3)),
        numpy.array([(1, 2), (3, 4)], "i4,i4")["f1"],
        numpy.array([True, False]),
    ],
    ids=["0-d", "empty", "one reversed row", "sliced", "fortran", "field", "bool"],
)
def test_odd_arrays_keep_their_values(array):
    copy = numpy.asarray(ops.clone.default(tenon.from_dlpack(array)))
    assert copy.dtype == array.dtype and numpy.array_equal(copy, array)


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (numpy.ones((2, 3))[:, ::-1], r"not negative, got -1 at dim 1; pass a copy"),
        (numpy.frombuffer(bytes(9), numpy.float32, offset=1), "aligned"),
        (numpy.zeros(2, "i1,i4")["f1"], "multiple of itemsize"),
        (numpy.ones(2, ">f4"), "byte order"),
    ],
)
def test_an_array_that_cannot_be_shared_is_refused(array, message):
    with pytest.raises((tenon.Error, BufferError), match=message):
        tenon.from_dlpack(array)


@pytest.mark.parametrize("kind", DTYPES, ids=str)
def test_asarray_has_the_values(device, kind):
    expected = torch.arange(6).view(2, 3).to(kind).t()
    tensor = ops._to_copy.default(tenon.from_dlpack(expected), device=device)
    numpy.testing.assert_array_equal(numpy.asarray(tensor, float), expected.double(), strict=True)
    if kind in (torch.bfloat16, torch.float8_e4m3fn, torch.float8_e5m2):
        with pytest.raises(TypeError, match=f"NumPy has no {DTYPES[kind].name}"):
            numpy.asarray(tensor)
    else:
        numpy.testing.assert_array_equal(numpy.asarray(tensor), expected.numpy(), strict=True)


def test_copies_are_made_as_the_consumer_asks(device):
    tensor = ops.ones.default([2], device=device)
    numpy.array(tensor)[0] = 5
    numpy.from_dlpack(tensor, device="cpu", copy=True)[1] = 5
    assert numpy.from_dlpack(tensor, device="cpu").tolist() == [1, 1]
    if device == "cpu":
        numpy.asarray(tensor, copy=False)[0] = 5
        assert to_torch(tensor).tolist() == [5, 1]
    else:
        with pytest.raises(ValueError, match="without a copy"):
            numpy.asarray(tensor, copy=False)
        with pytest.raises(BufferError, match="another device"):
            numpy.from_dlpack(tensor, device="cpu", copy=False)


@pytest.mark.parametrize("convert", [bool, int, float, len])
def test_python_conversions_are_those_of_pytorch(device, convert):
    values = 0.0, -2.75, float("nan"), float("inf"), True, 2**62 + 1, [[0]], [1, 2], [], [[], []]
    for theirs in map(torch.tensor, values):
        ours = ops._to_copy.default(tenon.from_dlpack(theirs), device=device)
        try:
            expected = convert(theirs)
        except (RuntimeError, ValueError, OverflowError, TypeError) as error:
            with pytest.raises(type(error)):
                convert(ours)
        else:
            assert repr(convert(ours)) == repr(expected)

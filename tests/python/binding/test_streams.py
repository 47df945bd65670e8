"""GPU memory that is shared with libraries on other streams and devices.

Each test makes one stream slow, so that a missing wait gives a wrong value. It repeats its steps,
since compiling and planning in the first rounds hide a race.
"""

import gc
import os
from concurrent.futures import ThreadPoolExecutor

import numpy
import pytest
import tenon
import torch
from exported import Function, export, load
from tenon import ops

pytestmark = pytest.mark.gpu

SIZE = 1 << 20
ROUNDS = range(1, 6)
CYCLES = 200_000_000  # This takes about 0.1 s.


class PyTorch:
    from_dlpack = staticmethod(torch.from_dlpack)

    def __init__(self):
        self.stream = torch.cuda.Stream()

    def side_stream(self):
        return torch.cuda.stream(self.stream)

    def full(self, value):
        return torch.full([SIZE], float(value), device="cuda")

    def delay(self):
        torch.cuda._sleep(CYCLES)


class CuPy:
    def __init__(self):
        self.cupy = pytest.importorskip("cupy")
        self.from_dlpack = self.cupy.from_dlpack
        self.stream = self.cupy.cuda.Stream(non_blocking=True)
        loop = f"for (long long start = clock64(); clock64() - start < {CYCLES};) {{}}"
        self.spin = self.cupy.RawKernel(f'extern "C" __global__ void spin() {{ {loop} }}', "spin")

    def side_stream(self):
        return self.stream

    def full(self, value):
        return self.cupy.full(SIZE, value, "float32")

    def delay(self):
        self.spin((1,), (1,), ())


@pytest.fixture(params=[PyTorch, CuPy])
def library(request):
    yield request.param()
    torch.cuda.synchronize()


def delay_tenon():
    """Makes the default stream, which Tenon works on, slow."""
    with torch.cuda.stream(torch.cuda.default_stream()):
        torch.cuda._sleep(CYCLES)


def program_of(body, folder, device="cuda"):
    return load(export(folder, Function(body), (torch.ones(SIZE),)), device)


@pytest.fixture
def double(tmp_path):
    return program_of(lambda self, x: x * 2, tmp_path)


def is_all(array, value):
    """Whether every element is `value`. Another library reads its array on its current stream."""
    return bool(
        ((numpy.asarray(array) if isinstance(array, tenon.Tensor) else array) == value).all()
    )


def test_a_temporary_input_is_not_reused_while_tenon_reads_it(library, double):
    for value in ROUNDS:
        delay_tenon()
        with library.side_stream():
            [result] = double(library.full(value))
            library.full(-1)
        assert is_all(result, 2 * value)


def test_an_input_may_be_overwritten_right_after_the_call(library, double):
    with library.side_stream():
        x = library.full(0)
        for value in ROUNDS:
            x[...] = value
            delay_tenon()
            [result] = double(**{double.inputs[0].name: x})
            x[...] = -1
            assert is_all(result, 2 * value)


def test_a_programs_writes_come_before_the_callers_reads(library, double, tmp_path):
    increment = program_of(lambda self, x: x.add_(1).sum(), tmp_path)
    with library.side_stream():
        x, out = library.full(0), library.full(0)
        for value in ROUNDS:
            delay_tenon()
            increment(x)
            assert is_all(x, value)
            delay_tenon()
            double.run_into([x], [out])
            assert is_all(out, 2 * value)


@pytest.mark.parametrize("owner", ["library", "tenon"])
def test_operators_and_the_caller_take_turns_on_shared_memory(library, owner):
    with library.side_stream():
        if owner == "library":
            theirs = library.full(0)
            ours = tenon.from_dlpack(theirs)
        else:
            ours = ops.zeros.default([SIZE], device="cuda")
            theirs = library.from_dlpack(ours)
        for value in ROUNDS:
            library.delay()
            theirs[...] = value
            copy = ops.cat.default([ours])
            delay_tenon()
            ops.add_.Tensor(ours, 10)
            assert is_all(theirs, value + 10)
            delay_tenon()
            ops.neg.out(copy, out=ours)
            assert is_all(theirs, -value)


def test_an_import_that_outlives_its_stream_scope_is_not_reused_early(library):
    for value in ROUNDS:
        with library.side_stream():
            ours = tenon.from_dlpack(library.full(value))
        delay_tenon()
        result = ops.mul.Tensor(ours, 2)
        del ours
        with library.side_stream():
            library.full(-1)
        assert is_all(result, 2 * value)


def test_an_export_is_not_reused_while_the_consumer_reads_it(library):
    for value in ROUNDS:
        with library.side_stream():
            theirs = library.from_dlpack(ops.full.default([SIZE], float(value), device="cuda"))
            library.delay()
            copy = theirs + 0
        del theirs
        ops.full.default([SIZE], -1.0, device="cuda")
        with library.side_stream():
            assert is_all(copy, value)


def test_an_export_outlives_the_consumers_stream():
    for value in ROUNDS:
        library = CuPy()
        with library.side_stream():
            theirs = library.from_dlpack(ops.full.default([SIZE], float(value), device="cuda"))
            library.delay()
            copy = theirs + 0
        library.stream = None
        del theirs
        gc.collect()
        ops.full.default([SIZE], -1.0, device="cuda")
        tenon.cuda_synchronize()
        assert is_all(copy, value)


def test_the_host_does_not_wait_for_a_library_whose_stream_is_known(library, double):
    tenon.cuda_empty_cache()  # This frees earlier exports, for which the allocator might wait.

    def runs_ahead():
        x = library.full(1)
        for _ in ROUNDS:
            torch.cuda.synchronize()
            delay_tenon()
            library.from_dlpack(ops.neg.default(double(x)[0]))
        return not torch.cuda.default_stream().query()

    assert runs_ahead()
    with library.side_stream():
        assert runs_ahead()


def test_jax_arrays_cross_both_ways(double):
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    jax = pytest.importorskip("jax")
    if jax.default_backend() != "gpu":
        pytest.skip("JAX has no GPU")
    for value in ROUNDS:
        delay_tenon()
        [result] = double(jax.numpy.full(SIZE, float(value), "float32"))
        assert torch.cuda.default_stream().query()  # JAX's stream is unknown, so the host waits.
        jax.numpy.full(SIZE, -1.0, "float32").block_until_ready()
        assert is_all(jax.dlpack.from_dlpack(result), 2 * value)


def test_a_call_does_not_spoil_a_capture_of_pytorchs():
    x = torch.zeros(1, device="cuda")
    ours = tenon.from_dlpack(x)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        x.add_(1)
        with pytest.raises(tenon.Error, match="capturing a graph"):
            ops.neg.default(ours)
    graph.replay()
    assert float(ours) == 1


def test_a_bad_index_reaches_only_the_thread_that_passed_it(tmp_path):
    module = Function(lambda self, index: self.table(index), table=torch.nn.Embedding(4, 2))
    program = load(export(tmp_path, module, (torch.tensor([0]),)), "cuda")
    good, bad = (torch.tensor([index], device="cuda") for index in (1, 9))
    for _ in ROUNDS:
        [result] = program(bad)
        with ThreadPoolExecutor(1) as pool:
            row = pool.submit(lambda: numpy.asarray(program(good)[0])).result()
        assert row.tolist() == module.table.weight[1:2].tolist()
        with pytest.raises(tenon.Error, match="failed on the GPU"):
            numpy.asarray(result)


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="it needs two GPUs")
def test_arrays_come_from_a_gpu_that_is_not_current(tmp_path):
    program = program_of(lambda self, x: x * 2, tmp_path, "cuda:1")
    for value in ROUNDS:
        x = torch.full([SIZE], float(value), device="cuda:1")
        result = torch.from_dlpack(program(x)[0])
        assert result.device == x.device and is_all(result, 2 * value)
        assert torch.cuda.current_device() == 0

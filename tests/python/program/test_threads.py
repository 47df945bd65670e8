"""One caller never stalls or spoils another."""

import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import tenon
import torch
from exported import Function, export, in_tenon, load
from torch.export import Dim

pytestmark = pytest.mark.filterwarnings("ignore:.*fork")

QUICK, SLOW = torch.ones(2), torch.ones(1500)


def slow_to_plan(self, x):
    """The sizes alone decide the table, so a plan folds it. That takes long for a long input."""
    table = torch.arange(x.shape[0] * x.shape[0]).sin().view(x.shape[0], -1)
    for _ in range(40):
        table = (table * 1.5).sin()
    return x + table[0]


@pytest.fixture
def program(tmp_path):
    threads = tenon.get_num_threads()
    tenon.set_num_threads(1)
    loaded = load(export(tmp_path, Function(slow_to_plan), (torch.ones(4),), ({0: Dim.AUTO},)))
    loaded(QUICK)
    yield loaded
    tenon.set_num_threads(threads)


def test_cached_calls_go_on_while_another_thread_plans(program):
    with ThreadPoolExecutor(1) as pool:
        began = last = time.perf_counter()
        planning, longest, calls = pool.submit(program, SLOW), 0, 0
        while not planning.done():
            program(QUICK)
            now = time.perf_counter()
            longest, last, calls = max(longest, now - last), now, calls + 1
    # A busy machine may take the core away for a while, but not for most of the planning.
    assert calls > 100 and longest < (last - began) / 3


def test_threads_that_need_one_plan_share_it(program):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: in_tenon(program, (SLOW[:500],))[0], range(4)))
    assert all(result.equal(results[0]) for result in results)


def succeeds_in_a_child(work):
    child = os.fork()
    if child == 0:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(60)
        try:
            os._exit(0 if work() else 1)
        finally:
            os._exit(2)
    return os.waitpid(child, 0)[1] == 0


def test_a_child_forked_while_a_thread_plans(program):
    with ThreadPoolExecutor(1) as pool:
        planning = pool.submit(program, SLOW)
        time.sleep(0.02)
        assert not planning.done()
        assert succeeds_in_a_child(
            lambda: [program(x)[0].shape for x in (QUICK, SLOW)] == [(2,), (1500,)]
        )


def test_a_child_forked_while_a_thread_updates_buffers(tmp_path):
    def body(self, x):
        self.first += 1
        slow = (x @ x).sum()
        self.second += 1
        return self.first - self.second + slow

    module, x = Function(body, first=torch.zeros([]), second=torch.zeros([])), torch.zeros(300, 300)
    program, stop = load(export(tmp_path, module, (x,))), threading.Event()

    def keep_calling():
        while not stop.is_set():
            program(x)

    with ThreadPoolExecutor(1) as pool:
        pool.submit(keep_calling)
        try:
            for _ in range(5):
                time.sleep(0.01)
                assert succeeds_in_a_child(lambda: in_tenon(program, (x,))[0] == 0)
        finally:
            stop.set()

"""Workers and executors."""

import os
import subprocess
import sys
import threading
import time
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import numpy as np
import psutil
import pytest

from probeselect import solve
from probeselect.solvers import SOLVERS

BOX = [(-5, 5)] * 3


def closure(centre=1.5):
    return lambda x: float(((x - centre) ** 2).sum())


bowl = closure()


@pytest.fixture
def threads():
    with ThreadPoolExecutor(4) as pool:
        yield pool


@pytest.mark.parametrize("solver", [None, *SOLVERS])
def test_every_worker_is_busy_in_every_round(threads, solver):
    all_four = threading.Barrier(4, timeout=30)

    def f(x):
        all_four.wait()
        return bowl(x)

    assert solve(f, 120, BOX, seed=1, solver=solver, executor=threads).nfev == 120


def test_the_run_depends_on_neither_timing_nor_the_kind_of_worker(threads):
    def jittery(x):
        time.sleep(np.random.default_rng().random() / 500)
        return bowl(x)

    options = {"seed": 1, "workers": 2, "target": 1e-3}
    expected = solve(bowl, 200, BOX, executor=threads, **options).history.x
    assert np.array_equal(solve(jittery, 200, BOX, executor=threads, **options).history.x, expected)
    assert np.array_equal(solve(closure(), 200, BOX, **options).history.x, expected)
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        assert np.array_equal(
            solve(closure(), 200, BOX, executor=pool, **options).history.x, expected
        )


def test_batches_are_split_among_the_workers(threads):
    sizes = []

    def f(points):
        sizes.append(len(points))
        return [bowl(x) for x in points]

    result = solve(f, 28, BOX, solver="de", batch=True, executor=threads, noisy=False)
    assert sizes == [3] * 4 + [2] * 8
    assert result.history.fun.tolist() == [bowl(x) for x in result.history.x]


def test_a_dask_cluster_gives_the_same_run_and_hides_no_noise(threads, dask_client):
    result = solve(closure(), 20, BOX, seed=1, executor=dask_client)
    executor = dask_client.get_executor()
    noisy = solve(lambda x: np.random.default_rng().random(), 40, BOX, executor=executor, workers=4)
    assert np.array_equal(
        result.history.x, solve(bowl, 20, BOX, seed=1, executor=threads).history.x
    )
    assert noisy.noise > 0


def test_an_exception_lets_the_running_evaluations_finish(threads):
    all_four, values = threading.Barrier(4, timeout=30), []

    def f(x):
        if all_four.wait() == 0:
            raise KeyError("broken")
        time.sleep(0.02)
        values.append(bowl(x))
        return bowl(x)

    with pytest.raises(KeyError) as caught:
        solve(f, 4, BOX, executor=threads)
    assert sorted(caught.value.result.history.fun) == sorted(values)
    assert len(values) == 3


def test_a_worker_that_dies_loses_only_its_own_evaluation(tmp_path):
    def f(x):
        return os._exit(1) if x[0] == 1.25 else float(x @ x)

    options = {
        "x0": [1.25, 0, 0],
        "workers": 2,
        "solver": "cma",
        "checkpoint": tmp_path / "journal",
    }
    with pytest.raises(BrokenExecutor) as caught:
        solve(f, 12, BOX, **options)
    finished = caught.value.result.history.fun
    result = solve(f, 12, BOX, catch=BrokenExecutor, **options)
    assert (result.nfev, result.nfail) == (12, 1)
    assert "TerminatedWorkerError" in result.history.error[0]
    assert set() < set(finished) < set(result.history.fun)


def test_an_objective_that_cannot_travel_is_refused():
    lock = threading.Lock()
    with pytest.raises(ValueError, match="ThreadPoolExecutor"):
        solve(lambda x: lock.locked(), 10, BOX, workers=2)


SLEEPER = """
import os, time
from probeselect import solve
def f(x):
    os.write(1, b"%d\\n" % os.getpid())
    time.sleep(600)
try:
    solve(f, 10, [(0, 1)], workers=2, solver="pso")
except KeyboardInterrupt as error:
    print(error.result.message)
"""


@pytest.mark.parametrize("signal", [2, 9], ids=["interrupt", "kill"])
def test_workers_end_with_the_run(signal):
    # A shell's background job would otherwise ignore the interrupt.
    script = "import signal; signal.signal(2, signal.default_int_handler)" + SLEEPER
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        workers = [psutil.Process(int(parent.stdout.readline())) for _ in range(2)]
        parent.send_signal(signal)
        try:
            # The pipe closes only when every process that holds it has ended.
            output, _ = parent.communicate(timeout=60)
        finally:
            for worker in filter(psutil.Process.is_running, workers):
                worker.kill()
    assert (b"Nothing has been evaluated" in output) == (signal == 2)

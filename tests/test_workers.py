"""Copies of the objective, deaths, exceptions and clusters that grow."""

import copy
import json
import os
import random
import subprocess
import sys
import threading
import time
import weakref
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import active_children, get_context
from types import SimpleNamespace

import numpy as np
import pytest

from probeselect import solve
from probeselect.evaluation import borrowed, parallel, processes, shipping
from probeselect.evaluation.copies import ObjectiveCopy, pickled
from probeselect.evaluation.objective import read_objective

BOX = [(-5, 5)] * 3
FATAL = [1.25, 0, 0]
both_modes = pytest.mark.parametrize("asynchronous", [False, True], ids=["rounds", "asynchronous"])
MODULE_GENERATOR = np.random.default_rng(1)
# Forked processes, and the threads of a Dask cluster, see this module as it is here.
shared = SimpleNamespace(copies=weakref.WeakSet(), made=0)


def forked(size=2, **options):
    return ProcessPoolExecutor(size, get_context("fork"), **options)


@pytest.fixture
def pool():
    with forked() as pool:
        yield pool


@pytest.fixture(params=["pool", "dask_client"])
def executor(request):
    return request.getfixturevalue(request.param)


def journal(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def eventually(condition):
    for _ in range(3000):
        if condition():
            return True
        time.sleep(0.01)
    return False


def noisy_bowl():
    rng = np.random.default_rng(1)
    return lambda x: float(x @ x) + rng.normal()


@both_modes
def test_a_held_generator_gives_fresh_noise_on_an_executor(executor, asynchronous):
    result = solve(noisy_bowl(), 60, BOX, seed=1, executor=executor, asynchronous=asynchronous)
    draws = np.round(result.history.fun - (result.history.x**2).sum(axis=1), 9)
    # The first evaluation of each copy draws the same.
    assert len(set(draws)) >= 60 - 3
    assert 0.7 < draws.std() < 1.3
    assert result.noise > 0


def test_our_own_processes_draw_apart():
    result = solve(noisy_bowl(), 60, BOX, seed=1, workers=2)
    assert len(set(np.round(result.history.fun - (result.history.x**2).sum(axis=1), 9))) == 59
    assert 0.3 < result.noise < 3


def values_of_two_copies(f):
    data, copies = pickled(read_objective(f, False, ())), [ObjectiveCopy(), ObjectiveCopy()]
    return [copies[job % 2].replies(data, job, [np.zeros(1)])[0] for job in range(8)]


@pytest.mark.parametrize(
    ("source", "draw"),
    [
        (np.random.default_rng(1), lambda rng: rng.normal()),
        (np.random.Generator(np.random.Philox(1)), lambda rng: rng.random(dtype="f")),
        (np.random.default_rng(1), lambda rng: rng.spawn(1)[0].normal()),
        (np.random.default_rng(1).normal, lambda normal: normal()),
        (np.random.RandomState(1), lambda rng: rng.normal()),
        (np.random.RandomState(np.random.PCG64(1)), lambda rng: rng.normal()),
        (
            np.random.SeedSequence(1),
            lambda seeds: np.random.default_rng(seeds.spawn(1)[0]).random(),
        ),
        (random.Random(1), lambda rng: rng.gauss()),
    ],
)
def test_copies_of_any_generator_part_after_their_first_call(source, draw):
    values = values_of_two_copies(lambda x: float(draw(source)))
    assert len(set(values)) == 7
    assert values == values_of_two_copies(lambda x: float(draw(source)))


def from_module(x):
    return MODULE_GENERATOR.normal()


@pytest.mark.parametrize("f", [from_module, lambda x: np.random.normal()])  # noqa: NPY002
def test_generators_that_processes_inherit_part_too(pool, f):
    assert len(set(solve(f, 200, BOX, executor=pool, solver="de").history.fun)) >= 199


class CommonNumbers:
    def __init__(self):
        self.rng, self.data = np.random.RandomState(1), None

    def seeded_inside(self, x):
        self.rng.seed(2)
        return self.rng.normal()

    def from_a_copy(self, x):
        return copy.deepcopy(self.rng).normal()

    def drawn_once(self, x):
        self.data = self.data or self.rng.normal()
        return self.data


@pytest.mark.parametrize("way", ["seeded_inside", "from_a_copy", "drawn_once"])
def test_common_random_numbers_stay_common(way):
    expected = getattr(CommonNumbers(), way)(0)
    assert values_of_two_copies(getattr(CommonNumbers(), way)) == [expected] * 8


class Counted:
    """Its value is how many copies its process has made."""

    def __init__(self):
        self.state = "any"

    def __setstate__(self, state):
        shared.copies.add(self)
        shared.made += 1

    def __call__(self, x):
        return shared.made


def copies_alive():
    return len(shared.copies)


@both_modes
def test_a_worker_makes_one_copy_and_drops_it_after_the_run(executor, asynchronous, monkeypatch):
    monkeypatch.setattr(shared, "made", 0)
    monkeypatch.setattr(borrowed, "FORGET_SECONDS", 0.5)
    result = solve(Counted(), 30, BOX, executor=executor, asynchronous=asynchronous)
    threads = 1 if isinstance(executor, ProcessPoolExecutor) else 4
    assert 1 <= result.history.fun.max() <= threads
    if threads == 1:
        tasks = [executor.submit(copies_alive) for _ in range(4)]
        assert [task.result() for task in tasks] == [0] * 4
    else:
        assert eventually(lambda: not shared.copies)


def test_an_unknown_executor_keeps_only_the_latest_runs_copy():
    with forked(1) as pool:
        for _ in range(3):
            solve(Counted(), 4, BOX, executor=SimpleNamespace(submit=pool.submit), workers=2)
        assert pool.submit(copies_alive).result() == 1


def test_runs_that_share_an_executor_keep_their_copies():
    runs = [shipping.Shipment(read_objective(noisy_bowl(), False, ())) for _ in range(2)]
    with forked(1) as pool:
        values = [pool.submit(runs[job % 2], job, [np.zeros(1)]).result()[0] for job in range(6)]
    for run in runs:
        run.close()
    assert len(set(values)) == 5


def prepare(offset, lock):
    with lock:
        shared.offset = shared.inherited + offset


def crashing(folder):
    """The fatal point waits until a healthy one is running, which the pool's end then loses."""

    def f(x):
        started = folder / "started"
        if x[0] == FATAL[0]:
            eventually(started.exists)
            os._exit(1)
        if not started.exists():
            started.touch()
            time.sleep(600)
        return float(x @ x) + offset()

    return f


def offset():
    return shared.offset


@both_modes
def test_a_death_in_the_users_pool_fails_only_its_own_evaluation(tmp_path, asynchronous):
    options = {"x0": FATAL, "solver": "cma", "asynchronous": asynchronous, "catch": BrokenExecutor}
    shared.inherited, before = 3, set(active_children())
    with forked(initializer=prepare, initargs=(4, threading.Lock())) as pool:
        result = solve(crashing(tmp_path), 12, BOX, executor=pool, **options)
    history, failed = result.history, np.isnan(result.history.fun)
    assert result.nfev == 12
    assert history.x[failed].tolist() == [FATAL]
    assert history.fun[~failed].tolist() == [x @ x + 7 for x in history.x[~failed]]
    assert set(active_children()) <= before


@both_modes
def test_evaluations_lost_with_a_pool_stay_pending(tmp_path, asynchronous):
    path = tmp_path / "journal"
    options = {"x0": FATAL, "solver": "cma", "asynchronous": asynchronous, "checkpoint": path}
    with forked() as pool, pytest.raises(BrokenExecutor) as caught:
        solve(crashing(tmp_path), 12, BOX, executor=pool, **options)
    assert caught.value.result.nfev == 0
    with ThreadPoolExecutor(2) as threads:
        result = solve(lambda x: x @ x, 12, BOX, executor=threads, **options)
    assert (result.nfev, result.nfail) == (12, 0)
    assert sum("seed" in line for line in journal(path)) == 1


def test_an_initializer_that_fails_is_no_failed_evaluation():
    refusal = pytest.raises(BrokenExecutor, match="died as they started")
    with forked(initializer=lambda: {}["licence"]) as pool, refusal:
        solve(sum, 12, BOX, executor=pool, catch=Exception)


SCRIPT = """
import enum, functools
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from probeselect import Outputs, solve

class Kind(enum.Enum):
    PLAIN = 1

    def middle(self):
        return centre()

@functools.cache
def centre(depth=2):
    return centre(depth - 1) + 0.25 if depth else 0.0

def f(x):
    return Outputs((x[0] - centre()) ** 2, info={"kind": Kind.PLAIN})

def main(**where):
    result = solve(f, 40, [(0, 2)], seed=1, catch=Exception, **where)
    print(round(result.x[0], 2), result.outputs.info["kind"] is Kind.PLAIN)

def on_a_pool():
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        main(executor=pool)
"""


def scripted(folder, ending):
    (script := folder / "script.py").write_text(SCRIPT + ending)
    return subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=60)


@pytest.mark.parametrize("ending", ["main(workers=2)", "if __name__ == '__main__': on_a_pool()"])
def test_a_scripts_cached_functions_and_classes_travel_both_ways(tmp_path, ending):
    assert scripted(tmp_path, ending).stdout == "0.5 True\n"


def test_a_pool_in_a_script_without_a_guard_is_refused_by_name(tmp_path):
    ran = scripted(tmp_path, "on_a_pool()")
    assert not ran.stdout
    assert 'under `if __name__ == "__main__":`' in ran.stderr.splitlines()[-1]


@pytest.fixture
def cluster():
    """Without workers so far. Without TCP and a host, Dask would look up an outside address."""
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(
            n_workers=0,
            threads_per_worker=4,
            processes=False,
            protocol="tcp",
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"allowed_failures": 0},
        ) as cluster,
        distributed.Client(cluster) as cluster.client,
    ):
        yield cluster


def on_dask(x):
    return shared.f(x)


@both_modes
@pytest.mark.parametrize("catch", [(), BrokenExecutor])
def test_a_death_on_dask_fails_only_its_own_evaluation(cluster, asynchronous, catch):
    from distributed import get_worker

    all_four, died, calls = threading.Barrier(4, timeout=30), threading.Event(), iter(range(99))

    def f(x):
        if next(calls) < 4:
            all_four.wait()
        if x[0] == FATAL[0]:
            # What the scheduler does when it loses the connection to a worker.
            cluster.sync(cluster.scheduler.remove_worker, get_worker().address, stimulus_id="died")
            died.set()
            cluster.scale(len(cluster.worker_spec) + 1)
        died.wait(30)
        return float(x @ x)

    shared.f = f
    cluster.scale(1)
    options = {"x0": FATAL, "solver": "cma", "asynchronous": asynchronous, "workers": 4}
    if catch:
        result = solve(on_dask, 12, BOX, executor=cluster.client, catch=catch, **options)
        assert result.nfev == 12
        assert result.history.x[np.isnan(result.history.fun)].tolist() == [FATAL]
    else:
        with pytest.raises(BrokenExecutor, match="KilledWorker") as caught:
            solve(on_dask, 12, BOX, executor=cluster.client, **options)
        assert caught.value.result.nfail == 0


@both_modes
def test_a_dask_cluster_is_used_as_it_grows(cluster, tmp_path, asynchronous, monkeypatch):
    monkeypatch.setattr(parallel, "LOOK_SECONDS", 0.001)
    full, calls = threading.Event(), iter(range(999))
    submit, grow = cluster.client.submit, parallel.Parallel._grow

    def submit_to_empty_cluster(*arguments, **options):
        if not cluster.worker_spec:
            cluster.scale(1)
        return submit(*arguments, **options)

    def noting_growth(self):
        grown = grow(self)
        if self.workers == 8:
            full.set()
        return grown

    def f(x):
        if next(calls) == 0:
            cluster.scale(2)
        assert full.wait(30)
        return float(x @ x)

    monkeypatch.setattr(cluster.client, "submit", submit_to_empty_cluster)
    monkeypatch.setattr(parallel.Parallel, "_grow", noting_growth)
    most, start = [0], parallel.Parallel._start
    monkeypatch.setattr(
        parallel.Parallel, "_start", lambda self, job: (start(self, job), most.append(self.running))
    )
    shared.f, path = f, tmp_path / "journal"
    options = {"checkpoint": path, "asynchronous": asynchronous}
    result = solve(on_dask, 48, BOX, seed=1, executor=cluster.client, **options)
    assert (result.nfev, max(most)) == (48, 8)
    with ThreadPoolExecutor(3) as threads:
        longer = solve(f, 60, BOX, executor=threads, **options)
    assert np.array_equal(longer.history.x[:48], result.history.x)
    assert sum("seed" in line for line in journal(path)) == 1


class MeshError(ValueError):
    def __init__(self, cell, size):
        super().__init__(f"cell {cell} has size {size}")
        self.cell = cell


class Reworded(ValueError):
    def __init__(self, cell):
        super().__init__(f"cell {cell} has size 0")
        self.cell = cell


class Locked(ValueError):
    def __init__(self):
        self.cell, self.lock = 3, threading.Lock()

    def __str__(self):
        return f"cell {self.cell} has size {self.lock.locked():d}"


def stuck():
    class Stuck(MeshError):
        lock = threading.Lock()

    return Stuck(3, 0)


@both_modes
def test_an_exception_that_cannot_travel_keeps_its_text_and_type(executor, asynchronous):
    cases = [
        (lambda: MeshError(3, 0), MeshError),
        (lambda: Reworded(3), Reworded),
        (lambda: Locked(), Locked),
        (stuck, MeshError),
    ]
    for make, kind in cases:

        def raising(x, make=make):
            raise make()

        with pytest.raises(kind) as caught:
            solve(raising, 10, BOX, executor=executor, asynchronous=asynchronous)
        error = caught.value
        assert (str(error), error.cell, error.result.nfev) == ("cell 3 has size 0", 3, 0)
        assert type(error).__name__ == type(make()).__name__
        assert "in raising" in str(error.__cause__)


@both_modes
def test_our_own_processes_bring_back_such_an_exception(asynchronous):
    class Local(Exception):
        def __init__(self, cell, size):
            super().__init__(f"cell {cell} has size {size}")

    def f(x):
        raise Local(3, 0)

    with pytest.raises(Local, match=r"^cell 3 has size 0$"):
        solve(f, 1, BOX, workers=2, asynchronous=asynchronous)


@pytest.mark.parametrize("ppid", ["the run's", "a launcher's"])
def test_a_worker_ends_with_the_run_where_getppid_never_changes(monkeypatch, ppid):
    ended, looks = threading.Event(), threading.Semaphore(0)
    with subprocess.Popen([sys.executable, "-Sc", "input()"], stdin=subprocess.PIPE) as run:
        windows = SimpleNamespace(
            getppid=lambda: run.pid if ppid == "the run's" else 1, _exit=lambda _: ended.set()
        )
        monkeypatch.setattr(processes, "os", windows)
        monkeypatch.setattr(processes, "time", SimpleNamespace(sleep=lambda _: looks.release()))
        threading.Thread(target=processes._end_with, args=(run.pid,), daemon=True).start()
        assert looks.acquire(timeout=30)
        assert not ended.is_set()
        run.kill()
        assert ended.wait(30)

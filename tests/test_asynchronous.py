"""`asynchronous=True`, on real threads that events hold back."""

import itertools
import json
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

from probeselect import Outputs, solve, watch
from probeselect.evaluation import parallel
from probeselect.solvers import SOLVERS

BOX = [(-5, 5)] * 3
CHOICES = [{}, {"selector": "classic"}, *({"solver": name} for name in SOLVERS)]
# Only a test that fails waits this long.
PATIENCE = 20


def bowl(x):
    return float(((x - 1.5) ** 2).sum())


@pytest.fixture
def run():
    with ThreadPoolExecutor(4) as threads:
        yield lambda f, budget, **options: solve(
            f, budget, BOX, **{"seed": 1, "executor": threads, "asynchronous": True} | options
        )


class Recorded:
    def __init__(self, f=bowl):
        self.f, self.calls, self._lock = f, [], threading.Lock()

    def __call__(self, x):
        with self._lock:
            self.calls.append(x)
            count = len(self.calls)
        self.before(count)
        return self.f(x)

    def before(self, count):
        pass


def rows(points):
    return sorted(map(tuple, points))


def journal(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.mark.parametrize("choice", CHOICES, ids=str)
@pytest.mark.parametrize("straggler", [1, 20])
def test_every_free_worker_gets_a_point_while_a_straggler_is_blocked(run, choice, straggler):
    others, released = threading.Barrier(3, timeout=PATIENCE), threading.Event()
    f = Recorded()

    def before(count):
        if count == straggler:
            assert released.wait(PATIENCE)
        elif straggler < count <= straggler + 60:
            others.wait()
        elif count > straggler:
            released.set()

    f.before = before
    result = run(f, 100, **choice)
    assert rows(result.history.x) == rows(f.calls)
    assert result.history.fun.tolist() == [bowl(x) for x in result.history.x]
    assert (result.nfev, result.fun) == (100, min(result.history.fun))
    if "solver" in choice:
        assert set(result.history.solver) == {choice["solver"], "repeat"}


@pytest.mark.parametrize("choice", CHOICES[:2], ids=str)
def test_a_bowl_is_solved(run, choice):
    assert run(bowl, 600, **choice).fun < 1e-4


@pytest.mark.parametrize("choice", [*CHOICES[:2], {"solver": "cma"}], ids=str)
@pytest.mark.parametrize("end", ["interrupt", "kill"])
@pytest.mark.parametrize("asynchronous", [True, False], ids=["asynchronous", "in rounds"])
def test_a_broken_run_carries_on_from_its_journal(run, tmp_path, choice, end, asynchronous):
    path, released, f = tmp_path / "journal", threading.Event(), Recorded()
    f.before = lambda count: count == 7 and released.wait(PATIENCE)
    told, at_kill = itertools.count(1), []

    def interrupt(x):
        if next(told) == 40:
            at_kill.append(path.read_bytes())
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(f, 80, checkpoint=path, callback=interrupt, **choice)
    released.set()
    if end == "kill":
        path.write_bytes(at_kill[0] + b'{"n":41,"sol')
    finished = [json.loads(line)["x"] for line in path.read_text().split("\n") if '"x":' in line]
    again = Recorded()
    result = run(again, 80, checkpoint=path, seed=None, asynchronous=asynchronous, **choice)
    assert 40 <= len(finished) < 80 == result.nfev
    assert result.history.x[: len(finished)].tolist() == finished
    # The first call checks that the objective is unchanged.
    assert rows([*finished, *again.calls[1:]]) == rows(result.history.x)
    assert tuple(f.calls[6]) in rows(again.calls)
    assert sum("seed" in line for line in journal(path)) == 1


def test_a_target_ends_the_run_with_every_evaluation_recorded(run):
    f = Recorded()
    result = run(f, 2000, target=1e-2)
    assert result.ending == "Reached the target."
    assert result.fun == bowl(result.x) <= 1e-2
    assert rows(result.history.x) == rows(f.calls)
    assert result.nfev <= np.argmax(result.history.fun <= 1e-2) + 20


@pytest.mark.parametrize("stop", ["callback", "time limit", "exception"])
def test_after_a_stop_nothing_starts_and_the_running_evaluations_count(run, monkeypatch, stop):
    clock, stopped, told = [0], threading.Event(), itertools.count(1)
    monkeypatch.setattr(watch, "time", SimpleNamespace(monotonic=lambda: clock[0]))
    f = Recorded()
    f.before = lambda count: count > 10 and stopped.wait(PATIENCE)

    def callback(x):
        if next(told) < 10:
            return False
        stopped.set()
        if stop == "exception":
            raise KeyError("enough")
        clock[0] = 100 * (stop == "time limit")
        return stop == "callback"

    try:
        result = run(f, 100, callback=callback, time_limit=50)
        assert stop in result.message
    except KeyError as error:
        result = error.result
    assert result.nfev == 13
    assert rows(result.history.x) == rows(f.calls)


def test_an_exception_ends_the_run_unless_it_is_caught(run, tmp_path):
    def fragile(x):
        return bowl(x) if x[0] > 0 else {}["mesh"]

    f, options = Recorded(fragile), {"checkpoint": tmp_path / "journal", "solver": "de"}
    with pytest.raises(KeyError, match="mesh") as caught:
        run(f, 60, **options)
    assert rows(caught.value.result.history.x) == rows(x for x in f.calls if x[0] > 0)
    result = run(fragile, 60, catch=KeyError, **options)
    assert result.nfev == 60
    assert np.isnan(result.history.fun).tolist() == (result.history.x[:, 0] <= 0).tolist()
    assert result.nfail > 0


def test_a_batch_objective_gets_tables_and_waits_for_no_straggler(run):
    released, f = threading.Event(), Recorded(lambda points: [bowl(x) for x in points])

    def before(count):
        if count == 1:
            assert released.wait(PATIENCE)
        if count == 30:
            released.set()

    f.before = before
    result = run(f, 60, batch=True)
    assert rows(np.concatenate(f.calls)) == rows(result.history.x)
    assert result.history.fun.tolist() == [bowl(x) for x in result.history.x]


@pytest.mark.parametrize("batch", [False, True])
def test_outputs_stay_with_their_points(run, batch):
    def f(x):
        return Outputs(residuals=x - 1.5, constraints=x[..., :1] - 1, info={"first": x[..., 0]})

    result = run(f, 400, batch=batch)
    assert result.success
    assert np.array_equal(result.outputs.residuals, result.x - 1.5)
    assert result.outputs.info["first"] == result.x[0] <= 1 + 1e-6
    assert 0.2499 < result.fun < 0.5


class Simulated:
    """An executor, a clock and a queue of finished jobs, where waiting moves the clock on."""

    def __init__(self, seconds):
        self.now, self._seconds, self._running = 0.0, itertools.cycle(seconds), {}

    def monotonic(self):
        return self.now

    def submit(self, call, *arguments):
        future = Future()
        future.set_result(call(*arguments))
        return future

    def put(self, future):
        self._running[future] = self.now + next(self._seconds)

    def get(self, timeout):
        future = min(self._running, key=self._running.get)
        self.now = self._running.pop(future)
        return future


@pytest.mark.parametrize(
    ("seconds", "asynchronous", "idle"),
    [
        ([1, 1, 1, 9], False, 2 / 3),
        ([1, 1, 1, 9], True, None),
        ([1, 1, 1, 1], False, 0),
        ([1e-5, 1e-5, 1e-5, 9e-5], False, None),
    ],
)
def test_explain_suggests_it_only_after_rounds_with_idle_workers(
    run, monkeypatch, seconds, asynchronous, idle
):
    world = Simulated(seconds)
    monkeypatch.setattr(parallel, "time", world)
    monkeypatch.setattr(parallel, "SimpleQueue", lambda: world)
    monkeypatch.setattr("probeselect.driving.ROUND_DEPTH", 1)
    result = run(bowl, 40, executor=world, workers=4, asynchronous=asynchronous)
    assert result.idle == pytest.approx(idle)
    assert ("asynchronous=True" in result.explain()) == bool(idle)
    assert "asynchronous" not in solve(bowl, 10, BOX).explain()

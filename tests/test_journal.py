"""Checkpoints: no finished evaluation is lost or paid for twice."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from probeselect import Integer, Optimizer, Real, solve
from probeselect.journal import entries
from probeselect.journal import file as journal
from probeselect.solvers import SOLVERS

BOX = [(-5, 5)] * 3


def bowl(x):
    return float(((x - 1.5) ** 2).sum())


class Counted:
    """An objective that counts its calls, and is interrupted after `limit` of them."""

    def __init__(self, f=bowl, limit=None):
        self.f, self.limit, self.calls = f, limit, []

    def __call__(self, x):
        if self.limit is not None and len(self.calls) >= self.limit:
            raise KeyboardInterrupt
        self.calls.append(x)
        return self.f(x)


def interrupt(after, *arguments, f=bowl, **options):
    with pytest.raises(KeyboardInterrupt) as caught:
        solve(Counted(f, after), *arguments, **options)
    return caught.value.result


def recorded(path):
    return [line for line in map(json.loads, path.read_text().splitlines()) if "n" in line]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.journal"


@pytest.mark.parametrize("solver", [None, *SOLVERS])
def test_a_resumed_run_is_the_unbroken_one_with_the_journals_seed(path, solver):
    broken = interrupt(47, 120, BOX, solver=solver, checkpoint=path)
    f = Counted()
    resumed = solve(f, 120, BOX, solver=solver, checkpoint=path)
    unbroken = solve(bowl, 120, BOX, solver=solver, seed=broken.seed)
    assert resumed.history.to_frame().equals(unbroken.history.to_frame())
    assert resumed.decisions == unbroken.decisions
    assert np.array_equal(f.calls, [broken.x, *unbroken.history.x[47:]])
    assert [line["fun"] for line in recorded(path)] == unbroken.history.fun.tolist()
    assert list(path.parent.iterdir()) == [path]


KILLED = """
import os, signal, sys
from probeselect import solve
calls = []
def f(x):
    if len(calls) == 30:
        os.kill(os.getpid(), signal.SIGKILL)
    calls.append(x)
    return float(((x - 1.5) ** 2).sum())
solve(f, 80, [(-5, 5)] * 3, seed=1, checkpoint=sys.argv[1])
"""


def test_a_killed_process_loses_nothing(path):
    assert subprocess.run([sys.executable, "-c", KILLED, path]).returncode == -signal.SIGKILL
    f = Counted()
    resumed = solve(f, 80, BOX, seed=1, checkpoint=path)
    assert len(f.calls) == 1 + 50
    assert np.array_equal(resumed.history.x, solve(bowl, 80, BOX, seed=1).history.x)


def test_the_budget_can_be_raised_and_lowered(path):
    first = solve(bowl, 50, BOX, checkpoint=path)
    interrupt(1 + 20, 200, BOX, checkpoint=path)
    for budget, calls, nfev in [(60, 1, 70), (72, 3, 72), (150, 79, 150), (150, 1, 150)]:
        f = Counted()
        result = solve(f, budget, BOX, checkpoint=path)
        assert (len(f.calls), result.nfev) == (calls, nfev)
    assert np.array_equal(result.history.x[:50], first.history.x)
    assert path.read_text().count('"seed"') == 1


@pytest.mark.parametrize("change", [{"seed": 2}, {"solver": None}, {"x0": [0, 0, 0]}])
def test_when_the_replay_diverges_the_evaluations_count_and_warm_start(path, change):
    options = {"seed": 1, "solver": "cma", "checkpoint": path}
    broken = interrupt(200, 500, BOX, **options)
    interrupt(1 + 20, 500, BOX, **options | change)
    f = Counted()
    result = solve(f, 500, BOX, **options | change)
    assert len(f.calls) == 1 + 280
    assert np.array_equal(result.history.x[:200], broken.history.x)
    assert result.fun < broken.fun / 10
    assert path.read_text().count('"seed"') == 2


def test_a_parallel_run_resumes_with_any_number_of_workers(path):
    with ThreadPoolExecutor(4) as pool:
        unbroken = solve(bowl, 100, BOX, seed=1, executor=pool)
        broken = interrupt(42, 100, BOX, seed=1, executor=pool, checkpoint=path)
        assert len(recorded(path)) == broken.nfev
        shutil.copy(path, path.with_name("copy"))
        resumed = solve(bowl, 100, BOX, executor=pool, checkpoint=path)
    assert np.array_equal(resumed.history.x, unbroken.history.x)
    f = Counted()
    assert solve(f, 100, BOX, checkpoint=path.with_name("copy")).nfev == 100
    assert len(f.calls) == 1 + 100 - broken.nfev


def test_a_reopened_optimizer_takes_or_reissues_the_points_that_were_out(path):
    with Optimizer(50, BOX, checkpoint=path) as optimizer:
        points = optimizer.ask(6)
        optimizer.tell(points[[4, 1]], [4.0, 1.0])
    with Optimizer(50, BOX, checkpoint=path) as optimizer:
        optimizer.tell(points[5], 5.0)
        again = optimizer.ask(5)
        optimizer.tell(again, [0.0, 2.0, 3.0, 6.0, 7.0])
    assert np.array_equal(again[:3], points[[0, 2, 3]])
    assert optimizer.result().history.fun.tolist() == [4, 1, 5, 0, 2, 3, 6, 7]


def test_failures_and_their_text_survive(path):
    def f(x):
        if x[0] < 0:
            raise OSError('Fehler: "größe"\n,"crc":"\udc80')
        return -np.inf if x[1] < 0 else bowl(x)

    options = {"catch": OSError, "solver": "de", "seed": 1, "checkpoint": path}
    first, again = (solve(f, 30, BOX, **options).history for _ in range(2))
    assert np.array_equal(first.fun, again.fun, equal_nan=True)
    assert first.error.tolist() == again.error.tolist()
    assert -np.inf in again.fun
    assert any("größe" in text for text in again.error)


def at_most(limit):
    return {"type": "ineq", "fun": lambda x: limit - x.sum()}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"bounds": BOX[:2]}, "3 variables, not 2"),
        ({"bounds": [*BOX[:2], (-5, 6)]}, "variable 2 it has upper=5.0, not 6.0"),
        ({"bounds": [Integer(-5, 5), *BOX[:2]]}, "integer=False"),
        ({"maximize": True}, "maximize=False"),
        ({"constraints": None}, "constraints differ"),
        ({"constraints": at_most(4)}, "constraints differ"),
        ({"f": lambda x: bowl(x) * 1.000001}, "objective has changed"),
        ({"f": lambda x: np.nan, "seed": 5}, "objective has changed"),
    ],
)
def test_a_journal_of_another_problem_is_refused_and_left_intact(path, change, message):
    options = {"f": bowl, "bounds": BOX, "constraints": at_most(3), "checkpoint": path}
    solve(budget=20, **options)
    before = path.read_bytes() + b'{"n":21,"sol'
    path.write_bytes(before)
    with pytest.raises(ValueError, match=message):
        solve(budget=40, **options | change)
    assert path.read_bytes() == before
    assert solve(budget=40, **options).nfev == 40


def test_an_objective_may_name_itself(path):
    f = Counted()
    f.journal_name = "./simulate --fast"
    solve(f, 5, BOX, checkpoint=path)
    f.journal_name = "./simulate --exact"
    with pytest.raises(ValueError, match=r"--fast.*--exact"):
        solve(f, 5, BOX, checkpoint=path)


@pytest.mark.parametrize("after", [5, 150])
def test_noise_is_not_taken_for_a_change_but_a_change_shows_through_it(path, after):
    rng = np.random.default_rng(0)

    def noisy(x):
        return bowl(x) + rng.standard_normal()

    broken = interrupt(after, 300, BOX, f=noisy, seed=1, checkpoint=path)
    with pytest.raises(ValueError, match="objective has changed"):
        solve(lambda x: noisy(x) + 100, 300, BOX, checkpoint=path)
    result = solve(noisy, 300, BOX, checkpoint=path)
    assert np.array_equal(result.history.fun[:after], broken.history.fun)
    assert path.read_text().count('"seed"') == 1


def test_a_journal_in_use_is_refused(path):
    with Optimizer(10, BOX, checkpoint=path), pytest.raises(ValueError, match="in use"):
        solve(pytest.fail, 10, BOX, checkpoint=path)
    assert solve(bowl, 10, BOX, checkpoint=path).nfev == 10


@pytest.mark.parametrize("text", [b"my notes", b"x,y\n1,2\n", b'{"a": 1}\n', b"\x89PNG\0\xff"])
def test_another_file_is_never_overwritten(path, text):
    path.write_bytes(text)
    with pytest.raises(ValueError, match="does not begin as a probeselect journal"):
        solve(pytest.fail, 10, BOX, checkpoint=path)
    assert path.read_bytes() == text


def test_a_later_format_is_refused(path, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(entries, "VERSION", 3)
        solve(bowl, 5, BOX, checkpoint=path)
    with pytest.raises(ValueError, match="format version 3"):
        solve(pytest.fail, 5, BOX, checkpoint=path)


def test_deleting_a_damaged_line_as_advised_keeps_all_the_others(path):
    solve(bowl, 20, BOX, solver="cma", checkpoint=path)
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join([*lines[:5], lines[5].replace('"fun":', '"fun":-'), *lines[6:]]))
    with pytest.raises(ValueError, match=r"line 6 .* Delete that line"):
        solve(pytest.fail, 20, BOX, solver="cma", checkpoint=path)
    path.write_text("".join(lines[:5] + lines[6:]))
    f = Counted()
    assert solve(f, 20, BOX, solver="cma", checkpoint=path).nfev == 20
    assert len(f.calls) == 1 + 1


def test_a_journal_saved_by_a_windows_editor_resumes(path):
    interrupt(20, 40, BOX, seed=1, checkpoint=path)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b" \r\n") + b"\r\n")
    for _ in range(2):
        result = solve(bowl, 40, BOX, checkpoint=path)
        assert np.array_equal(result.history.x, solve(bowl, 40, BOX, seed=1).history.x)


def test_a_full_disk_is_a_clear_error_and_the_run_carries_on_later(path):
    resource = pytest.importorskip("resource")
    unbroken = solve(bowl, 60, BOX, seed=1)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    f = Counted()
    resource.setrlimit(resource.RLIMIT_FSIZE, (3000, limits[1]))
    try:
        with pytest.raises(OSError, match="cannot write the journal") as caught:
            solve(f, 60, BOX, seed=1, checkpoint=path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert caught.value.errno == errno.EFBIG
    assert caught.value.result.nfev == len(f.calls) > 0
    assert np.array_equal(solve(bowl, 60, BOX, checkpoint=path).history.x, unbroken.history.x)


def test_lines_are_synced_while_a_long_evaluation_runs(path, monkeypatch):
    sizes, changed = [], threading.Condition()

    def fsync(descriptor):
        with changed:
            sizes.append(os.fstat(descriptor).st_size)
            changed.notify()

    def f(x):
        with changed:
            assert changed.wait_for(lambda: path.stat().st_size in sizes, timeout=30)
        return bowl(x)

    monkeypatch.setattr(os, "fsync", fsync)
    monkeypatch.setattr(journal, "SYNC_SECONDS", 0.05)
    assert solve(f, 4, BOX, checkpoint=path).nfev == 4


def test_the_stored_sample_of_version_1_still_resumes(path):
    shutil.copy(Path(__file__).parent / "data" / "version1.journal", path)
    f = Counted(lambda x: x["rate"] + x["depth"])
    space = {"rate": Real(1e-3, 1, log=True), "depth": Integer(1, 12)}
    result = solve(f, 10, space, checkpoint=path)
    assert (result.seed, result.nfev, result.nfail, len(f.calls)) == (7, 10, 1, 1 + 6)
    assert result.history.x[0].tolist() == [0.5, 3]
    assert result.history.error[1] == "RuntimeError: the mesh is too coarse"

"""The suites and tables of real work, at sizes that say nothing about the product."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from probeselect.benchmarks import Problem, benchmark
from probeselect.benchmarks.measuring import Bench
from probeselect.benchmarks.real_work import tables
from probeselect.benchmarks.real_work.__main__ import main
from probeselect.benchmarks.recording.clock import Clock
from probeselect.benchmarks.recording.tracker import Finished, Tracker
from probeselect.benchmarks.suites import load_suite

QUICK = {"workers": 1, "progress": False}
BENCH = Bench(QUICK)


def test_no_run_beats_a_designs_best_known_cost():
    rows = list(tables.constraints(BENCH, [1], budgets=[5]))
    assert [row["d"] for row in rows] == list("23445")
    assert all(-1e-8 < float(row["Our worst error, 5d"]) < np.inf for row in rows)
    assert float(rows[0]["SciPy, 10d"]) > 0


def test_eight_workers_take_each_library_fewer_rounds_on_the_sphere():
    (row,) = tables.rounds(BENCH, [1], functions=[1])
    for name in ("probeselect", "pycma", "SciPy DE"):
        one, eight = map(int, row[name].split(" → "))
        assert one / 12 < eight < one


def test_the_noisy_bowl_is_scored_by_the_truth():
    rows = list(tables.noise(BENCH, [1], budgets=[50]))
    assert [row.pop("d") for row in rows] == ["2", "5", "10"]
    assert all(0 < float(cell) < 20 for row in rows for cell in row.values())


def test_the_mixed_table_has_a_lead_and_the_optimum_lies_on_whole_numbers(monkeypatch):
    scores = benchmark("mixed", "default", functions=1, instances=1, budget=600, **QUICK).scores
    assert 0 <= scores.gap[0] < 1e-6
    monkeypatch.setattr(tables, "MIXED_FUNCTIONS", (1, 14))
    *_, row = tables.mixed(BENCH, [1], budgets=[4])
    difference = float(row["Ours, 4d"]) - float(row["Optuna, 4d"])
    assert float(row["Lead, 4d"].split()[0]) == pytest.approx(difference, abs=0.011)


def test_a_round_waits_for_its_last_evaluation_and_what_ends_too_late_is_not_counted():
    tracker = Tracker(Problem("line", lambda x: x[0], [(0, 9)], workers=2, durations=(3,)), 8)
    assert tracker.round([[7], [8], [5]]) == [7, 8, 5]
    assert (tracker.spent, tracker.clock.busy) == (6, 0.75)
    with pytest.raises(Finished):
        tracker.round([[0]])
    assert (tracker.spent, tracker.answers) == (8, {3: 7, 6: 5})


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.integers(1, 9), st.integers(0, 99))
def test_a_duration_depends_on_the_evaluations_number_and_not_on_the_schedule(workers, seed):
    serial, parallel = Clock(1, (1, 1, 7), seed), Clock(workers, (1, 1, 7), seed)
    durations, started = [], []
    while parallel.now < 30:
        for _ in range(parallel.free):
            parallel.submit(len(started))
            started.append(parallel.now)
            before = serial.now
            serial.submit(None)
            serial.advance(10**6)
            durations.append(serial.now - before)
        for number in parallel.advance(30):
            assert parallel.now - started[number] == durations[number]
    assert (parallel.busy, parallel.capacity(30)) == (1, len(started))


def test_a_tenth_of_the_evaluations_are_stragglers():
    (recipe,) = load_suite("stragglers-8", functions="growth", dims=5, instances=101)
    clock = Tracker(recipe.build(), 1).clock
    assert clock.capacity(3000) == pytest.approx(8 * 3000 / (0.9 + 0.1 * 15), rel=0.05)


def test_only_rounds_leave_workers_idle(monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(tables, "TIMES", {8: (10, 20)})
    monkeypatch.setattr(tables, "STRAGGLER_FAMILIES", (1,))
    main(["asynchronous", "--tuning", "--workers", "1", "--store", str(tmp_path)])
    rows = [line.split(" | ") for line in capsys.readouterr().out.splitlines()[2:]]
    busy = {row[2].strip("`"): int(row[3].rstrip("%")) for row in rows}
    assert busy.pop("default") < 70
    assert busy == {"default+async": 100, "optuna": 100, "async-cma": 100}

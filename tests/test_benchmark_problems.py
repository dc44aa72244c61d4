"""Problems beyond a box and a number: spaces, constraints, further outputs, flaws and workers."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import LinearConstraint

from probeselect import Integer, Real
from probeselect.benchmarks import Problem, benchmark
from probeselect.benchmarks.peers import PEERS, Peer
from probeselect.benchmarks.peers.normalised import Normalised
from probeselect.benchmarks.recording.tracker import Tracker
from probeselect.problem.outputs import Outputs

QUICK = {"workers": 1, "progress": False}
LINE = Problem("line", lambda x: x[0], bounds=[(0, 100)])


def best(problem, *points):
    def walk(objective, budget, constraints):
        for point in points:
            objective(point if isinstance(point, dict) else [point])

    (row,) = benchmark([problem], [walk], budget=9, **QUICK).scores.itertuples()
    assert (row.spent, row.error) == (len(points), "")
    return row.best


@pytest.mark.parametrize("name", ["default", "bipop", "scipy-de"])
def test_named_integer_and_log_variables_reach_the_objective_as_in_solve(name):
    def loss(p):
        assert type(p["n"]) is int
        return (p["n"] - 3) ** 2 + math.log(p["rate"] / 1e-6) ** 2

    space = {"n": Integer(1, 9), "rate": Real(1e-9, 1, log=True)}
    problem = Problem("mixed", loss, space, optimum=0, targets=np.array([0.01]))
    assert list(benchmark([problem], name, budget=900, **QUICK).scores.score) == [1]


def test_a_point_that_is_not_in_the_space_earns_nothing():
    problem = Problem("whole", lambda p: p["n"], {"n": Integer(1, 9)})
    assert best(problem, {"n": 4}, {"n": 1.5}, {"n": 0}) == 4


def test_only_points_within_the_tolerance_of_cheap_constraints_count():
    problem = replace(LINE, constraints=LinearConstraint([[1]], 10, np.inf), tolerance=0.1)
    assert best(problem, 20, 9.95, 9.8) == 9.95
    assert best(replace(problem, constraints=LinearConstraint([[-1]], -30, -30)), 30, 20) == 30
    found = benchmark([problem], "default", budget=60, **QUICK).scores.best[0]
    assert found == pytest.approx(10)


@pytest.mark.parametrize(
    ("outputs", "expected"),
    [
        (lambda x: Outputs(residuals=[x[0], 2]), 1 + 4),
        (lambda x: Outputs(x[0], constraints=[10 - x[0], -1]), 9.95),
        (lambda x: Outputs(x[0], equalities=x - 20), 20),
        (lambda x: Outputs(x[0], constraints=[-1 if x[0] > 15 else math.nan]), 20),
    ],
)
def test_further_outputs_count_once_and_only_where_feasible(outputs, expected):
    assert best(replace(LINE, objective=outputs, tolerance=0.1), 20, 9.95, 1) == expected


@pytest.mark.parametrize(("name", "workers"), [("default", 1), ("default", 4), ("cma+async", 4)])
def test_our_competitors_get_the_outputs_and_stop_at_the_last_target(name, workers):
    def design(x):
        return Outputs(x[0] + x[1], constraints=[1 - x[0] * x[1]])

    known = {"optimum": 2, "targets": np.array([0.01]), "outputs": ("constraints",)}
    problem = Problem("design", design, [(0, 5)] * 2, workers=workers, **known)
    (row,) = benchmark([problem], name, budget=900, **QUICK).scores.itertuples()
    assert (row.error, row.best) == ("", pytest.approx(2.01, abs=0.0101))
    assert row.spent < 900


def test_a_flawed_problem_is_scored_by_its_true_value_and_feasibility():
    problem = replace(
        LINE,
        objective=lambda x: Outputs(round(x[0]), constraints=[10 - round(x[0])]),
        noiseless=lambda x: Outputs(x[0], constraints=[10 - x[0]]),
        rough=True,
    )
    assert best(problem, 12.25, 9.75) == 12.25


def test_a_peer_gets_the_outputs_or_one_number_with_a_penalty():
    tracker = Tracker(replace(LINE, objective=lambda x: Outputs(x[0], constraints=10 - x)), 9)
    assert [tracker.objective([x]) for x in (20, 8)] == [20, 8 + 100 * 20 * 2]
    f = Normalised(tracker, 0)
    assert (f.outputs([0]).fun, list(f.outputs([0]).constraints), tracker.spent) == (50, [-40], 3)


@pytest.mark.parametrize(
    ("change", "solver", "message"),
    [
        ({"bounds": [Integer(0, 9)]}, "slsqp", "'slsqp' cannot take user/line.* has discrete"),
        ({"constraints": LinearConstraint([[1]], 1, 2)}, "bipop", "has cheap constraints"),
        ({"workers": 4}, lambda objective, budget: None, "has simulated workers"),
        ({}, "fitter", "lacks residuals"),
    ],
)
def test_a_competitor_that_cannot_take_a_problem_is_refused_first(
    change, solver, message, tmp_path, monkeypatch
):
    monkeypatch.setitem(PEERS, "fitter", Peer(print, "scipy", needs=["residuals"]))
    with pytest.raises(ValueError, match=message):
        benchmark([replace(LINE, **change)], ["default", solver], out=tmp_path / "out", **QUICK)
    assert not (tmp_path / "out").exists()

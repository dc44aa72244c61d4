"""`ioh` and `cocoex`, each as the real package."""

import json
from functools import partial

import ioh
import numpy as np
import pytest

from probeselect import solve


def test_an_ioh_problem_needs_only_a_budget():
    problem = ioh.get_problem(1, 1, 3)
    result = solve(problem, 600, seed=1)
    assert problem.state.evaluations == result.nfev == 600
    assert result.fun == problem.state.current_best.y == pytest.approx(problem.optimum.y, abs=1e-3)


def test_a_maximised_ioh_problem_of_integers():
    problem = ioh.get_problem("OneMax", 1, 12, ioh.ProblemClass.PBO)
    result = solve(problem, 600, seed=1, target=12)
    assert (result.fun, result.x.tolist()) == (12, [1] * 12)


def test_inside_an_ioh_experiment(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ioh.Experiment(
        partial(solve, budget=50), [1], [1, 2], [2], algorithm_name="probeselect", zip_output=False
    )()
    (log,) = tmp_path.rglob("*.json")
    assert [run["evals"] for run in json.loads(log.read_text())["scenarios"][0]["runs"]] == [50, 50]


@pytest.mark.parametrize("suite", ["bbob", "bbob-mixint", "bbob-constrained"])
def test_on_cocoex_problems(suite):
    cocoex = pytest.importorskip("cocoex")
    problems = cocoex.Suite(suite, "", "dimensions:5 function_indices:1 instance_indices:1")
    problem = problems[0]
    result = solve(problem, 2500, seed=1, callback=lambda _: bool(problem.final_target_hit))
    assert problem.final_target_hit
    assert problem.evaluations == result.nfev
    whole = result.history.x[:, : problem.number_of_integer_variables]
    assert np.array_equal(whole, whole.round())

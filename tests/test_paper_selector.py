"""The shipped selector `paper`."""

from pathlib import Path

import numpy as np
import pytest

from probeselect import solve
from probeselect.benchmarks.paper.data import list_cases, paper_probe
from probeselect.benchmarks.paper.recording import PORTFOLIO, record_solver
from probeselect.models import load_selector

# A probe of each BBOB function's instance 1, as float32, with the `predict_proba` of sktime
# 1.3.0's RotationForest(random_state=0), fitted apart on the selector's training rows.
SKTIME = np.load(Path(__file__).parent / "data" / "paper-sktime.npz")


def test_it_predicts_as_sktime_does():
    merits = load_selector("paper").merits(SKTIME["rows"].astype(float))
    assert merits == pytest.approx(SKTIME["probabilities"], abs=1e-6)
    assert len(set(merits.argmax(axis=1))) > 1


def test_it_has_the_papers_settings():
    selector = load_selector("paper")
    assert selector.portfolio == PORTFOLIO
    assert selector.probe.plan(10, 1000) == {"cma": 70, "pso": 280, "de": 210}
    assert selector.probe.inputs == paper_probe().inputs == "current"


def test_the_solvers_still_probe_as_they_did_in_training():
    (case,) = list_cases([1], [1], 1, 0)
    row = [record_solver(case.recipe, solver, case.seed, 560)["probe"] for solver in PORTFOLIO]
    assert np.concatenate(row) == pytest.approx(SKTIME["rows"][0], rel=1e-6)


def test_it_decides_once_after_its_probe():
    problem = list_cases([10], [7], 1, 0)[0].recipe.build()
    result = solve(problem.objective, 800, problem.bounds, seed=1, selector="paper")
    (decision,) = result.decisions
    assert decision.solver == result.history.solver[-2] == "cma"
    assert 560 <= decision.nfev < 580


@pytest.mark.parametrize(
    ("dimension", "budget", "cause"),
    [(9, 1000, "10 variables"), (11, 1000, "10 variables"), (10, 559, "560 evaluations")],
)
def test_a_run_that_it_cannot_serve_is_refused_unspent(dimension, budget, cause):
    calls = []
    with pytest.raises(ValueError, match=cause):
        solve(calls.append, budget, [(-5, 5)] * dimension, selector="paper")
    assert not calls

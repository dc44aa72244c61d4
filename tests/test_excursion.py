"""A selector can set a descent aside, and the schedule then explores and comes back in time."""

from dataclasses import replace
from itertools import groupby

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import rosen

from probeselect import Integer, solve
from probeselect.models import Member, SingleSolver
from probeselect.models.adaptive.choices import Choice, Lead
from probeselect.models.adaptive.selector import SCHEDULE

BOX = [(-4, 5)] * 3
CENTRES, DEPTHS = (
    np.array([[0.8, 0.2, 0.9], [-2.5, 3.5, -2], [3.5, -2.5, 3]]),
    np.array([1, 2, 1.5]),
)


def wells(x):
    """The shallowest well lies at the start."""
    squares = ((x - CENTRES) ** 2).sum(axis=1)
    return float(np.min(np.log1p(squares + 0.2 * ((x - CENTRES) ** 3).sum(axis=1) ** 2) - DEPTHS))


class Restless:
    """Gives one turn to a solver, at the first decision after so many evaluations."""

    def __init__(self, solver, after):
        self.choice, self.after = Choice(solver), after

    def leads(self, schedule, progress, choices):
        due = progress.spent >= self.after and self.choice.solver not in progress.tallies
        return {choices[0]: Lead(0.0)} | ({self.choice: Lead(0.1)} if due else {})


def leaving(solver, after):
    return replace(SCHEDULE, judge=Restless(solver, after))


def order(result):
    return [name for name, _ in groupby(result.history.solver)]


def test_an_excursion_finds_the_deeper_well_that_the_schedule_has_no_time_for():
    fixed, restless = (
        [solve(wells, 60, BOX, seed=seed, selector=selector, noisy=False).fun for seed in range(6)]
        for selector in (SCHEDULE, leaving("line", 15))
    )
    assert np.median(fixed) == pytest.approx(-1)
    assert np.median(restless) < -1.49


@settings(derandomize=True, max_examples=8, deadline=None)
@given(st.sampled_from(["line", "gp", "multistart"]), st.integers(70, 200), st.integers(0, 100))
def test_a_descent_that_was_set_aside_is_finished(explorer, budget, seed):
    def bowl(x):
        return np.sum(np.cumsum(x - 1) ** 2) + np.sum((x - 1) ** 4)

    result = solve(bowl, budget, BOX, seed=seed, selector=leaving(explorer, 18), noisy=False)
    first, *later = order(result)
    assert (first, later[0]) == ("trust", explorer)
    assert set(later[: later.index("trust")]) <= {"line", "gp", "multistart", "hop"}
    assert result.fun < 1e-3


def test_a_long_run_comes_back_long_before_its_end_and_says_why():
    result = solve(rosen, 5000, BOX, seed=0, selector=leaving("line", 20), target=1e-12)
    assert result.nfev < 500
    evidence = " ".join(decision.evidence for decision in result.decisions)
    assert "multistart was to look for a better basin" in evidence
    assert "trust was to finish the search" in evidence


@pytest.mark.parametrize("seed", range(3))
def test_the_schedule_compares_basins_after_its_first_descent_and_finishes_the_best(seed):
    result = solve(wells, 250, BOX, seed=seed, selector="schedule", noisy=False)
    assert order(result) == ["trust", "line", "bfgs", "multistart", "trust", "lqcma"]
    assert result.fun == pytest.approx(-2, abs=1e-12)


def test_rounded_values_lead_on_to_other_basins_too():
    ends = [solve(lambda x: round(wells(x), 4), 150, BOX, seed=seed).fun for seed in range(5)]
    assert np.median(ends) == -2


@pytest.mark.parametrize("seed", range(3))
def test_a_probe_during_which_rounding_shows_still_counts(seed):
    result = solve(lambda x: round(rosen(x), 2), 100, [(-4, 5)] * 25, seed=seed)
    assert list(result.history.solver[:6]) == [*["line"] * 4, "repeat", "bfgs"]


def test_runs_with_integers_make_no_excursion():
    mixed = solve(wells, 150, [Integer(-4, 5), *BOX[1:]], seed=0, selector=leaving("line", 15))
    assert "line" in mixed.history.solver
    assert "multistart" not in mixed.history.solver


def test_multistart_finishes_its_best_descent_unless_it_is_given_a_precision():
    fine, coarse = (
        solve(wells, 300, BOX, seed=0, selector=SingleSolver("multistart", member), noisy=False).fun
        for member in (Member(), Member({"precision": 0.01}))
    )
    assert fine == pytest.approx(-2, abs=1e-12)
    assert -2 + 1e-9 < coarse < -1.9


class Fickle:
    """Leaves every descent that it may, for a solver that is slow to finish one."""

    def leads(self, schedule, progress, choices):
        leaves = progress.outcomes and Choice("pso") in choices
        return {choices[0]: Lead(0.0)} | ({Choice("pso"): Lead(0.1)} if leaves else {})


def test_no_selector_can_keep_a_descent_from_being_finished():
    result = solve(rosen, 1000, BOX, seed=0, selector=replace(SCHEDULE, judge=Fickle()))
    assert order(result).index("pso") < 4
    assert result.history.fun[:600].min() < 1e-10

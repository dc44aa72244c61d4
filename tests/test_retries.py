"""An isolated crash is not a wall, and a wall costs few retries."""

import math
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import LinearConstraint, NonlinearConstraint, rosen

from probeselect import Categorical, Integer, Optimizer, Outputs, Real, solve

pytestmark = pytest.mark.filterwarnings("error")

BOX = [(-2, 3)] * 4


def crashing(f, rate, key=lambda x: x.tobytes()):
    return lambda x: math.nan if zlib.crc32(key(x)) < rate * 2**32 else f(x)


def bowl(x):
    return float(np.sum((x - 1) ** 2))


def retries(result):
    return np.flatnonzero(result.history.solver == "retry")


@pytest.mark.parametrize("workers", [1, 4])
def test_crashes_do_not_stop_a_descent(workers):
    optimizer = Optimizer(700 * workers, BOX, x0=[0] * 4, solver="bfgs", workers=workers, seed=1)
    f = crashing(rosen, 0.1)
    while not optimizer.done:
        points = optimizer.ask()
        optimizer.tell(points[::-1], [f(x) for x in points[::-1]])
    result = optimizer.result()
    assert result.fun == f(result.x) < 1e-8
    assert len(retries(result)) > result.nfail / 2
    assert "failed, at isolated points" in result.explain()


def test_a_solver_of_ones_own_is_told_the_value_beside_a_crash():
    told = []

    class Draws:
        def __init__(self, region, rng):
            self.region, self.rng = region, rng

        def ask(self):
            self.points = self.region.sample(self.rng, 5, self.region.start)
            return self.points

        def tell(self, values):
            told.extend(zip(0.5 + 5 * self.points, values, strict=True))

    result = solve(crashing(bowl, 0.05), 400, BOX, solver=Draws, seed=1)
    assert result.nfail > 10
    assert sum(value == math.inf for _, value in told) <= 3
    assert all(v == pytest.approx(bowl(x), abs=1e-2) for x, v in told if v < math.inf)


def test_a_retry_shows_in_an_input_file_with_six_digits():
    f = crashing(bowl, 0.1, key=lambda x: " ".join(f"{v:.5e}" for v in x).encode())
    result = solve(f, 60, [(-20, 30)] * 4, solver="nelder-mead", seed=1)
    assert len(retries(result)) >= 2
    assert np.isfinite(result.history.fun[retries(result)]).mean() > 0.6


@pytest.mark.parametrize("solver", ["bfgs", "cma", None])
def test_a_guess_that_crashes_is_not_lost(solver):
    x0 = np.array([0.9, 0.9, 1.1, 3.0])
    result = solve(
        lambda x: bowl(x) if (x != x0).any() else math.nan, 20, BOX, x0=x0, solver=solver
    )
    assert result.history.solver[:2].tolist() == ["x0", "retry"]
    assert result.history.x[1] == pytest.approx(x0, abs=1e-3)
    assert result.nfail == 1


@pytest.mark.parametrize("solver", ["bfgs", "nelder-mead"])
def test_a_wall_costs_few_retries(solver):
    result = solve(lambda x: bowl(x) if x[0] < 0.7 else math.nan, 1000, BOX, solver=solver, seed=1)
    assert result.nfail > 100
    assert len(retries(result)) <= 10
    assert "x lies against a region where evaluations fail" in result.message
    # The simplex ends astride the wall, where failures and values are each other's neighbours.
    assert solver == "nelder-mead" or "in a region of their own" in result.explain()


def test_a_solver_that_only_ranks_gets_no_retries():
    result = solve(crashing(bowl, 0.1), 200, BOX, solver="de", seed=1)
    assert result.nfail > 10
    assert not len(retries(result))


def test_a_fit_gets_the_residuals_beside_a_crash():
    f = crashing(lambda x: Outputs(residuals=[*10 * (x[1:] - x[:-1] ** 2), *1 - x]), 0.15)
    result = solve(f, 80, x0=[0.4, 0.5, 2, 0.3], seed=1)
    assert len(retries(result))
    assert result.fun < 1e-10


def test_whole_numbers_alone_are_never_retried():
    f = crashing(bowl, 0.2)
    result = solve(f, 30, [Integer(0, 9)] * 2, solver="bfgs", noisy=False, seed=1)
    assert result.nfail
    assert len(np.unique(result.history.x, axis=0)) == 30


def test_a_retry_moves_only_the_reals_that_are_active():
    space = {
        "kind": Categorical(["a", "b"]),
        "count": Integer(1, 50, log=True),
        "angle": Real(0, 360, periodic=True),
        "rate": Real(1e-4, 1, log=True, when={"kind": "b"}),
    }

    def f(x):
        return math.cos(x["angle"] / 57) + abs(x["count"] - 9) + x.get("rate", 0.1)

    result = solve(crashing(f, 0.15, lambda x: repr(x).encode()), 120, space, solver="bfgs", seed=1)
    history = result.history
    failed = history.x[np.isnan(history.fun)]
    assert len(retries(result)) > 3
    for x in history.x[retries(result)]:
        assert np.isclose(x, failed, rtol=2e-3, equal_nan=True).all(axis=1).any()


def test_a_journal_replays_its_retries(tmp_path):
    f, options = crashing(rosen, 0.15), {"solver": "bfgs", "seed": 1}
    whole = solve(f, 100, BOX, **options)
    with Optimizer(100, BOX, checkpoint=tmp_path / "run", **options) as optimizer:
        while optimizer.run.count < retries(whole)[2]:
            points = optimizer.ask()
            optimizer.tell(points, [f(x) for x in points])
    resumed = solve(f, 100, BOX, checkpoint=tmp_path / "run", **options)
    np.testing.assert_equal(resumed.history.x, whole.history.x)


LIMITS = {
    "none": (None, lambda x: True),
    "ball": (NonlinearConstraint(lambda x: x @ x, -np.inf, 2), lambda x: x @ x <= 2),
    "sum": (LinearConstraint([[1, 1, 1, 1]], 2, 2), lambda x: abs(x.sum() - 2) < 1e-7),
}


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.floats(0, 1),
    st.sampled_from(list(LIMITS)),
    st.sampled_from(["bfgs", "trust", "model", None]),
    st.integers(1, 5),
    st.integers(0, 1000),
)
def test_retries_keep_the_budget_the_bounds_and_the_constraints(rate, limits, solver, width, seed):
    (constraints, holds), f = LIMITS[limits], crashing(bowl, rate)
    options = {"constraints": constraints, "solver": solver, "workers": width, "seed": seed}
    optimizer, out = Optimizer(40, [(-2, 0.9)] * 4, **options), []
    rng = np.random.default_rng(seed)
    while not optimizer.done:
        out += list(optimizer.ask(width - len(out)))
        x = out.pop(rng.integers(len(out)))
        assert holds(x)
        assert -2 <= x.min() <= x.max() <= 0.9
        optimizer.tell(x, f(x))
    result = optimizer.result()
    assert result.nfev == 40
    assert not result.success or result.fun == f(result.x)

"""The evolution strategy for mixed spaces, and the exchanges that it shares with `gp`."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import Bounds, LinearConstraint, milp

from probeselect import Categorical, Integer, Optimizer, Real, solve
from probeselect.problem.space.space import Space
from probeselect.solvers import Findings
from probeselect.solvers.mixedcma import MixedCMAES
from probeselect.solvers.numerics.mixed.categories import Chances
from probeselect.solvers.numerics.mixed.gaussian import MarginGaussian

pytestmark = pytest.mark.filterwarnings("error")

SPACE = {
    "kind": Categorical(list("abcd")),
    "n": Integer(0, 20, when={"kind": ["b", "d"]}),
    "size": Integer(1, 1000, log=True),
    "on": Integer(0, 1),
    "x": Real(-5, 5),
}


def loss(p):
    numbers = (p.get("n", 0) - 13) ** 2 / 200 + np.log(p["size"] / 30) ** 2 + (p["x"] - 1) ** 2
    return "dbac".index(p["kind"]) + p["on"] + numbers


def test_a_settled_integer_changes_with_the_chance_of_its_margin():
    gaussian = MarginGaussian(np.zeros(2), np.full(2, 1e-9), margin=0.1)
    drawn = gaussian.sample(np.random.default_rng(0), 20_000, grain=np.array([0.25, 0]))
    assert np.mean(np.abs(drawn[:, 0]) > 0.125) == pytest.approx(0.1, abs=0.01)
    assert np.abs(drawn[:, 1]).max() < 1e-8


@given(st.lists(st.integers(2, 9), min_size=2, max_size=4))
@settings(derandomize=True, max_examples=10, deadline=None)
def test_no_category_dies_out_and_an_inactive_one_learns_nothing(counts):
    rng = np.random.default_rng(0)
    region = Space([Categorical(range(count)) for count in counts]).region(rng)
    chances = Chances(region, 0.2, None)
    favourite = chances.sample(rng, 1)
    for _ in range(50):
        chances.update(favourite, np.sign(np.arange(len(counts)))[None])
    drawn = chances.sample(rng, 3000)
    assert drawn == pytest.approx(region.snap(drawn))
    assert [len(set(column)) for column in drawn.T] == counts
    expected = [1 / counts[0], *(0.8 + 0.2 / count for count in counts[1:])]
    assert (drawn == favourite).mean(axis=0) == pytest.approx(expected, abs=0.04)


@pytest.mark.parametrize("seed", range(3))
def test_a_conditional_space_is_solved(seed):
    assert solve(loss, 400, SPACE, solver="mixed-cma", seed=seed, target=1e-6).fun <= 1e-6


@pytest.mark.parametrize("solver", ["gp", "mixed-cma"])
@pytest.mark.parametrize("equal", [False, True], ids=["knapsack", "cardinality"])
def test_a_choice_among_thirty_items_is_the_best(solver, equal):
    rng = np.random.default_rng(0)
    weights = rng.integers(5, 60, 30)
    worth = rng.uniform(1, 10, 30) + weights / 10
    limit = LinearConstraint(np.ones(30), 7, 7) if equal else LinearConstraint(weights, 0, 300)
    best = milp(-worth, constraints=limit, integrality=1, bounds=Bounds(0, 1)).fun
    options = {"constraints": limit, "solver": solver, "seed": 1, "target": 0.998 * best}
    assert solve(lambda x: -worth @ x, 300, [Integer(0, 1)] * 30, **options).fun <= 0.998 * best


def test_it_fills_every_worker_with_points_of_its_own():
    optimizer = Optimizer(400, SPACE, solver="mixed-cma", seed=1, noisy=False, workers=16)
    while not optimizer.done:
        points = optimizer.ask()
        assert len(points) == 16
        optimizer.tell(points, list(map(loss, points)))
    result = optimizer.result()
    assert result.fun < 1e-3
    assert list(result.history.solver).count("mixed-cma") > 360


def test_it_searches_around_a_point_that_it_inherits():
    rng = np.random.default_rng(0)
    region = Space([Integer(0, 100)] * 3 + [Real(0, 1)] * 3).region(rng)
    best = region.snap(np.full(6, 0.4))
    solver, nothing = MixedCMAES(region, rng), np.empty((0, 6))
    solver.heed(0.0, 1.0)
    solver.inherit(Findings(best, 1.0, None, best[None], np.ones(1), nothing))
    assert solver.signals().best_value == 1.0
    assert np.median(np.concatenate([solver.propose(1) for _ in range(20)])) > 0.3

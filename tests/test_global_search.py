import warnings
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from probeselect import solve
from probeselect.solvers import SOLVERS, Findings, Region
from probeselect.solvers.contract import check_solver


def build(name, dimension, width=1, **options):
    region = replace(Region.cube(dimension), width=width)
    return SOLVERS[name](region, np.random.default_rng(0), **options)


def found(points, values, left=np.inf):
    best = points[values.argmin()]
    return Findings(best, values.min(), None, points, values, points[:0], left=left)


def drive(solver, objective, evaluations):
    batches = []
    while sum(map(len, batches)) < evaluations:
        batches.append(solver.ask())
        solver.tell(objective(batches[-1]))
    return np.concatenate(batches)


def bowl(points):
    return ((points - 0.1) ** 2).sum(axis=-1)


def paired_wells(points):
    """Each pair of variables has a well at -0.2, and a deeper one that neither reaches alone."""
    pairs = points.reshape(len(points), -1, 2)
    wells = 0.1 + ((pairs + 0.2) ** 2).sum(axis=2), 3 * ((pairs - 0.2) ** 2).sum(axis=2)
    return np.minimum(*wells).sum(axis=1)


@pytest.mark.parametrize("name", ["de", "pso"])
def test_the_textbook_forms_keep_the_contract(name):
    check_solver(partial(SOLVERS[name], textbook=True), 60)
    forms = [type(build(name, 2, textbook=flag)) for flag in (False, True)]
    assert forms == [SOLVERS[name], SOLVERS[name].textbook_form]


@pytest.mark.parametrize("name", ["de", "pso"])
def test_separable_ripples_are_solved(name):
    def rastrigin(x):
        return np.sum((x - 1) ** 2 + 10 * (1 - np.cos(2 * np.pi * (x - 1))))

    assert solve(rastrigin, 6000, [(-5, 5)] * 4, solver=name, seed=0, target=0.01).fun <= 0.01


def test_the_swarms_move_pairs_out_of_an_inherited_optimum():
    solver, points = build("pso", 12), np.full((1, 12), -0.2)
    while len(points) < 8000:
        solver.inherit(found(points, paired_wells(points)))
        points = np.vstack([points, drive(solver, paired_wells, 100)])
    assert (points[paired_wells(points).argmin()] > 0).all()


def test_a_block_of_another_size_is_refused():
    with pytest.raises(ValueError, match="block must be 1, 2 or 3"):
        build("pso", 4, block=0)


def test_de_inherits_points_that_lie_apart_and_does_not_evaluate_them_again():
    rng = np.random.default_rng(1)
    descent, others = 0.1 + 1e-3 * rng.normal(size=(50, 4)), rng.uniform(-0.5, 0.5, (20, 4))
    points, solver = np.vstack([descent, others]), build("de", 4, population=10)
    solver.inherit(found(points, bowl(points)))
    assert len(drive(solver, bowl, 1)) == 5
    assert solver.values[0] == bowl(points).min()
    assert (solver.values < 1e-3).sum() == 1


@pytest.mark.parametrize("name", ["de", "pso"])
def test_a_better_point_from_elsewhere_joins_a_paused_search(name):
    solver, better = build(name, 6), np.full((1, 6), 0.1)
    drive(solver, bowl, 60)
    solver.inherit(found(better, bowl(better)))
    assert (solver.searches, solver.signals().best_value) == (1, 0)


@pytest.mark.parametrize("name", ["de", "pso", "cma"])
def test_every_batch_fills_the_workers(name):
    solver = build(name, 5, width=7)
    for _ in range(30):
        points = solver.ask()
        assert len(points) % 7 == 0
        solver.tell(bowl(points))


@pytest.mark.parametrize(("left", "size"), [(10**5, 40), (3700, 20), (300, 10)])
def test_a_crowd_is_no_larger_than_the_budget_can_finish(left, size):
    solver, start = build("cma", 10, crowd=4), np.zeros((1, 10))
    solver.inherit(found(start, bowl(start), left))
    assert len(solver.ask()) == size


@settings(derandomize=True, max_examples=15, deadline=None)
@given(st.integers(2, 12), st.integers(3, 20))
def test_cma_samples_in_opposite_perpendicular_pairs(dimension, pairs):
    region = replace(Region.cube(dimension), lower=np.full(dimension, -9.0))
    region = replace(region, upper=-region.lower)
    steps = SOLVERS["cma"](region, np.random.default_rng(0), population=2 * pairs).ask()
    np.testing.assert_allclose(steps[:pairs], -steps[pairs:])
    block = steps[: min(pairs, dimension)]
    np.testing.assert_allclose(np.triu(block @ block.T, 1), 0, atol=1e-3)


def test_cma_narrows_quickly_in_many_variables_without_side_effects():
    def reached(**options):
        solver = build("cma", 300, **options)
        return bowl(drive(solver, bowl, 3000)).min()

    textbook = reached(textbook=True)
    state = np.random.get_state()[1:3]  # noqa: NPY002
    with warnings.catch_warnings(action="error"):
        assert reached() < textbook / 3
    np.testing.assert_equal(np.random.get_state()[1:3], state)  # noqa: NPY002
